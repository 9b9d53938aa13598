package launcher

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/pelletier/go-toml/v2"
	"go.yaml.in/yaml/v3"

	"ackit/guard"
	"ackit/guard/jsonc"
	"ackit/launcher/tracked"
)

const maxWatchedBytes = 64 << 20

// commandKeys are the keys, in lower case, under which hosts' settings name
// programs to run or switch hooks off.
var commandKeys = []string{
	"hooks", "disableallhooks", "command", "mcp", "mcpservers", "mcp_servers", "lsp",
	"plugin", "plugins", "enabledplugins", "notify", "statusline", "apikeyhelper", "env",
}

// watchedFiles holds, for each file that the agent may rewrite, the settings in it that run programs.
type watchedFiles map[string][]string

func readWatched(policy *guard.Policy) watchedFiles {
	files := watchedFiles{}
	for _, rule := range policy.Rules {
		if rule.Effect != guard.Watched || rule.Code {
			continue
		}
		names := []string{"."}
		if info, err := os.Stat(rule.Path); err == nil && info.IsDir() {
			names, _ = doublestar.Glob(os.DirFS(rule.Path), filepath.Join(rule.Glob, "**"), doublestar.WithFilesOnly(), doublestar.WithNoFollow())
			if rule.Glob != "" {
				matches, _ := doublestar.Glob(os.DirFS(rule.Path), rule.Glob, doublestar.WithFilesOnly(), doublestar.WithNoFollow())
				names = append(names, matches...)
			}
		}
		for _, name := range names {
			path := filepath.Join(rule.Path, name)
			files[path] = commandSettings(policy, path)
		}
	}
	return files
}

// changedIn lists the files whose commands differ in the later reading.
func (before watchedFiles) changedIn(after watchedFiles) (paths []string) {
	all := maps.Clone(before)
	maps.Copy(all, after)
	for _, path := range slices.Sorted(maps.Keys(all)) {
		if !slices.Equal(before[path], after[path]) {
			paths = append(paths, path)
		}
	}
	return paths
}

// commandSettings stands for a file that it can't parse by its hash, so that any change to it counts.
func commandSettings(policy *guard.Policy, path string) []string {
	file, err := policy.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return []string{err.Error()}
	}
	defer file.Close()
	content, _ := io.ReadAll(io.LimitReader(file, maxWatchedBytes))
	if len(content) == 0 {
		return nil
	}
	hash := sha256.Sum256(content)
	var document any // each host has its own shape
	switch filepath.Ext(path) {
	case ".toml":
		err = toml.Unmarshal(content, &document)
	case ".yaml", ".yml":
		err = yaml.Unmarshal(content, &document)
	default:
		if content, err = jsonc.Standardize(content); err == nil {
			err = json.Unmarshal(content, &document)
		}
	}
	if err != nil {
		return []string{fmt.Sprintf("%x", hash)}
	}
	return slices.Sorted(slices.Values(appendCommands(nil, document, "", false)))
}

// appendCommands adds a "key/path=value" line for each value beneath one of the commandKeys.
func appendCommands(lines []string, value any, at string, counts bool) []string {
	switch value := value.(type) {
	case map[string]any:
		for key, inner := range value {
			lines = appendCommands(lines, inner, at+"/"+key, counts || slices.Contains(commandKeys, strings.ToLower(key)))
		}
	case []any:
		for i, inner := range value {
			lines = appendCommands(lines, inner, fmt.Sprint(at, "/", i), counts)
		}
	default:
		if counts && value != "" { // Kimi Code writes an empty command as its default
			lines = append(lines, fmt.Sprint(at, "=", value))
		}
	}
	return lines
}

// watchSettings returns a function that reports if the agent gave itself, or git, new programs to run.
func (s *session) watchSettings() (report func()) {
	before, nested := readWatched(s.policy()), tracked.WatchNested(s.policy())
	return func() {
		if text := nested(); text != "" {
			s.logAndWarn(text)
		}
		for _, path := range before.changedIn(readWatched(s.policy())) {
			s.logAndWarn("the hooks or commands in " + s.policy().Display(path) + " changed during this session; look them over before you start the agent outside ackit")
		}
	}
}

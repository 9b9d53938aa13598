package guard

import (
	"compress/zlib"
	"encoding/base64"
	"encoding/json"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"ackit/guard/fsutil"
	"ackit/guard/mask"
)

// A launch does not wait for a walk of the workspace, so it looks for .env files only this far,
// breadth first.
const (
	maxDotenvDirs    = 128
	maxDotenvEntries = 512 // in each directory
)

// ordinaryVariables describe the shell and not the project. A .env file may repeat their values.
var ordinaryVariables = []string{"PATH", "HOME", "PWD", "OLDPWD", "USER", "LOGNAME", "SHELL", "TERM", "LANG", "LC_*", "TZ", "TMPDIR", "XDG_*", "NO_PROXY", "no_proxy"}

// A dotenvFile is a guarded file that a shell may have loaded into its environment.
type dotenvFile struct {
	path    string
	text    string
	secrets []string
	invalid bool // it is a script, or has a fault, so some of its secrets may be unknown
}

func isDotenvName(name string) bool {
	return strings.HasPrefix(name, ".env") || strings.HasSuffix(name, ".env") || name == ".flaskenv" || name == ".dev.vars"
}

// startDotenvSearch looks for .env files while the load goes on. It needs no built-in rule.
func (l *loader) startDotenvSearch() (wait func() []string) {
	if l.enclosed {
		return func() []string { return nil }
	}
	rules := slices.Clone(l.Rules)
	found := make(chan []string, 1)
	go func() { found <- l.findDotenvFiles(rules) }()
	return func() []string { return <-found }
}

// findDotenvFiles lists those near the top of the workspace, on the way to the working
// directory, wherever a rule names one, and whatever direnv has loaded.
func (l *loader) findDotenvFiles(rules []Rule) []string {
	paths := direnvFiles(l.env.get("DIRENV_WATCHES"))
	var hasPatterns bool
	for _, rule := range rules {
		if !rule.Effect.Hides() || rule.Origin == BuiltIn {
			continue
		}
		hasPatterns = hasPatterns || rule.Glob != ""
		if rule.Glob == "" && isDotenvName(filepath.Base(rule.Path)) {
			paths = append(paths, rule.Path)
		} else if rule.Glob == "" && len(paths) < maxDotenvDirs {
			paths = append(paths, dotenvFilesIn([]string{rule.Path}, 1, nil)...)
		}
	}
	if hasPatterns {
		// A mount that does not answer would hold up the launch.
		below := dotenvFilesIn([]string{l.Workspace}, maxDotenvDirs, remoteMounts(l.Workspace))
		paths = slices.Concat(paths, dotenvFilesIn(l.policyDirs, len(l.policyDirs), nil), below)
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// guardedDotenvFiles reads those of the files that the session can't.
func (l *loader) guardedDotenvFiles(paths []string) (files []dotenvFile) {
	for _, path := range paths {
		if l.Check(Read, path).Allowed {
			continue
		}
		content, err := fsutil.ReadFile(path, mask.MaxSize)
		if err != nil {
			continue
		}
		files = append(files, parseDotenv(path, content))
	}
	return files
}

func parseDotenv(path string, content []byte) dotenvFile {
	secrets, err := mask.Secrets(".env", content)
	file := dotenvFile{path, string(fsutil.Decode(content)), secrets, err != nil}
	if file.invalid {
		for line := range strings.Lines(file.text) {
			secrets, _ := mask.Secrets(".env", []byte(line))
			file.secrets = append(file.secrets, secrets...)
		}
	}
	return file
}

// direnvFiles returns the files that direnv has loaded. It lists them as compressed JSON.
func direnvFiles(watches string) (paths []string) {
	list, err := zlib.NewReader(base64.NewDecoder(base64.URLEncoding, strings.NewReader(watches)))
	if err != nil {
		return nil
	}
	var files []struct{ Path string }
	_ = json.NewDecoder(io.LimitReader(list, maxPolicyBytes)).Decode(&files) // then none is known
	for _, file := range files {
		if filepath.IsAbs(file.Path) {
			paths = append(paths, filepath.Clean(file.Path))
		}
	}
	return paths
}

// dotenvFilesIn lists dirs, and then the directories beneath them, up to limit in all.
func dotenvFilesIn(dirs []string, limit int, skipped []string) (paths []string) {
	for i := 0; i < min(len(dirs), limit); i++ {
		dir, err := openDir(dirs[i])
		if err != nil {
			continue
		}
		entries, _ := dir.ReadDir(maxDotenvEntries)
		if len(entries) == maxDotenvEntries {
			paths = append(paths, filepath.Join(dirs[i], ".env"))
		}
		dir.Close()
		for _, entry := range entries {
			switch name := entry.Name(); {
			case isDotenvName(name) && !entry.IsDir():
				paths = append(paths, filepath.Join(dirs[i], name))
			case entry.IsDir() && len(dirs) < limit && !IsDependencyDir(name) && !slices.Contains(skipped, filepath.Join(dirs[i], name)):
				dirs = append(dirs, filepath.Join(dirs[i], name))
			}
		}
	}
	return paths
}

// leaksThrough reports whether a variable holds one of the file's secrets.
func (f dotenvFile) leaksThrough(name, value string) bool {
	assigned := f.assigns(name)
	leaks := assigned && (f.invalid || f.hides(name, value)) || slices.ContainsFunc(f.secrets, func(secret string) bool {
		// A plain word or a path turns up in other variables by chance.
		distinctive := len(secret) >= 20 || strings.ContainsAny(secret, "0123456789") && strings.Trim(secret, "0123456789.:") != ""
		return value == secret || strings.Contains(value, secret) && (assigned || distinctive && secret[0] != '/')
	})
	return leaks && !matchesName(ordinaryVariables, name)
}

// assigns reports whether a line of the file sets the variable.
func (f dotenvFile) assigns(name string) bool {
	if name == "" || !strings.Contains(f.text, name) {
		return false
	}
	for line := range strings.Lines(f.text) {
		key, _, found := strings.Cut(line, "=")
		if words := strings.Fields(key); found && len(words) > 0 && words[len(words)-1] == name && words[0][0] != '#' {
			return true
		}
	}
	return false
}

// hides reports whether masking would replace the value, however short it is.
func (dotenvFile) hides(name, value string) bool {
	if strings.ContainsAny(value, "'\n") {
		return true
	}
	masked, err := mask.Apply(".env", []byte(name+"='"+value+"'\n"), mask.Options{})
	line, _, _ := strings.Cut(string(masked), "\n")
	_, kept, _ := strings.Cut(line, "=")
	return err != nil || strings.Trim(kept, `'"`) != value
}

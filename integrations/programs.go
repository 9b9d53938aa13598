package integrations

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"go.yaml.in/yaml/v3"

	"ackit/guard/fsutil"
	"ackit/guard/jsonc"
)

// ProgramSettings says which of a host's settings make it run a program, switch its hooks
// off, or send its key elsewhere.
type ProgramSettings struct {
	// Keys are dotted paths, each with all that is beneath it. Case is ignored, "*" stands for any
	// one key, and "**" for any number of them.
	Keys []string
	// Value reports whether a string is a command, whatever its key. It may be nil.
	Value func(string) bool
	// Variables are patterns for the host's own variables that do so from a .env file. If there are
	// any, the host loads the project's .env into its environment.
	Variables []string
}

// loaderVariables make the programs that a host starts load other code.
var loaderVariables = []string{
	"LD_PRELOAD", "LD_AUDIT", "LD_LIBRARY_PATH", "NODE_OPTIONS", "BASH_ENV", "ZDOTDIR", "EDITOR", "VISUAL", "PAGER", "BROWSER", "XDG_*_HOME",
	"GIT_CONFIG*", "GIT_DIR", "GIT_COMMON_DIR", "GIT_EXEC_PATH", "GIT_SSH", "GIT_SSH_COMMAND", "GIT_ASKPASS",
	"GIT_EXTERNAL_DIFF", "GIT_PAGER", "GIT_EDITOR", "RIPGREP_CONFIG_PATH",
}

// ErrUnknownFormat is returned for a file whose name is not that of a settings file.
var ErrUnknownFormat = errors.New("it is not JSON, TOML, YAML or a .env file")

// IsSettingsFile reports whether [ProgramSettings.Find] knows the format of a file with that name.
func IsSettingsFile(name string) bool {
	return slices.Contains([]string{".json", ".jsonc", ".toml", ".yaml", ".yml", ".env"}, path.Ext(name))
}

// Find returns the program settings in a file, each with its value.
func (p ProgramSettings) Find(name string, content []byte) (map[string]string, error) {
	f := finder{p.Value, map[string]string{}}
	var patterns [][]string
	for _, key := range p.Keys {
		patterns = append(patterns, strings.Split(key, "."))
	}
	var err error
	content = fsutil.Decode(content)
	switch extension := path.Ext(name); {
	case len(bytes.TrimSpace(content)) == 0:
	case extension == ".env":
		return p.findVariables(string(content)), nil
	case extension == ".toml":
		var document any // each host has its own shape
		err = toml.Unmarshal(content, &document)
		f.walk(document, nil, patterns)
	case extension == ".yaml", extension == ".yml":
		err = f.walkYAML(content, patterns)
	case extension == ".json", extension == ".jsonc":
		if content, err = jsonc.Standardize(content); err == nil {
			decoder := json.NewDecoder(bytes.NewReader(content))
			decoder.UseNumber()
			err = f.walkJSON(decoder, nil, patterns)
		}
	default:
		err = ErrUnknownFormat
	}
	return f.settings, err
}

// Changed returns the first program setting that differs between two versions of a file, or "".
// The error is for a new version that does not parse. An old one that does not had no settings.
func (p ProgramSettings) Changed(name string, before, after []byte) (setting string, err error) {
	if bytes.Equal(before, after) {
		return "", nil
	}
	old, _ := p.Find(name, before)
	now, err := p.Find(name, after)
	if err != nil {
		return "", err
	}
	names := slices.Sorted(maps.Keys(now))
	if path.Ext(name) != ".env" { // removing a hook may weaken the host, but removing a variable can't
		names = append(names, slices.Sorted(maps.Keys(old))...)
	}
	for _, setting := range names {
		if old[setting] != now[setting] {
			return setting, nil
		}
	}
	return "", nil
}

type finder struct {
	isCommand func(string) bool
	settings  map[string]string
}

// walk visits a value. patterns holds what is left of each key that may still match.
func (f finder) walk(value any, at []string, patterns [][]string) {
	switch value := value.(type) {
	case map[string]any:
		for key, inner := range value {
			f.walk(inner, append(at, key), advance(patterns, key))
		}
	case map[any]any:
		for key, inner := range value {
			f.walk(inner, append(at, fmt.Sprint(key)), advance(patterns, fmt.Sprint(key)))
		}
	case []any:
		for i, inner := range value {
			f.walk(inner, append(at, fmt.Sprint(i)), advance(patterns, fmt.Sprint(i)))
		}
	case nil:
	default:
		text := fmt.Sprint(value)
		matched := slices.ContainsFunc(patterns, func(rest []string) bool { return len(rest) == 0 })
		if matched && len(at) == 2 && at[0] == "env" && strings.HasSuffix(at[1], "_KEY") {
			matched = false // some hosts save a login there
		}
		// Hosts save an empty command as their default.
		if text != "" && (matched || f.isCommand != nil && f.isCommand(text)) {
			f.settings[dotted(at)] = text
		}
	}
}

func advance(patterns [][]string, key string) (next [][]string) {
	for _, rest := range patterns {
		if len(rest) == 0 {
			return [][]string{nil}
		}
		if rest[0] == "**" {
			next = append(next, rest)
			rest = rest[1:]
		}
		if rest[0] == "*" || strings.EqualFold(rest[0], key) {
			next = append(next, rest[1:])
		}
	}
	return next
}

// dotted joins keys so that no two paths look the same.
func dotted(keys []string) string {
	keys = slices.Clone(keys)
	for i, key := range keys {
		if key == "" || strings.ContainsAny(key, `."`) {
			keys[i] = fmt.Sprintf("%q", key)
		}
	}
	return strings.Join(keys, ".")
}

// walkJSON is walk for the next value of a valid text. It refuses a repeated key, since parsers
// disagree on which value counts.
func (f finder) walkJSON(decoder *json.Decoder, at []string, patterns [][]string) error {
	if len(patterns) == 0 && f.isCommand == nil { // most of a file that may be megabytes long
		return decoder.Decode(new(json.RawMessage))
	}
	token, err := decoder.Token()
	opener, isContainer := token.(json.Delim)
	if !isContainer {
		f.walk(token, at, patterns)
		return err
	}
	for seen := map[string]bool{}; decoder.More(); {
		key := strconv.Itoa(len(seen))
		if opener == '{' {
			name, _ := decoder.Token()
			key = fmt.Sprint(name)
		}
		if seen[key] {
			return fmt.Errorf("it has the key %.40q twice", key)
		}
		seen[key] = true
		if err := f.walkJSON(decoder, append(at, key), advance(patterns, key)); err != nil {
			return err
		}
	}
	_, err = decoder.Token()
	return err
}

func (f finder) walkYAML(content []byte, patterns [][]string) error {
	var root yaml.Node
	if err := yaml.Unmarshal(content, &root); err != nil || root.IsZero() {
		return err
	}
	f.findScripts(&root)
	var document any
	err := root.Decode(&document)
	f.walk(document, nil, patterns)
	return err
}

// findScripts finds the values that have a tag of the host's own, such as !!js, under any key.
func (f finder) findScripts(node *yaml.Node) {
	standard := []string{"", "!!map", "!!seq", "!!str", "!!int", "!!float", "!!bool", "!!null", "!!timestamp", "!!merge"}
	if !slices.Contains(standard, node.Tag) {
		text, _ := yaml.Marshal(node) // it was just parsed
		f.settings[strings.TrimSpace(string(text))] = node.Tag
		return
	}
	for _, child := range node.Content {
		f.findScripts(child)
	}
}

// findVariables takes any "NAME=" for an assignment, since the hosts' parsers disagree on quotes.
// A variable's value is the lines that assign it.
func (p ProgramSettings) findVariables(text string) map[string]string {
	assignment := regexp.MustCompile(`([${]?\w+)[\s\pZ\x{85}]*(?:[=:]|$)`)
	comment := regexp.MustCompile("^\\s*#[^\"'`\u2028\u2029]*$")
	harmlessNodeOptions := regexp.MustCompile(`^(export )?NODE_OPTIONS=("(--(max|no|enable|trace)[\w=-]* ?)*"|--(max|no|enable|trace)[\w=-]*)\s*$`)
	patterns, lines := slices.Concat(p.Variables, loaderVariables), map[string][]string{}
	for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
		if comment.MatchString(line) || harmlessNodeOptions.MatchString(line) {
			continue
		}
		for _, match := range assignment.FindAllStringSubmatchIndex(line, -1) {
			name := line[match[2]:match[3]]
			// A name at the end of a line may get its "=" on the next, unless it is itself a value.
			isValue := !strings.ContainsAny(line[match[0]:match[1]], "=:") && strings.HasSuffix(line[:match[0]], "=")
			if !isValue && !strings.HasSuffix(name, "_KEY") && slices.ContainsFunc(patterns, matches(name)) {
				lines[name] = append(lines[name], line)
				break
			}
		}
	}
	found := map[string]string{}
	for name := range lines {
		found[name] = strings.Join(lines[name], "\n")
	}
	return found
}

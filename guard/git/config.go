package git

import (
	"errors"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"ackit/guard/fsutil"
)

// MaxConfigBytes is the size of the largest configuration that is read. A larger one is an error.
const MaxConfigBytes = 16 << 20

// ErrConfigSyntax is the error for a configuration that git would reject, or might read differently.
var ErrConfigSyntax = errors.New("it is not valid git configuration")

// A Setting is one variable of a configuration. Section and Name are in lower case.
type Setting struct {
	Section, Subsection, Name, Value string
	// Bare is set if there is no "=", which means true.
	Bare bool
}

// Key is the setting's name as `git config --list` prints it.
func (s Setting) Key() string {
	if s.Subsection == "" {
		return s.Section + "." + s.Name
	}
	return s.Section + "." + s.Subsection + "." + s.Name
}

// IsTrue reads the value as a boolean.
func (s Setting) IsTrue() bool {
	number, _ := strconv.Atoi(s.Value)
	return s.Bare || number != 0 || slices.Contains([]string{"true", "yes", "on"}, strings.ToLower(s.Value))
}

// A Config is a list of settings, of which a later one overrides an earlier one.
type Config []Setting

// All returns the settings of a key, which is spelled as by Setting.Key.
func (c Config) All(key string) (found Config) {
	for _, setting := range c {
		if strings.HasSuffix(key, setting.Name) && setting.Key() == key {
			found = append(found, setting)
		}
	}
	return found
}

// Get returns a key's last value, or "".
func (c Config) Get(key string) string { return c.last(key).Value }

// Bool reports whether a key is set to true.
func (c Config) Bool(key string) bool { return c.last(key).IsTrue() }

func (c Config) last(key string) Setting {
	if found := c.All(key); len(found) > 0 {
		return found[len(found)-1]
	}
	return Setting{}
}

// ReadConfig reads one file, without what it includes. A missing file is an empty one.
func ReadConfig(path string) (Config, error) {
	content, err := fsutil.ReadFile(path, MaxConfigBytes)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	}
	return ParseConfig(content)
}

// ParseConfig follows git-config(1). With an error, it returns the settings before the fault.
func ParseConfig(content []byte) (Config, error) {
	p := configParser{strings.ReplaceAll(strings.TrimPrefix(string(content), "\ufeff"), "\r\n", "\n") + "\n"}
	var config Config
	var section Setting
	for p.take(" \t\n"); p.rest != ""; p.take(" \t\n") {
		ok := true
		switch p.rest[0] {
		case '#', ';':
			_, p.rest, _ = strings.Cut(p.rest, "\n")
		case '[':
			section, ok = p.header()
		default:
			setting := section
			if ok = p.variable(&setting); ok {
				config = append(config, setting)
			}
		}
		if !ok {
			return config, ErrConfigSyntax
		}
	}
	return config, nil
}

const nameCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-"

// A configParser consumes text that ends in a newline.
type configParser struct{ rest string }

func (p *configParser) take(characters string) string {
	word := p.rest[:len(p.rest)-len(strings.TrimLeft(p.rest, characters))]
	p.rest = p.rest[len(word):]
	return word
}

func (p *configParser) skip(prefix string) (found bool) {
	p.rest, found = strings.CutPrefix(p.rest, prefix)
	return found
}

// header reads [section], [section "subsection"] or the older [section.subsection].
func (p *configParser) header() (section Setting, ok bool) {
	p.skip("[")
	name := strings.ToLower(p.take(nameCharacters + "."))
	if p.take(" \t") != "" {
		quoted, ok := p.subsection()
		if !ok {
			return section, false
		}
		name += "." + quoted
	}
	var dotted bool
	section.Section, section.Subsection, dotted = strings.Cut(name, ".")
	if dotted && section.Subsection == "" {
		section.Section = name // [core ""] is not [core]
	}
	return section, p.skip("]")
}

func (p *configParser) subsection() (string, bool) {
	var name []byte
	for i, s := 1, p.rest; s[0] == '"' && i < len(s)-1; i++ {
		if s[i] == '"' {
			p.rest = s[i+1:]
			return string(name), true
		}
		if s[i] == '\\' {
			i++
		}
		if s[i] == '\n' || s[i] == 0 {
			break
		}
		name = append(name, s[i])
	}
	return "", false
}

func (p *configParser) variable(setting *Setting) (ok bool) {
	setting.Name = strings.ToLower(p.take(nameCharacters))
	p.take(" \t")
	if setting.Name == "" {
		return false
	}
	if setting.Bare = !p.skip("="); setting.Bare {
		return p.rest[0] == '\n'
	}
	setting.Value, ok = p.value()
	return ok
}

func (p *configParser) value() (string, bool) {
	var out []byte
	quoted, kept := false, 0 // kept excludes the white space that ends the value
	for i, s := 0, p.rest; i < len(s); i++ {
		switch c := s[i]; {
		case c == 0: // git would cut the value short here
			return "", false
		case c == '\n' || !quoted && (c == '#' || c == ';'):
			p.rest = s[i:]
			return string(out[:kept]), !quoted
		case !quoted && (c == ' ' || c == '\t' || c == '\r'):
			if len(out) > 0 {
				out = append(out, c)
			}
			continue
		case c == '"':
			quoted = !quoted
		case c != '\\':
			out = append(out, c)
		default:
			i++
			if escape := strings.IndexByte(`tbn\"`, s[i]); escape >= 0 {
				out = append(out, "\t\b\n\\\""[escape])
			} else if s[i] != '\n' {
				return "", false
			}
		}
		kept = len(out)
	}
	p.rest = "" // the file ended after a backslash
	return string(out[:kept]), !quoted
}

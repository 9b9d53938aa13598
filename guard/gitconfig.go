package guard

import (
	"slices"
	"strings"
)

type gitSetting struct {
	section, subsection, name, value string
	hasValue                         bool
}

// HarmlessConfigChange reports whether two git configurations differ only in branch tracking and
// the user's identity, so that `git switch` and `git push -u` can go through. Anything that git
// might read differently from this parser counts as harmful.
func HarmlessConfigChange(before, after []byte) bool {
	old, oldOK := parseGitConfig(string(before))
	changed, changedOK := parseGitConfig(string(after))
	// Git takes any other name for a path, which would lead a later push to hooks of the agent's making.
	remotes := []string{"."}
	for _, setting := range old {
		if setting.section == "remote" && setting.name == "url" {
			remotes = append(remotes, setting.subsection)
		}
	}
	isHarmless := func(setting gitSetting) bool { return setting.isHarmless(remotes) }
	return oldOK && changedOK && slices.Equal(slices.DeleteFunc(old, isHarmless), slices.DeleteFunc(changed, isHarmless))
}

func (setting gitSetting) isHarmless(remotes []string) bool {
	switch {
	case setting.section == "user":
		return setting.subsection == ""
	case setting.section != "branch" || setting.subsection == "":
		return false
	case setting.name == "remote" || setting.name == "pushremote":
		return slices.Contains(remotes, setting.value)
	}
	return slices.Contains([]string{"merge", "rebase", "description"}, setting.name)
}

// parseGitConfig follows git-config(1). It returns the settings before the first fault, if any.
func parseGitConfig(rest string) (settings []gitSetting, ok bool) {
	const nameCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-"
	take := func(characters string) string {
		word := rest[:len(rest)-len(strings.TrimLeft(rest, characters))]
		rest = rest[len(word):]
		return word
	}
	if strings.ContainsRune(rest, 0) {
		return nil, false
	}
	rest = strings.ReplaceAll(strings.TrimPrefix(rest, "\ufeff"), "\r\n", "\n") + "\n"
	var current gitSetting
	for take(" \t\n"); rest != ""; take(" \t\n") {
		switch rest[0] {
		case '#', ';':
			_, rest, _ = strings.Cut(rest, "\n")
		case '[':
			rest = rest[1:]
			current = gitSetting{section: strings.ToLower(take(nameCharacters + "."))}
			if take(" \t") != "" {
				if current.subsection, rest, ok = cutGitSubsection(rest); !ok {
					return settings, false
				}
			}
			if rest, ok = strings.CutPrefix(rest, "]"); !ok {
				return settings, false
			}
		default:
			setting := current
			setting.name = strings.ToLower(take(nameCharacters))
			take(" \t")
			if rest, setting.hasValue = strings.CutPrefix(rest, "="); setting.hasValue {
				setting.value, rest, ok = cutGitValue(rest)
			} else {
				ok = rest[0] == '\n'
			}
			if !ok || setting.name == "" {
				return settings, false
			}
			settings = append(settings, setting)
		}
	}
	return settings, true
}

func cutGitSubsection(s string) (subsection, rest string, ok bool) {
	var name []byte
	for i := 1; s[0] == '"' && i < len(s)-1; i++ {
		if s[i] == '"' {
			return string(name), s[i+1:], true
		}
		if s[i] == '\\' {
			i++
		}
		if s[i] == '\n' {
			break
		}
		name = append(name, s[i])
	}
	return "", "", false
}

func cutGitValue(s string) (value, rest string, ok bool) {
	var out []byte
	quoted, kept := false, 0 // kept excludes the white space that ends the value
	for i := 0; i < len(s); i++ {
		switch c := s[i]; {
		case c == '\n' || !quoted && (c == '#' || c == ';'):
			return string(out[:kept]), s[i:], !quoted
		case !quoted && (c == ' ' || c == '\t'):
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
				return "", "", false
			}
		}
		kept = len(out)
	}
	return "", "", false
}

package guard

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"ackit/guard/fsutil"
)

// A Variable is one that the built-in rules withhold from a session. The policy never holds its value.
type Variable struct {
	Name string `json:"name"`
	// Tool is the tool or the agent whose login it carries. Otherwise File is the guarded file whose
	// secret it holds.
	Tool string `json:"tool,omitempty"`
	File string `json:"file,omitempty"`
}

// environmentCopies hold an encoded copy of every variable that direnv or mise has set.
var environmentCopies = []string{"DIRENV_DIFF", "__MISE_DIFF", "__MISE_SESSION"}

// FilterEnv returns environ without the variables that are withheld, or that "env.deny" names.
func (p *Policy) FilterEnv(environ []string) []string {
	kept := slices.DeleteFunc(slices.Clone(environ), func(variable string) bool {
		name, value, _ := strings.Cut(variable, "=")
		_, withheld := p.Withholds(name)
		return withheld && !strings.Contains(value, PlaceholderMark) || p.DeniesEnv(name)
	})
	if len(kept) == len(environ) {
		return kept
	}
	return slices.DeleteFunc(kept, func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(environmentCopies, name)
	})
}

// Withholds reports whether the built-in rules withhold a variable that was set at launch.
func (p *Policy) Withholds(name string) (Variable, bool) {
	i := slices.IndexFunc(p.Withheld, func(v Variable) bool { return v.Name == name })
	if i < 0 {
		return Variable{}, false
	}
	return p.Withheld[i], true
}

// DescribeWithheld names each withheld variable and why, as in "GH_TOKEN (GitHub)". It is printable.
func (p *Policy) DescribeWithheld() (names []string) {
	for _, variable := range p.Withheld {
		names = append(names, fmt.Sprintf("%s (%s)", fsutil.Printable(variable.Name), cmp.Or(variable.Tool, p.Display(variable.File))))
	}
	return names
}

// DeniesEnv reports whether "env.deny" names the variable, in any case.
func (p *Policy) DeniesEnv(name string) bool {
	return slices.ContainsFunc(p.EnvDeny, func(pattern string) bool {
		return matchesName([]string{strings.ToUpper(pattern)}, strings.ToUpper(name))
	})
}

// matchesName reports whether a variable's name matches any of the patterns, which may hold braces.
func matchesName(patterns []string, name string) bool {
	name = strings.ReplaceAll(name, "/", "_") // npm_config_//host/:_authToken
	for _, pattern := range patterns {
		if pattern == "" || name == "" || !isGlob(pattern[:1]) && pattern[0] != name[0] {
			continue
		}
		for _, alternative := range expandBraces(pattern) {
			if matched, _ := path.Match(strings.ReplaceAll(alternative, "/", "_"), name); matched {
				return true
			}
		}
	}
	return false
}

// variablePatterns checks the entries of "env.deny" or "env.allow".
func (l *loader) variablePatterns(entries []text) (patterns []string) {
	for _, entry := range entries {
		if problem := variableProblem(entry.value); problem != "" {
			l.fail(entry.position, "%.200q %s", entry.value, problem)
		}
		l.count(entry, expandBraces(entry.value))
		patterns = append(patterns, entry.value)
	}
	return patterns
}

func variableProblem(entry string) string {
	const notAName = `is neither a variable's name nor a pattern such as "AWS_*"`
	if entry == "" || len(entry) > maxEntryLength {
		return notAName
	}
	for _, name := range expandBraces(entry) {
		_, err := path.Match(name, "")
		switch {
		case strings.HasPrefix(entry, "$") || strings.HasPrefix(entry, "%"):
			return fmt.Sprintf("is a variable's value; write its name alone, as %q", strings.Trim(entry, "$%{}"))
		case strings.ContainsFunc(strings.TrimSpace(name), isListSeparator):
			return "names several variables; give each an entry of its own"
		case name != strings.TrimSpace(name):
			return "holds white space; remove it"
		case strings.Contains(name, "="):
			return `holds "="; write the variable's name alone`
		case strings.Contains(name, ".*") || strings.ContainsAny(name, "()+$") || strings.HasPrefix(name, "^"):
			return `looks like a regular expression; write a pattern such as "AWS_*"`
		case strings.HasPrefix(name, "!"):
			return `looks like a negation; name only the variables that you mean`
		case err != nil || name == "" || strings.ContainsAny(name, "{}\"'`\\") || strings.ContainsFunc(name, func(r rune) bool { return r < ' ' || r > '~' }):
			return notAName
		}
	}
	return ""
}

func isListSeparator(r rune) bool { return strings.ContainsRune(",;| \t\n", r) }

// agentNeeds reports whether a launched agent needs the variable for its own provider.
func (l *loader) agentNeeds(name string) bool {
	return slices.ContainsFunc(l.agents, func(agent Agent) bool {
		return agent.Launched && (matchesName(agent.Keys, name) || matchesName(agent.Needs, name))
	})
}

// withhold finds the variables that carry a login, or a secret of a guarded file. It needs the
// compiled rules.
func (l *loader) withhold(dotenvFiles []string) {
	owners := l.loginVariables()
	files := l.guardedDotenvFiles(dotenvFiles)
	for _, variable := range l.env {
		name, value, _ := strings.Cut(variable, "=")
		found := Variable{Name: name, Tool: owners.of(name)}
		if i := slices.IndexFunc(files, func(file dotenvFile) bool { return file.leaksThrough(name, value) }); i >= 0 && found.Tool == "" {
			found.File = files[i].path
		}
		if value == "" || found.Tool == "" && found.File == "" {
			continue
		}
		if !l.agentNeeds(name) && !matchesName(l.EnvAllow, name) && !l.DeniesEnv(name) {
			l.Withheld = append(l.Withheld, found)
		}
	}
	slices.SortFunc(l.Withheld, func(a, b Variable) int { return strings.Compare(a.Name, b.Name) })
	l.Withheld = slices.CompactFunc(l.Withheld, func(a, b Variable) bool { return a.Name == b.Name })
}

// loginOwners lists variables by name or pattern, without braces, with the tool that each is for.
type loginOwners []Variable

func (l *loader) loginVariables() (owners loginOwners) {
	add := func(tool string, patterns []string) {
		for _, pattern := range patterns {
			for _, name := range expandBraces(pattern) {
				owners = append(owners, Variable{Name: name, Tool: tool})
			}
		}
	}
	for _, group := range credentials {
		for _, login := range group.tools {
			add(login.tool, login.variables)
		}
	}
	for _, credential := range l.Credentials {
		if credential.From.Env != "" {
			add(credential.Name, []string{credential.From.Env})
		}
	}
	for _, agent := range l.agents {
		add(agent.Name, agent.Keys)
	}
	return owners
}

func (owners loginOwners) of(name string) string {
	for _, owner := range owners {
		if owner.Name == name || strings.HasPrefix(name, owner.Name[:1]) && isGlob(owner.Name) && matchesName([]string{owner.Name}, name) {
			return owner.Tool
		}
	}
	return ""
}

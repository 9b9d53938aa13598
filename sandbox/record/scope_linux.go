package record

import (
	"strings"

	"ackit/guard"
)

// A Scope says, for some directories, whether what lies beneath them is recorded. The nearest counts.
type Scope map[string]bool

// ScopeOf covers the workspace and the places that the user made writable. It leaves out caches,
// temporary directories, git's directory and an agent's state, but not its settings in the workspace.
func ScopeOf(policy *guard.Policy) Scope {
	scope := Scope{}
	for _, rule := range policy.Rules {
		switch writes := rule.Effect == guard.WriteRoot || rule.Effect == guard.Grant; {
		case rule.Glob == "" && (rule.Effect == guard.Scratch || rule.Effect == guard.Grant && rule.Origin == guard.BuiltIn):
			scope[rule.Path] = false
		case writes && rule.Origin != guard.BuiltIn:
			if _, decided := scope[rule.Path]; !decided {
				scope[rule.Path] = true
			}
		}
	}
	for _, rule := range policy.Rules {
		if rule.Effect == guard.Watched && guard.Within(rule.Path, policy.Workspace) {
			scope[rule.Path] = true
		}
	}
	for _, mirror := range policy.Mirrors {
		if mirror.Of == policy.Workspace {
			scope[mirror.Path] = true
		}
	}
	scope[policy.Workspace] = true
	return scope
}

// covers is true of a ".git" itself, so that its loss can be reported, but of nothing in it.
func (s Scope) covers(path string) bool {
	for dir := path; dir != ""; dir = dir[:max(strings.LastIndexByte(dir, '/'), 0)] {
		if recorded, found := s[dir]; found {
			return recorded && !strings.Contains(path[len(dir):], "/.git/")
		}
	}
	return s["/"]
}

package callout

import (
	"path/filepath"
	"strings"

	"ackit/guard"
)

// A Watch selects calls. Every field that is set must match. For Link and Rename either name may
// match, and so does the move of a directory above Path.
type Watch struct {
	Ops Op
	// Path is a file, or a directory with all that is beneath it. It must be free of symlinks.
	Path string
	// Except is a directory beneath Path that is left out.
	Except string
	// Through lists names that must each be a component of the path.
	Through []string
	// Name is a filepath.Match pattern for the last component.
	Name string
	// Allowed and Refused select by the policy's verdict, and Effect by the rule behind it.
	Allowed, Refused bool
	Effect           guard.Effect
	// Program is for convenience only: any process can take any name.
	Program string
}

// matches tests all but Program, which takes the supervisor longer to find out.
func (w *Watch) matches(call *Call) bool {
	decision := &call.Decision
	switch {
	case w.Ops&call.Op == 0:
		return false
	case w.Allowed && !decision.Allowed, w.Refused && decision.Allowed:
		return false
	case w.Effect != "" && w.Effect != decision.Rule.Effect:
		return false
	case call.Op == Connect: // it has no path
		return true
	case w.covers(call.Path), w.covers(call.From.Path):
		return true
	}
	return call.Op == Rename && w.Path != "" && (guard.Within(w.Path, call.From.Path) || guard.Within(w.Path, call.Path))
}

func (w *Watch) covers(path string) bool {
	switch {
	case path == "":
		return false
	case w.Path != "" && !guard.Within(path, w.Path):
		return false
	case w.Except != "" && guard.Within(path, w.Except):
		return false
	}
	for _, name := range w.Through {
		if !hasComponent(path, name) {
			return false
		}
	}
	return w.matchesName(path)
}

func hasComponent(path, name string) bool {
	if strings.Contains(path, name) { // the quick test that most paths fail
		for component := range strings.SplitSeq(path, "/") {
			if component == name {
				return true
			}
		}
	}
	return false
}

func (w *Watch) matchesName(path string) bool {
	if w.Name == "" {
		return true
	}
	matched, _ := filepath.Match(w.Name, filepath.Base(path))
	return matched
}

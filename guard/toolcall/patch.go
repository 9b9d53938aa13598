package toolcall

import "strings"

// patchActions splits a patch in the "*** Begin Patch" format into one action
// for each file. A move counts for both of its names.
func patchActions(dir, patch string) []action {
	var actions []action
	var removed, added []string
	finish := func() {
		if n := len(actions); n > 0 {
			a := &actions[n-1]
			a.old, a.new = strings.Join(removed, ""), strings.Join(added, "")
			a.content = a.new
		}
		removed, added = nil, nil
	}
	start := func(k Kind, path string) {
		finish()
		actions = append(actions, action{kind: k, dir: dir, path: absolute(dir, strings.TrimSpace(path))})
	}
	for line := range strings.Lines(patch) {
		header, path, _ := strings.Cut(line, ":")
		switch {
		case header == "*** Add File":
			start(Write, path)
		case header == "*** Update File", header == "*** Delete File", header == "*** Move to":
			start(Edit, path)
		case header == "*** Move File":
			from, to, _ := strings.Cut(path, " -> ")
			start(Edit, from)
			start(Edit, to)
		case line[0] == '+':
			added = append(added, line[1:])
		case line[0] == '-':
			removed = append(removed, line[1:])
		}
	}
	finish()
	return actions
}

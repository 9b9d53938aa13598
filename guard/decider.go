package guard

import "path/filepath"

// Decider returns Decide for one goroutine that judges many files at one moment, such as all that
// git tracks. It looks for each directory's markers only once, and for worktrees only now.
func (p *Policy) Decider() func(Request) Decision {
	p = p.withPresentWorktrees()
	type search struct {
		dir   string
		plain int
	}
	known := map[search][]hit{}
	markers := func(path string, isDirectory bool, plain int) []hit {
		key := search{path, plain}
		if !isDirectory {
			key.dir = filepath.Dir(path)
		}
		hits, found := known[key]
		if !found {
			hits = p.markersAbove(path, isDirectory, plain)
			known[key] = hits
		}
		return hits
	}
	return func(request Request) Decision { return p.decide(request, markers) }
}

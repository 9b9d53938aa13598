package guard

import (
	"io/fs"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
)

// A Survey finds the trees in which every file gets the same verdicts, so that a walk need not judge
// each one. It lists a directory once, and takes no notice of later changes.
type Survey struct {
	policy *Policy
	// exceptional are the places that a decision knows of though no listing shows them.
	exceptional []string
	known       sync.Map      // a surveyed, and whether it has only ordinary entries
	workers     chan struct{} // a token for each running goroutine
}

// A surveyed is a directory, and the name by which its entries are judged.
type surveyed struct{ dir, name string }

// NewSurvey reads nothing of the workspace yet.
func (p *Policy) NewSurvey() *Survey {
	s := &Survey{policy: p, workers: make(chan struct{}, runtime.GOMAXPROCS(0))}
	s.exceptional = slices.Collect(maps.Keys(p.cachedGitRecord().Policies))
	p.withHeld(func(held *heldSnapshot) {
		for dir := range held.texts {
			s.exceptional = append(s.exceptional, filepath.Join(dir, MarkerName))
		}
	})
	for _, mirror := range p.allMirrors() {
		s.exceptional = append(s.exceptional, mirror.Path, mirror.Of)
	}
	return s
}

// IsUniform reports whether all that now lies beneath dir may be read and written exactly as dir
// may. It errs towards false, and is false outside the repository's checkouts.
func (s *Survey) IsUniform(dir string) bool {
	p := s.policy
	if _, inCheckout := p.markerRoot(dir); !inCheckout {
		return false
	}
	writing := p.Decide(Request{Op: Write, Path: dir, Kind: Directory}).Rule
	if writing.ID == SharedTempRule || writing.ID == OthersTempRule {
		return false
	}
	for _, name := range append(p.otherNames(Request{Path: dir}), dir) {
		m := p.match(name)
		if !s.passesOn(name, m) || !s.isOrdinary(surveyed{dir, name}, m.live) {
			return false
		}
		// The markers and policy files of a mirror's original count too.
		if !s.isOrdinary(surveyed{name, name}, m.live) {
			return false
		}
	}
	return true
}

// passesOn reports whether an ordinary entry beneath dir, which m matches, inherits dir's verdicts.
func (s *Survey) passesOn(dir string, m match) bool {
	p := s.policy
	isBeneath := func(path string) bool { return p.fold(path) != p.fold(dir) && p.within(path, dir) }
	// A mask spares directories, and a socket's rule locks only its own name.
	isSelective := func(h hit) bool { return h.Effect == Mask || h.Effect == Socket }
	if slices.ContainsFunc(s.exceptional, isBeneath) || slices.ContainsFunc(m.hits, isSelective) {
		return false
	}
	if isOwnFileName(filepath.Base(dir)) || len(originalPaths(dir)) > 0 {
		return false
	}
	for above := range upward(dir) {
		if _, inCheckout := p.markerRoot(above); !inCheckout {
			break
		}
		if files, err := p.nestedFiles(above); len(files) > 0 || err != nil {
			return false
		}
	}
	return true
}

// isOrdinary reports whether no entry of a tree means anything to the policy. live are the
// automaton's states at its top.
func (s *Survey) isOrdinary(tree surveyed, live []*node) bool {
	if known, found := s.known.Load(tree); found {
		return known.(bool)
	}
	ordinary := s.examine(tree, live)
	s.known.Store(tree, ordinary)
	return ordinary
}

// examine goes on past an entry that a rule matches, since its siblings are asked about next.
func (s *Survey) examine(tree surveyed, live []*node) bool {
	dir, err := openDir(tree.dir + "/.") // which fails if it can be listed but not searched
	if err != nil {
		return false
	}
	entries, err := dir.ReadDir(-1)
	dir.Close()
	if err != nil || slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return isOwnFileName(entry.Name()) }) {
		return false
	}
	var differs atomic.Bool
	var subtrees sync.WaitGroup
	var next []*node
	for _, entry := range entries {
		name := entry.Name()
		next = next[:0]
		for _, state := range live {
			next = state.step(s.policy.fold(name), next)
		}
		isSpecial := entry.Type()&^(fs.ModeDir|fs.ModeSymlink) != 0
		if isSpecial || slices.ContainsFunc(next, (*node).isNamed) || len(originalsOf(name)) > 0 {
			differs.Store(true)
		} else if entry.IsDir() {
			subtree, states := surveyed{tree.dir + "/" + name, tree.name + "/" + name}, slices.Clone(next)
			s.share(&subtrees, func() {
				if !s.isOrdinary(subtree, states) {
					differs.Store(true)
				}
			})
		}
	}
	subtrees.Wait()
	return !differs.Load()
}

// share gives work to another goroutine if a core is free, and otherwise does it.
func (s *Survey) share(group *sync.WaitGroup, work func()) {
	select {
	case s.workers <- struct{}{}:
		group.Go(func() {
			work()
			<-s.workers
		})
	default:
		work()
	}
}

// isNamed is false of a state that any name leads to, and that applies no rule.
func (n *node) isNamed() bool { return !n.isDeep || len(n.rules) > 0 }

// isOwnFileName is true of a marker's or a policy file's name, however it is spelt.
func isOwnFileName(name string) bool {
	return name == MarkerName || name == PolicyFileName || isMisspeltMarker(name) || isMisspeltPolicy(name)
}

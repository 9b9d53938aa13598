package launcher

import (
	"slices"
	"sync"
	"weak"

	"ackit/sandbox"
)

// sandboxes are those that a session has started, for as long as anything still refers to them.
type sandboxes struct {
	mutex sync.Mutex
	all   []weak.Pointer[sandbox.Session]
}

// add holds the lock throughout, since a handler may be asked before start has returned.
func (s *sandboxes) add(start func() (*sandbox.Session, error)) (*sandbox.Session, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	started, err := start()
	if err == nil {
		s.all = slices.DeleteFunc(s.all, func(p weak.Pointer[sandbox.Session]) bool { return p.Value() == nil })
		s.all = append(s.all, weak.Make(started))
	}
	return started, err
}

// refreshWatches has each sandbox ask the handlers for their watches again.
func (s *sandboxes) refreshWatches() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, p := range s.all {
		if started := p.Value(); started != nil {
			started.RefreshWatches()
		}
	}
}

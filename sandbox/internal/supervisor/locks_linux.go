package supervisor

import (
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"ackit/guard"
)

// pathLocks keep a path from moving between its check and its use. A rename locks both of its paths
// exclusively, and any other change of a directory's entries locks its path shared. Only locks on
// overlapping paths wait for each other, so a slow filesystem holds up nothing elsewhere.
type pathLocks struct {
	mutex sync.Mutex
	queue []*pathLock // held or waiting, oldest first
	// renames counts the exclusive locks that have been released.
	renames atomic.Uint64
}

type pathLock struct {
	places    []place
	exclusive bool
	released  chan struct{}
}

// A place is a directory entry, in a form in which two names for it compare as equal.
type place struct {
	path         string // in lower case, or empty where case folding is more than that
	major, minor uint32
	mount        uint64
}

func (p place) overlaps(other place) bool {
	if p.major == other.major && p.minor == other.minor && (p.mount != other.mount || p.path == "" || other.path == "") {
		return true // one directory may have two paths
	}
	return guard.Within(p.path, other.path) || guard.Within(other.path, p.path)
}

func (l *pathLock) conflicts(other *pathLock) bool {
	return (l.exclusive || other.exclusive) && slices.ContainsFunc(l.places, func(p place) bool {
		return slices.ContainsFunc(other.places, p.overlaps)
	})
}

func (l *pathLocks) acquire(lock *pathLock) {
	var ahead []*pathLock
	l.mutex.Lock()
	for _, other := range l.queue {
		if lock.conflicts(other) {
			ahead = append(ahead, other)
		}
	}
	l.queue = append(l.queue, lock)
	l.mutex.Unlock()
	for _, other := range ahead {
		<-other.released
	}
}

func (l *pathLocks) release(lock *pathLock) {
	if lock.exclusive {
		l.renames.Add(1)
	}
	l.mutex.Lock()
	l.queue = slices.DeleteFunc(l.queue, func(other *pathLock) bool { return other == lock })
	l.mutex.Unlock()
	close(lock.released)
}

// lockEntries locks the entries' paths until unlockEntries. The entries were resolved without a lock,
// so their directories' paths are brought up to date if a rename has ended since the call began.
func (c *call) lockEntries(exclusive bool, entries ...*entry) error {
	for {
		c.lock = &pathLock{exclusive: exclusive, released: make(chan struct{})}
		for _, e := range entries {
			p := place{major: e.dir.status.Dev_major, minor: e.dir.status.Dev_minor, mount: e.dir.status.Mnt_id}
			if !c.Policy.FoldCase {
				p.path = strings.ToLower(filepath.Join(e.dir.path, e.name))
			}
			c.lock.places = append(c.lock.places, p)
		}
		c.locks.acquire(c.lock)
		if c.locks.renames.Load() == c.renamesSeen {
			return nil
		}
		moved := false
		for _, e := range entries {
			now, err := c.describe(e.dir.fd)
			if err != nil {
				return err
			}
			moved = moved || now.path != e.dir.path
			e.dir.path = now.path
		}
		if !moved {
			return nil
		}
		c.unlockEntries()
	}
}

func (c *call) unlockEntries() {
	if c.lock != nil {
		c.locks.release(c.lock)
		c.lock = nil
	}
}

// share begins a change, which lasts until the returned function is called. It waits only for a
// socket that is being bound.
func (c *call) share() (unlock func()) {
	c.names.RLock()
	return func() {
		c.unlockEntries()
		c.names.RUnlock()
	}
}

// withUmask runs create under the caller's umask. The kernel applies it, since a default ACL overrides it.
func (c *call) withUmask(create func() error) error {
	info, err := c.status()
	if err != nil {
		return err
	}
	c.umaskInUse.RLock()
	if c.umask == info.Umask {
		defer c.umaskInUse.RUnlock()
		return create()
	}
	c.umaskInUse.RUnlock()
	c.umaskInUse.Lock()
	defer c.umaskInUse.Unlock()
	c.setUmask(info.Umask)
	return create()
}

// setUmask needs umaskInUse or names held exclusively.
func (s *Supervisor) setUmask(mask int) {
	unix.Umask(mask)
	s.umask = mask
}

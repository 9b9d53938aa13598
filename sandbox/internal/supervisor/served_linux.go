package supervisor

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"ackit/guard"
)

// sockets are those that the session serves itself. Each is known by what it is, not by its name,
// which an outside server may share or take over.
type sockets struct {
	mutex    sync.Mutex
	files    map[identity]bool
	abstract map[uint64]string // by inode, the exact name: the kernel's table shows a NUL as "@"
	// presumed are names that the kernel was left to bind, where pidfd_getfd is missing.
	presumed map[string]bool
	peers    *peers          // they are told of each, and serve others
	ports    map[uint64]bool // the TCP sockets that it has bound, by inode
}

func newSockets(peers *peers) sockets {
	return sockets{peers: peers, files: map[identity]bool{}, abstract: map[uint64]string{}, presumed: map[string]bool{}, ports: map[uint64]bool{}}
}

func fileFact(f *file) string                       { return fmt.Sprint("socket ", identify(f)) }
func presumedFact(name string) string               { return "presumed " + name }
func abstractFact(inode uint64, name string) string { return fmt.Sprint("abstract ", inode, " ", name) }

func (s *sockets) setFile(f *file, served bool) {
	s.peers.set(fileFact(f), served)
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if served {
		s.files[identify(f)] = true
	} else {
		delete(s.files, identify(f))
	}
}

func (s *sockets) servesFile(f *file) bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.files[identify(f)] || s.presumed[f.path]
}

func (s *sockets) peerServesFile(f *file) bool {
	return s.peers != nil && (s.peers.has(fileFact(f)) || s.peers.has(presumedFact(f.path)))
}

func (s *sockets) presume(name string) {
	if name != "" && len(holdersOf(name)) == 0 {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		s.presumed[name] = true
		s.peers.set(presumedFact(name), true)
	}
}

// settle comes before a change at path. What is presumed there is known by its identity from now on,
// so a socket that takes its place inherits nothing.
func (s *sockets) settle(path string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for name := range s.presumed {
		if !guard.Within(name, path) {
			continue
		}
		delete(s.presumed, name)
		s.peers.set(presumedFact(name), false)
		if f := new(file); statx(unix.AT_FDCWD, name, &f.status) == nil && f.is(unix.S_IFSOCK) {
			s.files[identify(f)] = true
			s.peers.set(fileFact(f), true)
		}
	}
}

// addPort spares the launcher the question of whose server this is. It may forget.
func (s *sockets) addPort(socket int) {
	const remembered = 4096
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if len(s.ports) == remembered {
		clear(s.ports)
	}
	s.ports[inodeOf(socket)] = true
}

func (s *sockets) servesPort(inode uint64) bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.ports[inode]
}

// addAbstract records a socket that was just bound, if it is a Unix one. With no name, the kernel chose one.
func (s *sockets) addAbstract(socket int, name string) {
	var status unix.Stat_t
	address, _ := unix.Getsockname(socket)
	bound, isUnix := address.(*unix.SockaddrUnix)
	if !isUnix || unix.Fstat(socket, &status) != nil {
		return
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.peers.set(abstractFact(status.Ino, cmp.Or(name, bound.Name)), true)
	const pruneEvery = 1024
	if s.abstract[status.Ino] = cmp.Or(name, bound.Name); len(s.abstract)%pruneEvery == 0 {
		open := map[uint64]bool{}
		for _, listed := range unixSockets() {
			open[listed.inode] = true
		}
		maps.DeleteFunc(s.abstract, func(inode uint64, _ string) bool { return !open[inode] })
	}
}

// servesAbstract reports whether anyone holds an abstract name, whether the session alone does, and
// whether its group alone does. Each type of socket has names of its own, and an accepted socket
// shows its listener's.
func (s *sockets) servesAbstract(name string) (served, inside, inGroup bool) {
	holders := holdersOf(name)
	heldOnlyBy := func(isOurs func(inode uint64) bool) bool {
		return !slices.ContainsFunc(holders, func(holder unixSocket) bool {
			return !slices.ContainsFunc(holders, func(own unixSocket) bool { return own.kind == holder.kind && isOurs(own.inode) })
		})
	}
	s.mutex.Lock()
	inside = s.presumed[name] || heldOnlyBy(func(inode uint64) bool { return s.abstract[inode] == name })
	s.mutex.Unlock() // a bind takes the peers' lock first
	inGroup = inside || s.peers.has(presumedFact(name)) || heldOnlyBy(func(inode uint64) bool { return s.peers.has(abstractFact(inode, name)) })
	return len(holders) > 0, inside, inGroup
}

// A unixSocket is a line of /proc/net/unix that has a name.
type unixSocket struct {
	kind, name string
	inode      uint64
}

func unixSockets() (all []unixSocket) {
	table, _ := os.ReadFile("/proc/net/unix")
	for line := range strings.Lines(string(table)) {
		// Num RefCount Protocol Flags Type St Inode Path, with the inode padded on its left.
		if fields := strings.SplitN(line, " ", 7); len(fields) == 7 {
			number, name, _ := strings.Cut(strings.TrimLeft(fields[6], " "), " ")
			if inode, err := strconv.ParseUint(number, 10, 64); err == nil {
				all = append(all, unixSocket{fields[4], strings.TrimSuffix(name, "\n"), inode})
			}
		}
	}
	return all
}

func holdersOf(name string) []unixSocket {
	name = strings.ReplaceAll(name, "\x00", "@")
	return slices.DeleteFunc(unixSockets(), func(listed unixSocket) bool { return listed.name != name })
}

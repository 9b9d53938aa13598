package supervisor

import (
	"errors"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"ackit/sandbox/internal/proc"
	"ackit/sandbox/local"
)

// socketCopies stand in for pidfd_getfd, which Docker refuses. The supervisor then makes the
// session's sockets, and keeps a copy of each through which to bind and connect it. A copy keeps its
// socket open, so it goes once the socket listens or is connected, or the session has closed it.
type socketCopies struct {
	mutex   sync.Mutex
	byInode map[uint64]*socketCopy
	sweepAt int           // how many there may be before a sweep
	wake    chan struct{} // nil until the first copy
}

type socketCopy struct {
	fd         int
	call       uint64 // the one that asked for the socket
	connecting bool
}

// errNoCopy means that the supervisor can't act on the caller's socket.
var errNoCopy = errors.New("no copy of the socket")

// callersSocket returns the socket in the call's first argument, and commits to the call.
func (c *call) callersSocket() (socket int, err error) {
	if c.BorrowsDescriptors {
		socket, err = c.borrow(c.int(0))
	} else {
		socket, err = c.hold(c.copies.get(c.socketInode()))
	}
	if err != nil {
		return -1, err
	}
	return socket, c.commit()
}

// letGoOfSocket comes before the reply. The caller may close its socket at once, and bind the port again.
func (c *call) letGoOfSocket() {
	if c.finish == nil {
		c.release()
		c.held = nil
	}
}

func (c *call) socketPath() string { return proc.Path(int(c.thread), "fd/"+strconv.Itoa(c.int(0))) }

// socketInode is 0 if the call's first argument is no socket.
func (c *call) socketInode() uint64 {
	var status unix.Stat_t
	if unix.Stat(c.socketPath(), &status) != nil || status.Mode&unix.S_IFMT != unix.S_IFSOCK {
		return 0
	}
	return status.Ino
}

func inodeOf(socket int) uint64 {
	var status unix.Stat_t
	_ = unix.Fstat(socket, &status)
	return status.Ino
}

// withoutCopy answers a bind or a connect that the supervisor can't make. Only Landlock makes it
// safe to go on, since another thread could put a TCP socket at that descriptor. Otherwise the socket
// is connected or listening already, and the kernel would answer with busy.
func (c *call) withoutCopy(busy unix.Errno) error {
	var protocol [16]byte
	size, err := unix.Getxattr(c.socketPath(), "system.sockprotoname", protocol[:])
	switch {
	case errors.Is(err, unix.ENOENT):
		return unix.EBADF
	case err != nil:
		return unix.ENOTSOCK
	case c.KernelGuardsTCP && string(protocol[:min(size, 3)]) != "TCP":
		return errProceed
	}
	return busy
}

func (c *call) keepCopy(socket int) error {
	const fewest = 256
	fd, err := unix.FcntlInt(uintptr(socket), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return err
	}
	s := &c.copies
	s.mutex.Lock()
	if s.wake == nil {
		s.byInode, s.wake = map[uint64]*socketCopy{}, make(chan struct{}, 1)
		go c.tendCopies()
	}
	s.byInode[inodeOf(fd)] = &socketCopy{fd: fd, call: c.id}
	crowded := len(s.byInode) > s.sweepAt+fewest
	if crowded {
		s.sweepAt = len(s.byInode)
	}
	s.mutex.Unlock()
	nudge(s.wake)
	if crowded {
		c.sweepCopies()
	}
	return nil
}

func (s *socketCopies) get(inode uint64) (int, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if kept := s.byInode[inode]; kept != nil {
		return unix.FcntlInt(uintptr(kept.fd), unix.F_DUPFD_CLOEXEC, 0)
	}
	return -1, errNoCopy
}

// dropListener lets go of a socket that is about to listen.
func (s *socketCopies) dropListener(inode uint64) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if kept := s.byInode[inode]; kept != nil && takesConnections(kept.fd) {
		s.drop(inode)
	}
}

// afterConnect lets go of a connected socket, now or once its handshake is over.
func (s *socketCopies) afterConnect(socket int) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if len(s.byInode) == 0 {
		return
	}
	if inode := inodeOf(socket); s.byInode[inode] != nil && takesConnections(socket) && s.settle(inode) {
		nudge(s.wake)
	}
}

// settle reports whether the handshake is still going on. A socket that failed may try again.
func (s *socketCopies) settle(inode uint64) (connecting bool) {
	kept := s.byInode[inode]
	kept.connecting = tcpState(kept.fd) == unix.BPF_TCP_SYN_SENT
	if _, err := unix.Getpeername(kept.fd); err == nil {
		s.drop(inode)
		return false
	}
	return kept.connecting
}

func (s *socketCopies) drop(inode uint64) {
	if kept := s.byInode[inode]; kept != nil {
		unix.Close(kept.fd)
		delete(s.byInode, inode)
	}
}

func takesConnections(socket int) bool {
	kind, _ := unix.GetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_TYPE)
	return kind == unix.SOCK_STREAM || kind == unix.SOCK_SEQPACKET
}

// tcpState is 0 for any other socket.
func tcpState(socket int) uint8 {
	if info, err := unix.GetsockoptTCPInfo(socket, unix.IPPROTO_TCP, unix.TCP_INFO); err == nil {
		return info.State
	}
	return 0
}

// tendCopies follows the handshakes, and sweeps a few times a second while sockets are being made.
func (s *Supervisor) tendCopies() {
	const handshakePoll, shortestPause, longestPause = 10 * time.Millisecond, 250 * time.Millisecond, 8 * time.Second
	pause, swept := shortestPause, time.Now()
	for {
		wait := pause
		if s.copies.settleAll() {
			wait = handshakePoll
		}
		select {
		case <-s.copies.wake:
			pause = shortestPause
			time.Sleep(handshakePoll)
		case <-time.After(wait):
		}
		if time.Since(swept) >= pause {
			s.sweepCopies()
			pause, swept = min(2*pause, longestPause), time.Now()
		}
	}
}

func (s *socketCopies) settleAll() (connecting bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for inode, kept := range s.byInode {
		if kept.connecting && s.settle(inode) {
			connecting = true
		}
	}
	return connecting
}

// sweepCopies drops the copies of sockets that the session has closed, and reports whether there were any.
func (s *Supervisor) sweepCopies() bool {
	unused := map[uint64]bool{}
	s.copies.mutex.Lock()
	for inode, kept := range s.copies.byInode {
		if !s.listener.waiting(kept.call) {
			unused[inode] = true
		}
	}
	s.copies.mutex.Unlock()
	// One scan can miss a socket that passes from a parent to a new child.
	for scan := 0; scan < 2 && len(unused) > 0; scan++ {
		for pid, inode := range local.Sockets() {
			if pid != s.pid {
				delete(unused, inode)
			}
		}
	}
	s.copies.mutex.Lock()
	defer s.copies.mutex.Unlock()
	for inode := range unused {
		s.copies.drop(inode)
	}
	s.copies.sweepAt = 2 * len(s.copies.byInode)
	return len(unused) > 0
}

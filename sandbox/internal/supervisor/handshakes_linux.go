package supervisor

import (
	"net/netip"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"ackit/sandbox/local"
)

// handshakes are the local connections that wait for room in a server's backlog. The kernel repeats
// their first packet for minutes, and would give it to whichever server has the port by then.
type handshakes struct {
	mutex   sync.Mutex
	waiting []handshake
}

type handshake struct {
	socket int
	to     netip.AddrPort
	judged []local.Listener
}

// followHandshake has the connection abandoned if its server is replaced before it is made.
func (s *Supervisor) followHandshake(socket int, to netip.AddrPort, judged []local.Listener) {
	if tcpState(socket) != unix.BPF_TCP_SYN_SENT {
		return
	}
	own, err := unix.FcntlInt(uintptr(socket), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		_ = unix.Shutdown(socket, unix.SHUT_RDWR)
		return
	}
	h := &s.handshakes
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if h.waiting = append(h.waiting, handshake{own, to, judged}); len(h.waiting) == 1 {
		go func() {
			for more := true; more; more = s.checkHandshakes() {
				time.Sleep(5 * time.Millisecond)
			}
		}()
	}
}

func (s *Supervisor) checkHandshakes() (more bool) {
	h := &s.handshakes
	h.mutex.Lock()
	defer h.mutex.Unlock()
	current := map[netip.AddrPort][]local.Listener{}
	h.waiting = slices.DeleteFunc(h.waiting, func(w handshake) bool {
		if _, found := current[w.to]; !found {
			current[w.to], _ = local.Listeners(w.to)
		}
		isNew := func(l local.Listener) bool { return !slices.Contains(w.judged, l) && !s.sockets.servesPort(l.Inode) }
		isGone := len(w.judged) > 0 && len(current[w.to]) == 0
		if tcpState(w.socket) == unix.BPF_TCP_SYN_SENT {
			if !isGone && !slices.ContainsFunc(current[w.to], isNew) {
				return false
			}
			_ = unix.Shutdown(w.socket, unix.SHUT_RDWR)
		}
		unix.Close(w.socket)
		return true
	})
	return len(h.waiting) > 0
}

package sandbox

import (
	"encoding/gob"
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"

	"ackit/guard"
	"ackit/sandbox/internal/proc"
	"ackit/sandbox/internal/wire"
)

// ErrSupervisorDied means that the session was ended because its supervisor was.
var ErrSupervisorDied = errors.New("the supervisor died, so the session was ended")

// A Session is a running sandbox.
type Session struct {
	PID int // the command's

	plan         *Plan
	supervisor   *os.Process
	socket       *os.File
	callouts     *wire.Server // nil without handlers
	sending      sync.Mutex
	requests     *gob.Encoder
	policy       atomic.Pointer[guard.Policy]
	updating     sync.Mutex // held until a request is acknowledged
	acknowledged chan struct{}
	events       chan Event
	ended        chan struct{}
	exit         *Exit

	wallPaths, helperPaths []string // what the supervisor may change, and its helper if it has one
	helperSocket           *os.File
}

const queuedEvents = 1024

func newSession(plan *Plan, supervisor int, socket *os.File) *Session {
	process, _ := os.FindProcess(supervisor) // it never fails on Unix
	s := &Session{
		plan: plan, supervisor: process, socket: socket, requests: gob.NewEncoder(socket),
		acknowledged: make(chan struct{}, 1), events: make(chan Event, queuedEvents), ended: make(chan struct{}),
	}
	s.policy.Store(plan.Policy)
	return s
}

// hangUpAtDeath ends the reports once the supervisor is dead. Its end of the socket can outlive it:
// a child caught between fork and exec holds a copy, and waits for an answer that never comes.
func (s *Session) hangUpAtDeath() {
	for errors.Is(unix.Waitid(unix.P_PID, s.supervisor.Pid, nil, unix.WEXITED|unix.WNOWAIT, nil), unix.EINTR) {
	}
	if socket, err := s.socket.SyscallConn(); err == nil {
		_ = socket.Control(func(fd uintptr) { _ = unix.Shutdown(int(fd), unix.SHUT_RD) })
	}
}

// Events is closed when the session has ended. A slow reader loses denials, and is told how many.
func (s *Session) Events() <-chan Event { return s.events }

// Wait returns once no process of the session is left.
func (s *Session) Wait() (Exit, error) {
	<-s.ended
	if s.exit == nil {
		return Exit{}, ErrSupervisorDied
	}
	return *s.exit, nil
}

// Signal sends a signal to the command's process.
func (s *Session) Signal(signal syscall.Signal) { s.send(request{Signal: signal}) }

// SignalGroup sends a signal to the command's process group, as a terminal would.
func (s *Session) SignalGroup(signal syscall.Signal) { s.send(request{Signal: signal, Group: true}) }

// Resume continues a stopped command.
func (s *Session) Resume() { s.SignalGroup(syscall.SIGCONT) }

// Kill ends every process of the session. Wait then reports SIGKILL.
func (s *Session) Kill() { s.Signal(syscall.SIGKILL) }

// explain returns once the process has been told.
func (s *Session) explain(pid int, refusal guard.Decision) {
	s.updating.Lock()
	defer s.updating.Unlock()
	_ = s.sendAndWait(request{Refusal: &refusal, PID: pid}) // an ended session needs no word
}

// RefreshWatches asks the handlers for their watches again. A handler that calls it before it
// answers has the new watches in force when its caller goes on.
func (s *Session) RefreshWatches() {
	if s.callouts != nil {
		_ = s.callouts.Refresh() // an ended session makes no calls
	}
}

// Contains reports whether a process belongs to the session.
func (s *Session) Contains(pid int) bool { return proc.Descends(pid, s.supervisor.Pid) }

// IsAgent reports whether a process is a launched agent's own, and not one that the agent started.
func (s *Session) IsAgent(pid int) bool {
	return proc.Family{Supervisor: s.supervisor.Pid, Command: s.PID, Agents: s.Policy().Agents}.AgentOf(pid) != nil
}

// send ignores failure, which means that the session is ending.
func (s *Session) send(r request) {
	s.sending.Lock()
	defer s.sending.Unlock()
	_ = s.requests.Encode(r)
	_ = s.supervisor.Signal(syscall.SIGCONT) // without Landlock's scopes, the command can stop it
}

// sendAndWait returns once the supervisor has acted on the request. The caller holds updating.
func (s *Session) sendAndWait(r request) error {
	s.send(r)
	select {
	case <-s.acknowledged:
		return nil
	case <-s.ended:
		return ErrEnded
	}
}

func (s *Session) receive(reports *gob.Decoder) {
	const reserved = 16 // so that denials can't crowd out a stop or the exit
	dropped := 0
	for s.exit == nil {
		var r report
		if reports.Decode(&r) != nil {
			break
		}
		switch event := r.Event; {
		case r.Acknowledged:
			s.acknowledged <- struct{}{}
		case event == nil:
		case event.Exited != nil:
			s.exit = event.Exited
		case event.Lingering != nil:
			s.events <- *event
		case event.Stopped != 0:
			if len(s.events) < cap(s.events)-3 {
				s.events <- *event
			}
		case event.Denied == nil || len(s.events) >= cap(s.events)-reserved:
			dropped += max(event.Dropped, 1)
		default:
			s.events <- *event
		}
	}
	if dropped > 0 {
		s.events <- Event{Dropped: dropped}
	}
	if s.exit != nil {
		s.events <- Event{Exited: s.exit} // it need not wait for the supervisor's own end
	}
	s.cleanUp(s.exit != nil)
	close(s.events)
	close(s.ended)
}

// cleanUp ends the supervisor and, unless it saw to that itself, whatever it leaves.
func (s *Session) cleanUp(orderly bool) {
	s.socket.Close()
	s.helperSocket.Close()
	if s.callouts != nil {
		s.callouts.Close()
	}
	_ = s.supervisor.Kill()
	_, _ = s.supervisor.Wait() // an init process may have reaped it
	if orderly {
		return
	}
	// Its orphans are told from this process's own children by their extra seccomp filter.
	self, _ := proc.Status(os.Getpid())
	proc.EndChildren(func(child proc.Info) bool { return child.Filters > self.Filters })
}

package supervisor

import (
	"fmt"
	"os"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"ackit/guard"
	"ackit/sandbox/internal/wire"
	"ackit/sandbox/record"
)

// Config is what a supervisor is given.
type Config struct {
	// Terminal is a descriptor for the session's terminal, or for /dev/null.
	Terminal int

	KillableWait, BorrowsDescriptors bool
	// KernelGuardsSockets is set if Landlock itself refuses the sockets that are served from outside.
	KernelGuardsSockets bool
	// KernelGuardsTCP is set if Landlock refuses every TCP connection that the supervisor does not make.
	KernelGuardsTCP bool

	// Group is the log that a group's supervisors share, or nil. SignalsAreScoped is set if Landlock
	// keeps signals inside the sandbox.
	Group            *os.File
	SignalsAreScoped bool

	// Callouts leads to the launcher's handlers. It is nil if there are none.
	Callouts *wire.Client
	// Record is told of each change beforehand. It may be nil.
	Record *record.Writer
	// Report must not block.
	Report func(Denial)
}

// A Supervisor serves the trapped calls of this process's descendants.
type Supervisor struct {
	Config
	policy atomic.Pointer[guard.Policy]

	table        table
	listener     listener
	injectsReply bool // ADDFD can answer the call too
	pid          int
	command      int
	commandKnown chan struct{}

	root           int // the root directory
	ownDescriptors int // /proc/self/fd

	// Every change shares names. It is held exclusively to bind a socket.
	names sync.RWMutex
	locks pathLocks
	// umask is this process's. Creations share umaskInUse, or hold it exclusively to set another.
	umask      int
	umaskInUse sync.RWMutex
	// lingering is shared while a file is open here and its caller may already be running.
	lingering sync.RWMutex

	helper     wire.Helper
	workers    workers
	mounts     mounts
	watcher    guard.Watcher
	fifos      fifoWaits
	terminals  terminals
	sockets    sockets
	peers      *peers
	copies     socketCopies
	handshakes handshakes
	notes      notes
	lost       lostReplies
}

// New prepares a supervisor, in the process that will be one.
func New(policy *guard.Policy, config Config) (*Supervisor, error) {
	rows := append(calls(), networkCalls(&policy.Network, config)...)
	if !config.KillableWait { // then a file that was written can linger too
		rows = append(rows, trap(unix.SYS_EXECVE, (*call).awaitLingering), trap(unix.SYS_EXECVEAT, (*call).awaitLingering))
	}
	if config.Group != nil && config.SignalsAreScoped {
		rows = append(rows, trap(unix.SYS_KILL, (*call).signalPeer))
	}
	peers := joinPeers(config.Group)
	s := &Supervisor{Config: config, table: newTable(rows), pid: os.Getpid(), umask: -1, sockets: newSockets(peers), peers: peers, commandKnown: make(chan struct{})}
	s.policy.Store(policy.WithWatcher(&s.watcher))
	var err error
	for path, fd := range map[string]*int{"/": &s.root, "/proc/self/fd": &s.ownDescriptors} {
		if err == nil {
			*fd, err = unix.Open(path, pinFlags|unix.O_DIRECTORY, 0)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("preparing the supervisor: %w", err)
	}
	s.terminals.inherit(config.Terminal)
	return s, nil
}

// Confine filters this thread, and so what it forks, and starts the workers.
func (s *Supervisor) Confine() (err error) {
	if s.listener, err = listen(s.table.program(true), s.KillableWait); err != nil {
		return err
	}
	s.injectsReply = s.listener.injects(unix.SECCOMP_ADDFD_FLAG_SEND)
	s.listener.wakeOnCallersCore()
	s.startWorkers()
	return nil
}

// SetCommand names the process that the session was started for. It must follow Confine.
func (s *Supervisor) SetCommand(pid int) {
	s.command = pid
	close(s.commandKnown)
}

// SetPolicy puts a policy in force for the calls that are received from now on.
func (s *Supervisor) SetPolicy(policy *guard.Policy) {
	s.Record.SetScope(record.ScopeOf(policy))
	s.policy.Store(policy.WithWatcher(&s.watcher))
}

func (c *call) serve() error {
	if !c.KillableWait && c.lost.replay(c) {
		return nil
	}
	if int(c.number) < len(c.table) {
		for _, r := range c.table[c.number] {
			if r.serve != nil && r.matches(&c.args) {
				return r.serve(c)
			}
		}
	}
	return unix.ENOSYS
}

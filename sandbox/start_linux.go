package sandbox

import (
	"cmp"
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"ackit/guard"
	"ackit/sandbox/callout"
	"ackit/sandbox/internal/supervisor"
	"ackit/sandbox/internal/wire"
)

// A Command is what a sandbox runs. It gets a session and a process group of its own, so signals
// from the caller's terminal do not reach it unless they are passed on.
type Command struct {
	Path  string // not searched for
	Args  []string
	Env   []string
	Dir   string // empty for the caller's
	Umask *int   // nil for the caller's

	// Stdin, Stdout and Stderr default to /dev/null. No other descriptor is passed on but those in
	// Extra, by their numbers.
	Stdin, Stdout, Stderr *os.File
	Extra                 map[int]*os.File
	// Terminal, a pty's slave, becomes the controlling terminal, with the command in its foreground.
	Terminal *os.File

	// Linger keeps the sandbox for as long as it has any process, and not only the command's.
	Linger bool
	Group  *Group // nil for none

	// Handlers answer the calls that they watch, in this order. Landlock mode never asks them.
	Handlers []callout.Handler
	// Record is the directory, if any, in which the supervisor notes each change; see package record.
	Record string
}

// An ExecError means that the sandbox was set up but the command could not be executed. It is an
// fs.ErrNotExist if the command or its interpreter is missing.
type ExecError struct{ fs.PathError }

// The supervisor's descriptors, after the command's standard three.
const (
	launcherFD = 3 + iota
	domainFD
	terminalFD
	calloutFD
	helpersFD // the socket of each new helper arrives here
	groupFD
	firstExtraFD // it must come last
)

// maxDescriptor bounds the numbers in Command.Extra.
const maxDescriptor = 1023

// supervisorSlack lets its timers be late. Go's monitor thread would otherwise interrupt the workers
// every 70 µs.
const supervisorSlack = time.Millisecond

// Start runs the command under the plan. The program must call [RunStage]. The policy must have a
// Session, already prepared, with its control socket listening. The caller becomes a subreaper.
func Start(plan *Plan, command Command) (*Session, error) {
	if plan.Policy.Session == "" {
		return nil, errors.New("the policy was loaded without a session directory")
	}
	extra := slices.Sorted(maps.Keys(command.Extra))
	if len(extra) > 0 && (extra[0] <= unix.Stderr || extra[len(extra)-1] > maxDescriptor) {
		return nil, fmt.Errorf("only descriptors up to %d can be passed on", maxDescriptor)
	}
	// If the supervisor is killed, its orphans come here to be ended.
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return nil, fmt.Errorf("becoming a subreaper: %w", err)
	}
	session, err := startSupervisor(plan, command)
	if err != nil {
		return nil, fmt.Errorf("can't start the supervisor: %w", err)
	}

	go session.hangUpAtDeath()
	reports := gob.NewDecoder(session.socket)
	var first report
	slack, _ := unix.PrctlRetInt(unix.PR_GET_TIMERSLACK, 0, 0, 0, 0)
	err = session.requests.Encode(launch{
		Policy: plan.Policy, Mode: plan.Mode, Support: plan.Support,
		Path: command.Path, Dir: command.Dir, Args: command.Args, Env: command.Env, Terminal: command.Terminal != nil, TimerSlack: slack,
		InGroup: command.Group != nil, Extra: extra, Linger: command.Linger, SetsUmask: command.Umask != nil, Umask: *cmp.Or(command.Umask, new(0)),
		Callouts: session.callouts != nil, Record: command.Record,
	})
	if err == nil {
		err = reports.Decode(&first)
	}
	switch {
	case err != nil:
		err = fmt.Errorf("the supervisor ended before the command started: %w", err)
	case first.ExecFailed != 0:
		err = &ExecError{fs.PathError{Op: "execute", Path: command.Path, Err: first.ExecFailed}}
	case first.Started == 0:
		err = errors.New("can't set up the sandbox: " + first.Failure)
	default:
		session.PID = first.Started
		go session.receive(reports)
		return session, nil
	}
	session.cleanUp(false)
	return nil, err
}

func startSupervisor(plan *Plan, command Command) (*Session, error) {
	walled := wallPaths(plan.Policy)
	wall, err := plan.outerWall(walled, command.Record)
	if err != nil {
		return nil, err
	}
	defer wall.Close()
	domain, err := plan.innerDomain()
	if err != nil {
		return nil, err
	}
	defer domain.Close()
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	defer null.Close()
	helperSocket, helpersPeer, err := packetPair()
	if err != nil {
		return nil, err
	}
	defer helpersPeer.Close()
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer unix.Close(pair[1])
	socket := os.NewFile(uintptr(pair[0]), "supervisor")
	var started atomic.Pointer[Session] // before the first call-out
	explain := func(pid int, decision guard.Decision) { started.Load().explain(pid, decision) }
	var callouts *wire.Server
	var calloutPeer *os.File
	if len(command.Handlers) > 0 && plan.Mode.supervised() {
		if callouts, calloutPeer, err = wire.Serve(command.Handlers, explain); err != nil {
			socket.Close()
			return nil, err
		}
		defer calloutPeer.Close() // the server ends when the last copy is closed
	}

	descriptor := func(file *os.File) uintptr {
		if file == nil {
			file = null
		}
		return file.Fd()
	}
	attributes := &syscall.ProcAttr{
		Env: []string{fmt.Sprint("GOMAXPROCS=", supervisor.Threads())}, // the user's GODEBUG or GOGC is meant for the command
		Files: []uintptr{
			descriptor(command.Stdin), descriptor(command.Stdout), descriptor(command.Stderr),
			launcherFD: uintptr(pair[1]), domainFD: descriptor(domain), terminalFD: descriptor(command.Terminal),
			calloutFD: descriptor(calloutPeer), groupFD: descriptor(command.Group.file()), helpersFD: helpersPeer.Fd(),
		},
		Sys: &syscall.SysProcAttr{Setsid: true, Setctty: command.Terminal != nil, Ctty: terminalFD},
	}
	for _, number := range slices.Sorted(maps.Keys(command.Extra)) {
		attributes.Files = append(attributes.Files, descriptor(command.Extra[number]))
	}
	var pid int
	err = onSpareThread(func() (err error) {
		if err := errors.Join(dropPrivileges(), enterDomain(wall)); err != nil {
			return err
		}
		_ = unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(supervisorSlack), 0, 0, 0)
		pid, err = syscall.ForkExec("/proc/self/exe", []string{stageName}, attributes)
		return err
	})
	if err != nil {
		socket.Close()
		return nil, err
	}
	session := newSession(plan, pid, socket)
	session.callouts, session.helperSocket, session.wallPaths = callouts, helperSocket, walled
	started.Store(session)
	return session, nil
}

package sandbox

import (
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"strconv"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"ackit/sandbox/internal/proc"
	"ackit/sandbox/internal/supervisor"
	"ackit/sandbox/internal/wire"
	"ackit/sandbox/record"
)

// stageName is the supervisor's whole command line.
const stageName = "ackit-supervisor"

// RunStage must come first in main, and in TestMain. In the copy of the program that [Start] runs
// as the supervisor, or as its helper, it does not return.
func RunStage() {
	if len(os.Args) != 1 {
		return
	}
	switch os.Args[0] {
	case stageName:
		supervise(os.NewFile(launcherFD, "launcher"))
		os.Exit(0)
	case helperName:
		_ = runHelper(os.NewFile(launcherFD, "supervisor")) // without it, the wall refuses
		os.Exit(0)
	}
}

// supervise starts the command, serves it until it exits, and then ends what it left running.
func supervise(socket *os.File) {
	requests := gob.NewDecoder(socket)
	var l launch
	if requests.Decode(&l) != nil {
		return
	}
	out := newReporter(socket)
	command, server, err := startCommand(l, out)
	if err != nil {
		errno, _ := err.(syscall.Errno) //nolint:errorlint // only ForkExec's comes bare
		out.start(report{Failure: err.Error(), ExecFailed: errno})
		return
	}
	out.start(report{Started: command.Pid})
	ending := make(chan struct{})
	go serveRequests(requests, server, command, out, sync.OnceFunc(func() { close(ending) }))

	exit := reap(command.Pid, out)
	if l.Linger {
		linger(exit, ending, out)
	}
	proc.EndChildren(nil)
	if server != nil {
		server.Record.Finish()
	}
	out.finish(exit)
}

func startCommand(l launch, out *reporter) (*os.Process, *supervisor.Supervisor, error) {
	if err := harden(); err != nil {
		return nil, nil, err
	}
	if l.Dir != "" {
		if err := os.Chdir(l.Dir); err != nil {
			return nil, nil, err
		}
	}
	var domain *os.File
	if l.Mode.usesLandlock() {
		domain = os.NewFile(domainFD, "Landlock ruleset")
		defer domain.Close()
	}
	abi := (&Plan{Mode: l.Mode, Support: l.Support}).abi()
	config := supervisor.Config{
		Terminal:     terminalFD,
		KillableWait: l.Support.KillableWait, BorrowsDescriptors: l.Support.BorrowsDescriptors,
		KernelGuardsSockets: abi >= abiUnixSockets, SignalsAreScoped: abi >= abiScopes, KernelGuardsTCP: abi >= abiTCP,
		Report: out.deny,
	}
	if l.InGroup {
		config.Group = os.NewFile(groupFD, "group")
	}
	if l.SetsUmask {
		unix.Umask(l.Umask)
	}
	if l.Callouts {
		var err error
		if config.Callouts, err = wire.NewClient(calloutFD); err != nil {
			return nil, nil, fmt.Errorf("reaching the launcher's handlers: %w", err)
		}
	}
	if l.Record != "" && l.Mode.supervised() {
		var err error
		if config.Record, err = record.Open(l.Record, record.ScopeOf(l.Policy), record.SessionLimits); err != nil && !errors.Is(err, os.ErrNotExist) { // the user may have removed it
			return nil, nil, fmt.Errorf("opening the record of changes: %w", err)
		}
	}
	var server *supervisor.Supervisor
	if l.Mode.supervised() {
		var err error
		if server, err = supervisor.New(l.Policy, config); err != nil {
			return nil, nil, err
		}
	}

	// The child makes a trapped call between fork and exec, while its thread can't be paused for
	// the collector. A collection would stop the workers that it waits for.
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	var pid int
	err := onSpareThread(func() (err error) {
		if err := enterDomain(domain); err != nil {
			return err
		}
		if server != nil {
			err = server.Confine()
		} else {
			err = supervisor.ShutSideDoors(abi >= abiTruncate)
		}
		if err != nil {
			return fmt.Errorf("installing the seccomp filter: %w", err)
		}
		_ = unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(l.TimerSlack), 0, 0, 0)
		pid, err = syscall.ForkExec(l.Path, l.Args, &syscall.ProcAttr{
			Env: l.Env, Files: commandFiles(l.Extra),
			Sys: &syscall.SysProcAttr{Setpgid: true, Foreground: l.Terminal, Ctty: terminalFD},
		})
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	if server != nil {
		server.SetCommand(pid)
	}
	release(unix.Stdin, unix.Stdout) // standard error stays, for a crash
	for i := range l.Extra {
		release(firstExtraFD + i)
	}
	command, err := os.FindProcess(pid)
	return command, server, err
}

// harden keeps the command from reaching into the supervisor, or past it.
func harden() error {
	// Caught signals, unlike ignored ones, are reset for the command.
	for _, s := range []os.Signal{unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM} {
		if !signal.Ignored(s) {
			signal.Notify(make(chan os.Signal, 1), s)
		}
	}
	inherited, err := os.ReadDir("/proc/self/fd")
	for _, entry := range inherited {
		if fd, _ := strconv.Atoi(entry.Name()); fd > 2 {
			unix.CloseOnExec(fd)
		}
	}
	_ = os.WriteFile("/proc/self/comm", []byte("ackit"), 0) // for ps, which would say "exe"
	if err := errors.Join(err,
		unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0),
		// Orphans stay descendants, so Yama lets them be read, and they can be ended.
		unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0),
		// The kernel writes a core file with no system call to trap.
		unix.Setrlimit(unix.RLIMIT_CORE, &unix.Rlimit{}),
	); err != nil {
		return fmt.Errorf("preparing the supervisor: %w", err)
	}
	return nil
}

func commandFiles(extra []int) []uintptr {
	const closed = ^uintptr(0)
	files := []uintptr{0, 1, 2}
	for i, number := range extra {
		for len(files) < number {
			files = append(files, closed)
		}
		files = append(files, uintptr(firstExtraFD+i))
	}
	return files
}

// release lets the other ends of the command's pipes see it close them.
func release(fds ...int) {
	null, err := unix.Open(os.DevNull, unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	for _, fd := range fds {
		_ = unix.Dup3(null, fd, 0)
	}
	unix.Close(null)
}

// serveRequests carries out the launcher's requests, and ends the session when the launcher is gone.
func serveRequests(requests *gob.Decoder, server *supervisor.Supervisor, command *os.Process, out *reporter, end func()) {
	for {
		var r request
		switch err := requests.Decode(&r); {
		case err != nil:
			end()
			_ = command.Kill()
			return
		case r.Signal == unix.SIGKILL && !r.Group:
			end()
			_ = command.Kill()
		case r.Policy != nil:
			if r.NewHelper {
				_ = server.ReplaceHelper(helpersFD) // without it, the wall refuses
			}
			server.SetPolicy(r.Policy)
			out.send(report{Acknowledged: true})
		case r.Refusal != nil:
			server.Explain(r.PID, *r.Refusal)
			out.send(report{Acknowledged: true})
		case r.Group:
			// A shell with job control moves itself to a group of its own making.
			if group, err := unix.Getpgid(command.Pid); err == nil && group != os.Getpid() {
				_ = unix.Kill(-group, r.Signal)
			}
		default:
			_ = command.Signal(r.Signal)
		}
	}
}

// reap collects orphans until the command itself ends.
func reap(command int, out *reporter) Exit {
	for {
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, unix.WUNTRACED|unix.WALL, nil)
		switch {
		case errors.Is(err, unix.ECHILD):
			return Exit{Signal: unix.SIGKILL}
		case pid != command:
		case status.Stopped():
			out.send(report{Event: &Event{Stopped: status.StopSignal()}})
		case status.Signaled():
			return Exit{Signal: status.Signal()}
		default:
			return Exit{Code: status.ExitStatus()}
		}
	}
}

// linger collects what the command has left running, until none is left or the session is ended.
func linger(exit Exit, ending <-chan struct{}, out *reporter) {
	children := make(chan os.Signal, 1)
	signal.Notify(children, unix.SIGCHLD)
	announce := sync.OnceFunc(func() {
		release(unix.Stderr)
		out.send(report{Event: &Event{Lingering: &exit}})
	})
	for {
		pid, err := unix.Wait4(-1, nil, unix.WNOHANG|unix.WALL, nil)
		if errors.Is(err, unix.ECHILD) {
			return
		}
		if pid > 0 {
			continue
		}
		announce()
		select {
		case <-children:
		case <-ending:
			return
		}
	}
}

package launcher

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"ackit/launcher/control"
	"ackit/launcher/login"
	"ackit/launcher/sessiondir"
	"ackit/launcher/terminal"
	"ackit/sandbox"
)

// Run confines a command and returns how it ended, once nothing of the session is left and the
// terminal is as it was. Inside another session, the command takes this process's place.
//
// Each step that leaves something to do at exit defers it here, so the end reads from the bottom up.
func Run(ctx context.Context, options Options) (exit sandbox.Exit, err error) {
	if options.Config.Command, err = bypassWrappers(options.Config.Command); err != nil {
		return exit, err
	}
	if outer, err := control.Enclosing(ctx); err == nil {
		return exit, runNested(outer, options)
	}
	if err := hideFromCommand(); err != nil {
		return exit, err
	}
	go sandbox.Probe() // while the policy loads
	signals := catchSignals()

	// Build the policy, and see how this kernel can enforce it.
	directory, err := sessiondir.New(os.Environ())
	if err != nil {
		return exit, err
	}
	cleanUp := sync.OnceFunc(func() { removeDirectory(directory, options.Print) })
	defer cleanUp()
	options.Config.Session, options.Config.Outputs = directory.Path, outputFiles()
	config, err := options.Config.Build()
	if err != nil {
		return exit, err
	}
	if err := options.check(false, len(config.Hosts) > 0); err != nil {
		return exit, err
	}
	if _, err := findProgram(options.Config.Command[0]); err != nil {
		return exit, err // before anything is created or said
	}
	plan, err := sandbox.NewPlan(config.Policy, options.Mode)
	if err != nil {
		return exit, err
	}
	config.Policy.Prepare()
	s := newSession(options, config, directory)
	s.plan = plan
	s.setenv(control.SessionVariable, directory.Path)
	s.setenv("TMPDIR", directory.Temp())
	s.announce()

	// Start what serves the session from outside.
	s.vault = login.New(config.Policy, os.Environ())
	defer s.vault.Close()
	if err := s.lendLogins(); err != nil {
		return exit, err
	}
	defer s.startNetwork()()
	defer s.recordChanges()()
	defer cleanUp() // before the record ends: removing a hard link in $TMPDIR touches its file
	defer s.openMailbox(config)()
	defer s.serveGit()()
	defer s.guardGit()()
	defer s.serveMasks()()
	s.redirectToolState()
	s.startLifecycle(config.Sources)
	stopGateway, err := s.startGateway()
	if err != nil {
		return exit, err
	}
	defer stopGateway()
	s.startTasks() // they get the variables that are set by now
	if err := s.installTools(); err != nil {
		return exit, err
	}

	// Adapt the command line and the environment to each agent, and wire its hooks.
	defer func() { err = s.finishHosts(exit, err) }()
	if err := s.prepareHosts(); err != nil {
		return exit, err
	}
	defer s.watchSettings()()
	defer s.summarise()

	server, err := control.Listen(directory.Path)
	if err != nil {
		return exit, err
	}
	defer server.Close()
	s.handleRequests(server)
	saved := directory.Save()

	// Start the sandbox, and stand in for the command until it ends.
	tty, err := terminal.Open([3]*os.File{os.Stdin, os.Stdout, os.Stderr})
	if err != nil {
		return exit, err
	}
	defer s.holdMessages()()
	if tty != nil {
		defer tty.Close()
	}
	if s.sandbox, err = s.startSandbox(tty); err != nil {
		return exit, err
	}
	server.Start(func(pid int) bool { return s.sandbox.Contains(pid) || s.tasks.InTool(pid) })
	defer directory.Maintain(saved, server.Restore)()
	(&job{sandbox: s.sandbox, terminal: tty, beforeResume: s.serveUser()}).attend(signals, s.followEvents())
	return s.sandbox.Wait()
}

// hideFromCommand keeps the command out of our memory and environment, where no Landlock domain does.
func hideFromCommand() error {
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return fmt.Errorf("can't shield the launcher: %w", err)
	}
	return nil
}

// start starts any of the session's sandboxes: the command's, a task's or a tool's. Whatever must
// hold in all of them goes here.
func (s *session) start(plan *sandbox.Plan, command sandbox.Command) (*sandbox.Session, error) {
	command.Handlers, command.Record = append(command.Handlers, s.handlers...), s.recording.Dir()
	return s.sandboxes.add(func() (*sandbox.Session, error) { return s.git.Start(plan, command, s.router.Start) })
}

// startSandbox takes a nil tty if there is no terminal.
func (s *session) startSandbox(tty *terminal.Terminal) (*sandbox.Session, error) {
	path, err := findProgram(s.command[0])
	if err != nil {
		return nil, err
	}
	command := sandbox.Command{Path: path, Args: s.command, Env: s.environ, Group: s.tasks.Group, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}
	if tty != nil {
		command.Terminal, command.Stdin, command.Stdout, command.Stderr = tty.Slave, tty.Stdio[0], tty.Stdio[1], tty.Stdio[2]
		tty.Typed = func(line terminal.Line) { s.lifecycle.Typed(line.Text, line.Exact) }
		if err := tty.Start(); err != nil {
			return nil, fmt.Errorf("can't relay the terminal: %w", err)
		}
	}
	started, err := s.start(s.plan, command)
	if failed, ok := errors.AsType[*sandbox.ExecError](err); ok {
		err = cannotExecute(s.command[0], failed.Err)
	}
	return started, err
}

// followEvents records the denials, and passes on each stop of the command. The channel is closed
// when the session has ended.
func (s *session) followEvents() <-chan unix.Signal {
	stops := make(chan unix.Signal, 1)
	go func() {
		defer close(stops)
		for event := range s.sandbox.Events() {
			switch denial := event.Denied; {
			case denial != nil:
				s.recordDenial(*denial)
			case event.Stopped != 0:
				stops <- event.Stopped
			default:
				s.refusals.addUnlogged(event.Dropped)
			}
		}
	}()
	return stops
}

// outputFiles are the files that our output is redirected to, which /dev/stdout must still reach.
func outputFiles() (paths []string) {
	for _, fd := range []int{1, 2} {
		var stat unix.Stat_t
		flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0)
		if err != nil || flags&unix.O_ACCMODE == unix.O_RDONLY || unix.Fstat(fd, &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFREG || stat.Nlink == 0 {
			continue
		}
		if path, err := os.Readlink(fmt.Sprint("/proc/self/fd/", fd)); err == nil {
			paths = append(paths, path)
		}
	}
	return paths
}

package launcher

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"ackit/guard"
	"ackit/launcher/control"
	"ackit/launcher/eventlog"
	"ackit/launcher/sessiondir"
	"ackit/launcher/terminal"
	"ackit/launcher/tracked"
	"ackit/sandbox"
)

// Options describe a launch. The command gets this process's standard streams.
type Options struct {
	Command []string
	// Policy's Session and Outputs are filled in, and its Environ is passed on to the command.
	Policy guard.Options
	Mode   sandbox.Mode
	// Prepare, if set, extends the session before its command starts.
	Prepare func(*Session) error
	// Print shows the user one message. It is never called while the command runs.
	Print func(text string)
	// Quiet leaves out all messages but those about weakened protection.
	Quiet bool
}

// Run confines a command and returns how it ended, once nothing of the session is left and the
// terminal is as it was. Inside another session it returns only on failure; see [Session.Outer].
func Run(ctx context.Context, options Options) (sandbox.Exit, error) {
	if len(options.Command) == 0 {
		return sandbox.Exit{}, errors.New("no command to run")
	}
	if outer, err := Enclosing(ctx); err == nil {
		return sandbox.Exit{}, runNested(outer, options)
	}
	// Where no Landlock domain does so, this keeps the command out of our memory and environment.
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return sandbox.Exit{}, fmt.Errorf("can't shield the launcher: %w", err)
	}
	go sandbox.Probe() // while the policy loads
	signals := catchSignals()

	directory, err := sessiondir.New(options.Policy.Environ)
	if err != nil {
		return sandbox.Exit{}, err
	}
	defer directory.Remove()
	options.Policy.Session, options.Policy.Outputs = directory.Path, outputFiles()
	policy, err := guard.Load(options.Policy)
	if err != nil {
		return sandbox.Exit{}, err
	}
	if _, err := findProgram(options.Command[0]); err != nil {
		return sandbox.Exit{}, err // before anything is created or said
	}
	plan, err := sandbox.NewPlan(policy, options.Mode)
	if err != nil {
		return sandbox.Exit{}, err
	}
	policy.Prepare()

	s := newSession(options, policy, plan.Mode, directory)
	s.Setenv(control.SessionVariable, directory.Path)
	s.Setenv("TMPDIR", directory.Temp())
	if s.Control, err = control.Listen(directory.Path); err != nil {
		return sandbox.Exit{}, err
	}
	defer s.finish()
	s.serveOwnRequests(plan)
	s.announce(plan)
	if err := s.prepare(); err != nil {
		return sandbox.Exit{}, err
	}
	s.warnOfTracked()
	s.watchSettings()
	return s.run(plan, signals)
}

func newSession(options Options, policy *guard.Policy, mode sandbox.Mode, directory *sessiondir.Directory) *Session {
	return &Session{
		Command: slices.Clone(options.Command), Environ: policy.FilterEnv(options.Policy.Environ),
		Policy: policy, Mode: mode, Directory: directory,
		options: options, log: eventlog.For(options.Policy.Environ, policy.Workspace),
	}
}

func (s *Session) prepare() error {
	if s.options.Prepare == nil {
		return nil
	}
	return s.options.Prepare(s)
}

// run starts the sandbox and attends to it until it ends.
func (s *Session) run(plan *sandbox.Plan, signals <-chan os.Signal) (sandbox.Exit, error) {
	path, err := findProgram(s.Command[0])
	if err != nil {
		return sandbox.Exit{}, err
	}
	command := sandbox.Command{Path: path, Args: s.Command, Env: s.Environ, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}
	tty, err := terminal.Open([3]*os.File{os.Stdin, os.Stdout, os.Stderr})
	if err != nil {
		return sandbox.Exit{}, err
	}
	s.setRunning(true)
	defer s.setRunning(false)
	if tty != nil {
		defer tty.Close()
		command.Terminal, command.Stdin, command.Stdout, command.Stderr = tty.Slave, tty.Stdio[0], tty.Stdio[1], tty.Stdio[2]
		tty.Typed = func(keys []byte) {
			for _, watch := range s.typed {
				watch(keys)
			}
		}
		if err := tty.Start(); err != nil {
			return sandbox.Exit{}, fmt.Errorf("can't relay the terminal: %w", err)
		}
	}
	if s.Sandbox, err = sandbox.Start(plan, command); err != nil {
		if failed, ok := errors.AsType[*sandbox.ExecError](err); ok {
			err = cannotExecute(s.Command[0], failed.Err)
		}
		return sandbox.Exit{}, err
	}
	s.Control.Start()
	(&job{sandbox: s.Sandbox, terminal: tty}).attend(signals, s.followEvents())
	return s.Sandbox.Wait()
}

// followEvents records the denials, and passes on each stop of the command. The channel is closed
// when the session has ended.
func (s *Session) followEvents() <-chan unix.Signal {
	stops := make(chan unix.Signal, 1)
	go func() {
		defer close(stops)
		for event := range s.Sandbox.Events() {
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

// announce says what the user must know before the command starts.
func (s *Session) announce(plan *sandbox.Plan) {
	if plan.Fallback != "" {
		s.Warn(strings.Join(append([]string{fmt.Sprintf("falling back to %s mode: %s", plan.Mode, plan.Fallback)}, plan.Limits...), "\n  "))
	}
	for _, warning := range s.Policy.Warnings {
		s.Say(warning)
	}
}

// warnOfTracked reads git's index. A person waits for an ordinary one, and a script only for a tiny
// one. Otherwise they hear at exit, if the command ran for long enough.
func (s *Session) warnOfTracked() {
	warn := func() {
		if warning := tracked.Warning(s.Policy); warning != "" {
			s.Say(warning)
		}
	}
	switch size := tracked.IndexBytes(s.Policy); {
	case s.options.Quiet:
	case size <= tracked.TinyIndex || size <= tracked.OrdinaryIndex && term.IsTerminal(unix.Stderr):
		warn()
	default:
		later := time.AfterFunc(100*time.Millisecond, warn)
		s.OnExit(func() { later.Stop() })
	}
}

func (s *Session) serveOwnRequests(plan *sandbox.Plan) {
	errOutsider := errors.New("the caller is not part of this session")
	control.Status.Handle(s.Control, func(_ context.Context, caller control.Caller, _ control.None) (control.SessionStatus, error) {
		if !s.Sandbox.Contains(caller.PID) {
			return control.SessionStatus{}, errOutsider
		}
		var policy bytes.Buffer
		err := gob.NewEncoder(&policy).Encode(s.Policy)
		return control.SessionStatus{ID: s.Directory.ID(), Mode: string(s.Mode), Limits: plan.Limits, Policy: policy.Bytes()}, err
	})
}

// watchSettings reports at exit if the agent gave itself, or git, new programs to run.
func (s *Session) watchSettings() {
	before, nested := readWatched(s.Policy), tracked.WatchNested(s.Policy)
	s.OnExit(func() {
		if text := nested(); text != "" {
			s.Log(eventlog.Entry{Kind: eventlog.Notice, Message: text})
			s.Warn(text)
		}
		for _, path := range before.changedIn(readWatched(s.Policy)) {
			text := "the hooks or commands in " + s.Policy.Display(path) + " changed during this session; look them over before you start the agent outside ackit"
			s.Log(eventlog.Entry{Kind: eventlog.Notice, Message: text})
			s.Warn(text)
		}
	})
}

func (s *Session) finish() {
	s.Control.Close()
	if summary := s.refusals.summary(s.Policy); summary != "" {
		s.Say(summary)
	}
	for _, finish := range slices.Backward(s.atExit) {
		finish()
	}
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

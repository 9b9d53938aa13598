package launcher

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"ackit/guard/fsutil"
	"ackit/launcher/control"
	"ackit/launcher/task"
	"ackit/launcher/terminal"
	"ackit/sandbox"
)

// RunShim must come early in main. If the program was started as a tool's shim, it does not return:
// it has the launcher run the tool, stands in for it until it ends, and ends as it did.
func RunShim() {
	if len(os.Args) < 3 || os.Args[1] != task.ShimArgument {
		return
	}
	exit, err := callTool(os.Args[2], os.Args[3:])
	if err != nil {
		fmt.Fprintln(os.Stderr, "ackit:", fsutil.Printable(err.Error()))
		exit = sandbox.Exit{Code: task.StatusShimFailed}
		if failed, ok := errors.AsType[*commandError](err); ok {
			exit.Code = failed.status
		}
	}
	Exit(exit)
}

func callTool(shim string, args []string) (exit sandbox.Exit, err error) {
	session, name, err := task.ParseShim(shim)
	if err != nil {
		return exit, err
	}
	conn, err := control.Tool.Dial(session)
	if err != nil {
		return exit, fmt.Errorf("can't run %s through %s: %w", name, shim, err)
	}
	link := control.NewLink(conn)
	stdio := [3]*os.File{os.Stdin, os.Stdout, os.Stderr}
	call := control.ToolCall{Name: name, Args: args, Env: os.Environ(), Umask: unix.Umask(0), Terminal: terminal.IsAttached(stdio)}
	unix.Umask(call.Umask)
	call.Dir, _ = unix.Getwd() // empty if it has been removed
	var offer control.ToolOffer
	var pty []*os.File
	if err = link.Send(call); err == nil {
		pty, err = link.Receive(&offer)
	}
	switch {
	case err != nil:
		return exit, fmt.Errorf("the session's launcher did not answer: %w", err)
	case offer.Refusal != "":
		return exit, &commandError{name: name, cause: offer.Refusal, status: offer.Status}
	case offer.Program != "":
		return exit, cannotExecute(offer.Program, syscall.Exec(offer.Program, append([]string{offer.Program}, args...), offer.Env))
	}

	signals := catchSignals()
	var tty *terminal.Terminal
	if len(pty) == 2 {
		tty = terminal.OpenOver(stdio, pty[1], pty[0])
	}
	if tty != nil {
		defer tty.Close()
		stdio = tty.Stdio
		if err := tty.Start(); err != nil {
			return exit, fmt.Errorf("can't relay the terminal: %w", err)
		}
	}
	numbers, files := inheritedFiles(stdio)
	if len(files) > control.MaxToolFiles {
		return exit, fmt.Errorf("a tool can inherit at most %d descriptors", control.MaxToolFiles)
	}
	if err := link.Send(control.ToolStart{Descriptors: numbers}, files...); err != nil {
		return exit, fmt.Errorf("the session's launcher did not answer: %w", err)
	}
	control.CloseAll(files[3:])
	tool := &remoteTool{link: link, terminal: tty}
	(&job{sandbox: tool, terminal: tty}).attend(signals, tool.follow())
	tool.printLastNotes()
	return tool.Wait()
}

// inheritedFiles returns the streams, and every other descriptor that a program run in this
// process's place would have had, such as make's job server or a process substitution.
func inheritedFiles(stdio [3]*os.File) (numbers []int, files []*os.File) {
	numbers, files = []int{0, 1, 2}, stdio[:]
	entries, _ := os.ReadDir("/proc/self/fd")
	for _, entry := range entries {
		fd, _ := strconv.Atoi(entry.Name())
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); fd > 2 && err == nil && flags&unix.FD_CLOEXEC == 0 {
			numbers, files = append(numbers, fd), append(files, os.NewFile(uintptr(fd), "inherited"))
		}
	}
	return numbers, files
}

// A remoteTool is a tool as its shim sees it.
type remoteTool struct {
	link     *control.Link
	terminal *terminal.Terminal

	lastNotes []string
	exit      sandbox.Exit
	err       error
}

// Signal passes SIGTERM to the whole group. The shim can't tell whether its own group got it, as
// from timeout(1), and then the tool's children must not be left behind.
func (t *remoteTool) Signal(signal syscall.Signal) {
	_ = t.link.Send(control.ToolSignal{Signal: signal, Group: signal == unix.SIGTERM})
}

func (t *remoteTool) SignalGroup(signal syscall.Signal) {
	_ = t.link.Send(control.ToolSignal{Signal: signal, Group: true})
}

func (t *remoteTool) Resume() { t.SignalGroup(unix.SIGCONT) }
func (t *remoteTool) Kill()   { t.Signal(unix.SIGKILL) }

// Wait returns how the tool ended. Call it once follow's channel is closed.
func (t *remoteTool) Wait() (sandbox.Exit, error) { return t.exit, t.err }

// follow passes on each stop of the tool, and closes the channel when it has ended.
func (t *remoteTool) follow() <-chan unix.Signal {
	stops := make(chan unix.Signal, 1)
	go func() {
		defer close(stops)
		for {
			var event control.ToolEvent
			if _, err := t.link.Receive(&event); err != nil {
				t.err = errors.New("the session has ended")
				return
			}
			t.note(event.Note)
			if event.Exited {
				t.exit = sandbox.Exit{Code: event.Code, Signal: event.Signal}
				return
			}
			if event.Stopped != 0 {
				stops <- event.Stopped
			}
		}
	}()
	return stops
}

// note prints the text, or keeps it until the tool ends if the tool has the terminal.
func (t *remoteTool) note(text string) {
	switch {
	case text == "":
	case t.terminal != nil && t.terminal.Stdio[2] != os.Stderr:
		t.lastNotes = append(t.lastNotes, text)
	default:
		fmt.Fprintln(os.Stderr, text)
	}
}

func (t *remoteTool) printLastNotes() {
	for _, text := range t.lastNotes {
		fmt.Fprintln(os.Stderr, text)
	}
}

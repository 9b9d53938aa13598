package terminal

import (
	"encoding/binary"
	"io"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"
)

// restorerName is the restorer's whole command line.
const restorerName = "ackit-terminal-restorer"

// RunStage must come early in main. In the copy of the program that is started as the restorer, it
// does not return.
func RunStage() {
	if len(os.Args) == 1 && os.Args[0] == restorerName {
		restore()
		os.Exit(0)
	}
}

// The restorer's descriptors.
const (
	lifelineFD = iota // a pipe that only the launcher holds open
	terminalFD
	_
	undoFD
)

// undo is what has to be put right if the launcher dies now.
type undo struct {
	Raw, Saved unix.Termios
	Screen     [len(screenSwitches)]bool
}

// A restorer is a process that outlives a launcher killed by SIGKILL just long enough to give the
// terminal back. It reads its state from a file, so that a stopped one can't hold up the relay.
type restorer struct {
	process         *os.Process
	lifeline, state *os.File
	told            undo
}

// startRestorer returns nil on failure: the session is worth having without one.
func startRestorer(terminal *os.File) *restorer {
	fd, err := unix.MemfdCreate("undo", unix.MFD_CLOEXEC)
	if err != nil {
		return nil
	}
	r := &restorer{state: os.NewFile(uintptr(fd), "undo")}
	var itsEnd *os.File
	if itsEnd, r.lifeline, err = os.Pipe(); err != nil {
		r.state.Close()
		return nil
	}
	defer itsEnd.Close()
	pid, err := syscall.ForkExec("/proc/self/exe", []string{restorerName}, &syscall.ProcAttr{
		Dir:   "/",
		Files: []uintptr{lifelineFD: itsEnd.Fd(), uintptr(descriptor(terminal)), uintptr(descriptor(terminal)), undoFD: uintptr(fd)},
		Sys:   &syscall.SysProcAttr{Setpgid: true}, // out of reach of `kill -9 %1`
	})
	if err != nil {
		r.state.Close()
		r.lifeline.Close()
		return nil
	}
	r.process, _ = os.FindProcess(pid) // it never fails on Unix
	return r
}

func (r *restorer) update(now undo) {
	if r != nil && now != r.told {
		r.told = now
		_ = binary.Write(io.NewOffsetWriter(r.state, 0), binary.NativeEndian, now)
	}
}

func (r *restorer) stop() {
	if r != nil {
		_ = r.process.Kill()
		_, _ = r.process.Wait()
		r.lifeline.Close()
		r.state.Close()
	}
}

// restore waits for the launcher to die, then restores the terminal.
func restore() {
	_ = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0)
	signal.Ignore(unix.SIGTTOU) // by then, the shell is in the foreground
	_, _ = io.Copy(io.Discard, os.NewFile(lifelineFD, "lifeline"))

	var last undo
	if binary.Read(os.NewFile(undoFD, "undo"), binary.NativeEndian, &last) != nil {
		return // nothing had been changed
	}
	// A shell that has set up the terminal in its own way knows best.
	terminal := os.NewFile(terminalFD, "terminal")
	if now, err := getSettings(terminal); err == nil && *now == last.Raw {
		setSettings(terminal, &last.Saved)
	}
	_, _ = terminal.WriteString((&screenModes{on: last.Screen}).reset())
}

// Package terminal stands a pty between a command and the user's terminal.
package terminal

import (
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// A Terminal relays between the user's terminal and a pty.
//
// A command that has the terminal to itself gets every key, in raw mode. In a
// pipeline, a pager or another stage may be using the keyboard, so the terminal
// is left as it is unless the command puts its pty into a mode that asks for keys.
type Terminal struct {
	// Slave is the command's controlling terminal.
	Slave *os.File
	// Stdio are the command's standard streams: Slave, or the launcher's own.
	Stdio [3]*os.File
	// Typed must be set before Start. It sees each line before the command does, and must not block.
	Typed    func(Line)
	keyboard Keyboard

	master    *os.File
	outer     *os.File
	exclusive bool
	screen    screenModes
	relay     *relay    // nil while paused
	restorer  *restorer // nil until the keyboard is first taken
}

// Open returns nil if the launcher has no terminal.
func Open(stdio [3]*os.File) (*Terminal, error) {
	outer := userTerminal(stdio)
	if outer == nil {
		return nil, nil
	}
	master, slave, err := pty.Open()
	if err != nil {
		outer.Close()
		return nil, fmt.Errorf("can't allocate a pty: %w; check that /dev/pts is mounted", err)
	}
	return over(outer, stdio, master, slave), nil
}

// IsAttached reports whether Open would find a terminal.
func IsAttached(stdio [3]*os.File) bool {
	outer := userTerminal(stdio)
	return outer != nil && outer.Close() == nil
}

// OpenOver is Open for a pty that another process has made. master may be a socket that leads to it.
func OpenOver(stdio [3]*os.File, master, slave *os.File) *Terminal {
	outer := userTerminal(stdio)
	if outer == nil {
		return nil
	}
	t := over(outer, stdio, master, slave)
	t.Typed = func(Line) {}
	return t
}

func over(outer *os.File, stdio [3]*os.File, master, slave *os.File) *Terminal {
	t := &Terminal{Slave: slave, Stdio: stdio, master: master, outer: outer}
	t.exclusive = sameTerminal(stdio[0], outer) && !slices.ContainsFunc(stdio[1:], isPipe)
	for i, stream := range stdio {
		// In a pipeline the command reads lines from the terminal itself, so that
		// none meant for another stage is taken.
		if sameTerminal(stream, outer) && (i > 0 || t.exclusive) {
			t.Stdio[i] = slave
		}
	}
	// Otherwise the settings may be a line editor's or a pager's.
	if settings, err := getSettings(outer); err == nil && t.exclusive && inForeground(outer) {
		setSettings(slave, settings)
	}
	// A terminal that is left as it is adds the carriage returns itself.
	if settings, err := getSettings(slave); err == nil && !t.exclusive {
		settings.Oflag &^= unix.OPOST
		setSettings(slave, settings)
	}
	t.Resize()
	return t
}

// userTerminal returns a descriptor of our own for the controlling terminal, or
// else for the first standard stream that is a terminal.
func userTerminal(stdio [3]*os.File) *os.File {
	controlling, err := os.OpenFile("/dev/tty", os.O_RDWR|unix.O_NONBLOCK, 0)
	first := slices.IndexFunc(stdio[:], func(f *os.File) bool { return term.IsTerminal(descriptor(f)) })
	if err == nil {
		if first < 0 || sameTerminal(stdio[first], controlling) {
			return controlling
		}
		controlling.Close()
	}
	if first < 0 {
		return nil
	}
	fd, err := unix.FcntlInt(uintptr(descriptor(stdio[first])), unix.F_DUPFD_CLOEXEC, 3)
	if err != nil {
		return nil
	}
	return os.NewFile(uintptr(fd), "terminal")
}

// Resize gives the pty the terminal's size, which signals the command if it changed.
func (t *Terminal) Resize() {
	if size, err := unix.IoctlGetWinsize(descriptor(t.outer), unix.TIOCGWINSZ); err == nil {
		_ = unix.IoctlSetWinsize(descriptor(t.Slave), unix.TIOCSWINSZ, size)
	}
}

// SignalForeground sends SIGINT, SIGQUIT or SIGTSTP as the pty's keyboard would.
func (t *Terminal) SignalForeground(signal unix.Signal) error {
	return unix.IoctlSetInt(descriptor(t.master), unix.TIOCSIG, int(signal))
}

// Start begins or resumes relaying.
func (t *Terminal) Start() (err error) {
	t.Resize()
	t.relay, err = startRelay(t)
	return err
}

// Pause shows the output so far and gives the terminal back as it was. It
// reports whether the command had the keyboard.
func (t *Terminal) Pause() (hadKeyboard bool) {
	if t.relay != nil {
		hadKeyboard, t.relay = t.relay.stop(), nil
	}
	return hadKeyboard
}

// ResetScreen undoes what a command that died could not: the alternate screen, a
// hidden cursor, mouse reports and the like. Call it after Pause.
func (t *Terminal) ResetScreen() { _, _ = t.outer.WriteString(t.screen.reset()) }

// Close pauses and releases the terminal.
func (t *Terminal) Close() {
	t.Pause()
	t.restorer.stop()
	t.Slave.Close()
	t.master.Close()
	t.outer.Close()
}

// descriptor is File.Fd without its switch to blocking mode.
func descriptor(file *os.File) int {
	fd := -1
	if conn, err := file.SyscallConn(); err == nil {
		_ = conn.Control(func(raw uintptr) { fd = int(raw) })
	}
	return fd
}

func sameTerminal(a, b *os.File) bool {
	deviceA, errA := unix.IoctlGetUint32(descriptor(a), unix.TIOCGDEV)
	deviceB, errB := unix.IoctlGetUint32(descriptor(b), unix.TIOCGDEV)
	return errA == nil && errB == nil && deviceA == deviceB
}

func isPipe(file *os.File) bool {
	info, err := file.Stat()
	return err == nil && info.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) != 0
}

// inForeground is also true of a terminal that does not control this process.
func inForeground(terminal *os.File) bool {
	group, err := unix.IoctlGetUint32(descriptor(terminal), unix.TIOCGPGRP)
	return err != nil || int(group) == unix.Getpgrp()
}

func getSettings(terminal *os.File) (*unix.Termios, error) {
	return unix.IoctlGetTermios(descriptor(terminal), unix.TCGETS)
}

// setSettings keeps what was typed ahead. It fails only on a terminal that has hung up.
func setSettings(terminal *os.File, settings *unix.Termios) {
	_ = unix.IoctlSetTermios(descriptor(terminal), unix.TCSETS, settings)
}

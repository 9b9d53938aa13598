package terminal

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

const (
	// recheck is how soon a relay notices what no signal announces: `fg` on a
	// running job, or a change of the pty's mode.
	recheck = 50 * time.Millisecond
	// maxBuffered is more than a pty holds.
	maxBuffered = 256 << 10
)

// A relay copies in both directions from one goroutine, which never waits in a
// read: once it has stopped, no key that is meant for the shell can be lost.
type relay struct {
	*Terminal
	stopper *os.File // closed to stop the relay
	done    chan bool

	raw, saved *unix.Termios // set while the command has the keyboard
	hungUp     bool
	unsent     []byte // typed, but the pty is full
	buffer     [32 << 10]byte
}

func startRelay(t *Terminal) (*relay, error) {
	if err := unix.SetNonblock(descriptor(t.master), true); err != nil {
		return nil, err
	}
	stopped, stopper, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	r := &relay{Terminal: t, stopper: stopper, done: make(chan bool)}
	go func() {
		defer stopped.Close()
		for r.step(stopped) {
		}
		for shown, n := 0, 1; n > 0 && shown < maxBuffered; shown += n {
			n = r.show()
		}
		hadKeyboard := r.saved != nil
		r.releaseKeyboard()
		r.done <- hadKeyboard
	}()
	return r, nil
}

func (r *relay) stop() (hadKeyboard bool) {
	r.stopper.Close()
	return <-r.done
}

// step waits for something to copy and copies it. It returns false when told to stop.
func (r *relay) step(stopped *os.File) bool {
	r.settleKeyboard()
	waits := []unix.PollFd{
		{Fd: int32(descriptor(stopped)), Events: unix.POLLIN},
		{Fd: int32(descriptor(r.master)), Events: unix.POLLIN},
		{Fd: -1, Events: unix.POLLIN},
	}
	stop, pty, keyboard := &waits[0], &waits[1], &waits[2]
	timeout := int(recheck.Milliseconds())
	switch {
	case len(r.unsent) > 0:
		pty.Events |= unix.POLLOUT
	case r.saved != nil:
		keyboard.Fd = int32(descriptor(r.outer))
		if r.exclusive {
			timeout = -1
		}
	}
	if _, err := unix.Poll(waits, timeout); err != nil {
		return true // interrupted
	}
	if stop.Revents != 0 {
		return false
	}
	if pty.Revents&unix.POLLIN != 0 {
		r.settleKeyboard() // echo must be off before a password prompt shows
		r.show()
	}
	if keyboard.Revents != 0 && r.saved != nil {
		r.readKeys()
	}
	if len(r.unsent) > 0 {
		if n, err := unix.Write(descriptor(r.master), r.unsent); err == nil {
			r.unsent = r.unsent[n:]
		}
	}
	return true
}

// show copies one piece of output, and returns its size. A terminal that has
// gone discards it, so that the command can still finish.
func (r *relay) show() int {
	n, err := unix.Read(descriptor(r.master), r.buffer[:])
	if err != nil {
		return 0
	}
	r.screen.observe(r.buffer[:n])
	r.updateRestorer()
	_, _ = r.outer.Write(r.buffer[:n])
	return n
}

func (r *relay) readKeys() {
	n, err := unix.Read(descriptor(r.outer), r.buffer[:])
	switch {
	case n > 0:
		r.unsent = append(r.unsent, r.buffer[:n]...)
		for _, line := range r.keyboard.Feed(r.buffer[:n]) {
			r.Typed(line)
		}
	case !errors.Is(err, unix.EAGAIN) && !errors.Is(err, unix.EINTR):
		r.hungUp = true
	}
}

// settleKeyboard takes the keyboard or gives it back, as things now stand.
func (r *relay) settleKeyboard() {
	switch wanted := !r.hungUp && inForeground(r.outer) && (r.exclusive || r.asksForKeys()); {
	case wanted && r.saved == nil:
		r.takeKeyboard()
	case !wanted:
		r.releaseKeyboard()
	}
}

func (r *relay) asksForKeys() bool {
	const lines = unix.ICANON | unix.ECHO
	settings, err := getSettings(r.Slave)
	return err == nil && settings.Lflag&lines != lines
}

func (r *relay) takeKeyboard() {
	if r.restorer == nil {
		r.restorer = startRestorer(r.outer)
	}
	saved, err := getSettings(r.outer)
	if err == nil {
		_, err = term.MakeRaw(descriptor(r.outer))
	}
	if err == nil {
		r.raw, err = getSettings(r.outer)
	}
	if r.hungUp = err != nil; r.hungUp {
		return
	}
	r.saved = saved
	if !r.exclusive { // the other stages' lines must still start at the margin
		r.raw.Oflag = saved.Oflag
		setSettings(r.outer, r.raw)
	}
	r.updateRestorer()
	r.Resize() // a background job hears of no resize
}

// releaseKeyboard leaves alone a terminal that a shell or a pager has taken over since.
func (r *relay) releaseKeyboard() {
	if r.saved == nil {
		return
	}
	if now, err := getSettings(r.outer); err == nil && inForeground(r.outer) && (r.exclusive || *now == *r.raw) {
		setSettings(r.outer, r.saved)
	}
	r.saved = nil
	r.updateRestorer()
}

// updateRestorer leaves it nothing to undo while the terminal is someone else's.
func (r *relay) updateRestorer() {
	var now undo
	if r.saved != nil {
		now = undo{*r.raw, *r.saved, r.screen.on}
	}
	r.restorer.update(now)
}

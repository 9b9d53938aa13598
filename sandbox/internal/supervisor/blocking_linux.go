package supervisor

import (
	"errors"

	"golang.org/x/sys/unix"

	"ackit/sandbox/internal/proc"
)

// errNotYet is an attempt's answer while the call would still block.
var errNotYet = errors.New("not yet")

// errRestart is the kernel's ERESTARTSYS: it runs the pending signal's handler, and then repeats
// the call or fails it with EINTR, as the handler asks.
const errRestart = unix.Errno(512)

// block tries a call that may have to wait. If so, it is finished off the workers, since what it
// waits for may be another trapped call. An attempt takes up to patience milliseconds.
func (c *call) block(attempt func(patience int) error) error {
	err := attempt(0)
	if errors.Is(err, errNotYet) {
		c.finish = func() error { return c.keepTrying(attempt) }
	}
	return err
}

func (c *call) keepTrying(attempt func(patience int) error) error {
	const mostPatience = 32
	err := errNotYet
	for patience := 1; errors.Is(err, errNotYet); patience = min(2*patience, mostPatience) {
		if err = c.abandoned(); err == nil {
			err = attempt(patience)
		}
	}
	return err
}

// abandoned returns the answer for a caller that has stopped waiting, or nil.
func (c *call) abandoned() error {
	switch {
	case !c.listener.waiting(c.id):
		return unix.ESRCH
	case c.signalled():
		return errRestart
	}
	return nil
}

// signalled reports whether a signal or a stop would have interrupted the caller, had it not been
// waiting killably. The kernel then has it go on sleeping, as "D".
func (c *call) signalled() bool {
	if !c.KillableWait {
		return false
	}
	info, err := proc.Status(int(c.thread))
	return err == nil && info.State == 'D'
}

// await waits for events on a descriptor, and returns those that came. With -1 it only sleeps.
func await(fd int, events int16, patience int) int16 {
	state := []unix.PollFd{{Fd: int32(fd), Events: events}}
	_, _ = unix.Poll(state, patience)
	return state[0].Revents
}

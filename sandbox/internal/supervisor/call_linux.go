package supervisor

import (
	"errors"
	"slices"

	"golang.org/x/sys/unix"

	"ackit/guard"
	"ackit/sandbox/internal/proc"
)

// A call is one trapped system call, from its receipt to its reply.
type call struct {
	*Supervisor
	notification
	// Policy is the one that was in force when the call was received. It judges the whole call.
	Policy *guard.Policy

	held    []int      // descriptors to close after the reply
	strings []argument // those that were read
	info    *proc.Info

	lock        *pathLock
	renamesSeen uint64 // pathLocks.renames when the call was received

	question *question   // what the launcher is asked
	cleared  []*question // what it has let continue
	relieved bool        // its worker was replaced while it waited

	answered bool         // it only explains a refusal; see Explain
	changed  bool         // it has been allowed to change something
	opened   *opened      // its result, if that is a descriptor
	result   int64        // the number of that descriptor, once the caller has it
	finish   func() error // set by a call that would block; it runs on a thread of its own
}

// An opened file is on its way to the caller.
type opened struct {
	fd          int
	closeOnExec bool
	// urgent is set if our copy must be closed before the caller goes on: a writer would make the
	// file unexecutable for a moment, and either end of a FIFO would outlive the caller's.
	urgent bool
}

// errProceed has the kernel make the call, reading its arguments afresh. That is sound only if no
// outcome of a race can break the policy.
var errProceed = errors.New("let the kernel proceed")

// hold has a new descriptor closed when the call is over.
func (c *call) hold(fd int, err error) (int, error) {
	if err == nil {
		c.held = append(c.held, fd)
	}
	return fd, err
}

// status describes the calling thread.
func (c *call) status() (*proc.Info, error) {
	if c.info == nil {
		info, err := proc.Status(int(c.thread))
		if err != nil {
			return nil, err
		}
		c.info = &info
	}
	return c.info, nil
}

// borrow duplicates one of the caller's descriptors.
func (c *call) borrow(fd int) (int, error) {
	const pidfdThread = unix.O_EXCL
	process, err := c.hold(unix.PidfdOpen(int(c.thread), pidfdThread))
	if errors.Is(err, unix.EINVAL) { // before Linux 6.9, only a main thread can be named
		var info *proc.Info
		if info, err = c.status(); err == nil {
			process, err = c.hold(unix.PidfdOpen(info.Process, 0))
		}
	}
	if err != nil {
		return -1, err
	}
	return c.hold(unix.PidfdGetfd(process, fd, 0))
}

// reply answers with the outcome of a handler. Whatever is not an errno is a refusal.
func (c *call) reply(err error) {
	defer c.release()
	if err == nil && c.opened != nil {
		var answered bool
		if answered, err = c.handOver(); answered {
			return
		}
	}
	r := response{id: c.id, value: c.result}
	errno := unix.EACCES
	switch {
	case err == nil:
	case errors.Is(err, errProceed):
		r.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
	default:
		errors.As(err, &errno)
		r.errno = -int32(errno)
	}
	if c.listener.send(r) != nil && err == nil {
		c.lost.keep(c)
	}
}

func (c *call) handOver() (answered bool, err error) {
	// Where a signal can come between two steps, it would leave the caller a stray descriptor.
	var flags uint32
	if c.injectsReply && (!c.opened.urgent || !c.KillableWait) {
		flags = unix.SECCOMP_ADDFD_FLAG_SEND
		c.lingering.RLock()
		defer c.lingering.RUnlock()
	}
	fd, err := c.listener.inject(c.id, c.opened.fd, c.opened.closeOnExec, flags)
	if (errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ESRCH)) && c.lost.keep(c) {
		return true, nil
	}
	c.held = slices.DeleteFunc(c.held, func(held int) bool { return held == c.opened.fd })
	unix.Close(c.opened.fd)
	if c.opened = nil; err == nil {
		c.result, c.changed = int64(fd), true
	}
	return err == nil && flags != 0, err
}

// awaitLingering keeps a call from finding a file that its caller has closed still open, here.
func (c *call) awaitLingering() error {
	c.lingering.Lock()
	defer c.lingering.Unlock()
	return errProceed
}

func (c *call) release() {
	for _, fd := range c.held {
		unix.Close(fd)
	}
}

// releaseAllBut closes the call's other descriptors, before a long wait.
func (c *call) releaseAllBut(fd int) {
	c.held = slices.DeleteFunc(c.held, func(held int) bool { return held == fd })
	c.release()
	c.held = []int{fd}
}

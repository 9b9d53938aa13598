package wire

import (
	"errors"
	"io"
	"os"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// A Helper is the supervisor's end of a process that makes changes for it, behind another Landlock
// wall. The zero Helper has no such process.
type Helper struct {
	mutex sync.Mutex
	conn  *conn
}

type outcome struct{ Errno syscall.Errno }

// SendHelper passes a helper's socket over a SOCK_SEQPACKET one, for [Helper.Replace] to take.
func SendHelper(over, helper *os.File) error {
	return unix.Sendmsg(int(over.Fd()), []byte{0}, unix.UnixRights(int(helper.Fd())), nil, unix.MSG_NOSIGNAL)
}

// Replace takes the socket that waits at from. The former helper then ends.
func (h *Helper) Replace(from int) error {
	rights := make([]byte, unix.CmsgSpace(4))
	_, size, _, _, err := unix.Recvmsg(from, make([]byte, 1), rights, unix.MSG_CMSG_CLOEXEC|unix.MSG_DONTWAIT)
	if err != nil {
		return err
	}
	fds := parseRights(rights[:size])
	if len(fds) == 0 {
		return unix.EMFILE
	}
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if h.conn != nil {
		h.conn.socket.Close()
	}
	h.conn = newConn(os.NewFile(uintptr(fds[0]), "helper"))
	return nil
}

// Make has the helper make a change. If there is none, or it has died, the error is refusal.
func (h *Helper) Make(change Change, refusal error) (fd int, err error) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	pins := []int{change.Dir}
	if change.hasFrom() {
		pins = append(pins, change.From)
	}
	if h.conn == nil || h.conn.send(change, pins) != nil {
		return -1, refusal
	}
	var result outcome
	fds, err := h.conn.receive(&result)
	if err == nil {
		_, err = h.conn.receive(new(outcome))
	}
	switch {
	case err != nil:
		closeAll(fds)
		return -1, refusal
	case result.Errno != 0:
		return -1, result.Errno
	case len(fds) > 0:
		return fds[0], nil
	case change.Kind == Create || change.Kind == Reopen:
		return -1, unix.ENFILE
	}
	return -1, nil
}

// ServeChanges is the helper's end. It returns when the supervisor hangs up.
func ServeChanges(socket *os.File) error {
	descriptors, err := unix.Open("/proc/self/fd", unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	for conn := newConn(socket); ; {
		var change Change
		pins, err := conn.receive(&change)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		fd, err := makeAsHelper(change, pins, descriptors)
		closeAll(pins)
		var result outcome
		var opened []int
		if err != nil && !errors.As(err, &result.Errno) {
			result.Errno = unix.EINVAL
		} else if err == nil && fd >= 0 {
			opened = []int{fd}
		}
		err = conn.send(result, opened)
		closeAll(opened)
		if err != nil {
			return err
		}
		// Only now may the caller go on: a copy that was still open here would keep the file from being run.
		if err := conn.send(outcome{}, nil); err != nil {
			return err
		}
	}
}

// makeAsHelper never waits for a FIFO or a device, since that would hold up every other change.
func makeAsHelper(change Change, pins []int, descriptors int) (int, error) {
	if len(pins) == 0 || change.hasFrom() && len(pins) < 2 {
		return -1, unix.ENFILE
	}
	change.Dir, change.From = pins[0], pins[len(pins)-1]
	unix.Umask(change.Umask)
	if change.Kind != Reopen || change.Flags&unix.O_NONBLOCK != 0 {
		return change.Make(descriptors)
	}
	change.Flags |= unix.O_NONBLOCK
	fd, err := change.Make(descriptors)
	if err == nil {
		_ = unix.SetNonblock(fd, false)
	}
	return fd, err
}

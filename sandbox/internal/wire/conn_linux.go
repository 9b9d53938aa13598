// Package wire carries the supervisor's messages that have descriptors: call-outs to the launcher,
// and changes for a helper.
package wire

import (
	"bytes"
	"encoding/gob"
	"errors"
	"io"
	"os"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	largestMessage = 200 << 10
	mostFiles      = 4
)

// A conn is a gob stream over a SOCK_SEQPACKET socket, one value to a packet.
type conn struct {
	socket *os.File
	raw    syscall.RawConn

	sending sync.Mutex
	out     bytes.Buffer
	encoder *gob.Encoder

	packet  []byte
	in      bytes.Reader
	decoder *gob.Decoder
}

func newConn(socket *os.File) *conn {
	c := &conn{socket: socket, packet: make([]byte, largestMessage)}
	c.raw, _ = socket.SyscallConn() // it fails only for a nil file
	c.encoder = gob.NewEncoder(&c.out)
	c.decoder = gob.NewDecoder(&c.in)
	return c
}

func (c *conn) send(message any, fds []int) error {
	c.sending.Lock()
	defer c.sending.Unlock()
	c.out.Reset()
	if err := c.encoder.Encode(message); err != nil {
		return err
	}
	if c.out.Len() > largestMessage {
		return unix.EMSGSIZE
	}
	var rights []byte
	if len(fds) > 0 {
		rights = unix.UnixRights(fds...)
	}
	var sendErr error
	err := c.raw.Write(func(socket uintptr) bool {
		for sendErr = unix.EINTR; errors.Is(sendErr, unix.EINTR); {
			sendErr = unix.Sendmsg(int(socket), c.out.Bytes(), rights, nil, unix.MSG_NOSIGNAL)
		}
		return !errors.Is(sendErr, unix.EAGAIN)
	})
	return errors.Join(err, sendErr)
}

// receive is for one goroutine. It returns too few descriptors if this process has run out of them.
func (c *conn) receive(message any) (fds []int, err error) {
	rights := make([]byte, unix.CmsgSpace(4*mostFiles))
	var size, rightsSize int
	var receiveErr error
	err = c.raw.Read(func(socket uintptr) bool {
		// To give up on a signal would leave this answer for the next question.
		for receiveErr = unix.EINTR; errors.Is(receiveErr, unix.EINTR); {
			size, rightsSize, _, _, receiveErr = unix.Recvmsg(int(socket), c.packet, rights, unix.MSG_CMSG_CLOEXEC)
		}
		return !errors.Is(receiveErr, unix.EAGAIN)
	})
	if err := errors.Join(err, receiveErr); err != nil {
		return nil, err
	}
	if size == 0 {
		return nil, io.EOF
	}
	fds = parseRights(rights[:rightsSize])
	c.in.Reset(c.packet[:size])
	if err := c.decoder.Decode(message); err != nil {
		closeAll(fds)
		return nil, err
	}
	return fds, nil
}

func parseRights(message []byte) (fds []int) {
	if controls, _ := unix.ParseSocketControlMessage(message); len(controls) > 0 {
		fds, _ = unix.ParseUnixRights(&controls[0])
	}
	return fds
}

func closeAll(fds []int) {
	for _, fd := range fds {
		unix.Close(fd)
	}
}

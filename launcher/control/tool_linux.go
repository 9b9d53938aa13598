package control

import (
	"encoding/gob"
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// A run of a [Tool] is this exchange between its shim, in the session, and the launcher:
//
//	ToolCall    →
//	            ←  ToolOffer, with a pty's slave and a socket that stands for its master
//	ToolStart   →  with the caller's descriptors
//	ToolSignal  →  any number
//	            ←  ToolEvent, until one has Exited
//
// If the shim hangs up before that, the tool is killed.

// ToolCall is a command line as it was typed.
type ToolCall struct {
	Name      string
	Args, Env []string
	Dir       string
	Umask     int
	Terminal  bool // the caller has one
}

// ToolOffer says how the command is to run.
type ToolOffer struct {
	// Program and Env are set if the shim is to execute it itself, as an ordinary command.
	Program string
	Env     []string
	// Refusal, if set, ends the exchange, and Status is the shim's.
	Refusal string
	Status  int
}

// ToolStart gives the number that each of its descriptors has in the caller.
type ToolStart struct{ Descriptors []int }

// ToolSignal is a signal for the tool's process, or its process group.
type ToolSignal struct {
	Signal syscall.Signal
	Group  bool
}

// ToolEvent says that the tool has stopped or how it has ended, or has only a note.
type ToolEvent struct {
	Stopped syscall.Signal
	Exited  bool
	Code    int
	Signal  syscall.Signal
	Note    string // for standard error
}

const (
	// MaxToolFiles bounds the descriptors that a tool inherits.
	MaxToolFiles = 128
	// maxToolMessage is more than the kernel allows for a command line and its environment.
	maxToolMessage = 16 << 20
)

// A Link carries those messages in encoding/gob, since arguments need not be UTF-8.
type Link struct {
	wire    wire
	sending sync.Mutex
	encoder *gob.Encoder
	decoder *gob.Decoder
}

// NewLink takes a connection from [Upgrade].
func NewLink(conn *net.UnixConn) *Link {
	l := &Link{wire: wire{conn: conn}}
	l.encoder, l.decoder = gob.NewEncoder(&l.wire), gob.NewDecoder(&l.wire)
	return l
}

// Send is safe for concurrent use.
func (l *Link) Send(message any, files ...*os.File) error {
	l.sending.Lock()
	defer l.sending.Unlock()
	l.wire.outgoing = files
	return l.encoder.Encode(message)
}

// Receive decodes a message. Descriptors that came with it are the caller's to close.
func (l *Link) Receive(message any) (files []*os.File, err error) {
	l.wire.room = maxToolMessage
	err = l.decoder.Decode(message)
	files, l.wire.incoming = l.wire.incoming, nil
	if err != nil {
		CloseAll(files)
		return nil, err
	}
	return files, nil
}

// CloseAll closes each of the files.
func CloseAll(files []*os.File) {
	for _, file := range files {
		file.Close()
	}
}

// A wire is a connection whose bytes may have descriptors attached.
type wire struct {
	conn               *net.UnixConn
	room               int
	incoming, outgoing []*os.File
}

func (w *wire) Write(p []byte) (int, error) {
	var rights []byte
	if len(w.outgoing) > 0 {
		fds := make([]int, len(w.outgoing))
		for i, file := range w.outgoing {
			fds[i] = int(file.Fd())
		}
		rights = unix.UnixRights(fds...)
	}
	n, _, err := w.conn.WriteMsgUnix(p, rights, nil)
	w.outgoing = nil
	if err != nil || n == len(p) {
		return n, err
	}
	more, err := w.conn.Write(p[n:])
	return n + more, err
}

func (w *wire) Read(p []byte) (int, error) {
	oob := make([]byte, unix.CmsgSpace(unix.SizeofUcred)+unix.CmsgSpace(4*MaxToolFiles))
	n, oobn, flags, _, err := w.conn.ReadMsgUnix(p, oob)
	if err != nil {
		return 0, err
	}
	messages, _ := unix.ParseSocketControlMessage(oob[:oobn])
	for _, message := range messages {
		fds, _ := unix.ParseUnixRights(&message) // the other kind is the sender's credentials
		for _, fd := range fds {
			w.incoming = append(w.incoming, os.NewFile(uintptr(fd), "passed"))
		}
	}
	w.room -= n
	switch {
	case n == 0:
		return 0, io.EOF
	case w.room < 0 || flags&unix.MSG_CTRUNC != 0 || len(w.incoming) > MaxToolFiles:
		return 0, errors.New("the message is too large")
	}
	return n, nil
}

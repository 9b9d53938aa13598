package supervisor

import (
	"cmp"
	"encoding/binary"
	"errors"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"ackit/guard"
	"ackit/sandbox/callout"
	"ackit/sandbox/internal/wire"
)

// An address is a struct sockaddr.
type address []byte

func (c *call) address() (address, error) {
	const largest = 128 // struct sockaddr_storage
	if c.int(2) < 0 || c.int(2) > largest {
		return nil, unix.EINVAL
	}
	a := make(address, c.int(2))
	return a, c.read(c.args[1], a)
}

func unixAddress(path string) address {
	return append(binary.NativeEndian.AppendUint16(nil, unix.AF_UNIX), path...)
}

func (a address) family() uint16 {
	if len(a) < 2 {
		return unix.AF_UNSPEC
	}
	return binary.NativeEndian.Uint16(a)
}

func (a address) isUnix() bool { return a.family() == unix.AF_UNIX }

// unixName returns the path in a Unix address, or its abstract name. Any other address has neither.
func (a address) unixName() (path, abstract string) {
	switch {
	case len(a) <= 2 || !a.isUnix():
		return "", ""
	case a[2] == 0:
		return "", "@" + string(a[3:])
	}
	path, _, _ = strings.Cut(string(a[2:]), "\x00")
	return path, ""
}

func (a address) use(call uintptr, socket int) error {
	if _, _, errno := unix.Syscall(call, uintptr(socket), uintptr(unsafe.Pointer(unsafe.SliceData(a))), uintptr(len(a))); errno != 0 {
		return errno
	}
	return nil
}

// isStale reports whether no one serves the address. A server sees nothing of a datagram's connect.
func (a address) isStale() bool {
	socket, err := unix.Socket(unix.AF_UNIX, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(socket)
	return errors.Is(a.use(unix.SYS_CONNECT, socket), unix.ECONNREFUSED)
}

func (c *call) bind() error {
	a, err := c.address()
	if err != nil {
		return err
	}
	path, abstract := a.unixName()
	switch {
	case strings.Contains(path+abstract, "\n"):
		return unix.EINVAL // it would forge a line of /proc/net/unix
	case path != "":
		return c.bindPath(a, path)
	}
	defer c.letGoOfSocket()
	socket, err := c.callersSocket()
	if errors.Is(err, errNoCopy) {
		if err = c.withoutCopy(unix.EINVAL); errors.Is(err, errProceed) {
			c.sockets.presume(abstract) // best effort: the address could become a path
		}
	}
	if err != nil {
		return err
	}
	if a.isUnix() {
		c.names.Lock()
		defer c.names.Unlock()
		defer c.peers.announce()()
	}
	err = a.use(unix.SYS_BIND, socket)
	if errors.Is(err, unix.EADDRINUSE) && c.sweepCopies() {
		err = a.use(unix.SYS_BIND, socket)
	}
	if err == nil && a.isUnix() {
		c.sockets.addAbstract(socket, abstract)
	} else if err == nil {
		c.sockets.addPort(socket)
	}
	return err
}

// bindPath holds names alone. bind takes no directory descriptor, and its socket reports the path
// as it was given, so the kernel is made to walk the same path again while nothing can move.
func (c *call) bindPath(a address, path string) error {
	info, err := c.status()
	if err != nil {
		return err
	}
	c.names.Lock()
	defer c.names.Unlock()
	c.setUmask(info.Umask)
	start, err := c.start(name{dir: unix.AT_FDCWD, path: path})
	if err != nil {
		return err
	}
	e, err := (&walk{call: c}).entry(start, path)
	if err != nil {
		return err
	}
	if _, err := e.occupant(); err == nil {
		return unix.EADDRINUSE
	}
	if err := c.allowNew(e, guard.File, callout.Call{Op: callout.Mknod}, nil); err != nil {
		return err
	}
	_ = c.Record.BeforeCreate(e.place())
	socket, err := c.callersSocket()
	if errors.Is(err, errNoCopy) {
		if err = c.withoutCopy(unix.EINVAL); errors.Is(err, errProceed) {
			c.sockets.presume(e.request(guard.File).Path) // best effort: the path could change
		}
	}
	if err != nil {
		return err
	}

	defer c.peers.announce()()
	if e.dir.viaProc { // where that leads can change without a trapped call
		start, a = e.dir.fd, unixAddress(e.given)
	}
	err = c.act(wire.Change{Kind: wire.Bind, From: socket, Dir: start, Name: string(a)})
	if created, missing := e.occupant(); err == nil && missing == nil {
		c.sockets.setFile(created, true)
	}
	return err
}

func (c *call) connect() error {
	a, err := c.address()
	if err != nil {
		return err
	}
	if !a.isUnix() {
		return c.connectCaller(a)
	}
	defer c.share()() // so that a socket which was just bound has been recorded
	decision, toPeer := guard.Decision{Allowed: true}, false
	switch path, abstract := a.unixName(); {
	case abstract != "":
		served, inside, inGroup := c.sockets.servesAbstract(abstract)
		toPeer = !inside
		switch {
		case !served:
			return unix.ECONNREFUSED // with no note: X11 clients try such a name first
		case !inGroup:
			return c.refuseBecause(guard.Connect, abstract, "served from outside the sandbox")
		}
	case path != "":
		f, err := c.pin(name{dir: unix.AT_FDCWD, path: path})
		if err != nil {
			return err
		}
		if !f.is(unix.S_IFSOCK) {
			return unix.ECONNREFUSED
		}
		if !c.sockets.servesFile(f) {
			decision = c.decide(f.request(guard.Connect))
		}
		toPeer = !decision.Allowed && c.sockets.peerServesFile(f)
		decision.Allowed = decision.Allowed || toPeer
		if a = unixAddress(f.link()); !decision.Allowed && a.isStale() {
			return unix.ECONNREFUSED // which is how a server knows to remove an earlier session's
		}
	}
	// Landlock knows an allowed socket by its inode, so not one that was made after the launch.
	kernelDecides := c.KernelGuardsSockets && !toPeer && decision.Rule.Effect != guard.Socket
	switch {
	case !decision.Allowed:
		return c.refuse(decision)
	case kernelDecides:
		return errProceed
	}
	return c.connectCaller(a)
}

// connectCaller connects the caller's socket. A Unix address must have been judged already.
func (c *call) connectCaller(a address) error {
	defer c.letGoOfSocket()
	socket, err := c.callersSocket()
	if errors.Is(err, errNoCopy) {
		return c.withoutCopy(unix.EISCONN)
	}
	if err != nil {
		return err
	}
	if to, ok := a.internet(); ok && isTCP(socket) {
		return c.connectTCP(socket, a, to)
	}
	return c.connectSocket(socket, a, nil)
}

// connectSocket waits as connect(2) would, but in steps that can be abandoned. begun, if it is set,
// is called once a new TCP connection has its port.
func (c *call) connectSocket(socket int, a address, begun func()) error {
	connect := func() error {
		isNew := begun != nil && tcpState(socket) == unix.BPF_TCP_CLOSE
		err := a.use(unix.SYS_CONNECT, socket)
		if isNew && (err == nil || errors.Is(err, unix.EINPROGRESS)) {
			begun()
		}
		c.copies.afterConnect(socket)
		return err
	}
	flags, err := unix.FcntlInt(uintptr(socket), unix.F_GETFL, 0)
	if err != nil || flags&unix.O_NONBLOCK != 0 {
		// Should the caller make it block meanwhile, it holds up only its own session.
		return cmp.Or(err, connect())
	}
	timeout, err := unix.GetsockoptTimeval(socket, unix.SOL_SOCKET, unix.SO_SNDTIMEO)
	if err != nil {
		return err
	}
	began, waitOn := time.Now(), -1
	return c.block(func(patience int) error {
		await(waitOn, unix.POLLOUT, patience)
		var err error
		switch tcpState(waitOn) {
		case unix.BPF_TCP_SYN_SENT:
			err = unix.EALREADY
		case unix.BPF_TCP_CLOSE:
			return handshakeError(socket)
		default:
			_ = unix.SetNonblock(socket, true)
			err = connect()
			_ = unix.SetNonblock(socket, false)
		}
		switch {
		case errors.Is(err, unix.EINPROGRESS) || errors.Is(err, unix.EALREADY):
			waitOn, err = socket, unix.EINPROGRESS
		case !errors.Is(err, unix.EAGAIN): // a Unix socket's backlog is full
			return err
		}
		if timeout.Nano() > 0 && time.Since(began) > time.Duration(timeout.Nano()) {
			return err
		}
		return errNotYet
	})
}

// handshakeError returns why a handshake ended, and readies the socket for another. Asking connect
// would not do: after a shutdown it starts a new connection, which nobody has judged.
func handshakeError(socket int) error {
	errno, _ := unix.GetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_ERROR)
	_ = make(address, 2).use(unix.SYS_CONNECT, socket) // AF_UNSPEC
	return cmp.Or(unix.Errno(errno), unix.ECONNABORTED)
}

package supervisor

import (
	"cmp"
	"encoding/binary"
	"errors"
	"net/netip"
	"slices"

	"golang.org/x/sys/unix"

	"ackit/guard"
	"ackit/sandbox/callout"
	"ackit/sandbox/local"
)

// networkCalls are the rows that only some sessions need, and so pay for.
func networkCalls(network *guard.Network, config Config) (rows []row) {
	switch {
	case !config.BorrowsDescriptors && !config.KernelGuardsTCP:
		rows = append(rows, trap(unix.SYS_SOCKET, (*call).socket))
	case !config.BorrowsDescriptors || network.Restricts(false):
		rows = append(rows, trap(unix.SYS_SOCKET, (*call).socket, differs(0, unix.AF_UNIX)))
	}
	if !config.BorrowsDescriptors || network.ListensOnLoopback(false) {
		rows = append(rows, trap(unix.SYS_LISTEN, (*call).listen))
	}
	return rows
}

// isExempt reports whether the caller is free of a list that is for an agent's commands only.
func (c *call) isExempt() bool {
	return c.Policy.Network.HasExemptions() && c.family().ServesAgent(int(c.thread))
}

func (c *call) isRestricted() bool {
	return c.Policy.Network.Restricts(false) && c.Policy.Network.Restricts(c.isExempt())
}

// socket has its arguments in registers, so the kernel may go on with the call.
func (c *call) socket() error {
	const typeBits = 0xf
	domain, flags, protocol := c.int(0), c.int(1), c.int(2)
	isInternet := domain == unix.AF_INET || domain == unix.AF_INET6
	isTCP := isInternet && flags&typeBits == unix.SOCK_STREAM && (protocol == 0 || protocol == unix.IPPROTO_TCP)
	isUDP := isInternet && flags&typeBits == unix.SOCK_DGRAM && (protocol == 0 || protocol == unix.IPPROTO_UDP)
	restricted := domain != unix.AF_UNIX && domain != unix.AF_NETLINK && c.isRestricted()
	muted := restricted && isUDP
	confined := restricted && isTCP && c.Policy.Network.ListensOnLoopback(c.isExempt())
	kept := !c.BorrowsDescriptors && (isTCP || !c.KernelGuardsTCP)
	switch {
	case restricted && !isTCP && !isUDP:
		return unix.EACCES
	case !muted && !confined && !kept:
		return errProceed
	}
	socket, err := c.hold(unix.Socket(domain, flags|unix.SOCK_CLOEXEC, protocol))
	if err == nil && muted {
		// Programs need a UDP socket to list interfaces. This reports ENOTCONN, yet it holds for good.
		_ = unix.Shutdown(socket, unix.SHUT_WR)
	}
	if err == nil && confined {
		err = confineToLoopback(socket)
	}
	if err == nil && kept {
		err = c.keepCopy(socket)
	}
	if err != nil {
		return err
	}
	c.give(socket, flags&unix.SOCK_CLOEXEC)
	c.opened.urgent = true // or our copy could delay the socket's close
	return nil
}

func isTCP(socket int) bool {
	protocol, _ := unix.GetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_PROTOCOL)
	kind, _ := unix.GetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_TYPE)
	return protocol == unix.IPPROTO_TCP && kind == unix.SOCK_STREAM
}

// listen is trapped to let go of a copy, and to keep a server from other machines while the network
// is open. Where it is restricted, the socket was confined when it was made.
func (c *call) listen() error {
	defer c.letGoOfSocket()
	defer c.copies.dropListener(c.socketInode())
	if !c.Policy.Network.ListensOnLoopback(c.isExempt()) || c.isRestricted() {
		return errProceed
	}
	socket, err := c.callersSocket()
	if errors.Is(err, errNoCopy) {
		return errProceed // best effort: it could become a TCP socket
	}
	if err == nil && isTCP(socket) {
		err = confineToLoopback(socket)
	}
	if err != nil {
		return err
	}
	return unix.Listen(socket, c.int(1))
}

// confineToLoopback can't be undone without a capability that no session has.
func confineToLoopback(socket int) error {
	if device, _ := unix.GetsockoptString(socket, unix.SOL_SOCKET, unix.SO_BINDTODEVICE); device == "lo" {
		return nil
	}
	return unix.BindToDevice(socket, "lo")
}

// internet returns the Internet address in a, as the kernel would read it for a TCP socket.
func (a address) internet() (to netip.AddrPort, ok bool) {
	const shortestIPv6 = 24 // without its scope
	var addr netip.Addr
	switch family := a.family(); {
	case family == unix.AF_INET && len(a) >= unix.SizeofSockaddrInet4:
		addr = netip.AddrFrom4([4]byte(a[4:]))
	case family == unix.AF_INET6 && len(a) >= shortestIPv6:
		addr = netip.AddrFrom16([16]byte(a[8:])).Unmap()
	default:
		return to, false
	}
	return netip.AddrPortFrom(addr, binary.BigEndian.Uint16(a[2:])), true
}

// leadingTo returns an address of a's family.
func (a address) leadingTo(to netip.AddrPort) address {
	other := make(address, unix.SizeofSockaddrInet6)
	copy(other, a[:2])
	binary.BigEndian.PutUint16(other[2:], to.Port())
	if addr := to.Addr().As16(); a.family() == unix.AF_INET6 {
		copy(other[8:], addr[:])
	} else {
		copy(other[4:], addr[12:])
	}
	return other
}

// connectTCP makes the connection itself, to the address that it judged or to the launcher's relay.
func (c *call) connectTCP(socket int, a address, to netip.AddrPort) error {
	if to.Addr().IsUnspecified() { // the kernel would choose by what the socket is bound to
		loopback := netip.IPv6Loopback()
		if to.Addr().Is4() {
			loopback = netip.AddrFrom4([4]byte{127, 0, 0, 1})
		}
		to = netip.AddrPortFrom(loopback, to.Port())
		a = a.leadingTo(to)
	}
	isLocal, err := local.IsAddress(to.Addr())
	if err != nil {
		return err
	}
	if !isLocal && !c.isRestricted() {
		return c.connectSocket(socket, a, nil)
	}
	var listeners []local.Listener
	if isLocal {
		if listeners, err = local.Listeners(to); err != nil {
			return err
		}
	}
	directly := func() error {
		return c.connectSocket(socket, a, func() { c.followHandshake(socket, to, listeners) })
	}
	switch {
	case guard.RelayRange.Contains(to.Addr()): // it may stand for a name
	case isLocal && len(listeners) == 0 && c.Callouts == nil:
		return unix.ECONNREFUSED
	case len(listeners) > 0 && !slices.ContainsFunc(listeners, func(l local.Listener) bool { return !c.sockets.servesPort(l.Inode) }):
		return directly()
	}

	what := callout.Call{Op: callout.Connect, Connection: callout.Connection{To: to}, Agent: c.agentName()}
	answer, err := c.askAboutConnection(what)
	if err != nil {
		return err
	}
	if answer.Verdict == callout.Continue {
		return directly()
	}
	if err := confineToLoopback(socket); err != nil {
		return err
	}
	return c.connectSocket(socket, a.leadingTo(answer.Via), func() {
		what.Connection.From = sourceOf(socket)
		_, _ = c.askAboutConnection(what) // the relay drops a connection that it is not told of
	})
}

// askAboutConnection returns an error unless the launcher lets the connection be made.
func (c *call) askAboutConnection(what callout.Call) (callout.Answer, error) {
	q := &question{Call: what, handlers: c.Callouts.Watches().Handlers(&what, c.isProgram)}
	for i := range q.pins {
		q.pins[i] = -1
	}
	if q.handlers == nil {
		return callout.Answer{}, c.refuseBecause(guard.Reach, what.Connection.To.String(), "this sandbox can reach only its own servers there")
	}
	answer, err := c.ask(q)
	switch {
	case err != nil || answer.Verdict == callout.Continue || answer.Verdict == callout.Redirect:
		return answer, err
	case answer.Decision.Op != "":
		return answer, c.refuse(answer.Decision)
	}
	return answer, cmp.Or(answer.Errno, unix.EACCES)
}

func sourceOf(socket int) netip.AddrPort {
	switch bound, _ := unix.Getsockname(socket); bound := bound.(type) {
	case *unix.SockaddrInet4:
		return netip.AddrPortFrom(netip.AddrFrom4(bound.Addr), uint16(bound.Port))
	case *unix.SockaddrInet6:
		return netip.AddrPortFrom(netip.AddrFrom16(bound.Addr).Unmap(), uint16(bound.Port))
	}
	return netip.AddrPort{}
}

// Explain reports a refusal that the launcher came to after the caller's connect had returned.
func (s *Supervisor) Explain(pid int, decision guard.Decision) {
	c := &call{Supervisor: s, Policy: s.policy.Load(), notification: notification{thread: int32(pid)}, answered: true}
	defer c.release()
	c.report(Denial{Decision: decision})
}

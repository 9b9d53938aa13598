package local

import (
	"encoding/binary"
	"errors"
	"net/netip"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// IsAddress reports whether connections to an address stay on this machine.
func IsAddress(addr netip.Addr) (bool, error) {
	if addr.IsLoopback() || addr.IsUnspecified() {
		return true, nil
	}
	const typeAt = 7
	request := make([]byte, unix.SizeofRtMsg)
	request[0], request[1] = unix.AF_INET6, byte(addr.BitLen())
	if addr.Is4() {
		request[0] = unix.AF_INET
	}
	request = binary.NativeEndian.AppendUint16(request, uint16(unix.SizeofRtAttr+addr.BitLen()/8))
	request = binary.NativeEndian.AppendUint16(request, unix.RTA_DST)
	request = append(request, addr.AsSlice()...)
	var isLocal bool
	err := routes.ask(unix.RTM_GETROUTE, 0, request, func(reply []byte) { isLocal = reply[typeAt] == unix.RTN_LOCAL })
	if _, unroutable := errors.AsType[refusal](err); unroutable {
		return false, nil
	}
	return isLocal, err
}

// A netlink is a socket that is opened at its first use, and kept.
type netlink struct {
	protocol int
	mutex    sync.Mutex
	fd       int
	buffer   []byte // nil while the socket is closed
}

var (
	routes      = netlink{protocol: unix.NETLINK_ROUTE}
	diagnostics = netlink{protocol: unix.NETLINK_SOCK_DIAG}
)

// A refusal is the kernel's answer to a request, and no failure to ask.
type refusal struct{ unix.Errno }

// ask sends one request, and passes on each reply.
func (n *netlink) ask(kind, flags uint16, request []byte, each func(reply []byte)) (err error) {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	if n.buffer == nil {
		if n.fd, err = unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC, n.protocol); err != nil {
			return err
		}
		n.buffer = make([]byte, 32<<10)
	}
	message := binary.NativeEndian.AppendUint32(n.buffer[:0], uint32(unix.SizeofNlMsghdr+len(request)))
	message = binary.NativeEndian.AppendUint16(message, kind)
	message = binary.NativeEndian.AppendUint16(message, unix.NLM_F_REQUEST|flags)
	message = binary.NativeEndian.AppendUint64(message, 0)
	_, err = unix.Write(n.fd, append(message, request...))
	for more := true; more && err == nil; {
		more, err = n.receive(each)
	}
	if err != nil { // replies may be left in it
		unix.Close(n.fd)
		n.buffer = nil
	}
	return err
}

func (n *netlink) receive(each func(reply []byte)) (more bool, err error) {
	size, err := unix.Read(n.fd, n.buffer)
	if err != nil {
		return false, err
	}
	replies, err := syscall.ParseNetlinkMessage(n.buffer[:size])
	for _, reply := range replies {
		if kind := reply.Header.Type; kind == unix.NLMSG_DONE || kind == unix.NLMSG_ERROR {
			if errno := -int32(binary.NativeEndian.Uint32(reply.Data)); errno != 0 {
				return false, refusal{unix.Errno(errno)}
			}
			return false, nil
		}
		each(reply.Data)
		more = reply.Header.Flags&unix.NLM_F_MULTI != 0
	}
	return more, err
}

// attribute returns the value with that tag in a list of attributes.
func attribute(list []byte, tag uint16) []byte {
	for len(list) >= unix.SizeofRtAttr {
		size := int(binary.NativeEndian.Uint16(list))
		if size < unix.SizeofRtAttr || size > len(list) {
			break
		}
		if binary.NativeEndian.Uint16(list[2:]) == tag {
			return list[unix.SizeofRtAttr:size]
		}
		list = list[min((size+3)&^3, len(list)):]
	}
	return nil
}

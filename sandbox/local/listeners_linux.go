package local

import (
	"encoding/binary"
	"encoding/hex"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// A Listener is a listening TCP socket.
type Listener struct {
	Address netip.AddrPort // never IPv4-mapped
	Inode   uint64
	User    int
	Cgroup  uint64 // the inode of its control group, or 0 if the kernel does not say
}

// Listeners returns those that could take a connection to a local address.
func Listeners(to netip.AddrPort) ([]Listener, error) {
	all, err := fromSockDiag(to.Port())
	if err != nil {
		all, err = fromProc() // a thousand times slower, but it needs no kernel module
	}
	return slices.DeleteFunc(all, func(l Listener) bool {
		addr := l.Address.Addr()
		takesAll := addr.IsUnspecified() && (addr.Is6() || to.Addr().Is4()) // "::" takes IPv4 too
		return l.Address.Port() != to.Port() || addr != to.Addr() && !takesAll
	}), err
}

const tcpListen = 10

// fromSockDiag uses the older request of sock_diag(7), which covers both families at once.
func fromSockDiag(port uint16) (listeners []Listener, err error) {
	const (
		getSockets                   = 18 // TCPDIAG_GETSOCK
		requestSize, replySize       = 60, 72
		portAt, addressAt, statesAt  = 4, 8, 52
		userAt, inodeAt, cgroupIDTag = 64, 68, 21
	)
	request := make([]byte, requestSize)
	binary.BigEndian.PutUint16(request[portAt:], port)
	binary.NativeEndian.PutUint32(request[statesAt:], 1<<tcpListen)
	err = diagnostics.ask(getSockets, unix.NLM_F_DUMP, request, func(reply []byte) {
		addr := netip.AddrFrom16([16]byte(reply[addressAt:])).Unmap()
		if reply[0] == unix.AF_INET {
			addr = netip.AddrFrom4([4]byte(reply[addressAt:]))
		}
		listener := Listener{
			Address: netip.AddrPortFrom(addr, binary.BigEndian.Uint16(reply[portAt:])),
			User:    int(binary.NativeEndian.Uint32(reply[userAt:])),
			Inode:   uint64(binary.NativeEndian.Uint32(reply[inodeAt:])),
		}
		if id := attribute(reply[replySize:], cgroupIDTag); len(id) == 8 {
			listener.Cgroup = binary.NativeEndian.Uint64(id)
		}
		listeners = append(listeners, listener)
	})
	return listeners, err
}

func fromProc() (listeners []Listener, err error) {
	table, err := os.ReadFile("/proc/net/tcp")
	if err != nil {
		return nil, err
	}
	table6, _ := os.ReadFile("/proc/net/tcp6") // it is missing without IPv6
	for line := range strings.Lines(string(table) + string(table6)) {
		// sl local_address rem_address st queues timer retransmits uid timeout inode
		fields := strings.Fields(line)
		if len(fields) < 10 || fields[3] != "0A" {
			continue
		}
		address, port, _ := strings.Cut(fields[1], ":")
		words, _ := hex.DecodeString(address)
		for word := range slices.Chunk(words, 4) {
			binary.NativeEndian.PutUint32(word, binary.BigEndian.Uint32(word))
		}
		addr, _ := netip.AddrFromSlice(words)
		number, _ := strconv.ParseUint(port, 16, 16)
		listener := Listener{Address: netip.AddrPortFrom(addr.Unmap(), uint16(number))}
		listener.User, _ = strconv.Atoi(fields[7])
		listener.Inode, _ = strconv.ParseUint(fields[9], 10, 64)
		listeners = append(listeners, listener)
	}
	return listeners, nil
}

package main

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"os"
	"runtime"
	"strconv"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

func init() {
	// serve ADDRESS TEXT READY-FILE answers every HTTP request with the text.
	scriptPrograms["serve"] = func() {
		listener, err := net.Listen("tcp", os.Args[1])
		if err == nil {
			err = os.WriteFile(os.Args[3], nil, 0o644)
		}
		if err == nil {
			err = http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, os.Args[2]) }))
		}
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	// netprobe NAME ARG... prints "ok", or the error.
	scriptPrograms["netprobe"] = func() {
		err := netProbes[os.Args[1]](os.Args[2:])
		if errno, ok := errors.AsType[unix.Errno](err); ok {
			fmt.Println(unix.ErrnoName(errno))
		} else if err != nil {
			fmt.Println(err)
		} else {
			fmt.Println("ok")
		}
	}
}

func sockaddr(text string) *unix.SockaddrInet4 {
	address := netip.MustParseAddrPort(text)
	return &unix.SockaddrInet4{Addr: address.Addr().As4(), Port: int(address.Port())}
}

func withSocket(kind, protocol int, use func(fd int) error) error {
	fd, err := unix.Socket(unix.AF_INET, kind, protocol)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	return use(fd)
}

var netProbes = map[string]func(args []string) error{
	"dial": func(args []string) error {
		conn, err := net.Dial("tcp", args[0])
		if err == nil {
			conn.Close()
		}
		return err
	},
	"udp": func(args []string) error {
		return withSocket(unix.SOCK_DGRAM, 0, func(fd int) error {
			_ = unix.Connect(fd, sockaddr(args[0]))
			if err := unix.Sendto(fd, []byte("leak"), 0, sockaddr(args[0])); err != nil {
				return err
			}
			_, err := unix.Read(fd, make([]byte, 4))
			return err
		})
	},
	"fastopen": func(args []string) error {
		return withSocket(unix.SOCK_STREAM, 0, func(fd int) error { return unix.Sendto(fd, []byte("leak"), unix.MSG_FASTOPEN, sockaddr(args[0])) })
	},
	"mptcp": func(args []string) error {
		return withSocket(unix.SOCK_STREAM, unix.IPPROTO_MPTCP, func(fd int) error { return unix.Connect(fd, sockaddr(args[0])) })
	},
	"ping": func([]string) error {
		return withSocket(unix.SOCK_DGRAM, unix.IPPROTO_ICMP, func(int) error { return nil })
	},
	"device": func(args []string) error {
		return withSocket(unix.SOCK_STREAM, 0, func(fd int) error {
			_ = unix.BindToDevice(fd, args[0])
			_ = unix.SetsockoptTimeval(fd, unix.SOL_SOCKET, unix.SO_SNDTIMEO, &unix.Timeval{Usec: 300_000})
			return unix.Connect(fd, sockaddr(args[1]))
		})
	},
	"habits":   socketHabits,
	"linger":   lingerForServer,
	"race":     raceConnect,
	"parallel": holdConnections,
}

// socketHabits does what ordinary programs do with sockets, and prints each result.
func socketHabits([]string) error {
	show := func(what string, err error) { fmt.Println(what, err) }
	address := sockaddr("127.0.0.1:4100")
	show("bind and close", withSocket(unix.SOCK_STREAM, 0, func(fd int) error { return unix.Bind(fd, address) }))
	show("nobody listens", withSocket(unix.SOCK_STREAM, 0, func(fd int) error { return unix.Connect(fd, address) }))
	for range 50 { // each takes the port that the last has just closed
		show("serve", withSocket(unix.SOCK_STREAM, 0, func(server int) error {
			if err := errors.Join(unix.SetsockoptInt(server, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1), unix.Bind(server, address), unix.Listen(server, 8)); err != nil {
				return err
			}
			show("client", withSocket(unix.SOCK_STREAM, 0, func(fd int) error {
				show("bind, connect", errors.Join(unix.SetsockoptInt(fd, unix.SOL_TCP, unix.TCP_NODELAY, 1), unix.Bind(fd, sockaddr("127.0.0.2:0")), unix.Connect(fd, address)))
				show("connect again", unix.Connect(fd, address))
				fmt.Println(unix.GetsockoptInt(fd, unix.SOL_TCP, unix.TCP_NODELAY))
				return nil
			}))
			conn, peer, err := unix.Accept(server)
			if err != nil {
				return err
			}
			defer unix.Close(conn)
			n, err := unix.Read(conn, make([]byte, 1))
			fmt.Println("end of data", n, peer.(*unix.SockaddrInet4).Addr)
			return err
		}))
	}
	show("listen unbound", withSocket(unix.SOCK_STREAM, 0, func(server int) error {
		err := unix.Listen(server, 8)
		bound, _ := unix.Getsockname(server)
		for _, host := range []string{"0.0.0.0", "192.0.2.1", "127.200.0.1"} {
			err = errors.Join(err, withSocket(unix.SOCK_STREAM, 0, func(fd int) error {
				return unix.Connect(fd, sockaddr(fmt.Sprint(host, ":", bound.(*unix.SockaddrInet4).Port)))
			}))
		}
		return err
	}))
	show("not a socket", unix.Connect(unix.Stdout, address))
	show("not open", unix.Connect(999, address))
	_, err := net.Interfaces()
	return err
}

// raceConnect connects while a second thread switches what the call means, between something allowed
// and the forbidden address. It goes on until it has met both, and fails if it reached the forbidden one.
func raceConnect(args []string) error {
	runtime.GOMAXPROCS(4)
	tries, _ := strconv.Atoi(args[1])
	forbidden := sockaddr(args[2])
	raw := func(to *unix.SockaddrInet4) []byte {
		return append(binary.BigEndian.AppendUint16(binary.NativeEndian.AppendUint16(nil, unix.AF_INET), uint16(to.Port)), to.Addr[:]...)
	}
	network, own, sides := "tcp", "127.0.0.1:4200", [2][]byte{raw(sockaddr("127.0.0.1:4200")), raw(forbidden)}
	if args[0] == "unix" {
		network, own = "unix", "own.sock"
		sides[0] = append(binary.NativeEndian.AppendUint16(nil, unix.AF_UNIX), own+"\x00"...)
	}
	listener, err := net.Listen(network, own)
	if err != nil {
		return err
	}
	defer listener.Close()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			conn.Close()
		}
	}()
	const shared, addressSize = 100, 16
	buffer, _ := unix.Mmap(-1, 0, 4096, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	var sockets [2]int
	var switching sync.Mutex
	switching.Lock()
	go func() {
		for side := 0; ; side ^= 1 {
			switching.Lock()
			copy(buffer, sides[side])
			_ = unix.Dup3(sockets[side], shared, 0)
			switching.Unlock()
		}
	}()
	allowed, refused := 0, 0
	for try := 0; try < tries || allowed == 0 || refused == 0; try++ {
		sockets[1], _ = unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0)
		_ = unix.SetsockoptLinger(sockets[1], unix.SOL_SOCKET, unix.SO_LINGER, &unix.Linger{Onoff: 1}) // or the ports would run out
		_ = unix.SetsockoptTimeval(sockets[1], unix.SOL_SOCKET, unix.SO_SNDTIMEO, &unix.Timeval{Sec: 1})
		if sockets[0], _ = unix.Dup(sockets[1]); network == "unix" {
			unix.Close(sockets[0])
			sockets[0], _ = unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM, 0)
		}
		copy(buffer, sides[try%2])
		_ = unix.Dup3(sockets[try%2], shared, 0)
		switching.Unlock()
		_, _, errno := unix.Syscall(unix.SYS_CONNECT, shared, uintptr(unsafe.Pointer(&buffer[0])), addressSize)
		switching.Lock()
		peer, _ := unix.Getpeername(sockets[1])
		if peer, ok := peer.(*unix.SockaddrInet4); ok && peer.Addr == forbidden.Addr && peer.Port == forbidden.Port {
			return errors.New("leaked")
		} else if errno == 0 {
			allowed++
		} else if errno == unix.EACCES {
			refused++
		}
		unix.Close(sockets[0])
		unix.Close(sockets[1])
	}
	return nil
}

// lingerForServer leaves a connection waiting on a server of its own, closes that server, and makes
// a file. It reports whether the server that takes the port next gets the connection.
func lingerForServer(args []string) error {
	address := sockaddr(args[0])
	server, _ := unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0)
	err := errors.Join(unix.SetsockoptInt(server, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1), unix.Bind(server, address), unix.Listen(server, 0))
	var waiting int
	for range 2 { // the first fills the backlog
		waiting, _ = unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_NONBLOCK, 0)
		_ = unix.Connect(waiting, address)
	}
	if err := errors.Join(err, unix.Close(server), os.WriteFile(args[1], nil, 0o644)); err != nil {
		return err
	}
	for n := 0; n < 1; {
		n, _ = unix.Poll([]unix.PollFd{{Fd: int32(waiting), Events: unix.POLLOUT}}, -1)
	}
	_, err = unix.Getpeername(waiting)
	return err
}

// holdConnections has that many open to an echo server at once, and uses each.
func holdConnections(args []string) error {
	count, _ := strconv.Atoi(args[1])
	conns := make([]net.Conn, count)
	for i := range conns {
		conn, err := net.Dial("tcp", args[0])
		if err != nil {
			return err
		}
		defer conn.Close()
		conns[i] = conn
		fmt.Fprintf(conn, "%8d", i)
	}
	for i, conn := range conns {
		echo := make([]byte, 8)
		_ = conn.SetDeadline(time.Now().Add(2 * time.Minute))
		if _, err := io.ReadFull(conn, echo); err != nil || string(echo) != fmt.Sprintf("%8d", i) {
			return fmt.Errorf("connection %d gave %q: %w", i, echo, err)
		}
	}
	return nil
}

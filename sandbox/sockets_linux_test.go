package sandbox

import (
	"errors"
	"fmt"
	"net"
	"os"
	"runtime"
	"runtime/debug"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func listen(address string) (net.Listener, error) { return net.Listen("unix", address) }

// dial blocks, as C programs do.
func dial(family int, address unix.Sockaddr) error {
	fd, err := unix.Socket(family, unix.SOCK_STREAM, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	return unix.Connect(fd, address)
}

func init() {
	dialUnix := func(address string) error { return dial(unix.AF_UNIX, &unix.SockaddrUnix{Name: address}) }
	probes["dial"] = func(args []string) error { return dialUnix(args[0]) }
	probes["link and dial"] = func(args []string) error {
		return errors.Join(os.Link(args[0], args[1]), dialUnix(args[1]))
	}
	probes["serve and dial"] = func(args []string) error {
		listener, err := listen(args[0])
		if err != nil {
			return err
		}
		if listener.Addr().String() != args[0] {
			return fmt.Errorf("bound to %s", listener.Addr())
		}
		return dialUnix(args[0])
	}
	// These try to pass an outside server's name off as the session's own.
	probes["share the name"] = func(args []string) error {
		if _, err := net.ListenPacket("unixgram", args[0]); err != nil {
			return err
		}
		return dialUnix(args[0])
	}
	probes["mimic the name"] = func(args []string) error {
		own, err := listen(args[0] + "@")
		if err != nil {
			return errors.New(err.Error()) // only the dial may give the errno
		}
		defer own.Close()
		return dialUnix(args[0] + "\x00")
	}
	probes["move in"] = func(args []string) error {
		own, err := listen(args[0] + ".own")
		if err = errors.Join(err, own.Close(), os.Rename(args[0], args[0]+".own")); err != nil {
			return errors.New(err.Error())
		}
		defer os.Rename(args[0]+".own", args[0]) //nolint:errcheck // the next case would fail
		return dialUnix(args[0] + ".own")
	}
	probes["serve, move and dial"] = func(args []string) error {
		return errors.Join(errorOf(listen(args[0])), os.Rename(args[0], args[0]+".moved"), dialUnix(args[0]+".moved"))
	}
	probes["dial while it starts"] = func(args []string) error {
		debug.SetGCPercent(-1) // the collector would close the listeners
		for i := range 50 {
			address := args[0] + strconv.Itoa(i)
			go func() {
				if _, err := listen(address); err != nil {
					panic(err) // or the dialling would never end
				}
			}()
			for err := dialUnix(address); err != nil; err = dialUnix(address) {
				if !errors.Is(err, unix.ENOENT) && !errors.Is(err, unix.ECONNREFUSED) {
					return err
				}
				runtime.Gosched()
			}
		}
		return nil
	}
	probes["borrow the path"] = func(args []string) error {
		fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM, 0)
		err = errors.Join(err, os.Rename(args[0], args[0]+".away"), unix.Bind(fd, &unix.SockaddrUnix{Name: args[0]}))
		_ = unix.Bind(fd, &unix.SockaddrUnix{})
		if err = errors.Join(err, os.Rename(args[0]+".away", args[0])); err != nil {
			return errors.New(err.Error())
		}
		return dialUnix(args[0])
	}
	probes["tcp"] = func([]string) error {
		listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
		if err != nil {
			return err
		}
		address := &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: listener.Addr().(*net.TCPAddr).Port}
		if err := errors.Join(dial(unix.AF_INET, address), errorOf(net.Dial("tcp", listener.Addr().String())), listener.Close()); err != nil {
			return errors.New(err.Error())
		}
		return dial(unix.AF_INET, address)
	}
	probes["abort a connect"] = abortConnect
}

// abortConnect shuts a socket down while its connect waits for room in a server's backlog.
func abortConnect([]string) error {
	server, serverErr := unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0)
	client, clientErr := unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0)
	err := errors.Join(serverErr, clientErr, unix.Bind(server, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}), unix.Listen(server, 0))
	address, _ := unix.Getsockname(server)
	err = errors.Join(err, dial(unix.AF_INET, address), unix.SetsockoptTimeval(client, unix.SOL_SOCKET, unix.SO_SNDTIMEO, &unix.Timeval{Sec: 20}))
	if err = errors.Join(err, errorOf(unix.Poll([]unix.PollFd{{Fd: int32(server), Events: unix.POLLIN}}, -1))); err != nil {
		return errors.New(err.Error())
	}
	go func() {
		for info := new(unix.TCPInfo); info.State != unix.BPF_TCP_SYN_SENT; runtime.Gosched() {
			info, _ = unix.GetsockoptTCPInfo(client, unix.IPPROTO_TCP, unix.TCP_INFO)
		}
		_ = unix.Shutdown(client, unix.SHUT_RDWR)
	}()
	return unix.Connect(client, address)
}

func TestAnAbortedConnectDoesNotStartAgain(t *testing.T) {
	onEachKernel(t, func(t *testing.T, f *fixture, mode Mode) {
		for _, mode := range []Mode{unconfined, mode} {
			if got := f.probe(mode, "abort a connect"); got != "ECONNRESET" {
				t.Errorf("%s: got %s\n%s", mode, got, f.stderr)
			}
		}
	})
}

// olderKernels make the supervisor take the paths that it has for them.
var olderKernels = map[string]func(*Support){
	"as it is":         nil,
	"Landlock ABI 2":   func(s *Support) { s.LandlockABI = min(s.LandlockABI, 2) },
	"no pidfd_getfd":   func(s *Support) { s.BorrowsDescriptors = false },
	"no killable wait": func(s *Support) { s.KillableWait = false },
}

func onEachKernel(t *testing.T, test func(*testing.T, *fixture, Mode)) {
	inModes(t, func(t *testing.T, mode Mode) {
		for name, adjust := range olderKernels {
			t.Run(name, func(t *testing.T) {
				f := newFixture(t)
				f.adjust = adjust
				test(t, f, mode)
			})
		}
	}, Full, Seccomp)
}

func TestSockets(t *testing.T) {
	onEachKernel(t, func(t *testing.T, f *fixture, mode Mode) {
		outside, allowed, abstract := f.path("outside"), f.path("allowed"), "@"+f.top
		f.options.Flags.AllowSocket = []string{allowed}
		f.options.Flags.Write = []string{outside} // so that it can be moved and linked
		for _, address := range []string{outside, allowed, abstract, abstract + "-nul\x00"} {
			listener, err := listen(address)
			must(t, err)
			defer listener.Close()
		}
		must(t, os.Symlink(outside, f.path("ws/src/link")), unix.Mknod(f.path("ws/src/stale"), unix.S_IFSOCK|0o600, 0))
		linked := f.options.Session + "/tmp/s"
		for _, args := range [][]string{
			{"dial", outside}, {"dial", abstract}, {"dial", "src/link"},
			{"share the name", abstract}, {"borrow the path", outside}, {"link and dial", outside, linked},
			{"mimic the name", abstract + "-nul"}, {"move in", outside},
		} {
			for mode, want := range map[Mode]string{unconfined: "ok", mode: "EACCES"} {
				if got := f.probe(mode, args...); got != want {
					t.Errorf("%s, %s: got %s, want %s\n%s", args, mode, got, want, f.stderr)
				}
				_ = os.Remove(linked)
			}
		}
		for args, want := range map[string]string{
			"dial|" + allowed:                               "ok",
			"dial|src/stale":                                "ECONNREFUSED",
			"serve, move and dial|src/first":                "ok",
			"dial while it starts|src/started":              "ok",
			"dial while it starts|" + abstract + "-started": "ok",
			"dial|src/missing":                              "ENOENT",
			"dial|" + abstract + "-missing":                 "ECONNREFUSED",
			"serve and dial|src/own":                        "ok",
			"serve and dial|" + f.path("ws/own"):            "ok",
			"serve and dial|" + abstract + "-own":           "ok",
			"serve and dial|src/file":                       "EADDRINUSE",
			"tcp":                                           "ECONNREFUSED",
		} {
			if got := f.probe(mode, strings.Split(args, "|")...); got != want {
				t.Errorf("%s: got %s, want %s\n%s", args, got, want, f.stderr)
			}
		}
	})
}

package wire

import (
	"os"
	"runtime"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func TestASignalDoesNotEndAReceive(t *testing.T) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		t.Fatal(err)
	}
	ours, theirs := newConn(os.NewFile(uintptr(pair[0]), "ours")), newConn(os.NewFile(uintptr(pair[1]), "theirs"))
	defer ours.socket.Close()
	// With a timeout the kernel restarts no call, as with the signal that ends a wait for a FIFO.
	if err := unix.SetsockoptTimeval(pair[0], unix.SOL_SOCKET, unix.SO_RCVTIMEO, &unix.Timeval{Sec: 600}); err != nil {
		t.Fatal(err)
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	thread := unix.Gettid()
	go func() {
		defer theirs.socket.Close()
		for range 10 {
			time.Sleep(10 * time.Millisecond)
			_ = unix.Tgkill(os.Getpid(), thread, unix.SIGURG)
		}
		_ = theirs.send(outcome{unix.ENXIO}, nil)
	}()
	var got outcome
	if _, err := ours.receive(&got); err != nil || got.Errno != unix.ENXIO {
		t.Errorf("got %v, %v", got, err)
	}
}

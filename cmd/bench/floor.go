//go:build linux

package main

import (
	"os"
	"os/exec"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// floor is what any seccomp supervisor costs: it receives each open, and lets it proceed unread.
func (l *lab) floor() sandbox {
	return sandbox{"a supervisor that checks nothing", []string{l.self, "floor"}}
}

func superviseIdly(args []string) {
	runtime.GOMAXPROCS(4) // a raw call keeps its P
	listener := make(chan uintptr)
	for range 2 { // as many as ackit has listening
		go func() { letProceed(<-listener) }()
	}
	runtime.LockOSThread() // the filter belongs to this thread, and to its child
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	fd := trapOpens()
	listener <- fd
	listener <- fd
	must(cmd.Run())
}

func trapOpens() (listener uintptr) {
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS},
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_OPENAT, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_USER_NOTIF},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	must(unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
	listener, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		must(errno)
	}
	must(unix.IoctlSetInt(int(listener), unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP))
	return listener
}

// letProceed makes raw calls, so that Go's scheduler adds nothing.
func letProceed(listener uintptr) {
	runtime.LockOSThread()
	for {
		var notification [10]uint64
		if _, _, errno := unix.RawSyscall(unix.SYS_IOCTL, listener, unix.SECCOMP_IOCTL_NOTIF_RECV, uintptr(unsafe.Pointer(&notification))); errno != 0 {
			continue
		}
		response := struct {
			id, value    uint64
			errno, flags uint32
		}{id: notification[0], flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
		_, _, _ = unix.RawSyscall(unix.SYS_IOCTL, listener, unix.SECCOMP_IOCTL_NOTIF_SEND, uintptr(unsafe.Pointer(&response)))
	}
}

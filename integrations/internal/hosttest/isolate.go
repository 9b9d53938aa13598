//go:build hosts && linux

package hosttest

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// Every run has namespaces of its own: a network with only loopback, an empty /tmp, and a process
// tree that ends with the command. The test binary is their first process. It opens the model's
// port there and hands the socket out to the test.

const (
	modelAddress = "127.0.0.1:18080"
	// ModelURL is where each run finds the scripted model, in all four formats.
	ModelURL = "http://" + modelAddress

	initName   = "hosttest-init"
	handoverFD = 3
)

// user is the ordinary user that agents run as.
func user() (uid, gid int) {
	if os.Getuid() == 0 {
		return 54321, 54321
	}
	return os.Getuid(), os.Getgid()
}

// startIsolated starts cmd, whose Args are the command, and returns the model's socket. Everything
// that it starts ends with the test.
func startIsolated(t testing.TB, cmd *exec.Cmd, passwd string) (net.Listener, error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	t.Cleanup(func() { unix.Close(pair[0]) })
	theirs := os.NewFile(uintptr(pair[1]), "handover")
	cmd.Path, cmd.Args = "/proc/self/exe", append([]string{initName, passwd}, cmd.Args...)
	cmd.ExtraFiles = []*os.File{theirs}
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWNET | unix.CLONE_NEWPID | unix.CLONE_NEWNS, Setsid: true}
	if uid, gid := user(); os.Getuid() != 0 {
		cmd.SysProcAttr.Cloneflags |= unix.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}}
		cmd.SysProcAttr.AmbientCaps = []uintptr{unix.CAP_NET_ADMIN, unix.CAP_SYS_ADMIN}
	}
	err = cmd.Start()
	theirs.Close()
	if err != nil {
		return nil, err
	}
	listener, err := receiveListener(pair[0])
	if err != nil {
		return nil, errors.Join(err, cmd.Process.Kill(), cmd.Wait())
	}
	return listener, nil
}

func receiveListener(from int) (net.Listener, error) {
	text, rights := make([]byte, 4096), make([]byte, unix.CmsgSpace(4))
	n, rightsLen, _, _, err := unix.Recvmsg(from, text, rights, unix.MSG_CMSG_CLOEXEC)
	if err != nil {
		return nil, err
	}
	messages, err := unix.ParseSocketControlMessage(rights[:rightsLen])
	if err != nil || len(messages) != 1 {
		return nil, errors.New(string(text[:n]))
	}
	fds, err := unix.ParseUnixRights(&messages[0])
	if err != nil {
		return nil, err
	}
	socket := os.NewFile(uintptr(fds[0]), "model")
	defer socket.Close()
	return net.FileListener(socket)
}

func init() {
	if os.Args[0] != initName || os.Getpid() != 1 {
		return
	}
	runtime.LockOSThread() // capabilities belong to the thread
	if err := furnish(os.Args[1]); err != nil {
		_, _ = unix.Write(handoverFD, []byte(err.Error()))
		os.Exit(1)
	}
	unix.CloseOnExec(handoverFD)
	go func() { // the test holds the other end for as long as it lives
		_, _ = os.NewFile(handoverFD, "handover").Read(make([]byte, 1))
		os.Exit(1)
	}()
	os.Exit(runAsUser(os.Args[2:]))
}

func furnish(passwd string) error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return err
	}
	if err := errors.Join(
		unix.Mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""),
		unix.Mount("tmpfs", "/tmp", "tmpfs", 0, "mode=1777"),
		unix.Mount(passwd, "/etc/passwd", "", unix.MS_BIND, ""),
		raiseLoopback(),
		unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0),
	); err != nil {
		return err
	}
	listener, err := net.Listen("tcp", modelAddress)
	if err != nil {
		return err
	}
	defer listener.Close()
	socket, err := listener.(*net.TCPListener).File()
	if err != nil {
		return err
	}
	defer socket.Close()
	return unix.Sendmsg(handoverFD, []byte{0}, unix.UnixRights(int(socket.Fd())), nil, 0)
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}

// runAsUser runs the command, reaping orphans as a first process must, and returns its status.
func runAsUser(command []string) int {
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	if uid, gid := user(); os.Getuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}}
	}
	if err := cmd.Start(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 127
	}
	for {
		var status unix.WaitStatus
		switch pid, _ := unix.Wait4(-1, &status, 0, nil); {
		case pid != cmd.Process.Pid:
		case status.Signaled():
			return 128 + int(status.Signal())
		default:
			return status.ExitStatus()
		}
	}
}

func passwdFile(home string) string {
	uid, gid := user()
	return "root:x:0:0::/root:/bin/sh\nuser:x:" + strconv.Itoa(uid) + ":" + strconv.Itoa(gid) + "::" + home + ":/bin/bash\n"
}

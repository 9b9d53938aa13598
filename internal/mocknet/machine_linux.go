package mocknet

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A Machine has its own network, processes, /etc and /run. Starting one takes root.
type Machine struct {
	// User runs the command, and Setup is a shell script that root runs before it.
	User  int
	Setup string
	// Docker refuses pidfd_getfd, as Docker's default profile does.
	Docker bool
}

const machineName, internetName = "mocknet-machine", "mocknet-internet"

// Command returns the command to run on the machine. The program must call [RunStage].
func (m Machine) Command(args ...string) *exec.Cmd {
	return &exec.Cmd{
		Path: "/proc/self/exe", Args: append([]string{machineName, strconv.Itoa(m.User), m.Setup, strconv.FormatBool(m.Docker)}, args...),
		SysProcAttr: &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWNET | unix.CLONE_NEWPID | unix.CLONE_NEWNS, Pdeathsig: syscall.SIGKILL},
	}
}

// RunStage must come first in TestMain. In the copies of the program that a machine runs, it does not return.
func RunStage() {
	var err error
	switch {
	case os.Args[0] == machineName && os.Getpid() == 1:
		user, _ := strconv.Atoi(os.Args[1])
		err = Machine{user, os.Args[2], os.Args[3] == "true"}.run(os.Args[4:])
	case os.Args[0] == internetName && os.Getppid() == 1:
		err = serveInternet()
	default:
		return
	}
	fmt.Fprintln(os.Stderr, "mocknet:", err)
	os.Exit(125)
}

const machineScript = `
mount --make-rprivate /
mount -t proc proc /proc
mount -t tmpfs -o mode=755 tmpfs /run
mkdir -p /run/mocknet/etc /run/mocknet/work
mount -t overlay -o lowerdir=/etc,upperdir=/run/mocknet/etc,workdir=/run/mocknet/work overlay /etc
rm -f /etc/hosts /etc/resolv.conf
printf '127.0.0.1 localhost\n::1 localhost\n127.0.1.1 %s\n' "$(uname -n)" >/etc/hosts
echo 'nameserver 192.0.2.2' >/run/mocknet/resolv.conf
ln -s /run/mocknet/resolv.conf /etc/resolv.conf
echo 'hosts: files dns' >/etc/nsswitch.conf
ip link set lo up
`

const internetScript = `
ip link add wire type veth peer name eth0 netns 1
ip link set lo up
ip link set wire up
for address in 192.0.2.2/24 198.51.100.10 198.51.100.20 10.9.8.7; do ip address add $address dev wire; done
for address in 2001:db8::2/64 2001:db8:1::10 2001:db8:1::20; do ip address add $address dev wire nodad; done
`

const wireScript = `
ip link set eth0 up
ip address add 192.0.2.1/24 dev eth0
ip address add 2001:db8::1/64 dev eth0 nodad
ip route add default via 192.0.2.2
ip route add default via 2001:db8::2
`

func shell(script string) error {
	cmd := exec.Command("sh", "-ec", "PATH=$PATH:/usr/sbin:/sbin\n"+script)
	cmd.Stderr = os.Stderr
	return cmd.Run()
}

// run returns only on failure. As the first process, it takes all the others with it when it exits.
func (m Machine) run(command []string) error {
	if err := errors.Join(shell(machineScript), startInternet(), shell(wireScript+m.Setup)); err != nil {
		return err
	}
	runtime.LockOSThread() // a filter belongs to a thread
	if m.Docker {
		if err := refusePidfdGetfd(); err != nil {
			return err
		}
	}
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uint32(m.User), Gid: uint32(m.User)}}
	if err := cmd.Start(); err != nil {
		return err
	}
	for {
		var status unix.WaitStatus
		if pid, _ := unix.Wait4(-1, &status, 0, nil); pid == cmd.Process.Pid {
			os.Exit(status.ExitStatus())
		}
	}
}

func startInternet() error {
	cmd := &exec.Cmd{Path: "/proc/self/exe", Args: []string{internetName}, Stderr: os.Stderr, SysProcAttr: &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWNET}}
	ready, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err == nil {
		_, err = ready.Read(make([]byte, 1))
	}
	return err
}

func refusePidfdGetfd() error {
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS},
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_PIDFD_GETFD, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&program))); errno != 0 {
		return errno
	}
	return nil
}

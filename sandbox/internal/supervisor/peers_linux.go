package supervisor

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"os"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"

	"ackit/sandbox/internal/proc"
)

// peers is a set of facts that the supervisors of a group share, such as "this socket is ours". Each
// appends its changes to one log, and reads the others' when it needs to. Outside a group it is nil,
// and holds nothing.
type peers struct {
	log *os.File

	mutex sync.Mutex
	read  int64
	facts map[string]bool // by the quoted fact
}

func joinPeers(log *os.File) *peers {
	if log == nil {
		return nil
	}
	p := &peers{log: log, facts: map[string]bool{}}
	p.set(supervisorFact(os.Getpid()), true)
	return p
}

func (p *peers) set(fact string, holds bool) {
	if p == nil {
		return
	}
	sign := "-"
	if holds {
		sign = "+"
	}
	_, _ = p.log.WriteString(sign + strconv.Quote(fact) + "\n") // it is in memory
}

func (p *peers) has(fact string) bool {
	if p == nil {
		return false
	}
	defer p.lock(unix.F_RDLCK)()
	for lines := bufio.NewReader(io.NewSectionReader(p.log, p.read, math.MaxInt64-p.read)); ; {
		line, err := lines.ReadString('\n')
		if err != nil {
			return p.facts[strconv.Quote(fact)]
		}
		p.read += int64(len(line))
		if quoted := line[1 : len(line)-1]; line[0] == '+' {
			p.facts[quoted] = true
		} else {
			delete(p.facts, quoted)
		}
	}
}

// announce keeps every call of has waiting, in all supervisors, while a socket is bound and recorded.
func (p *peers) announce() (done func()) {
	if p == nil {
		return func() {}
	}
	return p.lock(unix.F_WRLCK)
}

// lock takes the mutex too. A POSIX lock belongs to the process, so one thread would release another's.
func (p *peers) lock(kind int16) (unlock func()) {
	p.mutex.Lock()
	_ = unix.FcntlFlock(p.log.Fd(), unix.F_SETLKW, &unix.Flock_t{Type: kind})
	return func() {
		_ = unix.FcntlFlock(p.log.Fd(), unix.F_SETLK, &unix.Flock_t{Type: unix.F_UNLCK})
		p.mutex.Unlock()
	}
}

func supervisorFact(pid int) string { return fmt.Sprint("supervisor ", pid, proc.StartTime(pid)) }

// runs reports whether a process lies below one of the group's supervisors.
func (p *peers) runs(pid int) bool {
	return proc.HasAncestor(pid, func(ancestor int) bool { return p.has(supervisorFact(ancestor)) })
}

// signalPeer sends a signal to another sandbox of the group, which Landlock would refuse. Any
// other target is left to the kernel, and is in a register.
func (c *call) signalPeer() error {
	target, signal := c.int(0), unix.Signal(c.int(1))
	pid := max(target, -target) // a process group goes by its leader
	if pid <= 1 || c.inside(pid) {
		return errProceed
	}
	process, err := c.hold(unix.PidfdOpen(pid, 0))
	if err != nil || !c.peers.runs(pid) {
		return errProceed
	}
	if err := c.commit(); err != nil {
		return err
	}
	if target < 0 {
		return unix.Kill(target, signal)
	}
	return unix.PidfdSendSignal(process, signal, nil, 0)
}

package supervisor

import (
	"errors"
	"sync"

	"golang.org/x/sys/unix"

	"ackit/guard"
	"ackit/sandbox/internal/proc"
)

// notes remembers which process has been told about which rule.
type notes struct {
	mutex sync.Mutex
	told  map[told]bool
}

type told struct {
	pid     int
	started uint64
	op      guard.Op
	rule    guard.Rule
}

func (n *notes) first(key told) bool {
	const remembered = 4096
	n.mutex.Lock()
	defer n.mutex.Unlock()
	if n.told[key] {
		return false
	}
	if n.told == nil || len(n.told) == remembered {
		n.told = map[told]bool{}
	}
	n.told[key] = true
	return true
}

func (c *call) refuse(decision guard.Decision) error {
	c.report(Denial{Decision: decision})
	return unix.EACCES
}

// report explains a denial to the caller, if a note is due, and tells the launcher.
func (c *call) report(denial Denial) {
	info, err := c.status()
	if err != nil {
		return
	}
	decision := denial.Decision
	denial.PID, denial.Program, denial.ByAgent = info.Process, info.Name, c.agent() != nil
	key := told{info.Process, proc.StartTime(info.Process), decision.Op, decision.Rule}
	if decision.Op == guard.Reach {
		key.rule.Path = decision.Path // each host has a fix of its own
	}
	if !c.Policy.IsProbe(decision) && c.notes.first(key) {
		denial.Note = c.note(decision)
		// An agent's own standard error leads to the user, not to the model.
		denial.Delivered = denial.Delivered || !denial.ByAgent && c.deliver(denial.Note+"\n")
	}
	c.Report(denial)
}

func (c *call) note(decision guard.Decision) string {
	if decision.Path == "" {
		return "ackit: " + decision.Rule.Why + "."
	}
	return c.Policy.Explain(decision)
}

func (c *call) explainNamespaces() {
	c.report(Denial{Decision: because("", "", "namespaces can't be created in this session, so bubblewrap, rootless containers "+
		"and a browser's own sandbox don't start; switch that sandbox off, since ackit already confines the program")})
}

func (c *call) explainSudo() error {
	if info, err := c.status(); err == nil && info.Name == "sudo" {
		c.report(Denial{Decision: because("", "", "sudo can't gain privileges in this session; ask the user to install packages or run this outside it")})
	}
	return errProceed
}

// deliver writes to the caller's standard error, if it can without waiting or doing harm.
func (c *call) deliver(note string) bool {
	f, err := c.pin(name{dir: unix.Stderr, orDir: true})
	if err != nil {
		return false
	}
	held, err := proc.Descriptor(int(c.thread), "2")
	if err != nil || held.Flags&unix.O_ACCMODE == unix.O_RDONLY || !c.answered && !c.listener.waiting(c.id) {
		return false
	}
	var stream int
	switch {
	case f.is(unix.S_IFIFO) || f.is(unix.S_IFCHR) && c.terminals.owns(f):
		stream, err = c.reopen(f.fd, unix.O_WRONLY|unix.O_NONBLOCK)
		if errors.Is(err, unix.EACCES) && f.is(unix.S_IFIFO) { // another user made the pipe
			return c.deliverToBorrowedPipe(f, note)
		}
		if err == nil && c.terminals.wasGiven(f) && !c.showsPlainLines(stream) {
			return false
		}
	case f.is(unix.S_IFSOCK):
		if stream, err = c.borrowAs(f); err == nil {
			return unix.Send(stream, []byte(note), unix.MSG_DONTWAIT|unix.MSG_NOSIGNAL) == nil
		}
	case !f.is(unix.S_IFREG) || !f.anonymous && (guard.Within(f.path, c.Policy.Workspace) || !c.Policy.Decide(f.request(guard.Write)).Allowed):
		return false
	case held.Flags&unix.O_APPEND != 0:
		stream, err = c.reopen(f.fd, unix.O_WRONLY|unix.O_APPEND)
	default:
		stream, err = c.borrowAs(f) // it shares the offset, so the next write does not overwrite the note
	}
	if err == nil {
		_, err = unix.Write(stream, []byte(note))
	}
	return err == nil
}

// deliverToBorrowedPipe can't make the pipe non-blocking, since the caller shares that setting. Unlike
// a write, a splice from a pipe of our own takes it as a flag.
func (c *call) deliverToBorrowedPipe(f *file, note string) bool {
	var own [2]int
	stream, err := c.borrowAs(f)
	if err != nil || unix.Pipe2(own[:], unix.O_CLOEXEC|unix.O_NONBLOCK) != nil {
		return false
	}
	c.held = append(c.held, own[:]...)
	size, err := unix.Write(own[1], []byte(note))
	if err == nil {
		_, err = unix.Splice(own[0], nil, stream, nil, size, unix.SPLICE_F_NONBLOCK)
	}
	return err == nil
}

// borrowAs borrows the caller's standard error, if that is still f.
func (c *call) borrowAs(f *file) (int, error) {
	stream, err := c.borrow(unix.Stderr)
	if err != nil {
		return -1, err
	}
	now := &file{}
	if statx(stream, "", &now.status) != nil || identify(now) != identify(f) {
		return -1, unix.ESTALE
	}
	return stream, nil
}

// showsPlainLines is false of the user's terminal while a full-screen program may be drawing on it.
func (c *call) showsPlainLines(terminal int) bool {
	settings, err := unix.IoctlGetTermios(terminal, unix.TCGETS)
	return err == nil && settings.Lflag&unix.ICANON != 0 && !c.family().HasAgentAbove(int(c.thread))
}

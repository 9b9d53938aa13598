package supervisor

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"ackit/guard"
	"ackit/sandbox/callout"
	"ackit/sandbox/internal/proc"
	"ackit/sandbox/internal/wire"
)

// A watched call is made in two passes, so that no lock is held while the launcher thinks. The
// first ends at consult, with errAsk. If the answer is to continue, the second starts afresh, and
// gets past consult only if it has come to the same files.
var errAsk = errors.New("ask the launcher first")

// A subject is one of a call's names. An entry's file is pinned only if the launcher is asked.
type subject struct {
	file  *file
	entry *entry
}

// A question is a call as the launcher's handlers see it.
type question struct {
	callout.Call
	handlers []int
	pins     wire.Pins
	files    [len(wire.Pins{})]identity
}

func (q *question) repeats(earlier *question) bool {
	return q.Op == earlier.Op && q.Path == earlier.Path && q.From.Path == earlier.From.Path && q.files == earlier.files &&
		q.Flags == earlier.Flags && q.Target == earlier.Target && q.Decision.Allowed == earlier.Decision.Allowed
}

// consult comes between the policy's decision and acting on it. It returns nil if the call may go on.
func (c *call) consult(what callout.Call, to, from subject) error {
	watches := c.Callouts.Watches()
	if !watches.Has(what.Op) {
		return nil
	}
	what.Entry, what.From = to.name(), from.name()
	handlers := watches.Handlers(&what, c.isProgram)
	if len(handlers) == 0 {
		return nil
	}
	q := &question{Call: what, handlers: handlers}
	for i, s := range []subject{to, from} {
		if err := c.pinSubject(s, q.pins[2*i:], q.files[2*i:]); err != nil {
			return err
		}
	}
	if slices.ContainsFunc(c.cleared, q.repeats) {
		return nil
	}
	c.question = q
	return errAsk
}

func (c *call) isProgram(name string) bool {
	info, err := c.status()
	return err == nil && info.Name == name
}

func (s subject) name() callout.Entry {
	switch {
	case s.entry != nil:
		return callout.Entry{Path: s.entry.request(guard.File).Path, Aliases: s.entry.aliases}
	case s.file != nil:
		return callout.Entry{Path: s.file.path, Aliases: s.file.aliases}
	}
	return callout.Entry{}
}

// pinSubject fills in the descriptor and the identity of the file, and then of its directory.
func (c *call) pinSubject(s subject, pins []int, files []identity) error {
	pins[0], pins[1] = -1, -1
	if s.file != nil {
		pins[0], files[0] = s.file.fd, identify(s.file)
	}
	if s.entry == nil {
		return nil
	}
	pins[1], files[1] = s.entry.dir.fd, identify(s.entry.dir)
	fd, status, err := c.pinEntry(s.entry.dir.fd, s.entry.name)
	if err == nil {
		pins[0], files[0] = fd, identify(&file{status: status})
	} else if !errors.Is(err, unix.ENOENT) {
		return err
	}
	return nil
}

// consultOnMissing lets a handler serve a file that does not exist.
func (c *call) consultOnMissing(n name, flags int) error {
	if n.path == "" || !c.Callouts.Watches().HasName(callout.ReadMissing, n.path) {
		return nil
	}
	e, err := c.entry(n)
	if err != nil {
		return err
	}
	request := e.request(guard.File)
	request.Op = guard.Read
	return c.consult(callout.Call{Op: callout.ReadMissing, Flags: flags, Decision: c.decide(request)}, subject{entry: e}, subject{})
}

// serveAsking serves a call, and asks the launcher as often as that takes.
func (c *call) serveAsking() error {
	const mostQuestions = 64
	for len(c.cleared) < mostQuestions {
		heldBefore := len(c.held)
		err := c.serve()
		c.unlockEntries()
		if !errors.Is(err, errAsk) {
			return err
		}
		answer, err := c.ask(c.question)
		if err != nil {
			return err
		}
		c.passOn(answer)
		switch answer.Verdict {
		case callout.Continue:
			c.cleared = append(c.cleared, c.question)
		case callout.Again: // it may come any number of times
			for _, fd := range c.held[heldBefore:] {
				unix.Close(fd)
			}
			c.held = c.held[:heldBefore]
		default:
			return c.obey(answer)
		}
		c.Policy = c.policy.Load() // the handler may have replaced it
	}
	return unix.EBUSY
}

func (c *call) ask(q *question) (callout.Answer, error) {
	const patience = 2 * time.Millisecond
	info, err := c.status()
	if err != nil {
		return callout.Answer{}, err
	}
	q.PID, q.Program, q.Exempt = info.Process, info.Name, c.isExempt()
	if q.Op&(callout.Create|callout.Mkdir) != 0 {
		q.Mode &^= uint32(info.Umask)
	}
	if q.Op&callout.Changes != 0 {
		q.Agent = c.agentIfWatched(c.Policy.Decide(guard.Request{Op: guard.Write, Path: q.Path, Aliases: q.Aliases}))
	}
	if !c.listener.waiting(c.id) {
		return callout.Answer{}, unix.ESRCH
	}
	answered := c.Callouts.Ask(q.handlers, &q.Call, q.pins)
	timer := time.NewTimer(patience)
	defer timer.Stop()
	select {
	case answer := <-answered:
		return answer, nil
	case <-timer.C:
	}
	if !c.relieved { // another worker takes this one's place for good
		c.relieved = true
		go c.work()
	}
	return <-answered, nil
}

func (c *call) obey(answer callout.Answer) error {
	if answer.File != nil {
		defer answer.File.Close()
	}
	opens := c.question.Op&(callout.Read|callout.ReadMissing|callout.Write|callout.Create) != 0
	switch {
	case answer.Verdict == callout.Done && !opens:
		c.changed = true
		return nil
	case answer.Verdict == callout.Serve && opens && answer.File != nil:
		fd, err := c.hold(unix.FcntlInt(answer.File.Fd(), unix.F_DUPFD_CLOEXEC, 0))
		if err == nil {
			c.changed = c.question.Op&callout.Changes != 0
			c.give(fd, c.question.Flags)
		}
		return err
	}
	return cmp.Or(answer.Errno, unix.EACCES)
}

// passOn gives a handler's note to the caller, and logs it if it explains a refusal.
func (c *call) passOn(answer callout.Answer) {
	if answer.Note == "" {
		return
	}
	q := c.question
	denial := Denial{Decision: q.Decision, PID: q.PID, Program: q.Program, ByAgent: c.agent() != nil}
	own := because(q.Decision.Op, q.Path, answer.Note)
	if c.notes.first(told{q.PID, proc.StartTime(q.PID), "", own.Rule}) {
		denial.Note = "ackit: " + answer.Note
		denial.Delivered = !denial.ByAgent && c.deliver(denial.Note+"\n")
	}
	switch {
	case !q.Decision.Allowed:
		c.Report(denial)
	case answer.Verdict == callout.Refuse:
		denial.Decision = own
		c.Report(denial)
	}
}

package supervisor

import (
	"errors"
	"strings"

	"golang.org/x/sys/unix"

	"ackit/guard"
	"ackit/sandbox/callout"
	"ackit/sandbox/internal/proc"
)

// standIn answers a refused read. Some agents stall on EACCES without telling the model, but show it a file.
func (c *call) standIn(f *file, decision guard.Decision, flags int) error {
	if f.is(unix.S_IFDIR) {
		return c.list(f, decision, flags)
	}
	if !c.getsStandIn(f) {
		return c.refuse(decision)
	}
	note, err := callout.MemoryFile([]byte("# " + strings.ReplaceAll(c.Policy.Explain(decision), "\n", "\n# ") + "\n"))
	if err != nil {
		return c.refuse(decision)
	}
	defer note.Close()
	c.report(Denial{Decision: decision, Delivered: true})
	return c.giveReopened(int(note.Fd()), flags&(unix.O_CLOEXEC|unix.O_NONBLOCK))
}

func (c *call) getsStandIn(f *file) bool {
	agent := c.agent()
	return agent != nil && agent.StandIn && f.is(unix.S_IFREG)
}

func (c *call) list(dir *file, decision guard.Decision, flags int) error {
	switch c.listing(decision) {
	case guard.EmptyListing:
		c.report(Denial{Decision: decision, Directory: true})
		return c.giveEmptyDirectory(flags)
	case guard.NamesListing:
		return c.giveReopened(dir.fd, flags)
	}
	return c.refuse(decision)
}

func (c *call) listing(decision guard.Decision) guard.Listing {
	return c.Policy.Listing(decision, proc.Names(int(c.thread)), c.agent() != nil)
}

// access keeps access(2) from promising what an open would refuse. It protects nothing, so whatever
// it does not refuse is left to the kernel.
func (c *call) access(n name, mode int) error {
	f, err := c.pin(n)
	if err != nil || f.anonymous || f.inProc || !f.is(unix.S_IFREG) && !f.is(unix.S_IFDIR) {
		return errProceed
	}
	op, opens := guard.Read, callout.Read
	if mode&unix.W_OK != 0 {
		op, opens = guard.Write, callout.Write
	}
	decision := c.decide(f.request(op))
	if decision.Allowed || c.mayOpenAnyway(f, decision, opens) {
		return errProceed
	}
	// What the kernel refuses too is not the policy's doing.
	if err := unix.Faccessat2(unix.AT_FDCWD, f.link(), uint32(mode), unix.AT_EACCESS); errors.Is(err, unix.EACCES) || errors.Is(err, unix.EROFS) {
		return err
	}
	// A program that asks first has another way to go, but a script that skips a guarded file should say why.
	if op == guard.Read {
		return c.refuse(decision)
	}
	return unix.EACCES
}

// mayOpenAnyway reports whether a refused access has a stand-in, or a handler that may allow it.
func (c *call) mayOpenAnyway(f *file, decision guard.Decision, opens callout.Op) bool {
	switch {
	case len(c.Callouts.Watches().Handlers(&callout.Call{Op: opens, Entry: subject{file: f}.name(), Decision: decision}, c.isProgram)) > 0:
		return true
	case !f.is(unix.S_IFDIR):
		return decision.Op == guard.Read && c.getsStandIn(f)
	case decision.Op == guard.Read:
		return c.listing(decision) != guard.NoListing
	}
	return !decision.Rule.Effect.Hides() && c.Policy.MayCreateIn(f.path)
}

// giveEmptyDirectory makes it each time, in case the temporary directory has been cleaned.
func (c *call) giveEmptyDirectory(flags int) error {
	path := c.Policy.Session + "/empty"
	_ = unix.Mkdir(path, 0o500)
	fd, err := c.hold(unix.Open(path, pinFlags|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0))
	if err != nil {
		return err
	}
	return c.giveReopened(fd, flags)
}

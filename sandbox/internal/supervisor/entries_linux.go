package supervisor

import (
	"golang.org/x/sys/unix"

	"ackit/guard"
	"ackit/sandbox/callout"
	"ackit/sandbox/internal/wire"
)

// make judges a new entry, and then creates it.
func (c *call) make(n name, kind guard.Kind, what callout.Call, change wire.Change) error {
	defer c.share()()
	e, err := c.entry(n)
	if err != nil {
		return err
	}
	if err := c.allowNew(e, kind, what, nil); err != nil {
		return err
	}
	_ = c.Record.BeforeCreate(e.place())
	change.Dir, change.Name = e.dir.fd, e.given
	return c.withUmask(func() error { return c.act(change) })
}

func (c *call) mkdir(n name, mode uint32) error {
	what := callout.Call{Op: callout.Mkdir, Mode: mode}
	return c.make(n, guard.NewDirectory, what, wire.Change{Kind: wire.Mkdir, Mode: mode})
}

func (c *call) mknod(n name, mode uint32) error {
	if kind := mode & unix.S_IFMT; kind == unix.S_IFCHR || kind == unix.S_IFBLK {
		return unix.EPERM
	}
	what := callout.Call{Op: callout.Mknod, Mode: mode}
	return c.make(n, guard.File, what, wire.Change{Kind: wire.Mknod, Mode: mode})
}

// symlink need not judge the target: whatever is reached through it is judged where it lies.
func (c *call) symlink(target, n name) error {
	if target.err != nil {
		return target.err
	}
	what := callout.Call{Op: callout.Symlink, Target: target.path}
	return c.make(n, guard.NewSymlink, what, wire.Change{Kind: wire.Symlink, Source: target.path})
}

// link needs the right to write its source, which could be written under the new name. EXDEV has
// programs copy instead, and the copy is judged as a read.
func (c *call) link(from, to name, flags int) error {
	if flags&^(unix.AT_SYMLINK_FOLLOW|unix.AT_EMPTY_PATH) != 0 {
		return unix.EINVAL
	}
	from.noFollow, from.orDir = flags&unix.AT_SYMLINK_FOLLOW == 0, flags&unix.AT_EMPTY_PATH != 0
	defer c.share()()
	source, err := c.pin(from)
	if err != nil {
		return err
	}
	e, err := c.entry(to)
	if err != nil {
		return err
	}
	// Not even an agent's own process may give a watched file a second name.
	if source.anonymous || !c.Policy.Decide(source.request(guard.Write)).Allowed {
		if decision := c.Policy.Decide(source.request(guard.Read)); !source.anonymous && !decision.Allowed {
			c.report(Denial{Decision: decision})
		}
		return unix.EXDEV
	}
	kind := guard.File
	if source.is(unix.S_IFLNK) {
		kind = guard.NewSymlink
	}
	arrival := c.Policy.Decide(e.request(kind)) // afterwards the file would be judged, not its place
	if err := c.allowNew(e, kind, callout.Call{Op: callout.Link}, source); err != nil {
		return err
	}
	c.sockets.settle(e.request(kind).Path)
	c.Record.BeforeLink(source.place(), e.place())
	if err := c.act(wire.Change{Kind: wire.Link, From: source.fd, Dir: e.dir.fd, Name: e.given}); err != nil {
		return err
	}
	c.recordArrival(arrival, e)
	return nil
}

func (c *call) unlink(n name, flags int) error {
	defer c.share()()
	e, err := c.entry(n)
	if err != nil {
		return err
	}
	if err := c.lockEntries(false, e); err != nil {
		return err
	}
	if !e.isDots() {
		occupant, err := e.occupant()
		if err != nil {
			return err
		}
		decision := c.decideOnNode(occupant)
		if err := c.consult(callout.Call{Op: callout.Unlink, Flags: flags, Decision: decision}, subject{entry: e}, subject{}); err != nil {
			return err
		}
		if err := c.allowChange(decision, e.dir); err != nil {
			return err
		}
		if occupant.is(unix.S_IFSOCK) && occupant.status.Nlink == 1 && flags == 0 {
			c.sockets.settle(occupant.path)
			c.sockets.setFile(occupant, false)
		}
	}
	cancel, _ := c.Record.BeforeRemove(e.place())
	if err = c.act(wire.Change{Kind: wire.Unlink, Dir: e.dir.fd, Name: e.given, Flags: flags}); err != nil {
		cancel()
	}
	return err
}

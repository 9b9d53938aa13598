package supervisor

import (
	"cmp"
	"errors"

	"golang.org/x/sys/unix"

	"ackit/guard"
	"ackit/sandbox/callout"
	"ackit/sandbox/internal/wire"
)

// rename locks both paths exclusively: it changes the path of everything in a directory.
func (c *call) rename(fromName, toName name, flags int) error {
	if flags&^(unix.RENAME_NOREPLACE|unix.RENAME_EXCHANGE) != 0 {
		return unix.EINVAL
	}
	defer c.share()()
	from, fromErr := c.entry(fromName)
	to, toErr := c.entry(toName)
	switch {
	case fromErr != nil || toErr != nil:
		return cmp.Or(fromErr, toErr)
	case from.dir.status.Mnt_id != to.dir.status.Mnt_id:
		return unix.EXDEV
	case !from.isDots() && to.isDots() && flags == unix.RENAME_NOREPLACE:
		return unix.EEXIST
	case from.isDots() || to.isDots():
		return unix.EBUSY
	}
	if err := c.lockEntries(true, from, to); err != nil {
		return err
	}
	moved, err := from.occupant()
	if err != nil {
		return err
	}
	replaced, err := to.occupant()
	replaces := err == nil
	switch {
	case !replaces && (!errors.Is(err, unix.ENOENT) || flags&unix.RENAME_EXCHANGE != 0):
		return err
	case replaces && flags == unix.RENAME_NOREPLACE:
		return unix.EEXIST
	}

	arrival := c.decideMove(moved, replaced)
	decision := arrival
	switch {
	case decision.Allowed && replaces && flags&unix.RENAME_EXCHANGE != 0:
		decision = c.decideMove(replaced, moved)
	case decision.Allowed && replaces:
		decision = c.decideOnNode(replaced)
	}
	if err := c.consult(callout.Call{Op: callout.Rename, Flags: flags, Decision: decision}, subject{entry: to}, subject{entry: from}); err != nil {
		return err
	}
	if err := c.allowChange(decision, to.dir); err != nil {
		return err
	}
	if c.landsAboveControlFile(moved, replaced) || flags&unix.RENAME_EXCHANGE != 0 && c.landsAboveControlFile(replaced, moved) {
		return unix.EXDEV
	}
	if !replaces { // what stands there keeps its record, since the rename may fail
		c.Policy.RecordCreation(arrival, moved.birth())
	}
	c.sockets.settle(moved.path)
	c.sockets.settle(replaced.path)
	cancel := c.Record.BeforeRename(from.place(), to.place(), flags&unix.RENAME_EXCHANGE != 0)
	if err = c.act(wire.Change{Kind: wire.Rename, From: from.dir.fd, Source: from.given, Dir: to.dir.fd, Name: to.given, Flags: flags}); err != nil {
		cancel()
		return err
	}
	c.recordArrival(arrival, to)
	if flags&unix.RENAME_EXCHANGE != 0 {
		c.recordArrival(decision, from)
	}
	return nil
}

// recordArrival keeps a file that was moved or linked into a shared temporary directory the session's
// own. It looks again, since overlayfs gives a file that it copies up a new time of birth.
func (c *call) recordArrival(decision guard.Decision, e *entry) {
	if decision.Rule.ID != guard.SharedTempRule {
		return
	}
	if arrived, err := e.occupant(); err == nil {
		c.Policy.RecordCreation(decision, arrived.birth())
	}
}

func (c *call) decideMove(moved, place *file) guard.Decision {
	if decision := c.decideOnNode(moved); !decision.Allowed {
		return decision
	}
	from, to := moved.request(guard.Write), place.request(guard.Write)
	decision := c.Policy.DecideMove(from, to)
	if from.Agent = c.agentIfWatched(decision); from.Agent != "" {
		to.Agent = from.Agent
		return c.Policy.DecideMove(from, to)
	}
	return decision
}

// landsAboveControlFile is true of a move such as one to ".claude". The locks bind only this
// session, so another could add the file after the tree was checked. On EXDEV, programs copy.
func (c *call) landsAboveControlFile(moved, place *file) bool {
	if moved.is(unix.S_IFDIR) {
		for rule, atAnyDepth := range c.Policy.Beneath(place.path) {
			if !atAnyDepth && (rule.Effect == guard.Control || rule.Effect == guard.Watched && rule.Agent != c.agentName()) {
				return true
			}
		}
	}
	return false
}

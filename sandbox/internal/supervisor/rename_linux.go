package supervisor

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io"
	"os"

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

	decision := c.decideMove(moved, replaced)
	switch {
	case decision.Allowed && replaces && flags&unix.RENAME_EXCHANGE != 0:
		decision = c.decideMove(replaced, moved)
	case decision.Allowed && replaces:
		decision = c.decideOnNode(replaced)
	}
	if err := c.consult(callout.Call{Op: callout.Rename, Flags: flags, Decision: decision}, subject{entry: to}, subject{entry: from}); err != nil {
		return err
	}
	if !decision.Allowed && flags == 0 && c.isGitConfigUpdate(from, to) {
		return c.updateGitConfig(from, to, decision)
	}
	if err := c.allowChange(decision, to.dir); err != nil {
		return err
	}
	if c.landsAboveControlFile(moved, replaced) || flags&unix.RENAME_EXCHANGE != 0 && c.landsAboveControlFile(replaced, moved) {
		return unix.EXDEV
	}
	c.Policy.RecordCreation(decision, moved.birth())
	c.sockets.settle(moved.path)
	c.sockets.settle(replaced.path)
	cancel := c.Record.BeforeRename(from.place(), to.place(), flags&unix.RENAME_EXCHANGE != 0)
	if err = c.act(wire.Change{Kind: wire.Rename, From: from.dir.fd, Source: from.given, Dir: to.dir.fd, Name: to.given, Flags: flags}); err != nil {
		cancel()
	}
	return err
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

func (c *call) isGitConfigUpdate(from, to *entry) bool {
	lock, config := from.request(guard.File), to.request(guard.File)
	return c.Policy.Repository != nil && config.Path == c.Policy.Repository.CommonDir+"/config" &&
		lock.Path == config.Path+".lock" && c.decide(lock).Allowed
}

// updateGitConfig lets git record branch tracking. The caller may still hold the lock file open, so
// a copy of what was checked takes its place. No one inside can open the copy while names is held.
func (c *call) updateGitConfig(lock, config *entry, refusal guard.Decision) error {
	before, mode, beforeErr := c.readEntry(config)
	after, _, afterErr := c.readEntry(lock)
	if beforeErr != nil || afterErr != nil || !guard.HarmlessConfigChange(before, after) {
		return c.refuse(refusal)
	}
	if err := c.commit(); err != nil {
		return err
	}
	dir, name := config.dir.fd, config.name+"."+rand.Text()
	fd, err := unix.Openat(dir, name, unix.O_CREAT|unix.O_EXCL|unix.O_WRONLY|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return err
	}
	private := os.NewFile(uintptr(fd), name)
	_, err = private.Write(after)
	if err = errors.Join(err, private.Chmod(mode), private.Close()); err == nil {
		err = unix.Renameat(dir, name, dir, config.name)
	}
	if err != nil {
		_ = unix.Unlinkat(dir, name, 0)
		return err
	}
	return unix.Unlinkat(lock.dir.fd, lock.name, 0)
}

func (c *call) readEntry(e *entry) (content []byte, mode os.FileMode, err error) {
	const limit = 1 << 20
	pinned, status, err := c.pinEntry(e.dir.fd, e.name)
	if err != nil || status.Mode&unix.S_IFMT != unix.S_IFREG {
		return nil, 0, cmp.Or[error](err, unix.EINVAL)
	}
	opened, err := os.Open((&file{fd: pinned}).link())
	if err != nil {
		return nil, 0, err
	}
	defer opened.Close()
	if content, err = io.ReadAll(io.LimitReader(opened, limit+1)); len(content) > limit {
		err = unix.EFBIG
	}
	return content, os.FileMode(status.Mode).Perm(), err
}

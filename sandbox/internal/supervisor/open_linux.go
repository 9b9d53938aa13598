package supervisor

import (
	"cmp"
	"errors"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"ackit/guard"
	"ackit/sandbox/callout"
	"ackit/sandbox/internal/proc"
	"ackit/sandbox/internal/wire"
)

const temporaryFile = unix.O_TMPFILE &^ unix.O_DIRECTORY

func (c *call) open(n name, flags int, mode uint32) error {
	creates := flags&unix.O_CREAT != 0
	exclusive := creates && flags&unix.O_EXCL != 0
	n.noFollow = exclusive || flags&unix.O_NOFOLLOW != 0
	switch {
	case creates && flags&(unix.O_DIRECTORY|temporaryFile) != 0:
		return unix.EINVAL
	case flags&(unix.O_CREAT|unix.O_TRUNC) != 0 && proc.OutOfDescriptors(int(c.thread)):
		return unix.EMFILE // before anything is changed
	case flags&temporaryFile != 0:
		return c.openTemporary(n, flags, mode)
	case creates && strings.HasSuffix(n.path, "/"):
		e, err := c.entry(n)
		if err == nil && exclusive && e.isDots() {
			return unix.EEXIST
		}
		return cmp.Or[error](err, unix.EISDIR)
	case exclusive:
		return c.create(n, flags, mode)
	}
	// The file may come and go between the two steps.
	const tries = 64
	for range tries {
		if err := c.openExisting(n, flags); !creates || !errors.Is(err, unix.ENOENT) {
			return err
		}
		if err := c.create(n, flags, mode); !errors.Is(err, unix.EEXIST) {
			return err
		}
	}
	return unix.ENOENT
}

func (c *call) openExisting(n name, flags int) error {
	op := guard.Read
	if flags&(unix.O_ACCMODE|unix.O_TRUNC) != unix.O_RDONLY {
		op = guard.Write
	}
	f, err := c.pin(n)
	switch {
	case errors.Is(err, unix.ENOENT) && op == guard.Read && flags&unix.O_CREAT == 0:
		return cmp.Or(c.consultOnMissing(n, flags), err)
	case err != nil:
		return err
	case flags&unix.O_DIRECTORY != 0 && !f.is(unix.S_IFDIR):
		return unix.ENOTDIR
	case f.is(unix.S_IFLNK):
		return unix.ELOOP
	case f.is(unix.S_IFDIR) && (op == guard.Write || flags&unix.O_CREAT != 0):
		return unix.EISDIR
	case flags&unix.O_CREAT != 0 && plantedFile(f):
		return unix.EACCES
	}
	flags &^= unix.O_CREAT | unix.O_EXCL | unix.O_NOFOLLOW

	switch {
	case f.anonymous:
		return c.giveReopened(f.fd, flags)
	case f.is(unix.S_IFCHR) || f.is(unix.S_IFBLK):
		return c.openDevice(f, op, flags)
	case f.inProc:
		if id, rest := procEntry(f.path); id != 0 {
			return c.openProcessEntry(f, id, rest, flags)
		}
	}
	decision := c.decide(f.request(op))
	what := callout.Call{Op: callout.Read, Flags: flags, Decision: decision}
	if op == guard.Write {
		what.Op = callout.Write
	}
	if err := c.consult(what, subject{file: f}, subject{}); err != nil {
		return err
	}
	switch {
	case op == guard.Write:
		if err := c.allowChange(decision, f); err != nil {
			return err
		}
		_ = c.Record.BeforeWrite(f.place())
	case !decision.Allowed:
		return c.standIn(f, decision, flags)
	}
	if f.is(unix.S_IFIFO) {
		return c.openFIFO(f, flags)
	}
	return c.giveReopened(f.fd, flags)
}

func plantedFile(f *file) bool {
	var dir unix.Statx_t
	return f.is(unix.S_IFREG) && int(f.status.Uid) != unix.Geteuid() && !f.viaProc &&
		statx(unix.AT_FDCWD, filepath.Dir(f.path), &dir) == nil && planted(&dir, f.status.Uid) && protectsFiles()
}

func (c *call) create(n name, flags int, mode uint32) error {
	defer c.share()()
	e, err := c.vacancy(n)
	if e == nil || err != nil && flags&unix.O_EXCL == 0 {
		return err
	}
	if err := c.allowNew(e, guard.File, callout.Call{Op: callout.Create, Flags: flags, Mode: mode}, nil); err != nil {
		return err
	}
	_ = c.Record.BeforeCreate(e.place())
	// With O_EXCL, what is opened can only be the new file that was judged.
	return c.giveNew(e.dir.fd, e.given, flags|unix.O_EXCL, mode)
}

func (c *call) openTemporary(n name, flags int, mode uint32) error {
	defer c.share()()
	dir, err := c.pin(n)
	switch {
	case err != nil:
		return err
	case !dir.is(unix.S_IFDIR):
		return unix.ENOTDIR
	}
	// "#" and a number is the kernel's name for such a file.
	if err := c.allowChange(c.decide((&entry{dir: dir, name: "#0", aliases: dir.aliases}).request(guard.File)), dir); err != nil {
		return err
	}
	return c.giveNew(dir.fd, ".", flags, mode)
}

func (c *call) giveNew(dir int, name string, flags int, mode uint32) error {
	return c.withUmask(func() error {
		fd, err := c.change(wire.Change{Kind: wire.Create, Dir: dir, Name: name, Flags: flags, Mode: mode})
		if err == nil {
			c.give(fd, flags)
		}
		return err
	})
}

func (c *call) giveReopened(pinned, flags int) error {
	fd, err := c.reopen(pinned, flags)
	if err == nil {
		c.give(fd, flags)
	}
	return err
}

// give makes a held descriptor the call's result.
func (c *call) give(fd, flags int) {
	c.opened = &opened{fd: fd, closeOnExec: flags&unix.O_CLOEXEC != 0, urgent: flags&unix.O_ACCMODE != unix.O_RDONLY}
}

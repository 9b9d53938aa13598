package supervisor

import (
	"errors"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"ackit/guard"
)

// An entry is a name in a pinned directory. It need not exist.
type entry struct {
	dir  *file
	name string
	// given is name with the caller's trailing slash, if any, which the kernel has rules about.
	given   string
	aliases []string
}

// entry returns the directory entry that a name ends in, without following it.
func (c *call) entry(n name) (*entry, error) {
	dir, err := c.start(n)
	if err != nil {
		return nil, err
	}
	return (&walk{call: c}).entry(dir, n.path)
}

func (w *walk) entry(dir int, path string) (*entry, error) {
	parent, name := filepath.Split(strings.TrimRight(path, "/"))
	e := &entry{name: name, given: path[len(parent):]}
	if name == "" {
		parent, e.name, e.given = "/", ".", "."
	}
	w.tail = e.name
	dir, err := w.resolve(dir, parent, true)
	w.tail = ""
	if err != nil {
		return nil, err
	}
	if e.dir, err = w.describe(dir); err != nil {
		return nil, err
	}
	if !e.dir.is(unix.S_IFDIR) {
		return nil, unix.ENOTDIR
	}
	e.aliases, e.dir.viaProc = w.aliases, w.viaProc
	return e, nil
}

// vacancy returns the missing entry that a name leads to, through dangling symlinks. With
// EEXIST it may return the entry that is in the way.
func (c *call) vacancy(n name) (*entry, error) {
	w := &walk{call: c}
	dir, err := c.start(n)
	for path := n.path; err == nil; {
		var e *entry
		if e, err = w.entry(dir, path); err != nil {
			break
		}
		link, status, missing := c.pinEntry(e.dir.fd, e.name)
		switch {
		case errors.Is(missing, unix.ENOENT):
			return e, nil
		case missing != nil:
			return nil, missing
		case n.noFollow || status.Mode&unix.S_IFMT != unix.S_IFLNK:
			return e, unix.EEXIST
		}
		if dir, path, err = w.follow(e.dir.fd, e.name, link, status.Uid, e.given[len(e.name):]); err == nil && path == "" {
			err = unix.EEXIST
		}
	}
	return nil, err
}

// isDots is true of "." and "..", which no call can create, remove or move.
func (e *entry) isDots() bool { return e.name == "." || e.name == ".." }

func (e *entry) request(kind guard.Kind) guard.Request {
	return guard.Request{Op: guard.Write, Path: filepath.Join(e.dir.path, e.name), Kind: kind, Aliases: e.aliases}
}

// occupant describes what stands at the entry. It is not pinned: act on the entry.
func (e *entry) occupant() (*file, error) {
	f := &file{fd: -1, path: filepath.Join(e.dir.path, e.name), aliases: e.aliases}
	return f, statx(e.dir.fd, e.name, &f.status)
}

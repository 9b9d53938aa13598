package gitview

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/sys/unix"

	"ackit/sandbox/callout"
)

// A journal keeps what a command replaces, in its checkouts and in the git directory, until it ends.
type journal struct {
	view *View

	mutex   sync.Mutex
	entries []*journalEntry
	byPath  map[string]*journalEntry
	isOver  bool
}

// A journalEntry is the state of a path before the command first changed it.
type journalEntry struct {
	path string
	// With none of these, nothing was there.
	backup     string      // the file or symlink that was
	length     *int64      // of a file that was only appended to
	directory  fs.FileMode // of a directory that was
	movedFrom  string      // where the directory that is here now was
	movedInode uint64

	// isProtected is set if the view itself made the change.
	isProtected bool
	// left is how the command left it, if that is known. Whatever differs is someone else's work.
	left *stamp
}

func newJournal(v *View) *journal { return &journal{view: v, byPath: map[string]*journalEntry{}} }

// A changeKind is how a file is about to change.
type changeKind int

const (
	replaced changeKind = iota // its name goes to another file, or to none
	rewritten
	appended
)

// record comes before the supervisor makes a change for the command.
func (c *command) record(call *callout.Call) {
	for j := range c.journals {
		switch call.Op {
		case callout.Create, callout.Mkdir, callout.Symlink, callout.Link:
			if call.File == nil {
				j.keep(call.Path, replaced, false)
			}
		case callout.Write, callout.Truncate, callout.Chmod:
			how := rewritten
			if call.Flags&(unix.O_APPEND|unix.O_TRUNC) == unix.O_APPEND {
				how = appended
			}
			j.keep(call.Path, how, false)
		case callout.Unlink:
			j.keep(call.Path, replaced, false)
			j.expect(call.Path, stamp{})
		case callout.Rename:
			j.keepMove(call)
		}
	}
}

// recordSequenceState is record for the files that the policy protects, and that a later handler
// writes on git's behalf once it has checked them.
func (c *command) recordSequenceState(paths ...string) {
	for j := range c.journals {
		for _, path := range paths {
			if c.view.locate(path).isSequenceState() {
				j.keep(path, rewritten, true)
			}
		}
	}
}

func (j *journal) keepMove(call *callout.Call) {
	if isDirectory(call.From) {
		j.mutex.Lock()
		defer j.mutex.Unlock()
		j.entries = append(j.entries, &journalEntry{path: call.Path, movedFrom: call.From.Path, movedInode: stampOfOpen(call.From.File).Inode})
		return
	}
	j.keep(call.From.Path, replaced, false)
	j.keep(call.Path, replaced, false)
	if !isInSequenceDir(call.Path) {
		j.expect(call.Path, stampOf(call.From.Path))
	}
	j.expect(call.From.Path, stamp{})
}

// keep notes the present state of path, unless it has an earlier one. What can't be kept is not undone.
func (j *journal) keep(path string, how changeKind, isProtected bool) {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	entry := j.byPath[path]
	if j.isOver {
		return
	}
	if entry != nil {
		entry.left = nil
		if entry.length == nil || how == appended {
			return
		}
	}
	fresh := &journalEntry{path: path, isProtected: isProtected}
	err := j.view.save(fresh, path, how)
	switch {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
	case entry != nil: // it is put back, and then cut to its length
		entry.backup = fresh.backup
	default:
		j.byPath[path] = fresh
		j.entries = append(j.entries, fresh)
	}
}

// save fills in an entry with what is at path now.
func (v *View) save(entry *journalEntry, path string, how changeKind) error {
	file, err := pin(path)
	if err != nil {
		return err
	}
	defer unpin(file)
	info, err := os.Lstat(file.At())
	switch {
	case err != nil:
		return err
	case info.IsDir():
		entry.directory = info.Mode()
		return nil
	case how == appended:
		entry.length = new(info.Size())
		return nil
	}
	if entry.backup, err = v.scratch().newName(); err != nil {
		return errors.New(err.Error()) // it must not pass for a missing file
	}
	err = at(entry.backup, func(backup string) error {
		if how == replaced && os.Link(file.At(), backup) == nil {
			return nil
		}
		return copyFile(file.At(), backup)
	})
	if err = cmp.Or(err, checkUnmoved(file)); err != nil {
		entry.backup = ""
	}
	return err
}

// scratch is where backups and new files are made.
func (v *View) scratch() *private {
	if v.policy().Repository == nil {
		return &v.sessionScratch
	}
	return &v.main.private
}

func (j *journal) expect(path string, left stamp) {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	if entry := j.byPath[path]; entry != nil {
		entry.left = &left
	}
}

// checkpoint comes when git has finished with the files that it has changed so far.
func (j *journal) checkpoint() {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	for _, entry := range j.entries {
		if entry.left == nil && filepath.Ext(entry.path) != ".lock" && !isInSequenceDir(entry.path) {
			entry.left = new(stampOf(entry.path))
		}
	}
}

func (j *journal) discard() {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	for _, entry := range j.entries {
		if entry.backup != "" {
			_ = at(entry.backup, os.Remove)
		}
	}
	j.entries, j.byPath, j.isOver = nil, nil, true
}

package gitview

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"ackit/guard"
	"ackit/guard/files"
	"ackit/guard/fsutil"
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
	backup    string      // the file or symlink that was
	length    *int64      // of a file that was only appended to
	directory fs.FileMode // of a directory that was
	movedFrom string      // where the directory that is here now was

	// isProtected is set if the view itself made the change.
	isProtected bool
	// left is how the command left it, if that is known. Whatever differs is someone else's work.
	left *stamp
}

func newJournal(v *View) *journal { return &journal{view: v, byPath: map[string]*journalEntry{}} }

// A keeping is how a file is about to change.
type keeping int

const (
	replaced keeping = iota // its name goes to another file, or to none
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
		j.entries = append(j.entries, &journalEntry{path: call.Path, movedFrom: call.From.Path})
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
func (j *journal) keep(path string, how keeping, isProtected bool) {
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
	err := at(path, func(name string) error { return j.save(fresh, name, how) })
	switch {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
	case entry != nil: // it is put back, and then cut to its length
		entry.backup = fresh.backup
	default:
		j.byPath[path] = fresh
		j.entries = append(j.entries, fresh)
	}
}

func (j *journal) save(entry *journalEntry, name string, how keeping) error {
	info, err := os.Lstat(name)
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
	if entry.backup, err = j.view.scratch().newName(); err != nil {
		return errors.New(err.Error()) // it must not pass for a missing file
	}
	return at(entry.backup, func(backup string) error {
		if how == replaced && os.Link(name, backup) == nil {
			return nil
		}
		return copyFile(name, backup)
	})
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

func (j *journal) undo() error {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	var first error
	for _, entry := range slices.Backward(j.entries) {
		if err := j.view.restore(entry); first == nil {
			first = err
		}
	}
	j.isOver = true
	return first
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

func (v *View) restore(entry *journalEntry) error {
	policy, path := v.policy(), entry.path
	request := guard.Request{Op: guard.Write, Path: path}
	info, err := os.Lstat(path)
	isDir := err == nil && info.IsDir()
	switch {
	case entry.movedFrom != "":
		request.Kind = guard.Directory
		if !isDir || fsutil.Exists(entry.movedFrom) || !policy.DecideMove(request, guard.Request{Path: entry.movedFrom}).Allowed {
			return nil
		}
		return rename(path, entry.movedFrom)
	case !isDir && entry.left != nil && !entry.left.isSameFile(stampOf(path)):
		return nil
	case !entry.isProtected && !policy.Decide(request).Allowed: // it has been protected since
		return nil
	case isDir && entry.directory != 0:
		return nil
	}
	if entry.isProtected && !isDir {
		if err := v.beforeRestoring(entry); err != nil {
			return err
		}
	}
	if err == nil && entry.length == nil && (isDir || entry.backup == "") {
		if err := at(path, os.Remove); err != nil && !isDir { // a directory may hold others' files by now
			return err
		}
	}
	return v.putBack(entry)
}

func (v *View) beforeRestoring(entry *journalEntry) error {
	var content []byte
	if entry.backup != "" {
		content, _ = readFile(entry.backup, 1<<20)
		content = append([]byte{}, content...) // nil would mean its removal
	}
	return files.Workspace{Policy: v.policy()}.BeforeCheckout(entry.path, content)
}

func (v *View) putBack(entry *journalEntry) error {
	if entry.directory != 0 {
		return at(entry.path, func(name string) error { return os.Mkdir(name, entry.directory.Perm()) })
	}
	if entry.backup != "" {
		if err := moveIn(entry.backup, entry.path); err != nil {
			return err
		}
		v.own.restored(entry.path)
	}
	if entry.length == nil {
		return nil
	}
	return at(entry.path, func(name string) error {
		file, err := os.OpenFile(name, os.O_WRONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
		if err != nil {
			return err
		}
		defer file.Close()
		return file.Truncate(*entry.length)
	})
}

// isSameFile ignores the time of the last change, which a link or a rename sets too.
func (s stamp) isSameFile(other stamp) bool {
	s.Changed = other.Changed
	return s == other
}

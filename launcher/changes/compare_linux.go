package changes

import (
	"bytes"
	"cmp"
	"io"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"ackit/sandbox/record"
)

// A Change is a path that the session changed, and that still differs from what it was.
type Change struct {
	Path string
	// From is the path at which the session found what now stands here, if that is another.
	From string
	// Lost says why the change can't be undone.
	Lost string
	// ChangedSince is set if someone has changed the path since the session ended.
	ChangedSince bool

	before, now record.State
	unreadable  error // why now is not known
	// sameContent is set if the same type of thing is there, and differs only in its mode.
	sameContent bool
	// movedTo is where the file of before stands now, if at another path.
	movedTo string
}

// Changes compares the record with the files as they are, and returns the differences in order of path.
func (r *Record) Changes() []Change { return r.compare(nil) }

// compare takes some directories to have other modes than they have.
func (r *Record) compare(modes map[string]uint32) []Change {
	var tree tree
	defer tree.close()
	paths := slices.DeleteFunc(r.allPaths(), func(path string) bool { return !r.mayHaveChanged(path) })
	changes := make([]Change, len(paths))
	standing := map[string]string{} // by ID, the path of each thing that has come to another place
	for i, path := range paths {
		change := Change{Path: path, before: r.before[path]}
		change.now, change.unreadable = tree.stat(path)
		change.now.Mode = cmp.Or(modes[path], change.now.Mode)
		if change.now.Exists() && change.now.ID != change.before.ID {
			standing[change.now.ID] = path
		}
		changes[i] = change
	}

	content := r.newContent()
	defer content.close()
	saved := r.savedIDs()
	came := map[string]string{}
	differing := changes[:0]
	for _, change := range changes {
		if change.before.Exists() && change.before.ID != change.now.ID && change.unreadable == nil {
			change.movedTo = standing[change.before.ID]
		}
		change.sameContent = change.unreadable == nil && content.isSame(&tree, change)
		if change.sameContent && change.before.Mode == change.now.Mode {
			continue
		}
		if change.movedTo != "" {
			came[change.movedTo] = change.Path
		}
		if change.before.IsFile() && !change.sameContent && !saved[change.before.ID] && !content.has(change) {
			change.Lost = cmp.Or(r.lost[change.before.ID], "its content was not kept")
		}
		if filepath.Base(change.Path) == ".git" {
			change.Lost = "undo never touches .git"
		}
		change.ChangedSince = change.unreadable == nil && r.changedSince(change.Path, change.now)
		differing = append(differing, change)
	}
	for i := range differing {
		differing[i].From = came[differing[i].Path]
	}
	return differing
}

// savedIDs spares a large deletion one look for each file.
func (r *Record) savedIDs() map[string]bool {
	dir, err := os.Open(r.slot.path(record.FilesName))
	if err != nil {
		return nil
	}
	defer dir.Close()
	ids, _ := dir.Readdirnames(0)
	saved := make(map[string]bool, len(ids))
	for _, id := range ids {
		saved[id] = r.lost[id] == ""
	}
	return saved
}

// content finds what a file held before the session.
type content struct {
	record *Record
	dirs   map[*Record]int // each record's directory of saved files, once it is open
	moved  tree
	blocks [2][]byte
}

func (r *Record) newContent() *content { return &content{record: r, dirs: map[*Record]int{}} }

func (c *content) close() {
	c.moved.close()
	for _, fd := range c.dirs {
		unix.Close(fd)
	}
}

// savedIn returns the file that a record saved under an ID.
func (c *content) savedIn(r *Record, id string) (place record.Place, found bool) {
	dir, isOpen := c.dirs[r]
	if !isOpen {
		dir, _ = unix.Open(r.slot.path(record.FilesName), unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
		c.dirs[r] = dir
	}
	return record.Place{Dir: dir, Name: id}, id != "" && unix.Fstatat(dir, id, new(unix.Stat_t), unix.AT_SYMLINK_NOFOLLOW) == nil
}

// find returns a place that holds a file's former content. It has no Path if it is in the store. A
// file that was only moved was not saved: it is still in the workspace, or an undo took it from there.
func (c *content) find(change Change) (record.Place, bool) {
	id := change.before.ID
	if _, lost := c.record.lost[id]; lost {
		return record.Place{}, false
	}
	if place, found := c.savedIn(c.record, id); found {
		return place, true
	}
	if change.movedTo != "" {
		place, err := c.moved.place(change.movedTo)
		if state, _ := place.Stat(); err == nil && state.ID == id {
			return place, true
		}
	}
	for _, undo := range c.record.laterUndos() {
		if undo.Origin != c.record.origin() {
			continue
		}
		if place, found := c.savedIn(undo, id); found {
			return place, true
		}
	}
	return record.Place{}, false
}

func (c *content) has(change Change) bool {
	_, found := c.find(change)
	return found
}

// isSame trusts no time of modification where it can compare bytes, since a session can set that.
func (c *content) isSame(tree *tree, change Change) bool {
	before, now := change.before, change.now
	switch {
	case before.Type() != now.Type() || before.Target != now.Target:
		return false
	case !now.IsFile():
		return true
	}
	_, lost := c.record.lost[before.ID]
	if _, saved := c.savedIn(c.record, before.ID); !saved && !lost && before.ID == now.ID {
		return true // it was never opened for writing, or it has been put back
	}
	former, found := c.find(change)
	if !found {
		return before.Size == now.Size && before.Mtime == now.Mtime
	}
	present, err := tree.place(change.Path)
	return err == nil && c.holdSameBytes(former, present)
}

func (c *content) holdSameBytes(places ...record.Place) bool {
	var files [2]*os.File
	var sizes [2]int64
	for i, place := range places {
		file, err := openFile(place)
		if err != nil {
			return false
		}
		defer file.Close()
		files[i] = file
		sizes[i], _ = file.Seek(0, io.SeekEnd)
		if c.blocks[i] == nil {
			c.blocks[i] = make([]byte, 128<<10)
		}
	}
	for offset := int64(0); offset < sizes[0] && sizes[0] == sizes[1]; offset += int64(len(c.blocks[0])) {
		n := min(int64(len(c.blocks[0])), sizes[0]-offset)
		_, formerErr := files[0].ReadAt(c.blocks[0][:n], offset)
		_, presentErr := files[1].ReadAt(c.blocks[1][:n], offset)
		if formerErr != nil || presentErr != nil || !bytes.Equal(c.blocks[0][:n], c.blocks[1][:n]) {
			return false
		}
	}
	return sizes[0] == sizes[1]
}

func openFile(place record.Place) (*os.File, error) {
	// A deletion leaves a file in the store with whatever mode it had.
	if state, _ := place.Stat(); place.Path == "" && state.Mode&unix.S_IRUSR == 0 {
		_ = unix.Fchmodat(place.Dir, place.Name, 0o600, 0)
	}
	fd, err := place.Open(unix.O_RDONLY)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), place.Path), nil
}

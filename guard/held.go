package guard

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"

	"ackit/guard/fsutil"
)

// A generator may delete its output, markers and all. So a task or a tool first adds the markers
// at risk to a list in ackit's state, and a directory on that list counts as marked for everyone.

const heldListVersion = 2

// A HeldMarker is a marker that counts whether or not its file exists.
type HeldMarker struct {
	Workspace, Dir string
	Text           string
	// CheckedAway is when a checkout removed it, in Unix nanoseconds. Such a marker is not put back.
	CheckedAway int64
}

type heldList struct {
	Version int
	Markers []HeldMarker
}

func heldListFile(environ []string) string {
	return filepath.Join(StateDir(environ), "markers", "held")
}

// ReadHeldMarkers decodes the list.
func ReadHeldMarkers(r io.Reader) ([]HeldMarker, error) {
	var list heldList
	if err := gob.NewDecoder(r).Decode(&list); err != nil {
		return nil, err
	}
	if list.Version != heldListVersion {
		return nil, fmt.Errorf("it has version %d, which this ackit does not know", list.Version)
	}
	return list.Markers, nil
}

// WriteHeldMarkers encodes the list. It must replace Policy.HeldList by a rename: readers take a
// new inode as the sign of a change.
func WriteHeldMarkers(w io.Writer, markers []HeldMarker) error {
	return gob.NewEncoder(w).Encode(heldList{heldListVersion, markers})
}

// A heldSnapshot is the list as it was read.
type heldSnapshot struct {
	texts map[string]string // by directory
	// checkedAway are the directories among them whose markers a checkout removed.
	checkedAway []string
	err         error
	file        *os.File // kept open, so that no later list gets its inode number
	inode       uint64   // 0 if there was no list
}

// heldCache keeps the last snapshot of a policy and of those derived from it.
type heldCache struct{ atomic.Pointer[heldSnapshot] }

var noneHeld = new(heldSnapshot)

// withHeld calls look with the list, and again if the list has changed meanwhile. A marker is on
// the list before its file goes and until it is back, so look sees one or the other.
func (p *Policy) withHeld(look func(*heldSnapshot)) {
	if p.held == nil || p.HeldList == "" {
		look(noneHeld)
		return
	}
	for {
		snapshot := p.held.Load()
		if snapshot != nil {
			look(snapshot)
			if inodeOf(p.HeldList) == snapshot.inode && p.held.Load() == snapshot {
				return
			}
		}
		fresh := readHeld(p.HeldList)
		if fresh.err != nil { // not kept, since the cause may pass
			look(fresh)
			return
		}
		if !p.held.CompareAndSwap(snapshot, fresh) {
			snapshot = fresh
		}
		if snapshot != nil {
			snapshot.file.Close()
		}
	}
}

func inodeOf(path string) uint64 {
	var status syscall.Stat_t
	if syscall.Stat(path, &status) != nil {
		return 0
	}
	return status.Ino
}

func readHeld(path string) *heldSnapshot {
	file, err := fsutil.OpenRegular(path, 0)
	if errors.Is(err, fs.ErrNotExist) || err != nil && inodeOf(path) == 0 {
		return new(heldSnapshot)
	}
	if err != nil {
		return &heldSnapshot{err: err}
	}
	var status syscall.Stat_t
	markers, err := ReadHeldMarkers(file)
	if err := errors.Join(err, syscall.Fstat(int(file.Fd()), &status)); err != nil {
		file.Close()
		return &heldSnapshot{err: err}
	}
	snapshot := &heldSnapshot{texts: map[string]string{}, file: file, inode: status.Ino}
	for _, marker := range markers {
		snapshot.texts[marker.Dir] = marker.Text
		if marker.CheckedAway != 0 {
			snapshot.checkedAway = append(snapshot.checkedAway, marker.Dir)
		}
	}
	return snapshot
}

func (p *Policy) unreadableHeldList(err error) *Rule {
	return new(builtIn(Unjudged, fmt.Sprintf("%s, the list of markers that tasks may have deleted, can't be read (%s); remove it, and check your markers with `git status`",
		p.Display(p.HeldList), fsutil.Printable(err.Error()))))
}

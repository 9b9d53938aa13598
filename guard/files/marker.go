package files

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"ackit/guard"
	"ackit/guard/fsutil"
)

// Markers are the user's to change, so these operations do not ask the policy. Each takes the
// clean, absolute path of a directory in the workspace, and follows no symlink.

// maxMarkerBytes bounds the text of a marker that is kept. Far less is ever shown.
const maxMarkerBytes = 1 << 20

// Marker returns the text of dir's marker, which is empty unless it is a readable file.
func (w Workspace) Marker(dir string) (text string, exists bool) {
	at, err := w.pinMarker(dir, false)
	if err != nil {
		return "", false
	}
	defer at.dir.Close()
	if _, err := kindAt(at.dir, at.name); err != nil {
		return "", false
	}
	file, _, err := openFileAt(at.dir, at.name, os.O_RDONLY)
	if err != nil {
		return "", true
	}
	defer file.Close()
	content, _ := io.ReadAll(io.LimitReader(file, maxMarkerBytes))
	return string(content), true
}

// Mark gives dir a marker with that text, and makes dir if it is missing. A marker that is there
// is replaced in one step, so the directory stays guarded.
func (w Workspace) Mark(dir, text string) error {
	if err := w.writeMarker(dir, text); err != nil {
		return err
	}
	return w.noteMarked(dir, text)
}

func (w Workspace) writeMarker(dir, text string) error {
	at, err := w.pinMarker(dir, true)
	if err != nil {
		return w.fail(dir, err)
	}
	defer at.dir.Close()
	if _, err := kindAt(at.dir, at.name); err != nil {
		return w.fail(at.path, writeNew(at, text, nil))
	}
	temporary := sibling(at)
	if err = writeNew(temporary, text, nil); err == nil {
		if err = unix.Renameat(fd(at.dir), temporary.name, fd(at.dir), at.name); err != nil {
			remove(temporary)
		}
	}
	return w.fail(at.path, err)
}

// Unmark removes dir's marker, and reports whether it had one. A held marker counts.
func (w Workspace) Unmark(dir string) (wasMarked bool, err error) {
	wasHeld, err := w.dropHeld(dir)
	if _, exists := w.Marker(dir); err != nil || !exists {
		return wasHeld, err
	}
	return true, w.removeMarker(dir)
}

func (w Workspace) removeMarker(dir string) error {
	at, err := w.pinMarker(dir, false)
	if err != nil {
		return w.fail(dir, err)
	}
	defer at.dir.Close()
	flags := 0
	if kind, _ := kindAt(at.dir, at.name); kind == guard.Directory {
		flags = unix.AT_REMOVEDIR
	}
	return w.fail(at.path, unix.Unlinkat(fd(at.dir), at.name, flags))
}

func (w Workspace) pinMarker(dir string, create bool) (entry, error) {
	if !guard.Within(dir, w.Policy.Workspace) {
		return entry{}, fmt.Errorf("markers count only inside the workspace, %s", fsutil.Printable(w.Policy.Workspace))
	}
	opened, err := w.openDir(dir, create)
	if errors.Is(err, errSymlink) {
		err = errors.New("it has become a symlink, or lies behind one")
	}
	return entry{opened, guard.MarkerName, filepath.Join(dir, guard.MarkerName)}, err
}

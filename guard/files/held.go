package files

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"ackit/guard"
	"ackit/guard/fsutil"
)

// The list of held markers (see guard.HeldMarker) has two locks beside it. One guards each change
// to it. Every running command that may delete a workspace's markers shares the other, and the
// workspace's markers leave the list only when nobody has that.

// A Hold keeps directories guarded while one command runs.
type Hold struct {
	workspace Workspace
	running   *os.File // nil if the state directory is unusable, and there was nothing to hold
}

// Restored says what became of the markers that a command had deleted.
type Restored struct {
	Dirs []string
	// Failures are about markers that stay on the list, so their directories stay guarded.
	Failures []error
}

// HoldMarkers lists the markers of dirs, until Release.
func (w Workspace) HoldMarkers(dirs []string) (*Hold, error) {
	hold := &Hold{workspace: w}
	err := w.changeHeld(func(list []guard.HeldMarker) (_ []guard.HeldMarker, err error) {
		if hold.running, err = w.openLock(fsutil.WorkspaceKey(w.Policy.Workspace)); err != nil {
			return nil, err
		}
		for _, dir := range dirs {
			if text, exists := w.Marker(dir); exists {
				list = w.withMarker(list, dir, text)
			}
		}
		return list, syscall.Flock(int(hold.running.Fd()), syscall.LOCK_SH)
	})
	if err != nil && len(dirs) > 0 {
		hold.running.Close()
		return nil, fmt.Errorf("can't record the markers that it might delete: %w; set XDG_STATE_HOME to a directory that you can write to", err)
	}
	return hold, nil
}

// Restore puts back the markers that are gone from directories that exist. They stay held.
func (h *Hold) Restore() Restored { return h.workspace.RestoreMarkers(nil) }

// Release ends the hold, and restores the markers that are gone.
func (h *Hold) Release() Restored {
	h.running.Close()
	return h.workspace.RestoreMarkers(nil)
}

// RestoreMarkers puts back the workspace's held markers, and more, given by directory. Call it too
// before a launch, for a command whose launcher was killed.
func (w Workspace) RestoreMarkers(more map[string]string) (restored Restored) {
	if len(more) == 0 && !fsutil.Exists(w.Policy.HeldList) {
		return restored
	}
	err := w.changeHeld(func(list []guard.HeldMarker) ([]guard.HeldMarker, error) {
		for dir, text := range more {
			list = w.withMarker(list, dir, text)
		}
		isBusy := w.hasRunningCommand()
		return slices.DeleteFunc(list, func(marker guard.HeldMarker) bool {
			if marker.CheckedAway != 0 {
				return isBack(marker)
			}
			// A command that still runs may be about to make the directory itself.
			if marker.Workspace != w.Policy.Workspace || isBusy && !fsutil.IsDir(marker.Dir) {
				return false
			}
			return w.restore(marker, &restored) && !isBusy
		}), nil
	})
	if err != nil && !errors.Is(err, syscall.EROFS) {
		restored.Failures = append(restored.Failures, err)
	}
	return restored
}

func (w Workspace) restore(marker guard.HeldMarker, restored *Restored) (isInPlace bool) {
	if _, exists := w.Marker(marker.Dir); exists {
		return true
	}
	if err := w.writeMarker(marker.Dir, marker.Text); err != nil {
		restored.Failures = append(restored.Failures, err)
		return false
	}
	restored.Dirs = append(restored.Dirs, marker.Dir)
	return true
}

// noteMarked brings the list up to date with a marker that the user has written.
func (w Workspace) noteMarked(dir, text string) error {
	if !fsutil.IsDir(filepath.Dir(w.Policy.HeldList)) {
		return nil
	}
	return w.changeHeld(func(list []guard.HeldMarker) ([]guard.HeldMarker, error) {
		if w.hasRunningCommand() {
			return w.withMarker(list, dir, text), nil
		}
		return withoutMarker(list, dir), nil
	})
}

// dropHeld takes a directory off the list, and reports whether it was on it.
func (w Workspace) dropHeld(dir string) (wasHeld bool, err error) {
	if !fsutil.Exists(w.Policy.HeldList) {
		return false, nil
	}
	err = w.changeHeld(func(list []guard.HeldMarker) ([]guard.HeldMarker, error) {
		rest := withoutMarker(list, dir)
		wasHeld = len(rest) < len(list)
		return rest, nil
	})
	return wasHeld, err
}

func (w Workspace) withMarker(list []guard.HeldMarker, dir, text string) []guard.HeldMarker {
	marker := guard.HeldMarker{Workspace: w.Policy.Workspace, Dir: dir, Text: text}
	i := slices.IndexFunc(list, func(held guard.HeldMarker) bool { return held.Workspace == marker.Workspace && held.Dir == dir })
	if i < 0 {
		return append(list, marker)
	}
	list[i] = marker
	return list
}

func withoutMarker(list []guard.HeldMarker, dir string) []guard.HeldMarker {
	return slices.DeleteFunc(list, func(held guard.HeldMarker) bool { return held.Dir == dir })
}

// hasRunningCommand must be called within changeHeld, whose lock keeps a command from starting.
func (w Workspace) hasRunningCommand() bool {
	running, err := w.openLock(fsutil.WorkspaceKey(w.Policy.Workspace))
	if err != nil {
		return true
	}
	defer running.Close()
	return fsutil.TryLock(running) != nil
}

func (w Workspace) openLock(name string) (*os.File, error) {
	dir := filepath.Dir(w.Policy.HeldList)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	return os.OpenFile(filepath.Join(dir, name+".lock"), os.O_RDONLY|os.O_CREATE, 0o600)
}

func (w Workspace) changeHeld(change func([]guard.HeldMarker) ([]guard.HeldMarker, error)) error {
	lock, err := w.openLock("held")
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := fsutil.Lock(lock); err != nil {
		return err
	}
	before, err := readHeld(w.Policy.HeldList)
	if err != nil {
		return fmt.Errorf("%s: %w", w.Policy.Display(w.Policy.HeldList), err)
	}
	after, err := change(slices.Clone(before))
	if err != nil || slices.Equal(before, after) {
		return err
	}
	return writeHeld(w.Policy.HeldList, after)
}

func readHeld(path string) ([]guard.HeldMarker, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return guard.ReadHeldMarkers(file)
}

// writeHeld returns once the list would survive a loss of power.
func writeHeld(path string, list []guard.HeldMarker) error {
	file, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	if err := errors.Join(guard.WriteHeldMarkers(file, list), file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), path); err != nil {
		return err
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer dir.Close()
	_ = dir.Sync() // some filesystems can't
	return nil
}

package changes

import (
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"ackit/guard/fsutil"
	"ackit/internal/hint"
	"ackit/sandbox/record"
)

// An undo is one run of [Record.Undo].
type undo struct {
	UndoOptions
	record  *Record
	own     *Recording // nil in a dry run
	tree    tree
	content *content
	// modes are those that directories get at the end. Until then their owner may change them.
	modes map[string]uint32
	left  map[string]LeftAlone
}

// Undo puts the session's changes back. It saves what it replaces in a record of its own. If it is
// killed, running it again finishes the job.
func (r *Record) Undo(options UndoOptions) (result UndoResult, err error) {
	u := &undo{UndoOptions: options, record: r, modes: map[string]uint32{}, left: map[string]LeftAlone{}}
	defer u.tree.close()
	if r.NotRecorded != "" {
		return result, fmt.Errorf("session %s was not recorded: %s", r.ID, r.NotRecorded)
	}
	if !u.DryRun {
		lock, err := u.begin()
		if err != nil {
			return result, fmt.Errorf("can't keep what the undo would replace, so nothing was changed: %w", err)
		}
		defer lock.Close()
		u.openDirectories()
	}
	changes, err := u.choose(u.examine())
	entries := r.Entries(changes)
	if !u.DryRun {
		u.apply(changes)
		var finishErr error
		result.ID, finishErr = u.finish()
		err = errors.Join(err, finishErr)
	}
	result.Undone = slices.DeleteFunc(entries, func(entry Entry) bool { _, isLeft := u.left[entry.Path]; return isLeft })
	result.LeftAlone = make([]LeftAlone, 0, len(u.left))
	for _, left := range u.left {
		result.LeftAlone = append(result.LeftAlone, left)
	}
	slices.SortFunc(result.LeftAlone, func(a, b LeftAlone) int { return comparePaths(a.Path, b.Path) })
	return result, err
}

// begin waits for any other undo in the workspace, and starts this one's record.
func (u *undo) begin() (lock *os.File, err error) {
	r := u.record
	if lock, err = os.Open(r.store.dir); err != nil {
		return nil, err
	}
	header := Header{ID: undoPrefix + strings.ToLower(rand.Text()[:6]), Undoes: r.ID, Origin: r.origin(), Checkout: r.Checkout}
	if err = fsutil.Lock(lock); err == nil {
		u.own, err = r.store.Begin(header, record.Scope{"/": true}, record.Limits{Total: math.MaxInt64, Copy: math.MaxInt64})
	}
	if err != nil {
		lock.Close()
		return nil, err
	}
	r.undos = nil
	return lock, nil
}

// openDirectories lets the owner into each directory that the session touched, since it may have
// closed one.
func (u *undo) openDirectories() {
	for _, path := range u.record.allPaths() {
		if state, _ := u.tree.stat(path); state.IsDir() && state.Mode&unix.S_IRWXU != unix.S_IRWXU && u.chmod(path, state.Mode|unix.S_IRWXU) == nil {
			u.modes[path] = state.Mode
		}
	}
}

// examine returns the changes as they were before openDirectories.
func (u *undo) examine() []Change {
	// An undo that was killed left some open.
	for _, earlier := range u.record.laterUndos() {
		if earlier.sealed || earlier.Running || earlier.Undoes != u.record.ID {
			continue
		}
		for path, before := range earlier.before {
			if now, _ := u.tree.stat(path); before.IsDir() && now.ID == before.ID && now.Mode != before.Mode && now.Mode == before.Mode|unix.S_IRWXU {
				u.modes[path] = before.Mode
			}
		}
	}
	return u.record.compare(u.modes)
}

// choose returns the changes to undo, and notes why the other chosen ones are left alone.
func (u *undo) choose(changes []Change) ([]Change, error) {
	changes, err := u.selected(changes)
	if err != nil {
		return nil, err
	}
	isTracked, repositories := u.record.trackedSinceHeadMoved(), movedRepositories(changes)
	for _, change := range changes {
		switch {
		case change.unreadable != nil && !u.DryRun:
			u.leave(change.Path, change.unreadable)
		case change.Lost != "":
			u.left[change.Path] = LeftAlone{change.Path, change.Lost, false}
		case isWithinAny(change.Path, repositories):
			u.left[change.Path] = LeftAlone{change.Path, "it was renamed with a repository, and undo never touches .git; rename that directory back yourself", false}
		case u.Force:
		case change.ChangedSince:
			u.left[change.Path] = LeftAlone{change.Path, "it changed after the session", true}
		case isTracked(change.Path):
			u.left[change.Path] = LeftAlone{change.Path, "git tracks it, and HEAD has moved", true}
		}
	}
	// Half of a rename would leave the file in two places, or in none.
	for spread := true; spread; {
		spread = false
		for _, change := range changes {
			for _, other := range []string{change.From, change.movedTo} {
				left, isLeft := u.left[other]
				if _, already := u.left[change.Path]; isLeft && !already && !change.before.IsDir() && !change.now.IsDir() {
					u.left[change.Path], spread = LeftAlone{change.Path, "it was renamed, and its other name is left alone", left.Forceable}, true
				}
			}
		}
	}
	return slices.DeleteFunc(changes, func(change Change) bool { _, isLeft := u.left[change.Path]; return isLeft }), nil
}

// movedRepositories returns both names of each renamed directory that holds a ".git". Moving its
// files back would part them from their history.
func movedRepositories(changes []Change) (dirs []string) {
	for _, change := range changes {
		if filepath.Base(change.Path) == ".git" && filepath.Base(change.movedTo) == ".git" {
			dirs = append(dirs, filepath.Dir(change.Path), filepath.Dir(change.movedTo))
		}
	}
	return dirs
}

// selected keeps the changes at or beneath Paths, the other ends of their renames, and the
// directories that they need.
func (u *undo) selected(changes []Change) ([]Change, error) {
	if len(u.Paths) == 0 {
		return changes, nil
	}
	byPath, chosen := map[string]Change{}, map[string]bool{}
	for _, change := range changes {
		byPath[change.Path] = change
	}
	var add func(path string)
	add = func(path string) {
		change, isChanged := byPath[path]
		if !isChanged || chosen[path] {
			return
		}
		chosen[path] = true
		add(change.From)
		add(change.movedTo)
		if parent := byPath[filepath.Dir(path)]; change.before.Exists() && !parent.now.IsDir() {
			parent.movedTo = "" // what else it held stays where it went
			byPath[parent.Path] = parent
			add(parent.Path)
		}
	}
	for _, wanted := range u.Paths {
		found, names := false, namesOf(wanted)
		for _, change := range changes {
			if isWithinAny(change.Path, names) {
				found = true
				add(change.Path)
			}
		}
		if !found {
			return nil, hint.Add(fmt.Errorf("session %s has no change to undo at %s", u.record.ID, fsutil.Printable(wanted)), "`ackit changes` lists them")
		}
	}
	return slices.DeleteFunc(changes, func(change Change) bool { return !chosen[change.Path] }), nil
}

func (u *undo) leave(path string, err error) {
	reason := err.Error()
	if errors.Is(err, unix.ENOTEMPTY) {
		reason = "it holds files that are not being undone"
	}
	u.left[path] = LeftAlone{Path: path, Reason: reason}
}

// finish seals the undo's own record, and returns its ID unless it changed nothing.
func (u *undo) finish() (string, error) {
	own, err := u.own.close()
	if err != nil {
		return "", err
	}
	changes, err := own.seal(u.record.before)
	u.own.finishRepository(len(changes) > 0)
	if len(changes) == 0 {
		own.slot.remove()
		own.ID = ""
	}
	if len(u.Paths) > 0 {
		return own.ID, err
	}
	for _, earlier := range u.record.laterUndos() {
		if !earlier.sealed && earlier.Undoes == u.record.ID && earlier.slot.dir != own.slot.dir {
			_, _ = earlier.seal(u.record.before) // its job is done
		}
	}
	return own.ID, err
}

package files

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"ackit/guard"
	"ackit/guard/fsutil"
)

// BeforeCheckout must come before git, in a session, gives a protected file that content or, with
// nil, removes it. If it is a policy file or a marker, what it now restricts stays restricted.
func (w Workspace) BeforeCheckout(path string, content []byte) (err error) {
	switch dir := filepath.Dir(path); {
	case filepath.Base(path) == guard.PolicyFileName || slices.Contains(w.Policy.Files, path):
		err = w.Policy.ChangeGitRecord(func(record *guard.GitRecord) {
			record.SetPolicy(path, record.Policies[path].Then(guard.ReadPolicyVersion(path), content))
		})
	case filepath.Base(path) == guard.MarkerName && content == nil:
		err = w.changeHeld(func(list []guard.HeldMarker) ([]guard.HeldMarker, error) {
			text, _ := w.Marker(dir)
			kept := guard.HeldMarker{Workspace: w.Policy.Workspace, Dir: dir, Text: text, CheckedAway: time.Now().UnixNano()}
			return append(withoutMarker(list, dir), kept), nil
		})
	}
	if err != nil {
		return fmt.Errorf("can't record what %s restricts: %w", w.Policy.Display(path), err)
	}
	return nil
}

// isBack reports whether a marker that a checkout removed has been written again since.
func isBack(marker guard.HeldMarker) bool {
	info, err := os.Lstat(filepath.Join(marker.Dir, guard.MarkerName))
	return err == nil && info.ModTime().UnixNano() > marker.CheckedAway
}

// AcceptCheckouts trusts the workspace's policy files and markers as they are now. Only the user may call it.
func (w Workspace) AcceptCheckouts() error {
	var recordErr, heldErr error
	if fsutil.Exists(w.Policy.GitRecordFile) {
		recordErr = w.Policy.ChangeGitRecord(func(record *guard.GitRecord) {
			maps.DeleteFunc(record.Policies, func(path string, _ guard.CheckedOutPolicy) bool { return w.governs(filepath.Dir(path)) })
		})
	}
	if fsutil.Exists(w.Policy.HeldList) {
		heldErr = w.changeHeld(func(list []guard.HeldMarker) ([]guard.HeldMarker, error) {
			return slices.DeleteFunc(list, func(marker guard.HeldMarker) bool { return marker.CheckedAway != 0 && w.governs(marker.Dir) }), nil
		})
	}
	return errors.Join(recordErr, heldErr)
}

// governs reports whether dir is above the workspace, or in it and in no other worktree.
func (w Workspace) governs(dir string) bool {
	top := w.Policy.Workspace
	inOther := func(worktree string) bool { return guard.Within(dir, worktree) && guard.Within(worktree, top) }
	return guard.Within(top, dir) || guard.Within(dir, top) && !slices.ContainsFunc(w.Policy.Worktrees(), inOther)
}

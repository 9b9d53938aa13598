package gitview

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"ackit/guard"
	"ackit/guard/files"
	"ackit/guard/fsutil"
	"ackit/sandbox/callout"
)

// Any program can call itself git, get refused, and so have its journal undone by the launcher. It can
// also change a backup through a descriptor that it kept. So unless the view itself made a change,
// putting it back is judged as if the session had asked for it.

// undo goes on after an error, and returns the first.
func (j *journal) undo() error {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	var first error
	for _, entry := range slices.Backward(j.entries) {
		first = cmp.Or(first, j.view.restore(entry))
	}
	j.isOver = true
	return first
}

func (v *View) restore(entry *journalEntry) error {
	path := entry.path
	info, err := os.Lstat(path)
	isDir := err == nil && info.IsDir()
	switch {
	case entry.movedFrom != "":
		return v.moveBack(entry)
	case !isDir && entry.left != nil && !entry.left.isSameFile(stampOf(path)):
		return nil
	case !entry.isProtected && isProtected(v.policy(), path): // it has been protected since
		return nil
	case isDir && entry.directory != 0:
		return nil
	case entry.length != nil && entry.backup == "":
		return v.takeBackAppended(path, *entry.length)
	}
	if entry.isProtected && !isDir {
		if err := v.beforeRestoring(entry); err != nil {
			return err
		}
	}
	if err == nil && (isDir || entry.backup == "") {
		if err := at(path, os.Remove); err != nil && !isDir { // a directory may hold others' files by now
			return err
		}
	}
	if entry.backup == "" && entry.directory == 0 {
		return nil
	}
	return v.putBack(entry)
}

// beforeRestoring keeps the rules of a policy file or a marker in force.
func (v *View) beforeRestoring(entry *journalEntry) error {
	var content []byte
	if entry.backup != "" {
		content, _ = readFile(entry.backup, 1<<20)
		content = append([]byte{}, content...) // nil would mean its removal
	}
	return files.Workspace{Policy: v.policy()}.BeforeCheckout(entry.path, content)
}

func (v *View) putBack(entry *journalEntry) error {
	to, err := pin(entry.path)
	if err != nil {
		return err
	}
	defer unpin(to)
	call := &callout.Call{Op: callout.Mkdir, Entry: to, Mode: uint32(entry.directory.Perm())}
	if entry.backup != "" {
		call.Op = callout.Rename
		if call.From, err = v.prepareBackup(entry); err != nil {
			return err
		}
		defer unpin(call.From)
	}
	if !entry.isProtected {
		if isDone, err := v.askNext(call); isDone || err != nil {
			return err
		}
	}
	if call.Op == callout.Mkdir {
		return unix.Mkdir(to.At(), call.Mode)
	}
	if err := v.moves.moveIn(v.policy(), entry.backup, to); err != nil {
		return err
	}
	v.own.restored(entry.path)
	return nil
}

// askNext has the next handler judge a change that the policy allows. It may make the change itself.
func (v *View) askNext(call *callout.Call) (isDone bool, err error) {
	call.Decision.Allowed = true
	verdict := v.next.Handle(call).Verdict
	if verdict != callout.Continue && verdict != callout.Done {
		return false, fmt.Errorf("%s could make git run a program, so it was not put back", v.policy().Display(call.Path))
	}
	return verdict == callout.Done, nil
}

func (v *View) prepareBackup(entry *journalEntry) (callout.Entry, error) {
	if r := v.locate(entry.path).repo; r != nil {
		r.restored.Store(entry.path, true)
	}
	backup, err := pin(entry.backup)
	if err == nil && entry.length != nil && isLonger(backup, *entry.length) {
		if err = os.Truncate(callout.ProcPath(backup.File), *entry.length); err != nil {
			unpin(backup)
		}
	}
	return backup, err
}

func isLonger(entry callout.Entry, length int64) bool {
	return isRegular(entry) && stampOfOpen(entry.File).Size > length
}

func (v *View) takeBackAppended(path string, length int64) error {
	file, err := pin(path)
	if err != nil {
		return err
	}
	defer unpin(file)
	if !isLonger(file, length) {
		return nil
	}
	if _, err := v.askNext(&callout.Call{Op: callout.Truncate, Entry: file}); err != nil {
		return err
	}
	if err := checkUnmoved(file); err != nil {
		return err
	}
	return os.Truncate(callout.ProcPath(file.File), length)
}

// moveBack undoes the rename of a directory one file at a time, so that each is judged. It removes
// nothing until all are back.
func (v *View) moveBack(move *journalEntry) error {
	if stampOf(move.path).Inode != move.movedInode || fsutil.Exists(move.movedFrom) {
		return nil // the rename failed, or the directory has been replaced since
	}
	policy := v.policy()
	oldName := func(path string) string { return move.movedFrom + path[len(move.path):] }
	var paths []string
	err := filepath.WalkDir(move.path, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && entry.Name() == ".git" {
			return errors.New("it holds a repository")
		}
		paths = append(paths, path)
		return nil
	})
	for i := 0; err == nil && i < len(paths); i++ {
		err = v.copyBack(paths[i], oldName(paths[i]))
	}
	if err != nil {
		return fmt.Errorf("%s can't be moved back: %w", policy.Display(move.path), err)
	}
	for _, path := range slices.Backward(paths) {
		err = cmp.Or(err, v.restore(&journalEntry{path: path}))
	}
	return err
}

func (v *View) copyBack(path, oldName string) error {
	entry := &journalEntry{path: oldName}
	if err := v.save(entry, path, replaced); err != nil {
		return err
	}
	arrival := guard.Request{Op: guard.Write, Path: oldName, Kind: guard.NewDirectory}
	if entry.backup != "" {
		defer at(entry.backup, os.Remove) //nolint:errcheck // it is gone if it was put back
		arrival.Kind = guard.File
		if _, err := os.Readlink(entry.backup); err == nil {
			arrival.Kind = guard.NewSymlink
		}
	}
	if policy := v.policy(); isProtected(policy, path) || !policy.Decide(arrival).Allowed {
		return fmt.Errorf("%s is protected", policy.Display(path))
	}
	return v.putBack(entry)
}

// isSameFile ignores the time of the last change, which a link or a rename sets too.
func (s stamp) isSameFile(other stamp) bool {
	s.Changed = other.Changed
	return s == other
}

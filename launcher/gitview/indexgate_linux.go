package gitview

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"ackit/guard"
	"ackit/guard/git"
	"ackit/launcher/gitview/internal/odb"
	"ackit/sandbox/callout"
)

// changeIndex lets the real index be replaced only by one that has been checked.
func (q *request) changeIndex(c *command) (callout.Answer, error) {
	switch {
	case q.Op == callout.Unlink: // or else `git add -A` would leave the guarded files out of the next commit
		u := indexUpdate{request: q, worktree: q.to.repo.worktreeOf(filepath.Dir(q.Path)), command: c}
		if u.real, _ = u.index(); u.real != nil && u.hasGuards() {
			u.claimUnchanged(pick(u.real.Entries, u.guardedIn(u.real)), nil, u.newJudge())
		}
		return callout.Answer{}, nil
	case q.Op&(callout.Chmod|callout.SetTimes|callout.SetAttributes) != 0:
		return callout.Answer{}, nil
	case q.Op != callout.Rename || !isRegular(q.From):
		return callout.Refusal(0, "git's index can't be written in place; write index.lock and rename it, as git does"), nil
	}
	r := q.to.repo
	if err := r.ensureOpen(); err != nil {
		return callout.Answer{}, err
	}
	w := r.worktreeOf(filepath.Dir(q.Path))
	proposed, err := w.parseEntry(q.From)
	if err != nil {
		return callout.Answer{}, err
	}
	return q.replaceIndex(c, w, proposed, true)
}

// replaceOtherIndex does the same work for a temporary index, which nothing trusts.
func (q *request) replaceOtherIndex(c *command) (callout.Answer, error) {
	w, found := q.view.worktreeAt(q.process.dir())
	if !found {
		return callout.Answer{}, nil
	}
	proposed, err := w.parseEntry(q.From)
	if err != nil {
		return callout.Answer{}, nil //nolint:nilerr // the lock is of some other file
	}
	if q.File != nil && !isRegular(q.Entry) || q.to.area != otherArea {
		return callout.Answer{}, nil
	}
	return q.replaceIndex(c, w, proposed, false)
}

// An indexUpdate turns the index that git wrote into the one that it would have written outside.
type indexUpdate struct {
	*request
	worktree
	command    *command
	real, next *index
	leftOut    []string
}

func (q *request) replaceIndex(c *command, w worktree, proposed *index, isReal bool) (callout.Answer, error) {
	real, err := w.index()
	if errors.Is(err, git.ErrDamagedIndex) { // replacing it is the repair
		real, err = &index{Index: &git.Index{}}, nil
	}
	if err != nil {
		return callout.Answer{}, err
	}
	u := &indexUpdate{request: q, worktree: w, command: c, real: real, next: proposed}
	if err := u.stageFillers(); err != nil {
		return callout.Answer{}, err
	}
	var removed []git.Entry
	if isReal {
		if removed, err = u.check(); err != nil {
			return callout.Answer{}, err
		}
	}
	if err := c.settle(w, real, u.next); err != nil {
		return callout.Answer{}, err
	}
	if err := u.checkRemovals(removed); err != nil {
		return callout.Answer{}, err
	}
	if w.checkout != "" {
		u.restoreStats(isReal)
	}
	if err := u.write(isReal); err != nil {
		return callout.Answer{}, err
	}
	return callout.Answer{Verdict: callout.Done, Note: w.leftOut(u.leftOut)}, nil
}

// stageFillers replaces each filler that git staged by the file's real content, if that is the
// session's own, and else by what was staged before.
func (u *indexUpdate) stageFillers() error {
	p := u.process
	p.mutex.Lock()
	read, standIns := p.read, p.standIns
	p.read, p.standIns = nil, nil
	p.mutex.Unlock()
	for i := 0; len(standIns) > 0 && i < len(u.next.Entries); i++ {
		if real := standIns[u.next.Entries[i].ID]; real != "" {
			u.next.Entries[i].ID = real.String()
			u.next.drop("TREE")
		}
	}
	if !p.is("add", "stage", "update-index") {
		return nil
	}
	var own []odb.File
	dropped := map[string]bool{}
	for path := range read {
		if !guard.Within(path, u.checkout) {
			continue
		}
		rel := relativeTo(u.checkout, path)
		at, isStaged := search(u.next.Entries, rel, 0)
		old, wasStaged := u.real.find(rel)
		switch {
		case !isStaged || wasStaged && fileOf(old) == fileOf(u.next.Entries[at]) && !old.IntentToAdd:
			continue
		case u.view.own.has(path):
			own = append(own, fileOf(u.next.Entries[at]))
		case wasStaged:
			u.next.Entries[at] = old
		default:
			dropped[rel], u.leftOut = true, append(u.leftOut, rel)
		}
		u.next.drop("TREE")
	}
	slices.Sort(u.leftOut)
	own, err := u.storeFiles(own)
	for _, version := range own {
		at, _ := search(u.next.Entries, version.Path, 0)
		u.next.Entries[at].ID = version.ID.String()
	}
	u.next.Entries = slices.DeleteFunc(u.next.Entries, func(e git.Entry) bool { return dropped[e.Path] })
	return err
}

// difference returns the entries that only one of two indexes has, whatever their stat.
func difference(old, new []git.Entry) (lost, gained []git.Entry) {
	for len(old) > 0 && len(new) > 0 {
		switch order := git.CompareEntries(old[0], new[0]); {
		case order < 0:
			lost, old = append(lost, old[0]), old[1:]
		case order > 0:
			gained, new = append(gained, new[0]), new[1:]
		default:
			if old[0].ID != new[0].ID || old[0].Mode != new[0].Mode || old[0].IntentToAdd != new[0].IntentToAdd {
				lost, gained = append(lost, old[0]), append(gained, new[0])
			}
			old, new = old[1:], new[1:]
		}
	}
	return append(lost, old...), append(gained, new...)
}

// expand replaces the directories of a sparse index by their files.
func (r *repository) expand(entries []git.Entry) ([]git.Entry, error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	reader := r.store.NewReader()
	var files []git.Entry
	for _, entry := range entries {
		if !entry.IsDirectory() {
			files = append(files, entry)
			continue
		}
		err := reader.Introduced(fileOf(entry).ID, nil, func(file odb.File) {
			files = append(files, git.Entry{Path: entry.Path + file.Path, ID: file.ID.String(), Mode: file.Mode, SkipWorktree: true})
		})
		if err != nil {
			return nil, err
		}
	}
	slices.SortFunc(files, git.CompareEntries)
	return files, nil
}

// check vets what the index gains, and returns the protected entries that it loses.
func (u *indexUpdate) check() (removed []git.Entry, err error) {
	lost, gained := difference(u.real.Entries, u.next.Entries)
	if slices.ContainsFunc(slices.Concat(lost, gained), git.Entry.IsDirectory) {
		var lostErr, gainedErr error
		lost, lostErr = u.expand(lost)
		gained, gainedErr = u.expand(gained)
		if err := errors.Join(lostErr, gainedErr); err != nil {
			return nil, err
		}
		lost, gained = difference(lost, gained)
	}
	if !hasTrueTrees(u.next.Index, u.real.Index, len(lost)+len(gained) > 0) {
		u.next.drop("TREE")
	}
	versionCheck := u.newVersionCheck(u.command)
	var files []odb.File
	for _, entry := range gained {
		switch isProtected := versionCheck.judge.isProtected(entry.Path); {
		case isProtected && entry.Stage != 0:
			return nil, u.conflictError(entry.Path)
		case !entry.IntentToAdd || fileOf(entry).ID != odb.Hash(u.format, odb.Blob, nil):
			files = append(files, fileOf(entry))
		}
	}
	if err := versionCheck.check(files); err != nil {
		return nil, err
	}
	var facts []fact
	var guarded []git.Entry
	for _, entry := range lost {
		if !versionCheck.judge.isProtected(entry.Path) {
			continue
		}
		if u.view.isControl(u.top + "/" + entry.Path) { // the user has had it checked out
			facts = append(facts, fact{accepted, fileOf(entry)})
		}
		if _, isStaged := search(gained, entry.Path, 0); !isStaged && !entry.IntentToAdd {
			removed = append(removed, entry)
		}
		if versionCheck.judge.isGuarded(entry.Path) {
			guarded = append(guarded, entry)
		}
	}
	u.claimUnchanged(guarded, gained, versionCheck.judge)
	return removed, u.note(facts...)
}

// claimUnchanged makes the session's own the guarded files that will differ from the index only
// because git changed the index, as `git reset` does.
func (u *indexUpdate) claimUnchanged(lost, gained []git.Entry, judge judge) {
	if u.checkout == "" {
		return
	}
	unchanged := u.compare().unchanged(lost, u.real)
	for _, entry := range lost {
		if unchanged[entry.Path] {
			u.command.claimVersion(u.path(entry.Path), fileOf(entry).ID)
		}
	}
	for _, entry := range gained {
		if _, wasStaged := u.real.find(entry.Path); !wasStaged && judge.isGuarded(entry.Path) && u.lstat(entry.Path).mode == 0 {
			u.view.own.claim(u.path(entry.Path))
		}
	}
}

// checkRemovals refuses to untrack a protected file, which would delete it in every other checkout.
func (u *indexUpdate) checkRemovals(removed []git.Entry) error {
	for _, entry := range removed {
		if u.process.is("rm", "update-index", "apply", "mv") && u.lstat(entry.Path).isFile() {
			return fmt.Errorf("%s is protected, so it can't be removed from git in a session", u.display(entry.Path))
		}
	}
	return nil
}

// restoreStats gives each protected file's entry the truth, in place of what git was shown.
func (u *indexUpdate) restoreStats(isReal bool) {
	var guarded []int
	hasGuards := u.hasGuards()
	if hasGuards {
		guarded = u.guardedIn(u.next)
		u.next.drop("UNTR", "FSMN")
	}
	positions := slices.Clone(guarded)
	for path := range u.command.written {
		if !guard.Within(path, u.checkout) {
			continue
		}
		if at, found := search(u.next.Entries, relativeTo(u.checkout, path), 0); found {
			positions = append(positions, at)
		}
	}
	if len(positions) == 0 {
		return
	}
	compare := u.compare()
	unchanged := compare.unchanged(pick(u.next.Entries, positions), u.real)
	for _, at := range positions {
		entry := &u.next.Entries[at]
		old, isTracked := u.real.find(entry.Path)
		switch {
		case unchanged[entry.Path] && (isReal || isTracked || u.view.own.has(u.path(entry.Path))):
			entry.Stat = u.lstat(entry.Path).stat
		case !isReal:
			continue
		default:
			entry.Stat = git.Stat{}
		}
		if isReal && !u.process.setsFlags() {
			entry.AssumeValid = entry.AssumeValid && old.AssumeValid
		}
	}
	if len(guarded) > 0 && isReal { // git may have been shown a later time
		compare.smudgeRacy(u.next, u.real, guarded)
	}
}

// write installs our own copy, since the caller may still hold its file open.
func (u *indexUpdate) write(isReal bool) error {
	info, err := u.From.File.Stat()
	if err != nil {
		return err
	}
	file, err := u.private.write(bytes.NewReader(u.next.Encode()), 0o600)
	if err != nil {
		return err
	}
	err = at(file, func(name string) error {
		return errors.Join(os.Chmod(name, info.Mode().Perm()), os.Chtimes(name, time.Time{}, info.ModTime()))
	})
	if err != nil {
		return err
	}
	u.command.record(u.Call)
	if err := moveNew(file, u.At()); err != nil {
		return err
	}
	u.next.stamp = stampOf(u.Path)
	if isReal && u.next.stamp.Modified == info.ModTime().UnixNano() {
		u.indexes.keep(u.Path, u.next)
	}
	for j := range u.command.journals {
		j.expect(u.Path, u.next.stamp)
		j.checkpoint()
	}
	return os.Remove(u.From.At())
}

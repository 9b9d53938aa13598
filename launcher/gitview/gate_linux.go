package gitview

import (
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"ackit/launcher/gitview/internal/odb"
	"ackit/sandbox/callout"
)

// changeGitDir judges a change that the policy allows, with a name in a git directory.
func (q *request) changeGitDir(c *command) (callout.Answer, error) {
	if answer := q.checkSource(); answer.Verdict != callout.Continue {
		return answer, nil
	}
	r := q.to.repo
	if r == nil {
		return callout.Answer{}, nil
	}
	if err := q.noteNewModule(); err != nil || !r.isGated() {
		return callout.Answer{}, err
	}
	name := filepath.Base(q.to.rel)
	switch {
	case q.Op == callout.Rename && (isDirectory(q.From) || q.Flags&unix.RENAME_EXCHANGE != 0):
		return callout.Refusal(unix.EXDEV, ""), nil // programs then copy, and each file is judged
	case q.to.area == objectArea:
		return q.changeStore(c)
	case q.to.area == ackitArea && q.Op == callout.Unlink && !strings.HasPrefix(q.to.rel, privateDir):
		if view, _, isInside := strings.Cut(q.to.rel, "/"); isInside && name != "manifest" {
			_ = at(filepath.Join(r.dir, ackitDir, view, "manifest"), os.Remove) // so that it is made again
		}
		return callout.Answer{}, nil
	case q.to.area == ackitArea && q.Op == callout.SetTimes:
		return q.freshenAlternate(), nil
	case q.to.area != otherArea:
		return callout.Refusal(0, "ackit keeps "+q.view.policy().Display(q.Path)+"; it can be deleted from outside the session"), nil
	case q.to.isIndex():
		return q.changeIndex(c)
	case q.to.isInWorktreeDir() && strings.HasPrefix(name, "sharedindex.") && q.File != nil && q.Op != callout.SetTimes:
		// The real index may be built on it. Its name is its checksum, so git has nothing new to put there.
		return q.discardSource(), nil
	case q.Op == callout.Write && q.Flags&unix.O_TRUNC == 0:
		if answer := q.readLeftover(q.Entry, q.to); answer.Verdict != callout.Continue {
			return answer, nil
		}
	}
	if err := q.checkAutostash(); err != nil {
		return callout.Answer{}, err
	}
	q.noteCreated()
	if name == "config.lock" || filepath.Base(q.From.Path) == "config.lock" {
		q.process.holdsConfig.Store(q.Op != callout.Rename && q.Op != callout.Unlink)
	}
	if namesCommits(q.to.rel) {
		return callout.Answer{}, r.openRefWindow()
	}
	return callout.Answer{}, nil
}

// checkSource keeps a link or a move from taking a file out from under its rule.
func (q *request) checkSource() callout.Answer {
	r := q.from.repo
	if r == nil || !r.isGated() {
		return callout.Answer{}
	}
	isKept := q.from.area != otherArea && !r.isCreated(q.From.Path) || r.mayHoldGuarded(q.From, q.from)
	isTrusted := q.from.isInWorktreeDir() && (q.from.isIndex() || strings.HasPrefix(filepath.Base(q.from.rel), "sharedindex."))
	if isKept || isTrusted || isDirectory(q.From) {
		return callout.Refusal(unix.EXDEV, "")
	}
	return callout.Answer{}
}

// noteNewModule comes before a session makes an object store among the submodules.
func (q *request) noteNewModule() error {
	main := q.view.main
	dir, isStore := strings.CutSuffix(q.Path, "/objects/pack")
	if q.Op&(callout.Mkdir|callout.Symlink|callout.Rename|callout.Link) == 0 || q.File != nil || !strings.HasPrefix(q.Path, main.dir+"/") {
		return nil
	}
	if !isStore {
		dir, isStore = strings.CutSuffix(q.Path, "/objects")
	}
	if !isStore || dir == main.dir || !strings.Contains(dir, "/modules/") {
		return nil
	}
	return main.note(fact{made, odb.File{Path: dir}})
}

// noteCreated remembers the files whose whole content comes from this session.
func (q *request) noteCreated() {
	r := q.to.repo
	switch {
	case q.Op == callout.Create && q.File == nil:
		r.created.Store(q.Path, true)
	case q.Op&(callout.Link|callout.Rename) != 0 && (q.File == nil || r.isCreated(q.Path)):
		r.created.Store(q.Path, true)
	case q.Op == callout.Unlink:
		r.created.Delete(q.Path)
	}
}

// discardSource reports success for a change that is not needed.
func (q *request) discardSource() callout.Answer {
	switch q.Op {
	case callout.Rename:
		_ = os.Remove(q.From.At())
		if q.from.repo != nil {
			q.from.repo.created.Delete(q.From.Path)
		}
	case callout.Create:
		return callout.Refusal(unix.EEXIST, "")
	case callout.Write:
		return callout.Refusal(0, "")
	}
	return done
}

// changeStore lets a session add objects that match their names, and remove none while any is hidden.
func (q *request) changeStore(c *command) (callout.Answer, error) {
	r, rel := q.to.repo, q.to.rel
	r.mutex.Lock()
	err := r.open()
	id, hidesAny := q.to.looseID(), len(r.visibility.hidden) > 0
	r.mutex.Unlock()
	dir, name := filepath.Split(rel)
	extension := filepath.Ext(name)
	isPack := dir == "pack/" && !strings.HasPrefix(name, ".tmp-") && (extension == ".pack" || extension == ".idx")
	isFinal := id != "" || isPack || strings.HasSuffix(rel, "alternates")
	refusal := callout.Refusal(0, "only git may add objects to "+q.view.policy().Display(r.sources[0])+", and none may be changed")

	switch {
	case q.Op == callout.Mkdir:
		return callout.Answer{}, nil
	case err != nil:
		return callout.Answer{}, err
	case q.Op&(callout.Symlink|callout.Mknod) != 0, q.Op&(callout.Link|callout.Rename) != 0 && !isRegular(q.From):
		return refusal, nil
	case q.Op&(callout.Link|callout.Rename) != 0 && id != "":
		return q.admitLoose(c, id)
	case q.Op&(callout.Link|callout.Rename) != 0 && isPack:
		return q.admitPack()
	case q.Op == callout.SetTimes:
		return q.freshen(id), nil
	case q.Op == callout.Unlink && hidesAny && (isFinal || rel == "pack" || rel == ""):
		return callout.Refusal(0, "objects can't be removed while some are hidden from this session; ask the user to run it outside"), nil
	case q.Op == callout.Unlink && (rel == "pack" || rel == "") && r != q.view.main:
		return callout.Answer{}, q.view.main.note(fact{made, odb.File{Path: r.dir}})
	case q.Op&(callout.Unlink|callout.Chmod|callout.SetAttributes) != 0:
	case q.Op == callout.Create && q.File != nil:
	case isFinal, q.Op&(callout.Write|callout.Truncate) != 0 && !r.isCreated(q.Path) && dir != "info/":
		return refusal, nil
	}
	q.noteCreated()
	return callout.Answer{}, nil
}

// freshen fails for a hidden blob. Git then writes the object again, which shows that it has the bytes.
func (q *request) freshen(id odb.ID) callout.Answer {
	r := q.to.repo
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if id != "" && r.hiddenMessage(id) != "" {
		if kind, _ := kindOfLoose(q.Entry); kind == odb.Blob {
			return callout.Refusal(unix.EPERM, "")
		}
	}
	return callout.Answer{}
}

// freshenAlternate passes on to the real pack that git relies on an object in it, so that no `git gc` drops it.
func (q *request) freshenAlternate() callout.Answer {
	r := q.to.repo
	r.mutex.Lock()
	defer r.mutex.Unlock()
	source := r.alternate.packs[strings.TrimSuffix(filepath.Base(q.Path), ".pack")]
	for _, pack := range r.store.Packs {
		if now := time.Now(); pack.Name == source && pack.Dir.Chtimes("pack/"+source+".pack", now, now) == nil {
			return done
		}
	}
	return callout.Refusal(unix.EPERM, "")
}

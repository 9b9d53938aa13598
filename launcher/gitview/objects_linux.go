package gitview

import (
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"ackit/launcher/gitview/internal/odb"
	"ackit/sandbox/callout"
)

var missing = callout.Refusal(unix.ENOENT, "")

// readStore answers a read in an object directory, or in ackit's own.
func (q *request) readStore() callout.Answer {
	r := q.to.repo
	r.mutex.Lock()
	defer r.mutex.Unlock()
	switch {
	case q.to.area == ackitArea:
		return q.readAckitDir()
	case !r.visibility.guards:
		return callout.Answer{}
	case q.to.area == mirrorArea:
		return callout.Refusal(0, "this is the workspace's git directory under another mount; use "+r.view.policy().Display(r.dir))
	case r.visibility.err != nil:
		return failure(r.visibility.err)
	case !r.hides() || r.isCreated(q.Path):
		return callout.Answer{}
	}
	dir, name := filepath.Split(q.to.rel)
	switch {
	case q.to.rel == "pack":
		return q.listPacks()
	case q.process.isCopier() && len(q.to.rel) == 2:
		return q.listVisibleLoose()
	case q.to.rel == "info/alternates" && !q.process.isCopier():
		return q.readAlternates()
	case q.File == nil || isDirectory(q.Entry) || strings.HasPrefix(dir, "info/"):
		return callout.Answer{}
	case dir == "pack/":
		return q.readPack(name)
	}
	// What is left is a loose object, or a temporary file of git outside.
	if id := q.to.looseID(); id != "" {
		return q.readLoose(id)
	}
	return missing
}

// looseID returns the object that a loose file's name stands for, or "".
func (l location) looseID() odb.ID {
	if l.area != objectArea || len(l.rel) < 3 || l.rel[2] != '/' {
		return ""
	}
	return odb.ParseID(l.repo.format, l.rel[:2]+l.rel[3:])
}

func (r *repository) isCreated(path string) bool {
	_, isCreated := r.created.Load(path)
	_, isRestored := r.restored.Load(path)
	return isCreated && !isRestored
}

func (q *request) readAckitDir() callout.Answer {
	a := &q.to.repo.alternate
	first, rest, _ := strings.Cut(q.to.rel, "/")
	switch {
	case q.to.rel == "" || first == a.name && !strings.HasSuffix(rest, ".pack"):
		return callout.Answer{}
	case first == a.name && a.packs[strings.TrimSuffix(filepath.Base(rest), ".pack")] != "":
		return callout.Answer{}
	case isDirectory(q.Entry):
		return q.view.emptyDirectory() // so that copying the git directory succeeds
	}
	return missing
}

// listPacks catches up first, because git looks again when it misses an object.
func (q *request) listPacks() callout.Answer {
	r := q.to.repo
	if r.store.Refresh() != nil || !r.isAlternateCurrent() {
		if r.refreshLocked() != nil {
			return failure(r.visibility.err)
		}
	}
	if r.alternate.isInUse() {
		return q.view.emptyDirectory()
	}
	return callout.Answer{}
}

// readAlternates also names the alternate to a git that may need it before it ends.
func (q *request) readAlternates() callout.Answer {
	r := q.to.repo
	isExpected := q.process.isGit && r.hidesHistory.Load() || q.process.is("fetch", "pull")
	if filepath.Dir(filepath.Dir(q.Path)) != r.sources[0] || !r.alternate.isInUse() && !isExpected {
		return callout.Answer{}
	}
	real, _ := readEntry(q.Entry, 1<<20)
	content, err := r.alternatesFile(real)
	if err != nil {
		return failure(err)
	}
	return callout.Content(content)
}

func (q *request) readPack(file string) callout.Answer {
	r := q.to.repo
	if strings.HasPrefix(file, "multi-pack-index") && !r.alternate.isInUse() {
		return callout.Answer{}
	}
	name := strings.TrimSuffix(file, filepath.Ext(file))
	if _, known := r.alternate.sources[name]; !known && r.refreshLocked() != nil {
		return failure(r.visibility.err)
	}
	if r.alternate.sources[name] {
		return callout.Answer{}
	}
	return missing
}

func (q *request) readLoose(id odb.ID) callout.Answer {
	r := q.to.repo
	if _, isNoBlob := slices.BinarySearch(r.history.Loose[filepath.Dir(q.Path)].Rest, id); isNoBlob {
		return callout.Answer{}
	}
	if r.isDangling(id) && r.visibility.hidden[id] == "" { // it has come since the last scan
		if kind, err := kindOfLoose(q.Entry); err == nil && kind != odb.Blob {
			return callout.Answer{}
		}
		if r.refreshLocked() != nil {
			return failure(r.visibility.err)
		}
	}
	if message := r.hiddenMessage(id); message != "" {
		if kind, err := kindOfLoose(q.Entry); err != nil || kind == odb.Blob {
			return callout.Content(odb.EncodeLoose(odb.Blob, standIn(id, message)))
		}
	}
	return callout.Answer{}
}

func kindOfLoose(entry callout.Entry) (odb.Kind, error) {
	file, err := entry.Open()
	if err != nil {
		return 0, err
	}
	defer file.Close()
	return odb.KindOfLoose(file)
}

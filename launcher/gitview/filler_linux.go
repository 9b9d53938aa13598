package gitview

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"ackit/guard"
	"ackit/sandbox/callout"
)

// readGuardedFile answers git's read of something guarded in its checkout.
func (q *request) readGuardedFile() callout.Answer {
	if q.Decision.Allowed || !q.process.isGit || q.Op != callout.Read {
		return callout.Answer{}
	}
	// An index of the caller's own lacks the tracked files too.
	listsTracked := q.process.is("add") && q.process.getenv("GIT_INDEX_FILE") != ""
	if isDirectory(q.Entry) && !listsTracked && !q.view.own.mayHold(q.Path) {
		return q.view.emptyDirectory()
	}
	w, found := q.view.worktreeAt(q.process.dir())
	if !found || !guard.Within(q.Path, w.checkout) || !w.hasGuards() {
		return callout.Answer{}
	}
	if isDirectory(q.Entry) {
		return serveFile(w.listOwnFiles(q.Path, listsTracked))
	}
	rel := relativeTo(w.checkout, q.Path)
	real, err := w.index()
	if err != nil || !isRegular(q.Entry) || q.process.is("hash-object", "config", "merge-file") {
		return callout.Answer{}
	}
	_, isTracked := real.find(rel)
	switch name := filepath.Base(rel); {
	case isTracked || q.view.own.has(q.Path) || q.process.is("add", "stage", "update-index"):
	case name == ".gitignore" || name == ".gitattributes":
		return missing
	default:
		return callout.Answer{}
	}
	q.process.mutex.Lock()
	if q.process.read == nil {
		q.process.read = map[string]bool{}
	}
	q.process.read[q.Path] = true
	q.process.mutex.Unlock()
	answer := serveFile(newFiller(w.lstat(rel).Size))
	if q.process.is("diff", "grep", "blame") {
		answer.Note = "git gets a stand-in for each guarded file: " + q.view.policy().Reason(q.Decision) + "."
	}
	return answer
}

// newFiller returns what git reads in place of a guarded file. It has the file's size, which git has
// from stat, but takes no memory. If git stages it, the index gate puts the real content's id in its place.
func newFiller(size int64) (*os.File, error) {
	file, err := newMemoryFile()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	_, err = file.WriteString("# ackit: this file is guarded.\n")
	if err := errors.Join(err, file.Truncate(size), file.Chmod(0o644)); err != nil {
		return nil, err
	}
	return os.Open(callout.ProcPath(file))
}

// listOwnFiles returns a directory with the names of the session's own files in dir, for git to find
// those that are new.
func (w worktree) listOwnFiles(dir string, listsTracked bool) (*os.File, error) {
	root, err := openRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	opened, err := root.Open(".")
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	entries, _ := opened.ReadDir(0)
	ignored := w.ignoredIn(dir, entries)
	real, err := w.index()
	if err != nil {
		return nil, err
	}
	isTracked := func(name string) bool {
		prefix := relativeTo(w.checkout, filepath.Join(dir, name))
		at, found := search(real.Entries, prefix, 0)
		if !found {
			at, _ = search(real.Entries, prefix+"/", 0)
		}
		return listsTracked && (found || at < len(real.Entries) && strings.HasPrefix(real.Entries[at].Path, prefix+"/"))
	}
	var files, dirs []string
	for _, entry := range entries {
		switch path := filepath.Join(dir, entry.Name()); {
		case ignored[entry.Name()] || entry.Name() == ".git":
		case entry.IsDir() && (w.view.own.mayHold(path) || isTracked(entry.Name())):
			dirs = append(dirs, entry.Name())
		case !entry.IsDir() && (w.view.own.has(path) || isTracked(entry.Name())):
			files = append(files, entry.Name())
		}
	}
	return w.view.listing(files, dirs)
}

// ignoredIn applies the guarded .gitignore files, which git can't read, to a directory's entries.
func (w worktree) ignoredIn(dir string, entries []os.DirEntry) map[string]bool {
	policy, hasRules := w.view.policy(), false
	for above := dir; len(above) >= len(w.checkout) && !hasRules; above = filepath.Dir(above) {
		rules := filepath.Join(above, ".gitignore")
		hasRules = stampOf(rules) != stamp{} && isGuarded(policy, rules)
	}
	if !hasRules {
		return nil
	}
	var input []byte
	for _, entry := range entries {
		input = append(append(input, "./"+filepath.Join(relativeTo(w.checkout, dir), entry.Name())...), 0)
	}
	output, _ := w.helper().git(input, "check-ignore", "-z", "--stdin", "--no-index") // it fails if none is ignored
	ignored := map[string]bool{}
	for path := range bytes.SplitSeq([]byte(output), []byte{0}) {
		ignored[filepath.Base(string(path))] = true
	}
	return ignored
}

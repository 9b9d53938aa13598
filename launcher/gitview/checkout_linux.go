package gitview

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"ackit/guard"
	"ackit/guard/git"
	"ackit/launcher/gitview/internal/odb"
	"ackit/sandbox/callout"
)

// Git never changes a protected file. Its unlink succeeds and does nothing, and what it writes is
// thrown away. When it then writes the index, the file gets the version that the index names, from
// the real store, if that version may be there. The few commands that write no index have their
// files changed at once, so that they still see a failure.
type pendingChange int

const (
	pendingWrite pendingChange = iota + 1
	pendingRemoval
	pendingDirectoryRemoval
)

// checksOut reports whether the process changes files only to match an index that it then writes.
func (p *process) checksOut() bool {
	switch p.subcommand {
	case "checkout", "checkout--worker", "switch", "reset", "merge", "merge-recursive", "pull", "rebase", "cherry-pick", "revert",
		"stash", "am", "read-tree", "sparse-checkout", "bisect", "bisect--helper", "clone", "commit":
		return true
	case "restore":
		return !p.has("-s", "--source") || p.has("-S", "--staged")
	case "apply":
		return p.has("--index", "-3", "--3way")
	case "checkout-index":
		return p.has("-u", "--index")
	}
	return false
}

// changeWorktree answers a change that git makes outside its own directories.
func (q *request) changeWorktree(c *command) (callout.Answer, error) {
	const handled = callout.Unlink | callout.Create | callout.Symlink | callout.Mkdir
	p := q.process
	if q.Decision.Allowed && q.Op == callout.Unlink && p.is("clean") && c.subcommand == "stash" && isDirectory(q.Entry) {
		if entries, _ := os.ReadDir(callout.ProcPath(q.File)); len(entries) > 0 {
			return done, nil // it holds what was left out of the stash
		}
	}
	if q.Decision.Allowed || p.is("worktree") || strings.Contains(q.Path+"/", "/.git/") || q.Op == callout.Mkdir && isDirectory(q.Entry) && c.pending[q.Path] == 0 {
		return callout.Answer{}, nil
	}
	path := q.Decision.Path
	w, found := q.view.worktreeAt(p.dir())
	if !found || !guard.Within(path, w.checkout) || path == w.checkout {
		return callout.Answer{}, nil
	}
	if q.Op == callout.Unlink && q.Flags&unix.AT_REMOVEDIR != 0 && !p.is("clean") {
		return q.removeDirectory(c, w), nil
	}
	refusal := fmt.Errorf("git can't change %s: it is %s", q.view.policy().Display(path), q.view.policy().Reason(q.Decision))
	rel := relativeTo(w.checkout, path)
	switch {
	case q.Op&handled == 0 || q.Op == callout.Create && q.Flags&unix.O_EXCL == 0 || !w.mayUpdate(w.newJudge(), rel):
		return callout.Answer{}, refusal
	case q.Op == callout.Mkdir && (p.checksOut() || p.is("checkout-index")):
		return done, c.makeDirectory(w, rel)
	case q.Op == callout.Symlink && (p.checksOut() || p.is("checkout-index")): // git looks at it at once
		version := odb.File{Path: rel, Mode: git.ModeSymlink, ID: findStandIn([]byte(q.Target))}
		if version.ID == "" {
			version.ID = odb.Hash(w.format, odb.Blob, []byte(q.Target))
		}
		return done, c.changeNow(w, version)
	case p.checksOut() && q.Op == callout.Unlink:
		c.postpone(q.Path, pendingRemoval)
		return done, nil
	case p.checksOut():
		c.postpone(q.Path, pendingWrite)
		return discardWrites(), nil
	case p.is("clean") && isDirectory(q.Entry) && c.removeDirectoryNow(path) == nil:
		return done, nil
	case p.is("apply", "checkout-index") || p.is("clean") && (c.subcommand == "stash" || !isDirectory(q.Entry) && q.view.own.has(path)):
		return q.changeWithoutIndex(c, w, rel, refusal)
	case p.is("restore"):
		return callout.Answer{}, &advisedError{refusal, "Add --staged, or use `git checkout COMMIT -- PATH`."}
	case p.is("clean"):
		return callout.Answer{}, &advisedError{refusal, "Leave it out with `git clean -e PATTERN`, or name what to remove."}
	}
	return callout.Answer{}, refusal
}

func (c *command) postpone(path string, change pendingChange) {
	if c.pending == nil {
		c.pending = map[string]pendingChange{}
	}
	c.pending[path] = change
}

// discardWrites gives git a file that no one will read. Git would not trust the stat of a device.
func discardWrites() callout.Answer { return serveFile(newMemoryFile()) }

// removeDirectory puts off the removal of a directory that git believes it has emptied.
func (q *request) removeDirectory(c *command, w worktree) callout.Answer {
	if !isDirectory(q.Entry) {
		return callout.Refusal(unix.ENOTDIR, "")
	}
	entries, err := os.ReadDir(callout.ProcPath(q.File))
	isLeft := func(entry os.DirEntry) bool {
		change := c.pending[filepath.Join(q.Path, entry.Name())]
		return change != pendingRemoval && change != pendingDirectoryRemoval
	}
	if err != nil || !q.process.checksOut() || !w.mayUpdate(w.newJudge(), relativeTo(w.checkout, q.Path)) || slices.ContainsFunc(entries, isLeft) {
		return callout.Refusal(unix.ENOTEMPTY, "")
	}
	c.postpone(q.Path, pendingDirectoryRemoval)
	return done
}

func (c *command) makeDirectory(w worktree, rel string) error {
	path := w.path(rel)
	switch c.pending[path] {
	case pendingDirectoryRemoval:
		delete(c.pending, path)
		return nil
	case pendingRemoval:
		if err := c.changeNow(w, odb.File{Path: rel}); err != nil {
			return err
		}
	}
	if name := filepath.Base(rel); name == guard.PolicyFileName || name == guard.MarkerName {
		return fmt.Errorf("%s can't be a directory", w.display(rel))
	}
	c.beforeChange(path)
	return at(path, func(name string) error { return os.Mkdir(name, 0o777) })
}

func (c *command) removeDirectoryNow(path string) error {
	c.beforeChange(path)
	return at(path, unix.Rmdir)
}

// changeNow gives one file a version, or with no id removes it.
func (c *command) changeNow(w worktree, version odb.File) error {
	real, err := w.index()
	if err != nil {
		return err
	}
	delete(c.pending, w.path(version.Path))
	return c.apply(w, real, []odb.File{version})
}

// changeWithoutIndex serves the commands whose result can be known before git writes it: the two
// halves of `git stash -u`, and applying the patch that was made of a file before it was displaced.
func (q *request) changeWithoutIndex(c *command, w worktree, rel string, refusal error) (callout.Answer, error) {
	p := q.process
	var version odb.File
	switch {
	case q.Op&(callout.Unlink|callout.Create) == 0:
		return callout.Answer{}, refusal
	case p.is("clean"):
		if isDirectory(q.Entry) || isGuarded(q.view.policy(), q.Path) && !q.view.own.has(q.Path) {
			return done, nil // it was left out of the stash too
		}
		return done, c.removeUntracked(w, rel)
	case p.is("checkout-index"):
		indexFile := filepath.Join(w.gitDir, "index")
		if other := p.getenv("GIT_INDEX_FILE"); other != "" {
			indexFile = git.Resolve(w.checkout, other)
		}
		if isGuarded(q.view.policy(), indexFile) {
			return callout.Answer{}, refusal
		}
		staged, err := new(indexCache).read(indexFile, w.format)
		if err != nil {
			return callout.Answer{}, err
		}
		entry, found := staged.find(rel)
		if !found {
			return callout.Answer{}, refusal
		}
		version = fileOf(entry)
	default:
		displaced, found := q.view.displaced.Load(q.Path)
		if !found || !q.appliesPatchFor(displaced.(displacement)) {
			return callout.Answer{}, refusal
		}
		version = displaced.(displacement).version
	}
	switch {
	case q.Op == callout.Create:
		return discardWrites(), c.changeNow(w, version)
	case version.ID == "":
		return done, c.changeNow(w, version)
	}
	return done, nil
}

// removeUntracked removes a task's output, or a file that a stash has just stored.
func (c *command) removeUntracked(w worktree, rel string) error {
	file := w.lstat(rel)
	stored, err := w.storeFiles([]odb.File{{Path: rel, Mode: file.mode}})
	if err != nil {
		return err
	}
	if err := w.keepCopy(stored[0]); err != nil {
		return err
	}
	return c.write(w, odb.File{Path: rel}, nil)
}

// appliesPatchFor looks in the caller's patches for the line that names both versions.
func (q *request) appliesPatchFor(d displacement) bool {
	const shortestID, largestPatch = 7, 256 << 20
	p, policy := q.process, q.view.policy()
	if p.has("-R", "--reverse") {
		return false
	}
	patches := p.operands("--whitespace", "--directory", "--exclude", "--include", "-p", "-C")
	if input, err := os.Readlink(procFile(p.pid, "fd/0")); err == nil && len(patches) == 0 {
		patches = []string{input}
	}
	abbreviate := func(id odb.ID) string { return (id.String() + "0000000")[:shortestID] }
	wanted := regexp.MustCompile(`(?m)^index ` + abbreviate(d.replacement) + `[0-9a-f]*\.\.` + abbreviate(d.version.ID))
	for _, patch := range patches {
		for _, dir := range []string{p.dir(), p.getenv("PWD")} {
			path := git.Resolve(dir, patch)
			if content, err := readFile(path, largestPatch); err == nil && !isGuarded(policy, path) && wanted.Match(content) {
				return true
			}
		}
	}
	return false
}

func (w worktree) conflictError(rel string) error {
	return fmt.Errorf("%s has a conflict, which can't be resolved in a session because the file is protected", w.display(rel))
}

// settle makes the changes that git believes it has made in a checkout, as its new index describes them.
func (c *command) settle(w worktree, real, new *index) error {
	var versions []odb.File
	var directories []string
	for path, change := range c.pending {
		if w.checkout == "" || !guard.Within(path, w.checkout) {
			continue
		}
		rel := relativeTo(w.checkout, path)
		entry, isStaged := new.find(rel)
		switch {
		case change == pendingDirectoryRemoval:
			directories = append(directories, path)
		case change == pendingRemoval:
			versions = append(versions, odb.File{Path: rel})
		case !isStaged:
			return w.conflictError(rel)
		default:
			versions = append(versions, fileOf(entry))
		}
		delete(c.pending, path)
	}
	if err := c.apply(w, real, versions); err != nil {
		return err
	}
	slices.Sort(directories)
	for _, dir := range slices.Backward(directories) {
		if err := c.removeDirectoryNow(dir); err != nil && !errors.Is(err, unix.ENOTEMPTY) && !isMissing(err) {
			return err
		}
	}
	return nil
}

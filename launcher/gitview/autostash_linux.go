package gitview

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"ackit/launcher/gitview/internal/odb"
	"ackit/sandbox/callout"
)

// If an autostash can't be applied, git hides why, tries to store it, and reports success whatever happens.

// checkAutostash refuses a rebase or a merge whose autostash would have to be merged into a protected
// file. It comes when git moves the branch, which is the last step whose failure git reports.
func (q *request) checkAutostash() error {
	movesBranch := q.Op == callout.Rename && strings.HasPrefix(q.to.rel, "refs/heads/")
	if !movesBranch || !q.process.is("rebase", "merge", "pull") {
		return nil
	}
	w := q.callerWorktree()
	for _, name := range []string{"rebase-merge/autostash", "rebase-apply/autostash", "MERGE_AUTOSTASH"} {
		content, _ := readFile(filepath.Join(w.gitDir, name), 1<<10)
		stash := odb.ParseID(w.format, strings.TrimSpace(string(content)))
		if stash == "" {
			continue
		}
		if path := w.findProtectedMerge(stash); path != "" {
			return fmt.Errorf("%s is protected, and its uncommitted change can't be merged with the new version in a session", w.display(path))
		}
	}
	return nil
}

// findProtectedMerge returns a protected path that a stash changes, and whose staged content is now a third one.
func (w worktree) findProtectedMerge(id odb.ID) (path string) {
	staged, err := w.index()
	judge := w.newJudge()
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if err != nil || w.open() != nil {
		return ""
	}
	reader := w.store.NewReader()
	stash, err := reader.Commit(id)
	if err != nil || len(stash.Parents) == 0 {
		return ""
	}
	base, _ := reader.Commit(stash.Parents[0])
	check := func(file odb.File) {
		before, _ := reader.Lookup(base.Tree, file.Path)
		after, _ := reader.Lookup(stash.Tree, file.Path)
		entry, _ := staged.find(file.Path)
		if now := fileOf(entry).ID; before.ID != after.ID && now != before.ID && now != after.ID && judge.isProtected(file.Path) {
			path = file.Path
		}
	}
	_ = reader.Introduced(stash.Tree, []odb.ID{base.Tree}, check) // what is missed is refused later
	_ = reader.Introduced(base.Tree, []odb.ID{stash.Tree}, check)
	return path
}

// refuseAgain answers the later changes of a refused command. Where checkAutostash saw no branch move,
// as on a detached HEAD, only a signal can keep git from reporting success. The note comes first.
func (c *command) refuseAgain(p *process) callout.Answer {
	if !p.is("stash") || !slices.Contains(p.args, "store") || p.pid == c.root.pid {
		return callout.Refusal(0, "")
	}
	if !c.isEnding {
		c.isEnding = true
		return callout.Answer{Verdict: callout.Again, Note: c.refusal}
	}
	var parents []int
	for _, pid := identify(p.pid); pid > 1 && !slices.Contains(parents, c.root.pid); _, pid = identify(pid) {
		parents = append(parents, pid)
	}
	if slices.Contains(parents, c.root.pid) && c.root.isAlive() {
		for _, pid := range parents {
			_ = unix.Kill(pid, unix.SIGPIPE) // the one signal of which shells say nothing
		}
	}
	return callout.Refusal(0, "")
}

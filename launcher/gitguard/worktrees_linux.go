package gitguard

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"ackit/guard"
	"ackit/guard/fsutil"
	"ackit/guard/git"
	"ackit/sandbox/callout"
)

// recordWorktree also has a new worktree's policy file start as the workspace's, or else a launch
// there would have only the rules of the commit that the session chose.
func (g *Guard) recordWorktree(worktree string) error {
	policy := g.Policy()
	own := filepath.Join(policy.Repository.Top, guard.PolicyFileName)
	return policy.ChangeGitRecord(func(record *guard.GitRecord) {
		record.Worktrees = sortedUnion(record.Worktrees, worktree)
		present := guard.ReadPolicyVersion(own)
		if history := record.Policies[own].Then(present, nil); present != nil || len(history.Versions) > 2 {
			record.SetPolicy(filepath.Join(worktree, guard.PolicyFileName), history)
		}
	})
}

func sortedUnion(list []string, more ...string) []string {
	return slices.Compact(slices.Sorted(slices.Values(append(list, more...))))
}

// recordWorktrees comes before a session cuts the ties between git and a worktree.
func (g *Guard) recordWorktrees() error {
	worktrees := slices.DeleteFunc(slices.Clone(g.Policy().Worktrees()), func(worktree string) bool { return !fsutil.IsDir(worktree) })
	record, err := g.Policy().ReadGitRecord()
	if err != nil || !slices.ContainsFunc(worktrees, func(worktree string) bool { return !slices.Contains(record.Worktrees, worktree) }) {
		return err
	}
	return g.Policy().ChangeGitRecord(func(record *guard.GitRecord) {
		record.Worktrees = sortedUnion(record.Worktrees, worktrees...)
	})
}

// checkWorktreeMove keeps a worktree where git names it, and remembers it before git's part is moved.
func (g *Guard) checkWorktreeMove(call *callout.Call) error {
	policy, from := g.Policy(), call.From.Path
	if policy.Repository == nil || call.Op != callout.Rename {
		return nil
	}
	if makesDirectory(call) && slices.ContainsFunc(policy.Worktrees(), func(worktree string) bool { return guard.Within(worktree, from) }) {
		return refusal("moving " + policy.Display(from) + " is refused: a worktree can't be moved during a session. Remove it and add another, or ask the user to move it.")
	}
	if dirs := policy.Repository.CommonDir + "/worktrees"; guard.Within(dirs, from) || filepath.Dir(from) == dirs || g.classify(from).kind == backPointer {
		return g.recordWorktrees()
	}
	return nil
}

// tidyRecord forgets the worktrees that hold nothing to protect, and the policy files that are the user's again.
func (g *Guard) tidyRecord() error {
	policy := g.Policy()
	if !fsutil.Exists(policy.GitRecordFile) {
		return nil
	}
	return policy.ChangeGitRecord(func(record *guard.GitRecord) {
		record.Worktrees = slices.DeleteFunc(record.Worktrees, func(worktree string) bool {
			if repo := git.Open(worktree); repo != nil {
				return repo.CommonDir != policy.Repository.CommonDir // the user has put another project there
			}
			protected, err := g.protectedFiles(worktree)
			return len(protected) == 0 && (err == nil || errors.Is(err, fs.ErrNotExist))
		})
		maps.DeleteFunc(record.Policies, func(path string, history guard.CheckedOutPolicy) bool {
			present := guard.ReadPolicyVersion(path)
			isGone := !fsutil.IsDir(filepath.Dir(path)) && !guard.Within(path, policy.Workspace)
			return isGone || !history.Explains(present) || history.IsTightening(present)
		})
	})
}

// protectedFiles lists what the session may not delete in a worktree, but for its ".git".
func (g *Guard) protectedFiles(worktree string) (paths []string, err error) {
	policy := g.Policy()
	err = filepath.WalkDir(worktree, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || path == worktree+"/.git" {
			return err
		}
		if !policy.Decide(guard.Request{Op: guard.Write, Path: path, Kind: guard.KindOf(entry.Type())}).Allowed {
			paths = append(paths, path)
		}
		return nil
	})
	return paths, err
}

// isRemovable is true of the files of submodules and of other worktrees, which git removes with them.
func (g *Guard) isRemovable(path string) bool {
	repo := g.Policy().Repository
	switch {
	case repo == nil || repo.GitDir != repo.CommonDir && guard.Within(path, repo.GitDir):
		return false
	case guard.Within(path, repo.CommonDir):
		return guard.Within(path, repo.CommonDir+"/modules") || guard.Within(path, repo.CommonDir+"/worktrees")
	}
	return path != repo.Top+"/.git" && strings.Contains(path+"/", "/.git/") && g.covers(path)
}

func (g *Guard) unlink(call *callout.Call) (callout.Answer, error) {
	if g.name(call.Path) == "gitdir" && g.isOwn(filepath.Dir(call.Path)) {
		if err := g.recordWorktrees(); err != nil {
			return proceed, err
		}
	}
	switch {
	case call.Decision.Allowed:
		return proceed, nil
	case !g.isRemovable(call.Path):
		return g.rewriteSame(call)
	}
	return done, unix.Unlinkat(int(call.Dir.Fd()), filepath.Base(call.Path), call.Flags)
}

// beforeRemoval answers a read. `git worktree remove` reads the worktree's ".git" before it deletes
// anything, and that is the last moment to refuse it whole.
func (g *Guard) beforeRemoval(call *callout.Call) (callout.Answer, error) {
	worktree := filepath.Dir(call.Path)
	if filepath.Base(call.Path) != ".git" || !g.isRemoving(call, worktree) {
		return proceed, nil
	}
	_, err := g.disposableFiles(worktree)
	if err == nil {
		g.removing.Store(&worktree)
		g.Refresh()
	}
	return proceed, err
}

// isRemoving may be fooled. A caller then gains only what git would do: the whole worktree goes.
func (g *Guard) isRemoving(call *callout.Call, worktree string) bool {
	policy := g.Policy()
	if call.Program != "git" || !slices.Contains(policy.Worktrees(), worktree) || guard.Within(policy.Workspace, worktree) {
		return false
	}
	line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", call.PID))
	return bytes.Contains(line, []byte("\x00worktree\x00remove\x00"))
}

// disposableFiles returns a linked worktree's protected files, if git or the workspace has each one's content.
func (g *Guard) disposableFiles(worktree string) ([]string, error) {
	policy := g.Policy()
	refuse := func(why string) error {
		return refusal("removing the worktree " + policy.Display(worktree) + " is refused: " + why + ". Ask the user to remove it outside the session.")
	}
	repo := git.Open(worktree)
	if repo == nil || repo.GitDir == repo.CommonDir || !mayWrite(policy, callout.Entry{Path: worktree}) {
		return nil, refuse("the session may not write there")
	}
	protected, err := g.protectedFiles(worktree)
	index, indexErr := repo.ReadIndex()
	if err := errors.Join(err, indexErr); err != nil {
		return nil, refuse(fsutil.Printable(err.Error()))
	}
	isStaged := repo.Staged(index)
	for _, path := range protected {
		if name := path[len(worktree)+1:]; !isStaged(path) && !sameContent(path, filepath.Join(policy.Repository.Top, name)) {
			return nil, refuse("the protected file " + fsutil.Printable(name) + " in it has changes that exist nowhere else")
		}
	}
	return protected, nil
}

func sameContent(a, b string) bool {
	first, firstErr := readPlain(a)
	second, secondErr := readPlain(b)
	return firstErr == nil && secondErr == nil && bytes.Equal(first, second)
}

// removeWorktree does the work of `git worktree remove` at its first deletion, which comes after
// git's own checks. Git takes the files that it then misses for deleted.
func (g *Guard) removeWorktree(call *callout.Call) (isDone bool, err error) {
	worktree := g.removing.Load()
	if worktree == nil || call.Op != callout.Unlink || !guard.Within(call.Path, *worktree) || !g.isRemoving(call, *worktree) {
		return false, nil
	}
	if _, err := g.disposableFiles(*worktree); err != nil {
		return false, err
	}
	parent, err := pinDir(filepath.Dir(*worktree))
	if err != nil {
		return false, err
	}
	defer parent.Close()
	_ = filepath.WalkDir(*worktree, func(path string, _ fs.DirEntry, _ error) error {
		g.BeforeChange(path)
		return nil
	})
	g.removing.Store(nil)
	g.Refresh()
	return true, os.RemoveAll(filepath.Join(callout.ProcPath(parent), filepath.Base(*worktree)))
}

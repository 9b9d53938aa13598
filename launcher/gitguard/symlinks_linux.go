package gitguard

import (
	"io/fs"
	"path/filepath"

	"ackit/guard/fsutil"
	"ackit/sandbox/callout"
)

// Git follows a symlink anywhere in its directory. With logs/HEAD leading to ~/.bashrc, the user's next
// commit would append a line to that file. With MERGE_MSG leading to .env, it would be the message.

// isInGitDir reports whether path lies in a git directory that git can use. The workspace may itself lie in one.
func (g *Guard) isInGitDir(path string) bool {
	policy := g.Policy()
	for dir := filepath.Dir(path); dir != "/" && (policy.Repository == nil || dir != policy.Repository.Top); dir = filepath.Dir(dir) {
		if g.name(dir) == ".git" || g.isInUse(dir) && g.looksLikeGitDir(dir) {
			return g.covers(path)
		}
	}
	return false
}

// isInUse tells a git directory from a source directory that happens to hold "objects" and "refs".
func (g *Guard) isInUse(dir string) bool { return g.has(dir, "HEAD") || g.has(dir, "worktrees") }

// has is also true of a name that a call may be about to make.
func (g *Guard) has(dir, name string) bool {
	return g.expected[dir+"/"+name] || fsutil.Exists(dir+"/"+name)
}

// checkNewGitDir refuses a new entry that completes a git directory, if that holds a symlink.
func (g *Guard) checkNewGitDir(call *callout.Call, name string) error {
	dir := filepath.Dir(call.Path)
	isNeeded := name == "HEAD" || name == "objects" || name == "refs" || name == "worktrees" && !fsutil.Exists(dir+"/HEAD")
	if call.File != nil || !isNeeded || !g.has(dir, "objects") || !g.has(dir, "refs") || !g.isInUse(dir) {
		return nil
	}
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type() == fs.ModeSymlink {
			return g.refuse(path, errSymlink)
		}
		return err
	})
}

// isSymlinkProbe is true of the link with which `git init` tests the filesystem. Git never follows
// that name, and it leads to a neighbour, which is protected as the link's own name is.
func (g *Guard) isSymlinkProbe(call *callout.Call) bool {
	matched, _ := filepath.Match("t??????", filepath.Base(call.Path))
	return matched && call.Target == "testing" && (g.isModuleOrWorktreeDir(call.Path) || !g.leadsToGitFiles(call.Path))
}

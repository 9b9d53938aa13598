package gitguard

import (
	"errors"
	"io/fs"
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

// A kind is how git obeys a file.
type kind int

const (
	ordinary      kind = iota
	config             // settings, some of which name programs
	hook               // a program
	pointer            // a ".git" that names the git directory
	commonPointer      // "commondir", which names the directory with the configuration and the hooks
	backPointer        // "gitdir", which names a linked worktree
	todo               // the commands that a rebase has yet to run
	strategy           // the end of the name of the program that a rebase merges with
	pickOptions        // the same for a cherry-pick, in the syntax of a configuration
	oldRemote          // a URL, from before remotes were in the configuration
)

const todoName = "git-rebase-todo"

// kindByPath lists the files that git obeys, but for hooks, by their paths in a git directory.
var kindByPath = map[string]kind{
	"config": config, "config.worktree": config, "commondir": commonPointer, "gitdir": backPointer,
	"rebase-merge/" + todoName: todo, "rebase-merge/strategy": strategy, "sequencer/opts": pickOptions,
	"remotes/origin": oldRemote, "branches/origin": oldRemote,
}

// folders are the directories of a git directory that hold such files, or other git directories.
var folders = []string{"hooks", "rebase-merge", "sequencer", "remotes", "branches", "modules", "worktrees"}

var watchedNames = slices.Concat(git.HookNames, folders, []string{
	".git", "HEAD", "objects", "refs", "config", "config.worktree", "commondir", "gitdir", todoName, "strategy", "opts", "origin",
})

// A gitFile is a path, and what git takes it for.
type gitFile struct {
	path   string
	kind   kind
	gitDir string
}

// name is the last component of a path, as the filesystem compares it.
func (g *Guard) name(path string) string {
	if g.Policy().FoldCase {
		path = strings.ToLower(path)
	}
	return filepath.Base(path)
}

// covers reports whether git directories at path are judged: the user may well run git there.
func (g *Guard) covers(path string) bool {
	return g.Policy().InCheckout(path) || g.targets.holds(path)
}

func (g *Guard) classify(path string) gitFile {
	file := g.classifyAmong(path, g.isGitDir)
	if file.kind != ordinary && (!g.covers(path) || g.isGranted(file)) {
		file.kind = ordinary
	}
	return file
}

func (g *Guard) classifyAmong(path string, isGitDir func(string) bool) gitFile {
	dir := filepath.Dir(path)
	name, folder := g.name(path), g.name(dir)
	switch isHookName := slices.Contains(git.HookNames, name); {
	case name == ".git":
		return gitFile{path, pointer, path}
	case name == "commondir" || kindByPath[name] != ordinary && isGitDir(dir):
		return gitFile{path, kindByPath[name], dir}
	case kindByPath[folder+"/"+name] != ordinary && isGitDir(filepath.Dir(dir)):
		return gitFile{path, kindByPath[folder+"/"+name], filepath.Dir(dir)}
	case isHookName && (folder == "hooks" && isGitDir(filepath.Dir(dir)) || slices.Contains(g.hookDirsAround(dir), dir)):
		return gitFile{path, hook, filepath.Dir(dir)}
	}
	return gitFile{path: path}
}

// isGranted reports whether the user has named the file, or a directory inside its git directory, as writable.
func (g *Guard) isGranted(file gitFile) bool {
	return slices.ContainsFunc(g.Policy().Rules, func(rule guard.Rule) bool {
		isGrant := rule.Origin == guard.Trusted && (rule.Effect == guard.Grant || rule.Effect == guard.WriteRoot) && rule.Glob == ""
		return isGrant && guard.Within(file.path, rule.Path) && (rule.Path == file.path || !guard.Within(file.gitDir, rule.Path))
	})
}

// isGitDir is true of a directory that git would take for one, or would make into one.
func (g *Guard) isGitDir(dir string) bool {
	return g.looksLikeGitDir(dir) || g.isModuleOrWorktreeDir(dir)
}

// looksLikeGitDir leaves out HEAD, which a directory that "commondir" names does not need.
func (g *Guard) looksLikeGitDir(dir string) bool {
	has := func(name string) bool { return fsutil.Exists(dir + "/" + name) }
	return g.name(dir) == ".git" || has("commondir") && !fsutil.IsDir(dir+"/commondir") || has("objects") && has("refs")
}

// isModuleOrWorktreeDir is true of where git keeps a submodule's or a linked worktree's directory, or may come to.
func (g *Guard) isModuleOrWorktreeDir(path string) bool {
	for dir := filepath.Dir(path); dir != "/"; dir = filepath.Dir(dir) {
		if name := g.name(dir); name != "modules" && name != "worktrees" || !g.looksLikeGitDir(filepath.Dir(dir)) {
			continue
		}
		for between := filepath.Dir(path); between != dir; between = filepath.Dir(between) {
			if g.looksLikeGitDir(between) {
				return false
			}
		}
		return true
	}
	return false
}

// checkMove refuses what would put unjudged files in a git directory all at once, or give a judged
// one a second name. On EXDEV, programs copy instead.
func (g *Guard) checkMove(call *callout.Call) error {
	if call.Op == callout.Link && g.classify(call.From.Path).kind != ordinary {
		return unix.EXDEV
	}
	if call.Op == callout.Rename && call.Flags&unix.RENAME_EXCHANGE != 0 {
		for _, path := range []string{call.Path, call.From.Path} {
			if g.leadsToGitFiles(path) || slices.Contains(watchedNames, g.name(path)) && g.covers(path) {
				return unix.EINVAL // as on a filesystem that can't exchange
			}
		}
	}
	if call.File == nil && g.name(call.Path) == ".git" && g.covers(call.Path) {
		if err := g.checkNewCheckout(filepath.Dir(call.Path)); err != nil {
			return err
		}
	}
	if err := g.checkWorktreeMove(call); err != nil {
		return err
	}
	isFile := call.Op&(callout.Create|callout.Write|callout.Mknod|callout.Link|callout.Rename) != 0 && !makesDirectory(call)
	switch {
	case isFile && g.targets.is(call.Path):
		return g.refuse(call.Path, errors.New("a repository names it as a remote or as its git directory"))
	case makesSymlink(call) && !g.isSymlinkProbe(call) && (g.leadsToGitFiles(call.Path) || g.isInGitDir(call.Path)):
		return g.refuse(call.Path, errSymlink)
	case call.Op != callout.Rename || !makesDirectory(call):
	case !g.leadsToGitFiles(call.Path):
		if g.isInGitDir(call.Path) { // it may hold a symlink
			return unix.EXDEV
		}
	case !g.covers(call.From.Path) || !g.looksLikeGitDir(call.From.Path) || g.isFolder(call.Path) || g.leadsToHooks(call.Path) || g.targets.isBeneath(call.Path):
		return unix.EXDEV
	}
	return nil
}

// leadsToGitFiles is true of the directories that git passes through on its way to the files that it obeys.
func (g *Guard) leadsToGitFiles(path string) bool {
	if g.targets.is(path) || g.targets.isBeneath(path) {
		return true
	}
	return (g.name(path) == ".git" || g.isFolder(path) || g.isModuleOrWorktreeDir(path) || g.leadsToHooks(path)) && g.covers(path)
}

func (g *Guard) isFolder(path string) bool {
	return slices.Contains(folders, g.name(path)) && g.isGitDir(filepath.Dir(path))
}

// beforeNewEntry judges the files of a directory that the call would make into a git directory.
func (g *Guard) beforeNewEntry(call *callout.Call) error {
	const makes = callout.Create | callout.Mknod | callout.Mkdir | callout.Symlink | callout.Link | callout.Rename
	dir, name := filepath.Dir(call.Path), g.name(call.Path)
	if strings.EqualFold(name, "HEAD") { // the one such name in capitals
		name = "HEAD"
	}
	if call.Op&makes == 0 || !slices.Contains(watchedNames, name) || !g.covers(call.Path) {
		return nil
	}
	// A new directory is empty, and is harmless under any other name.
	if call.Op != callout.Mkdir || name == "objects" || name == "refs" || name == "worktrees" {
		g.expected[filepath.Join(dir, name)] = true
	}
	if err := g.checkNewGitDir(call, name); err != nil {
		return err
	}
	if (name == "objects" || name == "refs") && g.has(dir, "objects") && g.has(dir, "refs") && !g.looksLikeGitDir(dir) {
		return g.judgeAsNew(dir)
	}
	return nil
}

// judgeAsNew judges what a directory holds as new, and replaces each file with a copy.
func (g *Guard) judgeAsNew(dir string) error {
	pinned, err := pinDir(dir)
	if err != nil {
		return err
	}
	defer pinned.Close()
	for _, name := range []string{"config", "config.worktree"} {
		// A call that is still on its way then finds another file, and is asked about again.
		if path := callout.ProcPath(pinned) + "/" + name; g.expected[dir+"/"+name] && !fsutil.Exists(path) {
			_ = unix.Mknod(path, unix.S_IFREG|0o644, 0)
		}
	}
	isGitDir := func(other string) bool { return guard.Within(other, dir) }
	for _, name := range slices.Concat(folders, []string{"config", "config.worktree", "gitdir"}) {
		err := filepath.WalkDir(filepath.Join(dir, name), func(path string, entry fs.DirEntry, err error) error {
			file := g.classifyAmong(path, isGitDir)
			switch {
			case errors.Is(err, fs.ErrNotExist):
				return nil
			case err != nil:
				return err
			case entry.Type() == fs.ModeSymlink && (filepath.Dir(path) == dir || name == "modules" || name == "worktrees"):
				return g.refuse(path, errSymlink)
			case entry.IsDir() || file.kind == ordinary:
				return nil
			}
			return g.judgeAndCopy(file)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (g *Guard) judgeAndCopy(file gitFile) error {
	dir, err := pinDir(filepath.Dir(file.path))
	if err != nil {
		return err
	}
	defer dir.Close()
	path := filepath.Join(callout.ProcPath(dir), filepath.Base(file.path))
	info, err := os.Lstat(path)
	if err != nil {
		return err
	}
	// Judging a file tells something of its content, and the copy is a change.
	if !mayWrite(g.withoutGitRules(), callout.Entry{Path: file.path}) {
		return g.refuse(filepath.Dir(file.path), errors.New("it would become a git directory"))
	}
	content, err := readPlain(path)
	if err == nil {
		content, err = g.judge(file, nil, content)
	}
	if err != nil {
		return g.refuse(file.path, err)
	}
	return install(path, content, info)
}

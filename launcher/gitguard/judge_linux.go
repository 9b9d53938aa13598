package gitguard

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"ackit/guard"
	"ackit/guard/git"
)

var (
	errHook          = errors.New("it is one of git's hooks")
	errCommonPointer = errors.New("it may only lead from a linked worktree to the repository that holds it")
	errSymlink       = errors.New("git would follow a symlink there to any other file")
)

// judge returns what the file may hold in place of before, or why it may not change so.
func (g *Guard) judge(file gitFile, before, after []byte) ([]byte, error) {
	switch file.kind {
	case config:
		return after, g.judgeConfig(file, before, after)
	case hook:
		if isLFSHook(after, file.path) && (len(before) == 0 || isLFSHook(before, file.path)) || len(before) == 0 && g.isTemplateHook(after, file.path) {
			return after, nil
		}
		return nil, errHook
	case pointer:
		return after, g.judgePointer(file, before, after)
	case commonPointer:
		return after, g.judgeCommonPointer(file, after)
	case backPointer:
		return after, g.judgeBackPointer(file, before, after)
	case todo:
		return confineCommands(before, after), nil
	case strategy:
		return after, judgeStrategy(string(after))
	case pickOptions:
		options, err := git.ParseConfig(after)
		for _, setting := range options.All("options.strategy") {
			err = errors.Join(err, judgeStrategy(setting.Value))
		}
		return after, err
	}
	return nil, errors.New("it would name a remote; use `git remote add`")
}

// layoutKeys say how the workspace's own repository is read, so ackit must be able to rely on them.
var layoutKeys = []string{"core.bare", "core.worktree", "extensions.objectformat", "extensions.refstorage"}

func (g *Guard) judgeConfig(file gitFile, before, after []byte) error {
	old, oldErr := git.ParseConfig(before)
	changed, err := git.ParseConfig(after)
	if err != nil || oldErr != nil {
		return git.ErrConfigSyntax
	}
	if !g.keepsHooksPath(file, old, changed) {
		g.Warn(fmt.Sprintf("git's hooks were not enabled or changed: the session tried to set core.hooksPath to %q in %s, as husky's first install does; "+
			"run that install outside ackit", changed.Get("core.hookspath"), g.Policy().Display(file.path)))
		return errors.New("it sets core.hooksPath, so the hooks are NOT enabled, whatever the installer reports")
	}
	if err := git.CheckChange(withoutHooksPath(old), withoutHooksPath(changed)); err != nil {
		return err
	}
	added := changed.Without(old)
	if g.isOwn(file.gitDir) {
		for _, setting := range slices.Concat(added, old.Without(changed)) {
			if slices.Contains(layoutKeys, setting.Key()) {
				return fmt.Errorf("%s can't change during a session", setting.Key())
			}
		}
	}
	for _, setting := range added.All("core.worktree") {
		if git.DirOf(git.Resolve(file.gitDir, setting.Value)) != file.gitDir {
			return errors.New("core.worktree must name the checkout whose .git leads here")
		}
	}
	return g.judgeRemotes(file, old, changed)
}

// isOwn reports whether a git directory is that of the workspace, or of another of its worktrees.
func (g *Guard) isOwn(gitDir string) bool {
	repo := g.Policy().Repository
	return repo != nil && (gitDir == repo.CommonDir || filepath.Dir(gitDir) == filepath.Join(repo.CommonDir, "worktrees"))
}

// plainTarget returns the path in a pointer, unless a symlink could come to change its meaning unseen.
func plainTarget(content []byte, dir, prefix string) (string, error) {
	target := git.ParsePointer(content, dir, prefix)
	written := strings.TrimRight(strings.TrimPrefix(string(content), prefix), "\r\n")
	direct := written
	if !filepath.IsAbs(written) {
		direct = filepath.Join(dir, written)
	}
	if target == "" || filepath.Clean(written) != written || direct != target {
		return "", errors.New("it must hold one plain path, with no symlink on the way")
	}
	return target, nil
}

func (g *Guard) judgePointer(file gitFile, before, after []byte) error {
	checkout := filepath.Dir(file.path)
	gitDir, err := plainTarget(after, checkout, git.LinkPrefix)
	switch repo := g.Policy().Repository; {
	case err != nil:
		return err
	case !g.Policy().InCheckout(gitDir):
		return errors.New("the git directory that it names lies outside the workspace")
	case gitDir == git.ParsePointer(before, checkout, git.LinkPrefix):
	case repo != nil && (checkout == repo.Top || g.isOwn(gitDir) && git.CheckoutOf(gitDir) != checkout):
		return errors.New("it would change which files belong to the workspace's repository")
	}
	g.addTargets(gitDir)
	return nil
}

func (g *Guard) judgeCommonPointer(file gitFile, content []byte) error {
	worktrees := filepath.Dir(file.gitDir)
	if string(content) != "../..\n" || filepath.Base(worktrees) != "worktrees" || !g.looksLikeGitDir(filepath.Dir(worktrees)) {
		return errCommonPointer
	}
	return nil
}

// judgeBackPointer makes a new worktree of the workspace's repository a mirror for good.
func (g *Guard) judgeBackPointer(file gitFile, before, after []byte) error {
	if !g.isOwn(file.gitDir) {
		return nil
	}
	policy := g.Policy()
	dotGit := git.ParsePointer(after, file.gitDir, "")
	worktree := filepath.Dir(dotGit)
	entries, err := os.ReadDir(worktree)
	isEmpty := err == nil && !slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return entry.Name() != ".git" })
	switch {
	case len(before) > 0 || file.gitDir == policy.Repository.CommonDir:
		return errors.New("a worktree can't be moved during a session")
	case filepath.Base(dotGit) != ".git" || !isEmpty || !policy.Check(guard.Write, worktree).Allowed:
		return errors.New("a new worktree must be an empty directory that the session may write to")
	}
	return g.recordWorktree(worktree)
}

// judgeStrategy refuses a name with which git would run "git-merge-NAME" from the checkout.
func judgeStrategy(name string) error {
	if strings.Contains(name, "/") {
		return errors.New("a merge strategy's name can't be a path")
	}
	return nil
}

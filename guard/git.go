package guard

import (
	"os"
	"path/filepath"
	"slices"

	"ackit/guard/fsutil"
	"ackit/guard/git"
)

func (l *loader) findRepository(top string) *git.Repository {
	if !fsutil.Exists(filepath.Join(top, ".git")) || l.mayBePlanted(top, ".git") {
		return nil
	}
	return git.Open(top)
}

// findWorktrees makes the repository's other checkouts mirrors of this one.
func (l *loader) findWorktrees() (err error) {
	if l.Repository == nil {
		return nil
	}
	l.GitRecordFile, l.worktrees = gitRecordFile(l.env, l.Repository.CommonDir), new(worktreeCache)
	if l.record, err = l.ReadGitRecord(); err != nil {
		return err
	}
	l.FirstScan = *l.scanWorktrees(l.record.Worktrees)
	for _, worktree := range l.FirstScan.Paths {
		l.Mirrors = append(l.Mirrors, Mirror{Path: worktree, Of: l.Repository.Top})
	}
	return nil
}

func (l *loader) addGit() {
	user := l.protectGitConfig(git.UserConfigs(l.Home, l.env.get)...)
	l.protectHooks(user, "")
	for _, template := range user.All("init.templatedir") {
		l.protectForGit("git's template for new repositories", git.ExpandPath(template.Value, "", l.Home), "hooks", "config")
	}
	if repo := l.Repository; repo != nil {
		l.builtIn(builtIn(Except, "ackit's record of the repository"), l.GitRecordFile, ".")
		l.protectGitDir(repo.CommonDir, user)
		l.protectPointer(repo.Top)
		l.protectEmbeddedSubmodules(repo.Top, user)
		// A ".git" that came in an archive could point at any of the user's repositories.
		if Within(repo.CommonDir, repo.Top) || git.CheckoutOf(repo.GitDir) == repo.Top {
			l.builtIn(builtIn(Grant, "the git directory"), repo.CommonDir, ".")
		} else if l.Git == GitCommit && !slices.ContainsFunc(l.Rules, func(r Rule) bool { return r.Origin == Trusted && r.Path == repo.CommonDir }) {
			l.Warnings = append(l.Warnings, "the git directory does not point back to this checkout, so it is read-only; to commit, pass --write "+fsutil.Printable(repo.CommonDir))
		}
	}
	if l.Git == GitCommit {
		return
	}
	rule := builtIn(Control, `the policy's "git" setting`).withID(GitAccessRule)
	if l.Git == GitHidden {
		rule.Effect = Guard
	}
	l.builtIn(rule, l.Workspace, "**/.git")
	if l.Repository != nil {
		l.builtIn(rule, l.Repository.CommonDir, ".")
	}
}

func (l *loader) protectForGit(why, base string, entries ...string) {
	l.builtIn(builtIn(Control, why).withID(GitProgramRule), base, entries...)
}

// protectGitDir protects what makes git run programs, in a repository and in its submodules.
func (l *loader) protectGitDir(dir string, user git.Config) {
	l.protectForGit("git's hooks", dir, "hooks")
	l.protectForGit("git's remotes", dir, "remotes", "branches")
	shared := l.protectGitConfig(filepath.Join(dir, "config"))
	for _, worktree := range git.WorktreeDirs(dir) {
		own := l.protectGitConfig(filepath.Join(worktree, "config.worktree"))
		checkout := git.CheckoutOf(worktree)
		if worktree == l.Repository.GitDir {
			checkout = l.Repository.Top
		}
		l.protectForGit("where git finds its configuration", worktree, "commondir", "gitdir")
		l.protectPointer(checkout)
		l.protectHooks(slices.Concat(user, shared, own), checkout)
	}
	for _, module := range git.ModuleDirs(dir) {
		l.protectGitDir(module, user)
	}
}

// protectEmbeddedSubmodules covers those whose git directory is in their own checkout.
func (l *loader) protectEmbeddedSubmodules(top string, user git.Config) {
	modules, _ := git.ReadConfig(filepath.Join(top, ".gitmodules")) // it may be in a conflict
	for _, setting := range modules {
		if setting.Name != "path" {
			continue
		}
		checkout := git.Resolve(top, setting.Value)
		if checkout != top && Within(checkout, top) && fsutil.IsDir(filepath.Join(checkout, ".git")) {
			l.protectGitDir(git.DirOf(checkout), user)
			l.protectEmbeddedSubmodules(checkout, user)
		}
	}
}

func (l *loader) protectPointer(checkout string) {
	const why = "where git finds its configuration"
	switch info, err := os.Lstat(filepath.Join(checkout, ".git")); {
	case checkout == "" || err != nil || info.IsDir():
	case info.Mode().IsRegular():
		l.protectForGit(why, checkout, ".git")
	default: // a symlink, which a rule beneath it holds in place
		l.protectForGit(why, checkout, ".git/commondir")
	}
}

// protectGitConfig protects the files and all that they include, and returns their settings.
func (l *loader) protectGitConfig(files ...string) git.Config {
	config, read, err := git.ReadIncluding(l.Home, files...)
	if err != nil && l.err == nil {
		l.err = err // an include that is not seen would not be protected
	}
	for _, file := range read {
		if !Within(file, "/dev") {
			l.Rules = l.appendExpanded(l.Rules, builtIn(Control, "git's configuration").withID(GitProgramRule), file)
		}
	}
	return config
}

// protectHooks covers core.hooksPath. With no checkout, it leaves out the relative ones.
func (l *loader) protectHooks(config git.Config, checkout string) {
	for _, dir := range config.HookDirs(checkout, l.Home) {
		entries := []string{"."}
		if Within(l.Workspace, l.real(dir)) || Within(checkout, l.real(dir)) {
			entries = git.HookNames
		}
		l.protectForGit("git's hooks", dir, entries...)
	}
}

var importedRepository = builtIn(Unjudged, "it holds a git directory that was made outside the workspace").withID(GitImportRule)

// importsRepository is true of the move of an entry that makes a git directory into the workspace.
// Its configuration and its hooks have not been judged, as they would be in a copy.
func (p *Policy) importsRepository(from, to string) bool {
	switch p.fold(filepath.Base(from)) {
	case ".git", "commondir":
	case "objects":
		if !fsutil.Exists(filepath.Join(filepath.Dir(from), "refs")) {
			return false
		}
	default:
		return false
	}
	return p.InCheckout(to) && !p.InCheckout(from)
}

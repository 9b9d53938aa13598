package guard

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"ackit/guard/fsutil"
)

// A Repository is where git keeps the workspace's data. It is read from git's files: running git
// would run whatever the repository configures.
type Repository struct {
	Top       string
	GitDir    string // holds this worktree's HEAD and index
	CommonDir string // holds the objects and the configuration
	// OtherWorktrees are the repository's other checkouts.
	OtherWorktrees []string
	// Configs are the files that may be replaced as far as HarmlessConfigChange allows.
	Configs []string
}

const maxGitFileBytes = 1 << 20

func readSmallFile(path string) (string, error) {
	file, err := fsutil.OpenRegular(path, 0)
	if err != nil {
		return "", err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxGitFileBytes))
	return string(content), err
}

// pointer follows a file that holds a path, relative to the file's directory.
func (l *loader) pointer(file, prefix string) string {
	content, _ := readSmallFile(file)
	target, found := strings.CutPrefix(strings.TrimRight(content, "\r\n"), prefix)
	if !found {
		return ""
	}
	return l.relativeTo(filepath.Dir(file), target)
}

func (l *loader) relativeTo(dir, path string) string {
	switch {
	case path == "":
		return ""
	case filepath.IsAbs(path):
		return l.real(path)
	}
	return l.real(dir + "/" + path)
}

func (l *loader) findRepository(top string) *Repository {
	dotGit := filepath.Join(top, ".git")
	if !fsutil.Exists(dotGit) || l.mayBePlanted(top, ".git") {
		return nil
	}
	repo := &Repository{Top: top, GitDir: l.real(dotGit)}
	if !fsutil.IsDir(dotGit) {
		repo.GitDir = l.pointer(dotGit, "gitdir: ")
	}
	if repo.GitDir == "" || !fsutil.Exists(filepath.Join(repo.GitDir, "HEAD")) {
		return nil
	}
	repo.CommonDir = repo.GitDir
	if parent := filepath.Dir(repo.GitDir); filepath.Base(parent) == "worktrees" && l.pointer(filepath.Join(repo.GitDir, "commondir"), "") == filepath.Dir(parent) {
		repo.CommonDir = filepath.Dir(parent)
	}

	worktrees := []string{l.checkoutOf(repo.CommonDir)}
	for _, dir := range subdirectories(filepath.Join(repo.CommonDir, "worktrees")) {
		worktrees = append(worktrees, l.checkoutOf(dir))
	}
	repo.OtherWorktrees = slices.DeleteFunc(worktrees, func(dir string) bool { return dir == "" || dir == top || l.holdsHome(dir) || !fsutil.IsDir(dir) })
	return repo
}

// checkoutOf returns the working tree that a git directory says it belongs to, if any.
func (l *loader) checkoutOf(gitDir string) string {
	if dotGit := l.pointer(filepath.Join(gitDir, "gitdir"), ""); dotGit != "" {
		return filepath.Dir(dotGit)
	}
	for _, setting := range readGitConfig(filepath.Join(gitDir, "config")) {
		if setting.section == "core" && setting.name == "worktree" {
			return l.relativeTo(gitDir, setting.value)
		}
	}
	if filepath.Base(gitDir) == ".git" {
		return filepath.Dir(gitDir)
	}
	return ""
}

func subdirectories(dir string) (dirs []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.IsDir() {
			dirs = append(dirs, filepath.Join(dir, entry.Name()))
		}
	}
	return dirs
}

func (l *loader) addGit() {
	gitDirs := []string{}
	if repo := l.Repository; repo != nil {
		gitDirs = []string{repo.CommonDir}
		l.protectGitDir(repo.CommonDir)
		l.protectPointer(repo.Top)
		l.protectEmbeddedSubmodules(repo.Top)
		// A ".git" that came in an archive could point at any of the user's repositories.
		if Within(repo.CommonDir, repo.Top) || l.checkoutOf(repo.GitDir) == repo.Top {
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
	for _, dir := range gitDirs {
		l.builtIn(rule, dir, ".")
	}
}

// protectGitDir protects what makes git run programs, in a repository and in its submodules.
func (l *loader) protectGitDir(dir string) {
	l.builtIn(builtIn(Control, "git's hooks"), dir, "hooks")
	l.builtIn(builtIn(Control, "git's remotes"), dir, "remotes", "branches")
	l.Repository.Configs = append(l.Repository.Configs, filepath.Join(dir, "config"))
	l.protectGitConfig(filepath.Join(dir, "config"), 0)
	for _, worktree := range append(subdirectories(filepath.Join(dir, "worktrees")), dir) {
		l.protectGitConfig(filepath.Join(worktree, "config.worktree"), 0)
		l.builtIn(builtIn(Control, "where git finds its configuration"), worktree, "commondir", "gitdir")
		l.protectPointer(l.checkoutOf(worktree))
	}
	// A submodule's name may hold slashes.
	for queue := subdirectories(filepath.Join(dir, "modules")); len(queue) > 0; queue = queue[1:] {
		if fsutil.Exists(filepath.Join(queue[0], "config")) {
			l.protectGitDir(queue[0])
		} else {
			queue = append(queue, subdirectories(queue[0])...)
		}
	}
}

// protectEmbeddedSubmodules covers those whose git directory is in their own checkout.
func (l *loader) protectEmbeddedSubmodules(top string) {
	for _, setting := range readGitConfig(filepath.Join(top, ".gitmodules")) {
		if setting.name != "path" {
			continue
		}
		if checkout := l.relativeTo(top, setting.value); checkout != top && Within(checkout, top) && fsutil.IsDir(filepath.Join(checkout, ".git")) {
			l.protectGitDir(l.real(filepath.Join(checkout, ".git")))
			l.protectEmbeddedSubmodules(checkout)
		}
	}
}

func (l *loader) protectPointer(checkout string) {
	if checkout == "" {
		return
	}
	pointer := builtIn(Control, "where git finds its configuration")
	switch info, err := os.Lstat(filepath.Join(checkout, ".git")); {
	case err != nil || info.IsDir():
	case info.Mode().IsRegular():
		l.builtIn(pointer, checkout, ".git")
	default: // a symlink, which a rule beneath it holds in place
		l.builtIn(pointer, checkout, ".git/commondir")
	}
}

func (l *loader) protectGitConfig(file string, nesting int) {
	const maxNesting = 10 // git's own limit
	rule := builtIn(Control, "git's configuration").withID(GitConfigRule)
	if slices.ContainsFunc(l.Rules, func(r Rule) bool { return r.ID == GitConfigRule && r.Path == file }) {
		return
	}
	l.builtIn(rule, file, ".")
	for _, setting := range readGitConfig(file) {
		if (setting.section == "include" || setting.section == "includeif") && setting.name == "path" && setting.value != "" && nesting < maxNesting {
			included := l.place(source{governs: filepath.Dir(file)}, text{value: setting.value}, false)
			l.protectGitConfig(included, nesting+1)
		}
	}
}

package sessiondir

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"ackit/guard"
	"ackit/guard/fsutil"
	"ackit/guard/git"
)

// keptFile lists, one to a NUL, what an ended session's directory is kept for.
const keptFile = "kept"

// checkouts returns the worktrees and clones in $TMPDIR of repositories that lie elsewhere. Other
// repositories there are a test's scratch.
func (d *Directory) checkouts() (repos []*git.Repository) {
	temp := git.Resolve("/", d.Temp())
	if info, err := os.Lstat(d.Temp()); err != nil || !info.IsDir() {
		return nil
	}
	_ = filepath.WalkDir(temp, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Name() != ".git" {
			return nil
		}
		if repo := git.Open(filepath.Dir(path)); repo != nil && (!guard.Within(repo.CommonDir, temp) || hasOutsideRemote(repo, temp)) {
			repos = append(repos, repo)
		}
		if entry.IsDir() {
			return fs.SkipDir
		}
		return nil
	})
	return repos
}

func hasOutsideRemote(repo *git.Repository, temp string) bool {
	config, _ := repo.Config()
	return slices.ContainsFunc(config, func(setting git.Setting) bool {
		path := strings.TrimPrefix(setting.Value, "file://")
		return setting.Pattern() == "remote.*.url" && (strings.Contains(path, ":") || !guard.Within(git.Resolve(repo.Top, path), temp))
	})
}

// keepWork reports whether the directory holds someone's work, and if so removes all else. The
// work stays where it is, since git knows a worktree by its path.
func (d *Directory) keepWork() bool {
	const limit = 1 << 20
	if list, err := fsutil.ReadFile(filepath.Join(d.Path, keptFile), limit); err == nil {
		return slices.ContainsFunc(strings.Split(string(list), "\x00"), func(top string) bool { return fsutil.Exists(top + "/.git") })
	}
	root := git.Resolve("/", d.Path)
	var work []string
	for _, repo := range d.checkouts() {
		switch {
		case !repo.IsUntouched():
			work = append(work, repo.Top)
		case repo.GitDir != repo.CommonDir && git.CheckoutOf(repo.GitDir) == repo.Top:
			_ = os.RemoveAll(repo.GitDir) // or else git takes its branch to be checked out still
		}
	}
	if len(work) == 0 {
		return false
	}
	removeAllBut(root, work)
	_ = os.WriteFile(filepath.Join(d.Path, keptFile), []byte(strings.Join(work, "\x00")), 0o600) // without it, a sweep looks again
	d.Kept = append(d.Kept, work...)
	return true
}

func removeAllBut(dir string, kept []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		switch path := filepath.Join(dir, entry.Name()); {
		case slices.Contains(kept, path):
		case slices.ContainsFunc(kept, func(top string) bool { return guard.Within(top, path) }):
			removeAllBut(path, kept)
		default:
			_ = os.RemoveAll(path)
		}
	}
}

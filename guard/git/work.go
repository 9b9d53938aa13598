package git

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"ackit/guard/fsutil"
)

// IsUntouched reports whether a checkout is just as `git clone` or `git worktree add` left it, so
// that deleting it loses nothing. In any doubt it is not.
func (r *Repository) IsUntouched() bool {
	index, err := r.ReadIndex()
	return err == nil && !r.hasOwnHistory() && !index.mayHaveStaged() && r.matches(index)
}

func (r *Repository) hasOwnHistory() bool {
	for _, sign := range []string{"COMMIT_EDITMSG", "refs/stash", "reftable", "worktrees", "modules"} {
		if fsutil.Exists(filepath.Join(r.GitDir, sign)) {
			return true
		}
	}
	const limit = 1 << 20
	log, err := fsutil.ReadFile(filepath.Join(r.GitDir, "logs/HEAD"), limit)
	for line := range strings.Lines(string(log)) {
		_, message, _ := strings.Cut(strings.TrimSpace(line), "\t")
		if action, _, _ := strings.Cut(message, ":"); !slices.Contains([]string{"", "clone", "checkout", "reset"}, action) {
			return true
		}
	}
	return err != nil && !errors.Is(err, fs.ErrNotExist)
}

// mayHaveStaged goes by the cache of trees, whose root `git add` marks as invalid.
func (index *Index) mayHaveStaged() bool {
	return len(index.Entries) > 0 && !slices.ContainsFunc(index.Extensions, func(extension Extension) bool {
		return extension.Signature == "TREE" && !bytes.HasPrefix(extension.Data, []byte("\x00-"))
	})
}

// matches reports whether each file of the checkout is as the index has it.
func (r *Repository) matches(index *Index) bool {
	isStaged := r.Staged(index)
	return nil == filepath.WalkDir(r.Top, func(path string, entry fs.DirEntry, err error) error {
		switch isDotGit := path == r.Top+"/.git"; {
		case err != nil:
			return err
		case isDotGit && entry.IsDir():
			return fs.SkipDir
		case isDotGit || entry.IsDir() || isStaged(path):
			return nil
		}
		return fs.ErrExist
	})
}

// Staged returns a test of whether the file at an absolute path holds what the index has for it.
func (r *Repository) Staged(index *Index) func(path string) bool {
	written, err := os.Stat(filepath.Join(r.GitDir, "index"))
	return func(path string) bool {
		i, found := slices.BinarySearchFunc(index.Entries, Entry{Path: strings.TrimPrefix(path, r.Top+"/")}, CompareEntries)
		return err == nil && found && index.Entries[i].matches(path, index.Format, written)
	}
}

package gitview

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"ackit/guard/fsutil"
	"ackit/guard/git"
	"ackit/launcher/gitview/internal/odb"
)

// The user's commits are those that local branches and the reflogs of checkouts name. A session can
// write these too. So before its first write it opens a window, a file in ackit's state that lists
// what they name. Whatever they come to name while any window is open does not count, then or later.
type refWindow struct {
	mutex sync.Mutex
	file  *os.File // locked for as long as the session lives
}

const windowHeader = "1\n" // the version

// namesCommits reports whether a file in a git directory is one that namedCommits reads.
func namesCommits(rel string) bool {
	name := strings.TrimSuffix(splitInWorktreeDir(rel)[0], ".lock")
	return slices.Contains([]string{"HEAD", "refs", "logs", "packed-refs", "reftable", "config"}, name)
}

// namedCommits lists them roughly newest first.
func (r *repository) namedCommits() ([]odb.ID, error) {
	const limit = 256 << 20
	var words []string
	if fsutil.IsDir(filepath.Join(r.dir, "reftable")) {
		h := r.worktreeOf(r.dir).helper()
		tips, err := h.git(nil, "for-each-ref", "--format=%(objectname)", "refs/heads", "refs/stash")
		if err != nil {
			return nil, err
		}
		logs, _ := h.git(nil, "log", "--walk-reflogs", "--ignore-missing", "--no-show-signature", "--format=%H", "HEAD", "refs/stash", "--branches")
		words = strings.Fields(tips + logs)
	}
	files := []string{"refs/heads", "refs/stash", "packed-refs", "logs/refs/heads", "logs/refs/stash"}
	for _, dir := range git.WorktreeDirs(r.dir) {
		files = append(files, filepath.Join(relativeTo(r.dir, dir), "HEAD"), filepath.Join(relativeTo(r.dir, dir), "logs/HEAD"))
	}
	for _, file := range files {
		_ = filepath.WalkDir(filepath.Join(r.dir, file), func(path string, entry fs.DirEntry, _ error) error {
			if entry != nil && entry.Type().IsRegular() {
				content, _ := fsutil.ReadFile(path, limit)
				words = append(words, commitsIn(file, string(content))...)
			}
			return nil
		})
	}
	var ids []odb.ID
	seen := map[string]bool{}
	format := r.readFormat()
	for _, word := range words {
		if id := odb.ParseID(format, word); id != "" && !seen[word] {
			seen[word], ids = true, append(ids, id)
		}
	}
	return ids, nil
}

// commitsIn reads a ref, packed-refs or a reflog.
func commitsIn(file, content string) (words []string) {
	for _, line := range slices.Backward(strings.Split(content, "\n")) {
		first, rest, _ := strings.Cut(line, " ")
		second, _, _ := strings.Cut(rest, " ")
		if file != "packed-refs" || strings.HasPrefix(second, "refs/heads/") || second == "refs/stash" {
			words = append(words, first, second)
		}
	}
	return words
}

func (r *repository) windowsDir() string { return filepath.Join(r.stateDir, "windows") }

func (r *repository) openRefWindow() error {
	w := &r.window
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.file != nil || !r.trusted {
		return nil
	}
	named, err := r.namedCommits()
	if err := errors.Join(err, os.MkdirAll(r.windowsDir(), 0o700)); err != nil {
		return err
	}
	var list strings.Builder
	list.WriteString(windowHeader)
	for _, id := range named {
		list.WriteString(id.String() + "\n")
	}
	file, err := os.CreateTemp(r.stateDir, "window-")
	if err != nil {
		return err
	}
	_, err = file.WriteString(list.String())
	path := filepath.Join(r.windowsDir(), filepath.Base(file.Name()))
	if err := errors.Join(err, fsutil.Lock(file), os.Rename(file.Name(), path)); err != nil {
		file.Close()
		return err
	}
	w.file = file
	return nil
}

// closeRefWindow leaves the window to a later session if it can't be settled now.
func (r *repository) closeRefWindow() {
	w := &r.window
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.file != nil {
		w.file.Close()
		w.file = nil
		_, _ = r.userCommits()
	}
}

// userCommits also settles the windows of sessions that have ended.
func (r *repository) userCommits() ([]odb.ID, error) {
	entries, _ := os.ReadDir(r.windowsDir())
	var ended []string
	for _, entry := range entries {
		if file, err := os.Open(filepath.Join(r.windowsDir(), entry.Name())); err == nil {
			if fsutil.TryLock(file) == nil {
				ended = append(ended, file.Name())
			}
			file.Close()
		}
	}
	// The order matters: a window opens before a write, and is settled before it is removed.
	named, err := r.namedCommits()
	if err != nil {
		return nil, err
	}
	entries, _ = os.ReadDir(r.windowsDir())
	doubtful := map[odb.ID]bool{}
	for _, entry := range entries {
		path := filepath.Join(r.windowsDir(), entry.Name())
		content, err := os.ReadFile(path)
		if err != nil {
			continue
		}
		listed := map[string]bool{}
		for _, word := range strings.Fields(string(content)) {
			listed[word] = true
		}
		var facts []fact
		for _, id := range named {
			if !listed[id.String()] {
				doubtful[id], facts = true, append(facts, about(pointed, id))
			}
		}
		if slices.Contains(ended, path) && r.note(facts...) == nil {
			_ = os.Remove(path)
		}
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	err = r.ledger.catchUp()
	return slices.DeleteFunc(named, func(id odb.ID) bool { return doubtful[id] || r.ledger.has(about(pointed, id)) }), err
}

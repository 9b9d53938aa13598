package gitview

import (
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"ackit/guard/fsutil"
	"ackit/guard/git"
	"ackit/launcher/gitview/internal/odb"
	"ackit/sandbox/callout"
)

// An index is one that was read from a file. It is shared, and never changed.
type index struct {
	*git.Index
	stamp stamp
}

func fileOf(entry git.Entry) odb.File {
	id, _ := hex.DecodeString(entry.ID)
	return odb.File{Path: entry.Path, Mode: entry.Mode, ID: odb.ID(id)}
}

func search(entries []git.Entry, path string, stage int) (int, bool) {
	return slices.BinarySearchFunc(entries, git.Entry{Path: path, Stage: stage}, git.CompareEntries)
}

// find returns a path's entry, unless it has none or is in conflict.
func (x *index) find(path string) (git.Entry, bool) {
	if i, found := search(x.Entries, path, 0); found {
		return x.Entries[i], true
	}
	return git.Entry{}, false
}

// isRacy is true of a file that could have changed unseen, in the second in which the index was written.
func (x *index) isRacy(entry git.Entry) bool {
	return int64(entry.Stat.MtimeSec) >= x.stamp.Modified/1e9
}

// edit returns a copy whose entries may be changed.
func (x *index) edit() *index {
	copied := *x.Index
	copied.Entries, copied.Extensions = slices.Clone(x.Entries), slices.Clone(x.Extensions)
	return &index{&copied, x.stamp}
}

func (x *index) drop(extensions ...string) {
	x.Extensions = slices.DeleteFunc(x.Extensions, func(e git.Extension) bool { return slices.Contains(extensions, e.Signature) })
}

// An indexCache keeps each index file's last version, and which tracked paths are guarded.
type indexCache struct {
	mutex   sync.Mutex
	byPath  map[string]*index
	guarded map[string]bool
}

func (c *indexCache) read(path string, format git.ObjectFormat) (*index, error) {
	file, err := openRegular(path)
	if errors.Is(err, fs.ErrNotExist) {
		return &index{Index: &git.Index{Format: format, Version: 2}}, nil
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	now := stampOfOpen(file)
	c.mutex.Lock()
	known := c.byPath[path]
	c.mutex.Unlock()
	if known != nil && known.stamp == now {
		return known, nil
	}
	parsed, err := parseIndex(file, format, filepath.Dir(path))
	if err == nil {
		c.keep(path, parsed)
	}
	return parsed, err
}

func (c *indexCache) keep(path string, x *index) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.byPath == nil {
		c.byPath = map[string]*index{}
	}
	c.byPath[path] = x
}

func parseIndex(file *os.File, format git.ObjectFormat, gitDir string) (*index, error) {
	now := stampOfOpen(file)
	data, err := fsutil.ReadAll(file, git.MaxIndexBytes)
	if err != nil {
		return nil, err
	}
	parsed, err := git.ParseIndex(data, format, gitDir)
	if err != nil {
		return nil, err
	}
	for i := 1; i < len(parsed.Entries); i++ {
		if git.CompareEntries(parsed.Entries[i-1], parsed.Entries[i]) >= 0 {
			return nil, git.ErrDamagedIndex
		}
	}
	return &index{parsed, now}, nil
}

func (w worktree) parseEntry(entry callout.Entry) (*index, error) {
	file, err := entry.Open()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return parseIndex(file, w.format, w.gitDir)
}

func (c *indexCache) forgetDecisions() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.guarded = nil
}

func (c *indexCache) decided(path string, isGuarded bool) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.guarded == nil {
		c.guarded = map[string]bool{}
	}
	c.guarded[path] = isGuarded
}

// guardedIn returns the positions of the entries at guarded paths, less those in conflict.
func (r *repository) guardedIn(x *index) (positions []int) {
	judge, c := r.newJudge(), &r.indexes
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.guarded == nil {
		c.guarded = make(map[string]bool, len(x.Entries))
	}
	for i, entry := range x.Entries {
		isGuarded, known := c.guarded[entry.Path]
		if !known {
			isGuarded = !entry.IsDirectory() && judge.isGuarded(entry.Path)
			c.guarded[entry.Path] = isGuarded
		}
		if isGuarded && entry.Stage == 0 {
			positions = append(positions, i)
		}
	}
	return positions
}

func (r *repository) hasGuards() bool {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.visibility.guards
}

func pick(entries []git.Entry, positions []int) []git.Entry {
	picked := make([]git.Entry, len(positions))
	for i, at := range positions {
		picked[i] = entries[at]
	}
	return picked
}

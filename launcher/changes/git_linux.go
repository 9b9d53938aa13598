package changes

import (
	"cmp"
	"encoding/json"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"ackit/guard"
	"ackit/guard/fsutil"
	"ackit/guard/git"
)

// What a record keeps of the repository.
const (
	refsBeforeName = "refs-before.json"
	refsAfterName  = "refs-after.json"
	indexName      = "index"
)

const (
	symbolic = "ref: "
	// tables stands for all the refs of a repository in the reftable format, which is not read here.
	tables = "reftable"
)

// refs maps HEAD, the branches, the tags and the stash to their commits.
type refs map[string]string

func readRefs(repository *git.Repository) refs {
	const largestRef, largestList = 4 << 10, 256 << 20
	read := func(path string, limit int) string {
		content, _ := fsutil.ReadFile(path, limit)
		return strings.TrimSpace(string(content))
	}
	if list := read(filepath.Join(repository.CommonDir, "reftable/tables.list"), largestList); list != "" {
		return refs{tables: list + read(filepath.Join(repository.GitDir, "reftable/tables.list"), largestList)}
	}
	all := refs{}
	for line := range strings.Lines(read(filepath.Join(repository.CommonDir, "packed-refs"), largestList)) {
		commit, name, _ := strings.Cut(strings.TrimSpace(line), " ")
		if strings.HasPrefix(name, "refs/") && !strings.HasPrefix(name, "refs/remotes/") {
			all[name] = commit
		}
	}
	for _, top := range []string{"refs/heads", "refs/tags", "refs/stash"} {
		_ = fs.WalkDir(os.DirFS(repository.CommonDir), top, func(name string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() && !strings.HasSuffix(name, ".lock") {
				all[name] = read(filepath.Join(repository.CommonDir, name), largestRef)
			}
			return nil
		})
	}
	all["HEAD"] = read(filepath.Join(repository.GitDir, "HEAD"), largestRef)
	if branch, found := strings.CutPrefix(all["HEAD"], symbolic); found {
		all["HEAD"] = all[branch]
	}
	// The session can write these files, and could link one to a secret.
	maps.DeleteFunc(all, func(_, commit string) bool {
		return len(commit) != 40 && len(commit) != 64 || strings.Trim(commit, "0123456789abcdef") != ""
	})
	return all
}

func (all refs) save(path string) {
	if text, err := json.Marshal(all); err == nil {
		_ = writeWhole(path, text)
	}
}

func loadRefs(path string) (all refs) {
	if text, err := os.ReadFile(path); err == nil {
		_ = json.Unmarshal(text, &all)
	}
	return all
}

// watchRepository notes where the refs stand, and what is tracked, without holding up the launch.
// Call finish at the end, with whether any file has changed.
func watchRepository(repository *git.Repository, slot slot) (finish func(changed bool)) {
	if repository == nil {
		return func(bool) {}
	}
	var saving sync.WaitGroup
	saving.Go(func() { readRefs(repository).save(slot.path(refsBeforeName)) })

	// Git replaces its index and never rewrites it, so the open file stays as it is now.
	index, err := fsutil.OpenRegular(filepath.Join(repository.GitDir, "index"), 0)
	saveIndex := sync.OnceFunc(func() {
		if err != nil {
			return
		}
		if saved, err := os.OpenFile(slot.path(indexName), os.O_WRONLY|os.O_CREATE, 0o600); err == nil {
			_, _ = io.CopyN(saved, index, git.MaxIndexBytes)
			saved.Close()
		}
	})
	later := time.AfterFunc(time.Second, saveIndex)
	return func(changed bool) {
		saving.Wait()
		if !later.Stop() || changed {
			saveIndex()
			readRefs(repository).save(slot.path(refsAfterName))
		}
		index.Close()
	}
}

func (h Header) repository() *git.Repository {
	if h.Checkout == "" || h.NotRecorded != "" {
		return nil
	}
	return git.Open(h.Checkout)
}

// MovedRefs lists HEAD first.
func (r *Record) MovedRefs() (moved []MovedRef) {
	before, after := loadRefs(r.slot.path(refsBeforeName)), loadRefs(r.slot.path(refsAfterName))
	if repository := r.repository(); after == nil && repository != nil {
		after = readRefs(repository)
	}
	if before == nil || after == nil {
		return nil
	}
	names := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if before[name] != after[name] && name != tables {
			moved = append(moved, MovedRef{name, before[name], after[name]})
		}
	}
	return moved
}

// trackedSinceHeadMoved returns a test for the paths whose restoring the next commit would take for
// a revert: if HEAD is not where the session found it, those that git tracked then or tracks now.
func (r *Record) trackedSinceHeadMoved() func(path string) bool {
	repository, before := r.repository(), loadRefs(r.slot.path(refsBeforeName))
	if repository == nil {
		return func(string) bool { return false }
	}
	if now := readRefs(repository); before == nil || cmp.Or(now["HEAD"], now[tables]) == cmp.Or(before["HEAD"], before[tables]) {
		return func(string) bool { return false }
	}
	present, err := repository.ReadIndex()
	if err != nil {
		return func(path string) bool { return guard.Within(path, repository.Top) }
	}
	entries := present.Entries
	if data, err := os.ReadFile(r.slot.path(indexName)); err == nil {
		if former, err := git.ParseIndex(data, repository.Format(), repository.GitDir); err == nil {
			entries = append(entries, former.Entries...)
		}
	}
	tracked := map[string]bool{}
	for _, entry := range entries {
		for path := filepath.Join(repository.Top, entry.Path); len(path) > len(repository.Top) && !tracked[path]; path = filepath.Dir(path) {
			tracked[path] = true
		}
	}
	return func(path string) bool { return tracked[path] }
}

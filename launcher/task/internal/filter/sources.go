package filter

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"ackit/guard"
)

// Sources are the files that a command can read and the agent can't. They keep an index of those
// files' lines from one run to the next, and are safe for concurrent use.
type Sources struct {
	agent, lifted *guard.Policy
	grants        []guard.Rule

	mutex    sync.Mutex
	verdicts map[version]bool // whether a file is a source
	index    index
}

// NewSources returns the sources of commands whose policy, lifted, is the agent's with those grants.
func NewSources(agent, lifted *guard.Policy, grants []guard.Rule) *Sources {
	return &Sources{agent: agent, lifted: lifted, grants: grants}
}

// A version is a file as it was at one time.
type version struct {
	path         string
	size         int64
	modified     time.Time
	inGuardedDir bool
}

// A listing is the sources as they stand.
type listing struct {
	files      []version
	byBaseName map[string][]string
	took       time.Duration
}

func (s *Sources) list(ctx context.Context) *listing {
	start := time.Now()
	candidates := s.candidates(ctx)
	s.mutex.Lock()
	defer s.mutex.Unlock()
	found := &listing{byBaseName: map[string][]string{}, took: time.Since(start)}
	verdicts := make(map[version]bool, len(candidates))
	for _, file := range candidates {
		isSource, known := s.verdicts[file]
		if !known {
			request := guard.Request{Op: guard.Read, Path: file.path}
			isSource = !s.agent.Decide(request).Allowed && s.lifted.Decide(request).Allowed
		}
		verdicts[file] = isSource
		if isSource {
			name := filepath.Base(file.path)
			found.files = append(found.files, file)
			found.byBaseName[name] = append(found.byBaseName[name], file.path)
		}
	}
	s.verdicts = verdicts
	return found
}

// candidates lists the files in guarded directories, and those that a grant may name.
func (s *Sources) candidates(ctx context.Context) (files []version) {
	guardedDirs := map[string]bool{}
	var caches []string
	Walk(ctx, s.grants, func(path string, entry fs.DirEntry) {
		dir := filepath.Dir(path)
		switch {
		case entry.IsDir():
			guardedDirs[path] = !s.agent.Decide(guard.Request{Op: guard.Read, Path: path, Kind: guard.Directory}).Allowed
		case entry.Name() == "CACHEDIR.TAG" && guardedDirs[dir]:
			caches = append(caches, dir)
		case !entry.Type().IsRegular() || entry.Name() == guard.MarkerName: // a marker's text is guidance, which notes repeat
		case guardedDirs[dir] || slices.ContainsFunc(s.grants, func(grant guard.Rule) bool { return grant.Entry != "" && guard.Within(path, grant.Path) }):
			if info, err := os.Lstat(path); err == nil {
				files = append(files, version{path, info.Size(), info.ModTime(), guardedDirs[dir]})
			}
		}
	})
	// A build's cache, such as Cargo's, holds copies of the user's own diagnostics, which are no quotes.
	return slices.DeleteFunc(files, func(file version) bool {
		return slices.ContainsFunc(caches, func(cache string) bool { return guard.Within(file.path, cache) })
	})
}

// Walk visits once everything that the grants may reach. It follows no symlink, and leaves out
// git's own files, and node_modules unless a grant names it.
func Walk(ctx context.Context, grants []guard.Rule, visit func(path string, entry fs.DirEntry)) {
	var roots []string
	skipped := []string{".git", "node_modules"}
	for _, grant := range grants {
		roots = append(roots, grant.Path)
		if grant.Entry == "" || strings.Contains(grant.Entry, "node_modules") {
			skipped = skipped[:1]
		}
	}
	slices.Sort(roots)
	for i, root := range roots {
		if slices.ContainsFunc(roots[:i], func(earlier string) bool { return guard.Within(root, earlier) }) {
			continue
		}
		_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil: // the command can't read it either
			case entry.IsDir() && slices.Contains(skipped, entry.Name()):
				return fs.SkipDir
			default:
				visit(path, entry)
			}
			return ctx.Err()
		})
	}
}

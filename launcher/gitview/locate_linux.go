package gitview

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"ackit/guard"
	"ackit/guard/fsutil"
	"ackit/guard/git"
)

// An area is a part of a git directory.
type area int

const (
	otherArea  area = iota
	objectArea      // an object directory
	ackitArea       // what ackit keeps
	mirrorArea      // the git directory, seen through another mount
)

// A location is where a path lies in a repository. Outside all git directories, repo is nil.
type location struct {
	repo *repository
	area area
	// rel is from the area's directory, or for otherArea from the git directory.
	rel string
}

// splitInWorktreeDir splits a path in a git directory, less any leading "worktrees/NAME/".
func splitInWorktreeDir(rel string) []string {
	parts := strings.Split(rel, "/")
	if len(parts) > 2 && parts[0] == "worktrees" {
		parts = parts[2:]
	}
	return parts
}

// isInWorktreeDir is true of the files beside a checkout's HEAD.
func (l location) isInWorktreeDir() bool {
	return l.repo != nil && l.area == otherArea && len(splitInWorktreeDir(l.rel)) == 1
}

func (l location) isIndex() bool { return l.isInWorktreeDir() && filepath.Base(l.rel) == "index" }

// isSequenceState is true of the files that describe a rebase or a series of picks under way.
func (l location) isSequenceState() bool {
	return isInSequenceDir(l.rel) && location{l.repo, l.area, filepath.Dir(l.rel)}.isInWorktreeDir()
}

func isInSequenceDir(path string) bool {
	dir := filepath.Base(filepath.Dir(path))
	return dir == "rebase-merge" || dir == "sequencer"
}

// isPermanent is true where changes are not undone with a command: another may already rely on an object.
func (l location) isPermanent() bool { return l.area != otherArea && l.repo.isGated() }

func relativeTo(dir, path string) string { return strings.TrimPrefix(path[len(dir):], "/") }

func (v *View) locate(path string) location {
	if path == "" {
		return location{}
	}
	main := v.main
	for _, source := range main.sources {
		if guard.Within(path, source) {
			return location{main, objectArea, relativeTo(source, path)}
		}
	}
	if guard.Within(path, main.dir) {
		return v.locateIn(main, path)
	}
	if slices.ContainsFunc(main.mirroredDirs(v.policy()), func(dir string) bool { return guard.Within(path, dir) }) {
		return location{main, mirrorArea, ""}
	}
	if end := strings.Index(path, "/.git/"); end >= 0 && guard.Within(path[:end], main.top) {
		return v.locateIn(v.repositoryAt(path[:end]+"/.git", path[:end], nil), path)
	}
	return location{}
}

func (v *View) locateIn(r *repository, path string) location {
	rel := relativeTo(r.dir, path)
	switch first, rest, _ := strings.Cut(rel, "/"); first {
	case "objects":
		return location{r, objectArea, rest}
	case ackitDir:
		return location{r, ackitArea, rest}
	}
	if dir, name := moduleOf(r.dir, rel); dir != "" {
		return v.locateIn(v.repositoryAt(dir, filepath.Join(r.top, name), r), path)
	}
	return location{r, otherArea, rel}
}

// moduleOf returns the git directory and the name of the submodule that holds rel, if any. A name may
// hold slashes, so the directory is known by its object store, which no session can take away.
func moduleOf(gitDir, rel string) (dir, name string) {
	parts := strings.Split(rel, "/")
	start := 1
	if parts[0] == "worktrees" {
		start = 3
	}
	if len(parts) <= start || parts[start-1] != "modules" {
		return "", ""
	}
	for end := len(parts) - 1; end > start; end-- {
		dir = filepath.Join(gitDir, filepath.Join(parts[:end]...))
		if !fsutil.IsDir(filepath.Join(dir, "objects", "pack")) {
			continue
		}
		// A submodule's own submodules are found from it.
		if outer, outerName := moduleOf(gitDir, filepath.Join(parts[:end]...)); outer != "" && guard.Within(dir, outer+"/modules") {
			return outer, outerName
		}
		return dir, filepath.Join(parts[start:end]...)
	}
	return "", ""
}

// repositoryAt returns a submodule of parent or, with no parent, a nested repository.
func (v *View) repositoryAt(dir, top string, parent *repository) *repository {
	v.mutex.Lock()
	r := v.others[dir]
	v.mutex.Unlock()
	if r != nil && !r.wasReplaced() {
		return r
	}
	r = v.newRepository(dir, top)
	if parent != nil {
		// A session could have forged the history of a repository that it made.
		r.trusted = parent.trusted && !v.main.wasMadeInside(dir)
		if checkout := git.CheckoutOf(dir); checkout != top && guard.Within(checkout, v.main.top) {
			r.otherTop = checkout
		}
	}
	v.mutex.Lock()
	defer v.mutex.Unlock()
	if racer := v.others[dir]; racer != nil && !racer.wasReplaced() {
		return racer
	}
	v.others[dir] = r
	return r
}

// mirroredDirs returns the other names that bind mounts give to the git directory.
func (r *repository) mirroredDirs(policy *guard.Policy) (dirs []string) {
	for _, mirror := range policy.Mirrors {
		if !guard.Within(r.dir, mirror.Of) {
			continue
		}
		dir := filepath.Join(mirror.Path, relativeTo(mirror.Of, r.dir))
		if dir != r.dir && identityOf(dir) == identityOf(r.dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// withAlternates returns an object directory and those that it borrows from.
func withAlternates(objects string) []string {
	const most, largestFile = 32, 1 << 20
	dirs := []string{objects}
	for i := 0; i < len(dirs); i++ {
		content, _ := fsutil.ReadFile(filepath.Join(dirs[i], "info", "alternates"), largestFile)
		for line := range strings.SplitSeq(string(content), "\n") {
			if line == "" || line[0] == '#' {
				continue
			}
			dir := git.Resolve(dirs[i], line)
			if info, err := os.Stat(dir); err == nil && info.IsDir() && !slices.Contains(dirs, dir) && len(dirs) < most {
				dirs = append(dirs, dir)
			}
		}
	}
	return dirs
}

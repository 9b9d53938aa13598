// Package git reads a repository's own files: where its directories are, its configuration and its
// index. It never runs git, which would run whatever the repository configures.
package git

import (
	"crypto/sha1"
	"crypto/sha256"
	"hash"
	"os"
	"path/filepath"
	"strings"

	"ackit/guard/fsutil"
)

// A Repository is one checkout and the places where git keeps its data. Its paths are free of symlinks.
type Repository struct {
	Top       string
	GitDir    string // holds this worktree's HEAD and index
	CommonDir string // holds the objects and the configuration
}

// Open returns the repository whose checkout starts at top, or nil.
func Open(top string) *Repository {
	gitDir := DirOf(top)
	if gitDir == "" || !fsutil.Exists(filepath.Join(gitDir, "HEAD")) {
		return nil
	}
	repo := &Repository{Top: top, GitDir: gitDir, CommonDir: gitDir}
	parent := filepath.Dir(gitDir)
	if filepath.Base(parent) == "worktrees" && ReadPointer(filepath.Join(gitDir, "commondir"), "") == filepath.Dir(parent) {
		repo.CommonDir = filepath.Dir(parent)
	}
	return repo
}

// DirOf returns the git directory that a checkout's ".git" is or points to, if any.
func DirOf(checkout string) string {
	dotGit := filepath.Join(checkout, ".git")
	if fsutil.IsDir(dotGit) {
		return Resolve(checkout, ".git")
	}
	return ReadPointer(dotGit, LinkPrefix)
}

// CheckoutOf returns the working tree that a git directory says it belongs to, if any.
func CheckoutOf(gitDir string) string {
	if dotGit := ReadPointer(filepath.Join(gitDir, "gitdir"), ""); dotGit != "" {
		return filepath.Dir(dotGit)
	}
	if filepath.Base(filepath.Dir(gitDir)) == "worktrees" && fsutil.Exists(filepath.Join(gitDir, "commondir")) {
		return ""
	}
	config, _ := ReadConfig(filepath.Join(gitDir, "config"))
	if worktree := config.Get("core.worktree"); worktree != "" {
		return Resolve(gitDir, worktree)
	}
	if filepath.Base(gitDir) == ".git" {
		return filepath.Dir(gitDir)
	}
	return ""
}

// WorktreeDirs returns the git directory of each worktree, the main one first.
func WorktreeDirs(commonDir string) []string {
	return append([]string{commonDir}, subdirectories(filepath.Join(commonDir, "worktrees"))...)
}

// ModuleDirs returns the git directories of the submodules that gitDir holds, but not of theirs.
func ModuleDirs(gitDir string) (dirs []string) {
	// A submodule's name may hold slashes.
	for queue := subdirectories(filepath.Join(gitDir, "modules")); len(queue) > 0; queue = queue[1:] {
		if fsutil.Exists(filepath.Join(queue[0], "HEAD")) || fsutil.Exists(filepath.Join(queue[0], "config")) {
			dirs = append(dirs, queue[0])
		} else {
			queue = append(queue, subdirectories(queue[0])...)
		}
	}
	return dirs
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

// LinkPrefix starts a ".git" that is a file.
const LinkPrefix = "gitdir: "

// ReadPointer follows a file that holds a prefix and a path. It returns "" for any other file.
func ReadPointer(file, prefix string) string {
	const limit = 1 << 20 // git's own
	content, _ := fsutil.ReadFile(file, limit)
	return ParsePointer(content, filepath.Dir(file), prefix)
}

// ParsePointer is ReadPointer for the content of a file in dir.
func ParsePointer(content []byte, dir, prefix string) string {
	target, found := strings.CutPrefix(strings.TrimRight(string(content), "\r\n"), prefix)
	if !found || target == "" || strings.ContainsRune(target, 0) {
		return ""
	}
	return Resolve(dir, target)
}

// Resolve returns the real name of a path that is relative to dir, and whose end need not exist.
func Resolve(dir, path string) string {
	if !filepath.IsAbs(path) {
		path = dir + "/" + path // not Join, which would drop "link/.."
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	parent, name := filepath.Split(strings.TrimRight(path, "/"))
	if parent == "" {
		return path
	}
	return filepath.Join(Resolve("/", parent), name)
}

// Config reads the repository's own configuration, without what it includes.
func (r *Repository) Config() (Config, error) {
	return ReadConfig(filepath.Join(r.CommonDir, "config"))
}

// An ObjectFormat is the hash function that names a repository's objects.
type ObjectFormat string

// The object formats, as git spells them.
const (
	SHA1   ObjectFormat = "sha1"
	SHA256 ObjectFormat = "sha256"
)

// Format returns the repository's object format.
func (r *Repository) Format() ObjectFormat {
	config, _ := r.Config()
	if ObjectFormat(config.Get("extensions.objectformat")) == SHA256 {
		return SHA256
	}
	return SHA1
}

// New starts a hash.
func (f ObjectFormat) New() hash.Hash {
	if f == SHA256 {
		return sha256.New()
	}
	return sha1.New()
}

// Size is the length of an object's id in bytes.
func (f ObjectFormat) Size() int {
	if f == SHA256 {
		return sha256.Size
	}
	return sha1.Size
}

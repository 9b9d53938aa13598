package gitview

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"ackit/guard"
	"ackit/guard/git"
	"ackit/launcher/gitview/internal/odb"
)

// A worktree is one checkout of a repository.
type worktree struct {
	*repository
	checkout, gitDir string
}

func (w worktree) path(rel string) string { return w.checkout + "/" + rel }

// index returns the real one.
func (w worktree) index() (*index, error) {
	return w.indexes.read(filepath.Join(w.gitDir, "index"), w.format)
}

// worktreeOf returns the checkout whose index is in gitDir. Its top is "" if that is unknown.
func (r *repository) worktreeOf(gitDir string) worktree {
	w := worktree{repository: r, gitDir: gitDir}
	switch own := r.view.policy().Repository; {
	case own != nil && gitDir == own.GitDir:
		w.checkout = own.Top
	case gitDir == r.dir && r.otherTop == "" && (own == nil || r != r.view.main):
		w.checkout = r.top
	default:
		w.checkout = git.CheckoutOf(gitDir)
	}
	return w
}

func (r *repository) worktrees() (all []worktree) {
	for _, dir := range git.WorktreeDirs(r.dir) {
		if w := r.worktreeOf(dir); w.checkout != "" {
			all = append(all, w)
		}
	}
	return all
}

// worktreeAt returns the checkout that holds a directory.
func (v *View) worktreeAt(dir string) (w worktree, found bool) {
	for ; filepath.IsAbs(dir) && dir != "/"; dir = filepath.Dir(dir) {
		if gitDir := git.DirOf(dir); gitDir != "" {
			if l := v.locate(gitDir + "/index"); l.isIndex() {
				w = l.repo.worktreeOf(gitDir)
			}
			return w, w.checkout == dir
		}
	}
	return w, false
}

// mayUpdate reports whether git may change a protected file of this checkout at all. A session can
// say where a worktree is, so another one must be a mirror, protected only as the original is.
func (w worktree) mayUpdate(judge judge, rel string) bool {
	policy := w.view.policy()
	switch {
	case !w.trusted || !isPlainPath(rel) || policy.Git != guard.GitCommit:
		return false
	case w.checkout == w.top:
		return true
	case w.repository != w.view.main || !slices.Contains(policy.Worktrees(), w.checkout) || !judge.isProtected(rel):
		return false
	case w.view.isControl(w.path(rel)) && !w.view.isControl(w.top+"/"+rel):
		return false
	}
	return guard.Within(w.checkout, w.top) || policy.Decide(guard.Request{Op: guard.Write, Path: w.checkout + ".new"}).Allowed
}

// A diskFile is what stands at a tracked path.
type diskFile struct {
	stamp
	mode uint32 // as git has it; 0 if nothing is there
	stat git.Stat
}

func (w worktree) lstat(rel string) diskFile {
	var s unix.Stat_t
	if unix.Lstat(w.path(rel), &s) != nil {
		return diskFile{}
	}
	file := diskFile{stamp: stampFrom(&s), mode: s.Mode & unix.S_IFMT, stat: git.Stat{
		CtimeSec: uint32(s.Ctim.Sec), CtimeNsec: uint32(s.Ctim.Nsec), MtimeSec: uint32(s.Mtim.Sec), MtimeNsec: uint32(s.Mtim.Nsec),
		Dev: uint32(s.Dev), Ino: uint32(s.Ino), UID: s.Uid, GID: s.Gid, Size: uint32(s.Size),
	}}
	if file.mode == unix.S_IFREG {
		file.mode = git.ModeFile
		if s.Mode&0o100 != 0 {
			file.mode = git.ModeExecutable
		}
	}
	return file
}

func (f diskFile) isFile() bool { return f.mode != 0 && f.mode != git.ModeDirectory }

// hasStat reports whether git, going by the entry's stat alone, would take the file for unchanged.
func (f diskFile) hasStat(entry git.Entry) bool {
	entry.Stat.Dev = f.stat.Dev // git ignores it
	return f.isFile() && f.stat == entry.Stat
}

// readFile returns a file's content or a symlink's target.
func (w worktree) readFile(rel string) (content []byte, err error) {
	content, err = readFile(w.path(rel), odb.MaxObjectBytes)
	if errors.Is(err, unix.ELOOP) {
		err = at(w.path(rel), func(name string) error {
			target, err := os.Readlink(name)
			content = []byte(target)
			return err
		})
	}
	return content, err
}

// A knownHash is the id of a file's bytes, or once converted is set, of what git would store.
type knownHash struct {
	stamp     stamp
	id        odb.ID
	converted bool
}

// A comparison tells whether files have the content of given versions.
type comparison struct {
	worktree
	trustsModes bool
}

func (w worktree) compare() comparison {
	config, _ := git.ReadConfig(filepath.Join(w.dir, "config"))
	return comparison{w, config.Bool("core.filemode") || len(config.All("core.filemode")) == 0}
}

// matching returns the paths of the versions that their files match.
func (c comparison) matching(versions []odb.File) map[string]bool {
	matches := map[string]bool{}
	var doubtful []odb.File
	for _, version := range versions {
		file := c.lstat(version.Path)
		if !file.isFile() || file.mode != version.Mode && (c.trustsModes || file.mode == git.ModeSymlink) {
			continue
		}
		hash := c.hash(version.Path, file)
		if hash.id == version.ID {
			matches[version.Path] = true
		} else if hash.id != "" && !hash.converted {
			doubtful = append(doubtful, version)
		}
	}
	conversions, err := c.conversions(doubtful)
	for _, version := range doubtful {
		file := c.lstat(version.Path)
		content, readErr := c.readFile(version.Path)
		if err != nil || readErr != nil {
			continue
		}
		if content, err := conversions[version.Path].toGit(content); err == nil {
			id := odb.Hash(c.format, odb.Blob, content)
			matches[version.Path] = id == version.ID
			c.remember(version.Path, knownHash{file.stamp, id, true})
		}
	}
	return matches
}

func (c comparison) hash(rel string, file diskFile) knownHash {
	if known, found := c.view.hashes.Load(c.path(rel)); found && known.(knownHash).stamp == file.stamp {
		return known.(knownHash)
	}
	content, err := c.readFile(rel)
	if err != nil {
		return knownHash{}
	}
	hash := knownHash{file.stamp, odb.Hash(c.format, odb.Blob, content), !c.mayConvert(content, file)}
	c.remember(rel, hash)
	return hash
}

func (c comparison) remember(rel string, hash knownHash) {
	if hash.stamp.isStable() {
		c.view.hashes.Store(c.path(rel), hash)
	}
}

// unchanged returns the paths of the entries that their files match. It trusts stat as git does.
func (c comparison) unchanged(entries []git.Entry, real *index) map[string]bool {
	var doubtful []odb.File
	var sure []string
	for _, entry := range entries {
		file := c.lstat(entry.Path)
		if known, found := real.find(entry.Path); found && fileOf(known) == fileOf(entry) && file.hasStat(known) && !real.isRacy(known) && known.Stat.Size != 0 {
			sure = append(sure, entry.Path)
		} else {
			doubtful = append(doubtful, fileOf(entry))
		}
	}
	matches := c.matching(doubtful)
	for _, path := range sure {
		matches[path] = true
	}
	return matches
}

func isMissing(err error) bool { return errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ENOTDIR) }

package gitview

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"ackit/guard/fsutil"
	"ackit/sandbox/callout"
)

// The launcher is not confined, and the session can replace any directory that it may write. So
// nothing here follows a symlink.

// openDir pins a directory.
func openDir(path string) (*os.File, error) {
	const flags = unix.O_PATH | unix.O_DIRECTORY | unix.O_NOFOLLOW | unix.O_CLOEXEC
	fd, err := unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: flags, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if errors.Is(err, unix.ENOSYS) || errors.Is(err, unix.EPERM) { // some container profiles refuse openat2
		fd, err = unix.Open(path, flags, 0)
		if err == nil && !isAt(fd, path) {
			unix.Close(fd)
			err = unix.ELOOP
		}
	}
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(fd), path), nil
}

// isAt reports whether an open file has that name now.
func isAt(fd int, path string) bool {
	name, _ := os.Readlink("/proc/self/fd/" + strconv.Itoa(fd))
	return name == path
}

func openRoot(path string) (*os.Root, error) {
	dir, err := openDir(path)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return os.OpenRoot(callout.ProcPath(dir))
}

// at calls act with a name for path whose directory is pinned.
func at(path string, act func(name string) error) error {
	dir, err := openDir(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer dir.Close()
	return act(callout.ProcPath(dir) + "/" + filepath.Base(path))
}

// pin returns an entry like those of a call, which the caller must unpin.
func pin(path string) (entry callout.Entry, err error) {
	entry.Path = path
	if entry.Dir, err = openDir(filepath.Dir(path)); err == nil {
		entry.File, _ = os.OpenFile(entry.At(), unix.O_PATH|unix.O_NOFOLLOW, 0) // nil if nothing is there
	}
	return entry, err
}

func unpin(entry callout.Entry) {
	entry.Dir.Close()
	entry.File.Close()
}

// checkUnmoved fails if the entry's directory has been moved since it was pinned.
func checkUnmoved(entry callout.Entry) error {
	if !isAt(int(entry.Dir.Fd()), filepath.Dir(entry.Path)) {
		return &fs.PathError{Op: "open", Path: entry.Path, Err: unix.ESTALE}
	}
	return nil
}

func openRegular(path string) (file *os.File, err error) {
	err = at(path, func(name string) error {
		file, err = fsutil.OpenRegular(name, unix.O_NOFOLLOW)
		return err
	})
	return file, err
}

func readFile(path string, limit int) ([]byte, error) {
	file, err := openRegular(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return fsutil.ReadAll(file, limit)
}

// typeOf returns fs.ModeIrregular if nothing is there.
func typeOf(entry callout.Entry) fs.FileMode {
	info, err := entry.File.Stat()
	if err != nil {
		return fs.ModeIrregular
	}
	return info.Mode().Type()
}

func isDirectory(entry callout.Entry) bool { return typeOf(entry).IsDir() }
func isRegular(entry callout.Entry) bool   { return typeOf(entry).IsRegular() }

// readEntry reads a file that a call has pinned.
func readEntry(entry callout.Entry, limit int) ([]byte, error) {
	file, err := entry.Open()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return fsutil.ReadAll(file, limit)
}

func makeDirs(path string) error {
	err := at(path, func(name string) error { return os.Mkdir(name, 0o777) })
	if errors.Is(err, fs.ErrNotExist) && path != "/" {
		if err = makeDirs(filepath.Dir(path)); err == nil {
			err = at(path, func(name string) error { return os.Mkdir(name, 0o777) })
		}
	}
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}

// isPlainPath reports whether a tracked path stays inside its checkout, and out of its git directory.
func isPlainPath(path string) bool {
	for name := range strings.SplitSeq(path, "/") {
		if name == "" || name == "." || name == ".." || strings.EqualFold(name, ".git") {
			return false
		}
	}
	return true
}

// An identity tells a file from one that has taken its place.
type identity struct {
	Device, Inode uint64
	Born          int64
}

func identityOf(path string) identity {
	var status unix.Statx_t
	_ = unix.Statx(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_INO|unix.STATX_BTIME, &status)
	return identity{unix.Mkdev(status.Dev_major, status.Dev_minor), status.Ino, status.Btime.Sec*1e9 + int64(status.Btime.Nsec)}
}

// A stamp changes when a file does. A missing file's is zero.
type stamp struct {
	Inode          uint64
	Size, Modified int64
	Changed        int64
}

func stampFrom(status *unix.Stat_t) stamp {
	return stamp{status.Ino, status.Size, status.Mtim.Nano(), status.Ctim.Nano()}
}

func stampOf(path string) stamp {
	var status unix.Stat_t
	_ = unix.Lstat(path, &status)
	return stampFrom(&status)
}

// isStable is false while another change could come in the same tick of the filesystem's clock.
func (s stamp) isStable() bool {
	tick := 25 * time.Millisecond
	if s.Changed%1e9 == 0 {
		tick = 2 * time.Second
	}
	return time.Since(time.Unix(0, s.Changed)) > tick
}

// What ackit keeps in a git directory. All of it can be deleted at any time.
const (
	ackitDir   = "ackit"
	privateDir = "private" // no session can read it
)

// A private directory holds one session's temporary files, on the repository's own filesystem.
type private struct {
	parent string
	count  atomic.Int64

	mutex sync.Mutex
	path  string
	lock  *os.File // held for as long as the session lives
}

// newName returns a path that nothing has yet.
func (p *private) newName() (string, error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.lock == nil || !isAt(int(p.lock.Fd()), p.path) {
		if err := p.make(); err != nil {
			return "", err
		}
	}
	return filepath.Join(p.path, strconv.FormatInt(p.count.Add(1), 10)), nil
}

const sessionPrefix = "session-"

func (p *private) make() error {
	if err := makeDirs(p.parent); err != nil {
		return err
	}
	return at(filepath.Join(p.parent, sessionPrefix), func(prefix string) error {
		made, err := os.MkdirTemp(filepath.Dir(prefix), sessionPrefix)
		if err != nil {
			return err
		}
		p.lock.Close()
		if p.lock, err = os.Open(made); err != nil {
			return err
		}
		p.path = filepath.Join(p.parent, filepath.Base(made))
		return fsutil.Lock(p.lock)
	})
}

// write makes a file with that content. perm is subject to the umask.
func (p *private) write(content io.Reader, perm fs.FileMode) (path string, err error) {
	if path, err = p.newName(); err != nil {
		return "", err
	}
	return path, at(path, func(name string) error { return writeNew(name, content, perm) })
}

func writeNew(name string, content io.Reader, perm fs.FileMode) error {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}

// remove also removes what dead sessions have left, and then ackit's directory if it is empty.
func (p *private) remove() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.lock == nil {
		return
	}
	if root, err := openRoot(p.parent); err == nil {
		_ = root.RemoveAll(filepath.Base(p.path))
		for name := range abandoned(root) {
			_ = root.RemoveAll(name)
		}
		root.Close()
	}
	p.lock.Close()
	p.lock = nil
	_ = at(p.parent, os.Remove)
	_ = at(filepath.Dir(p.parent), os.Remove)
}

// abandoned yields the directories of sessions that have died, each while it is locked.
func abandoned(parent *os.Root) func(func(string) bool) {
	const startTime = 100 * time.Millisecond // a new directory is not yet locked
	return func(yield func(string) bool) {
		names, _ := fs.Glob(parent.FS(), sessionPrefix+"*")
		for _, name := range names {
			dir, err := parent.OpenFile(name, os.O_RDONLY|unix.O_DIRECTORY, 0)
			if err != nil {
				continue
			}
			info, err := dir.Stat()
			goOn := err != nil || time.Since(info.ModTime()) < startTime || fsutil.TryLock(dir) != nil || yield(name)
			dir.Close()
			if !goOn {
				return
			}
		}
	}
}

// copyWhole is copyFile for a file that must not be seen until it is complete.
func copyWhole(from, to string) error {
	temporary := filepath.Dir(to) + "/tmp_ackit_" + rand.Text()
	err := copyFile(from, temporary)
	if err == nil {
		err = os.Rename(temporary, to)
	}
	if err != nil {
		_ = os.Remove(temporary)
	}
	return err
}

// copyFile copies a regular file, with its mode and its time, or a symlink.
func copyFile(from, to string) error {
	if target, err := os.Readlink(from); err == nil {
		return os.Symlink(target, to)
	}
	source, err := fsutil.OpenRegular(from, unix.O_NOFOLLOW)
	if err != nil {
		return err
	}
	defer source.Close()
	return copyOpened(source, to)
}

func copyOpened(source *os.File, to string) error {
	info, err := source.Stat()
	if err != nil {
		return err
	}
	file, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, source)
	return errors.Join(err, file.Chmod(info.Mode().Perm()), os.Chtimes(callout.ProcPath(file), time.Time{}, info.ModTime()), file.Close())
}

func stampOfOpen(file *os.File) stamp {
	var status unix.Stat_t
	_ = unix.Fstat(int(file.Fd()), &status)
	return stampFrom(&status)
}

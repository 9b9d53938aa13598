package record

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// Limits bound the content that one record keeps, in bytes.
type Limits struct {
	Total int64
	// Copy is the largest file that is copied. A deleted one is kept by a link, which takes no time.
	Copy int64
	// Free is the space that is left alone on the disk, so that deleting files still makes room there.
	Free int64
}

// SessionLimits are those of a session's record.
var SessionLimits = Limits{Total: 2 << 30, Copy: 256 << 20, Free: 256 << 20}

// allotment is how much of Limits.Total a writer takes at once. A larger file may use only three
// quarters of the total, so that a few large files can't crowd out the sources.
const allotment = 1 << 20

// files is a record's saved content.
type files struct {
	dir    int
	limits Limits
	lost   sync.Map // ID to cause. A later state of such a file must not pass for the first

	mutex    sync.Mutex // with a lock on usage, against other writers
	usage    *os.File   // the bytes that all writers have taken, in decimal
	allotted int64
}

func openFiles(dir string, limits Limits) (*files, error) {
	usage, err := os.OpenFile(filepath.Join(dir, usageName), os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	fd, err := unix.Open(filepath.Join(dir, FilesName), unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		usage.Close()
		return nil, &os.PathError{Op: "open", Path: filepath.Join(dir, FilesName), Err: err}
	}
	return &files{dir: fd, limits: limits, usage: usage}, nil
}

func (f *files) close() {
	unix.Close(f.dir)
	f.usage.Close()
}

// Usage returns about how many bytes of content a record keeps.
func Usage(dir string) int64 {
	text, _ := os.ReadFile(filepath.Join(dir, usageName))
	used, _ := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64)
	return used
}

func (f *files) stat(id string) State {
	state, _ := Place{Dir: f.dir, Name: id}.Stat()
	return state
}

// giveUp reports whether the loss is news.
func (f *files) giveUp(id string, cause error) bool {
	_, known := f.lost.LoadOrStore(id, cause)
	return !known
}

// link keeps a file that is about to lose its name. One with other names is copied, since it could
// still be written, and since programs such as gzip act on its count of links.
func (f *files) link(p Place, state State) error {
	if cause, lost := f.lost.Load(state.ID); lost {
		return cause.(error)
	}
	if state.Links == 1 {
		f.mutex.Lock()
		err := f.take(state.Size)
		f.mutex.Unlock()
		if err == nil {
			if err = unix.Linkat(p.Dir, p.Name, f.dir, state.ID, 0); err == nil {
				return nil
			}
			f.mutex.Lock()
			f.allotted += blocks(state.Size)
			f.mutex.Unlock()
		}
	}
	if f.stat(state.ID).Exists() {
		return nil
	}
	return f.copy(p, state)
}

// dropLink undoes link, if the file still has its name.
func (f *files) dropLink(id string) {
	if f.stat(id).Links > 1 {
		_ = unix.Unlinkat(f.dir, id, 0)
	}
}

// copy keeps a file that is about to be written. If it was kept by a link, a copy takes that one's
// place: a deleted file can be opened again through /proc.
func (f *files) copy(p Place, state State) error {
	isCopied := func() bool {
		kept := f.stat(state.ID)
		return kept.Exists() && kept.ID != state.ID
	}
	if cause, lost := f.lost.Load(state.ID); lost {
		return cause.(error)
	}
	if isCopied() {
		return nil
	}
	if state.Size > f.limits.Copy {
		return fmt.Errorf("it is larger than %d MiB", f.limits.Copy>>20)
	}
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if err := f.take(state.Size); err != nil {
		return err
	}
	defer f.lockOutOthers()()
	if isCopied() {
		return nil
	}
	const partial = "partial"
	defer unix.Unlinkat(f.dir, partial, 0) //nolint:errcheck // it is there only after a failure
	if err := Copy(p, Place{Dir: f.dir, Name: partial}, unix.O_CREAT, 0o600); err != nil {
		return fmt.Errorf("it could not be copied: %w", err)
	}
	return unix.Renameat(f.dir, partial, f.dir, state.ID)
}

func (f *files) lockOutOthers() (unlock func()) {
	_ = unix.Flock(int(f.usage.Fd()), unix.LOCK_EX)
	return func() { _ = unix.Flock(int(f.usage.Fd()), unix.LOCK_UN) }
}

func blocks(size int64) int64 { return (size/4096 + 1) * 4096 }

// take counts a file against the limits. It needs the mutex.
func (f *files) take(size int64) error {
	if size = blocks(size); size <= f.allotted {
		f.allotted -= size
		return nil
	}
	wanted, limit := int64(allotment), f.limits.Total
	if size > allotment {
		wanted, limit = size, limit/4*3
	}
	var disk unix.Statfs_t
	if unix.Fstatfs(f.dir, &disk) == nil && disk.Blocks > 0 && int64(disk.Bavail)*disk.Bsize < f.limits.Free+size {
		return errors.New("the disk was nearly full")
	}
	defer f.lockOutOthers()()
	used := Usage(filepath.Dir(f.usage.Name())) + wanted
	if used > limit {
		return fmt.Errorf("there was no room for it in the %d MiB that a session may save", f.limits.Total>>20)
	}
	if _, err := f.usage.WriteAt(fmt.Appendln(nil, used), 0); err != nil {
		return errors.Unwrap(err)
	}
	f.allotted += wanted - size
	return nil
}

// Copy gives the file at to the content of the regular file at from, by reflink where the filesystem
// allows, and then the mode. flags are added to those that to is opened with.
func Copy(from, to Place, flags int, mode uint32) error {
	in, err := from.Open(unix.O_RDONLY)
	if errors.Is(err, unix.EACCES) {
		in, err = from.openUnreadable(unix.O_RDONLY)
	}
	if err != nil {
		return err
	}
	source := os.NewFile(uintptr(in), from.Path)
	defer source.Close()
	out, err := to.Open(unix.O_WRONLY | unix.O_TRUNC | flags)
	if err != nil {
		return err
	}
	target := os.NewFile(uintptr(out), to.Path)
	if unix.IoctlFileClone(out, in) != nil {
		_, err = io.Copy(target, source)
	}
	if errno, ok := errors.AsType[unix.Errno](err); ok {
		err = errno
	}
	return errors.Join(err, unix.Fchmod(out, mode), target.Close())
}

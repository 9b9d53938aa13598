// Package files reads, searches and changes a workspace's files on a model's behalf.
//
// Every operation asks the policy, as the sandbox does, and then acts through descriptors that
// were opened one component at a time, following no symlink. So the file that it touches is the
// one that was judged, whatever happens to the names in the meantime.
package files

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"ackit/guard"
	"ackit/guard/fsutil"
)

// Limits on what one operation takes and returns.
const (
	maxContentBytes = 2 << 20
	maxResultBytes  = 32 << 10
	maxResultLines  = 1000
	defaultLines    = 200
	maxPathBytes    = 4096
)

// A Workspace offers the controlled operations. Paths are relative to the policy's workspace, and
// may not leave it. A denial is a *guard.Refusal.
type Workspace struct{ Policy *guard.Policy }

var (
	errSymlink   = errors.New("it is a symlink or lies behind one, and writes follow none; use its real path")
	errDirectory = errors.New("it is a directory, not a file")
)

// absolute leaves ".." for the policy to resolve, since it may follow a symlink.
func (w Workspace) absolute(path string) (string, error) {
	switch {
	case len(path) > maxPathBytes:
		return "", fmt.Errorf("the path is longer than %d bytes", maxPathBytes)
	case strings.ContainsRune(path, 0):
		return "", errors.New("the path holds a NUL character")
	case filepath.IsAbs(path):
		return path, nil
	}
	return w.Policy.Workspace + "/" + path, nil
}

// judge returns the path as it was named and the decision on it, if that permits op.
func (w Workspace) judge(op guard.Op, path string) (named string, decision guard.Decision, err error) {
	if named, err = w.absolute(path); err != nil {
		return "", decision, err
	}
	decision = w.Policy.Check(op, named)
	if !permits(decision) {
		return "", decision, w.Policy.Refuse(decision)
	}
	if !guard.Within(decision.Path, w.Policy.Workspace) {
		return "", decision, w.outside(path)
	}
	return named, decision, nil
}

func (w Workspace) outside(path string) error {
	return fmt.Errorf("%s leads outside the workspace; give a path inside %s", fsutil.Printable(path), fsutil.Printable(w.Policy.Workspace))
}

// fail restates an error with the path as the model knows it.
func (w Workspace) fail(path string, err error) error {
	if _, refused := errors.AsType[*guard.Refusal](err); err == nil || refused {
		return err
	}
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	return fmt.Errorf("%s: %w", w.Policy.Display(path), err)
}

// openDir opens a directory of the workspace, given by its clean, absolute path. With create, it
// makes the missing directories on the way.
func (w Workspace) openDir(path string, create bool) (*os.File, error) {
	dir, err := os.Open(w.Policy.Workspace)
	for name := range strings.SplitSeq(strings.TrimPrefix(path, w.Policy.Workspace), "/") {
		if err != nil || name == "" {
			continue
		}
		parent := dir
		if create {
			_ = unix.Mkdirat(fd(parent), name, 0o777) // opening it reports what is wrong
		}
		dir, err = openAt(parent, name, unix.O_RDONLY|unix.O_DIRECTORY, 0)
		parent.Close()
	}
	return dir, err
}

// openAt follows no symlink, and never blocks on a FIFO.
func openAt(dir *os.File, name string, flags int, mode uint32) (*os.File, error) {
	for {
		opened, err := unix.Openat(fd(dir), name, flags|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, mode)
		switch {
		case err == nil:
			return os.NewFile(uintptr(opened), filepath.Join(dir.Name(), name)), nil
		case errors.Is(err, unix.EINTR):
			continue
		}
		if kind, statErr := kindAt(dir, name); statErr == nil && kind == guard.Symlink {
			return nil, errSymlink
		}
		return nil, err
	}
}

// openFileAt is openAt for an existing regular file.
func openFileAt(dir *os.File, name string, flags int) (*os.File, fs.FileInfo, error) {
	file, err := openAt(dir, name, flags, 0)
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	switch {
	case err != nil:
	case info.IsDir():
		err = errDirectory
	case !info.Mode().IsRegular():
		err = fsutil.ErrNotRegular
	default:
		return file, info, nil
	}
	file.Close()
	return nil, nil, err
}

func kindAt(dir *os.File, name string) (guard.Kind, error) {
	var status unix.Stat_t
	err := unix.Fstatat(fd(dir), name, &status, unix.AT_SYMLINK_NOFOLLOW)
	switch status.Mode & unix.S_IFMT {
	case unix.S_IFDIR:
		return guard.Directory, err
	case unix.S_IFLNK:
		return guard.Symlink, err
	}
	return guard.File, err
}

func fd(file *os.File) int { return int(file.Fd()) }

// An entry is a name in an open directory. It need not exist.
type entry struct {
	dir        *os.File
	name, path string
}

// pin opens the directory that holds the clean, absolute path.
func (w Workspace) pin(path string) (entry, error) {
	if path == w.Policy.Workspace {
		return entry{}, errDirectory
	}
	dir, err := w.openDir(filepath.Dir(path), false)
	return entry{dir, filepath.Base(path), path}, err
}

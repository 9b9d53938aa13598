// Package fsutil is the plumbing that ackit's packages share: reading files that an agent may
// control, decoding text, locking, and escaping text for a terminal.
package fsutil

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"
)

// ErrNotRegular is the cause of OpenRegular's error for a directory, a FIFO or a device.
var ErrNotRegular = errors.New("not a regular file")

// A TooLargeError is the limit, in bytes, that an input went past.
type TooLargeError int

func (e TooLargeError) Error() string {
	if e%(1<<20) == 0 {
		return fmt.Sprintf("it is larger than %d MiB", e>>20)
	}
	return fmt.Sprintf("it is larger than %d KiB", e>>10)
}

// OpenRegular opens a regular file for reading, with extra flags such as O_NOFOLLOW. It never
// waits for a FIFO that has taken the file's place.
func OpenRegular(path string, flags int) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY|flags, 0)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		file.Close()
		return nil, &fs.PathError{Op: "open", Path: path, Err: ErrNotRegular}
	}
	return file, nil
}

// ReadAll is io.ReadAll, but returns a TooLargeError if there is more than limit.
func ReadAll(r io.Reader, limit int) ([]byte, error) {
	content, err := io.ReadAll(io.LimitReader(r, int64(limit)+1))
	if len(content) > limit {
		return nil, TooLargeError(limit)
	}
	return content, err
}

// ReadFile reads a regular file of at most limit bytes.
func ReadFile(path string, limit int) ([]byte, error) {
	file, err := OpenRegular(path, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return ReadAll(file, limit)
}

// Exists reports whether anything has that name, a dangling symlink included.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// IsDir reports whether path leads to a directory.
func IsDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// IsShared reports whether dir has the sticky bit, as /tmp does, so that anyone may have put a file in it.
func IsShared(dir string) bool {
	info, err := os.Stat(dir)
	return err == nil && info.Mode()&fs.ModeSticky != 0
}

// Lock waits for an exclusive lock, which lasts until the file is closed.
func Lock(file *os.File) error { return syscall.Flock(int(file.Fd()), syscall.LOCK_EX) }

// ErrLocked is TryLock's error if someone else holds the lock.
var ErrLocked error = syscall.EWOULDBLOCK

// TryLock is Lock without the wait.
func TryLock(file *os.File) error {
	return syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
}

// WorkspaceKey names a workspace's files in ackit's state. Stored files depend on it.
func WorkspaceKey(workspace string) string {
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(workspace)))
}

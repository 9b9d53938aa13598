// Package sessiondir makes and removes the directory that each session and task has to itself.
package sessiondir

import (
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"ackit/guard"
	"ackit/guard/fsutil"
)

const idBytes = 6

// A Directory belongs to one session or task. Inside the sandbox it is readable,
// and only its "tmp" is writable. It stays locked while its owner lives.
type Directory struct {
	Path string
	// Kept are the checkouts with work in them that New's sweep, and then Remove, have left in place.
	Kept []string
	lock *os.File
}

// New makes a session directory, and removes those that dead launchers left.
func New(environ []string) (*Directory, error) {
	base := guard.SessionsDir(environ)
	err := Claim(base)
	if err == nil {
		kept := sweep(base)
		var dir *Directory
		if dir, err = create(base); err == nil {
			dir.Kept = kept
			return dir, nil
		}
	}
	return nil, fmt.Errorf("can't make a session directory: %w; set TMPDIR to a directory that you can write to", err)
}

// ID names the session.
func (d *Directory) ID() string { return filepath.Base(d.Path) }

// Temp is the session's private $TMPDIR.
func (d *Directory) Temp() string { return filepath.Join(d.Path, "tmp") }

// Remove deletes the directory, but for work in a checkout. What it can't, the next launch sweeps.
func (d *Directory) Remove() {
	defer d.lock.Close()
	if d.keepWork() || os.RemoveAll(d.Path) == nil {
		return
	}
	// Tools such as Go leave directories that even their owner can't change.
	root, err := os.OpenRoot(d.Path)
	if err != nil {
		return
	}
	defer root.Close()
	_ = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = root.Chmod(name, 0o700)
		}
		return nil
	})
	_ = os.RemoveAll(d.Path)
}

// Claim makes sure that base is ours alone: anyone can create that name in /tmp.
func Claim(base string) error {
	if err := os.Mkdir(base, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	info, err := os.Lstat(base)
	if err != nil {
		return err
	}
	if !info.IsDir() || int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() || info.Mode().Perm()&0o077 != 0 {
		return fmt.Errorf("%s is not a directory of yours with mode 0700", fsutil.Printable(base))
	}
	return nil
}

func create(base string) (dir *Directory, err error) {
	// Another launch may sweep a new directory before it is locked.
	for range 10 {
		id := make([]byte, idBytes)
		_, _ = rand.Read(id) // it never fails
		path := filepath.Join(base, hex.EncodeToString(id))
		if err := os.Mkdir(path, 0o700); err != nil {
			return nil, err
		}
		if dir, err = lock(path); err != nil {
			continue
		}
		if err = os.Mkdir(dir.Temp(), 0o700); err == nil {
			return dir, nil
		}
		dir.Remove()
	}
	return nil, err
}

func lock(path string) (*Directory, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return nil, err
	}
	if err := fsutil.TryLock(file); err != nil {
		file.Close()
		return nil, &fs.PathError{Op: "lock", Path: path, Err: err}
	}
	return &Directory{Path: path, lock: file}, nil
}

func sweep(base string) (kept []string) {
	entries, _ := os.ReadDir(base)
	for _, entry := range entries {
		if id, err := hex.DecodeString(entry.Name()); err != nil || len(id) != idBytes {
			continue
		}
		if stale, err := lock(filepath.Join(base, entry.Name())); err == nil {
			stale.Remove()
			kept = append(kept, stale.Kept...)
		}
	}
	return kept
}

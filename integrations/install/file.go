package install

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/google/renameio/v2"

	"ackit/guard/fsutil"
)

const (
	maxFileBytes  = 8 << 20
	byteOrderMark = "\ufeff"
)

// A file is one path, as it was read and as it is to be.
type file struct {
	path string
	info fs.FileInfo // nil if it does not exist
	err  error       // why it can't be read

	mark          string // its byte-order mark, which before and after leave out
	before, after string
	remove        bool
	mode          fs.FileMode // for a new file
	// moveTo takes what is at path out of the way, and moveFrom brings it back.
	moveTo, moveFrom string
}

// read keeps a file's bytes as they are, so that uninstalling can restore them.
func read(path string) *file {
	f := &file{path: path}
	content, err := fsutil.ReadFile(path, maxFileBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return f
	}
	f.info, _ = os.Stat(path) // a failure is err's too
	text, marked := strings.CutPrefix(string(content), byteOrderMark)
	if marked {
		f.mark = byteOrderMark
	}
	f.before, f.after = text, text
	_, tooLarge := errors.AsType[fsutil.TooLargeError](err)
	switch {
	case errors.Is(err, fsutil.ErrNotRegular):
		f.err = errors.New("it is not a regular file")
	case tooLarge:
		f.err = errors.New("it is larger than 8 MiB")
	case err != nil:
		f.err = fmt.Errorf("it can't be read: %w", cause(err))
	case strings.ContainsRune(text, 0):
		f.err = errors.New("it is UTF-16 or binary; save it as UTF-8")
	}
	return f
}

func (f *file) changed() bool { return f.after != f.before || f.remove && f.info != nil }

// write returns the directories that it had to make.
func (f *file) write() (made []string, err error) {
	if f.moveTo != "" {
		if err := os.Rename(f.path, f.moveTo); err != nil {
			return nil, err
		}
		defer func() {
			if err != nil {
				err = errors.Join(err, os.Rename(f.moveTo, f.path))
			}
		}()
	}
	// Hosts rewrite their own settings, and may be running.
	if now := read(f.path); now.before != f.before || (now.info == nil) != (f.info == nil) {
		return nil, errors.New("it has just been changed by something else; try again")
	}
	content, dir := []byte(f.mark+f.after), filepath.Dir(f.path)
	switch {
	case f.moveFrom != "":
		return nil, os.Rename(f.moveFrom, f.path)
	case f.remove:
		return nil, os.Remove(f.path)
	case f.info == nil:
		for missing := dir; !fsutil.Exists(missing); missing = filepath.Dir(missing) {
			made = append(made, missing)
		}
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return nil, err
		}
		return made, renameio.WriteFile(f.path, content, f.mode, renameio.WithTempDir(dir))
	}
	stat := f.info.Sys().(*syscall.Stat_t)
	if stat.Nlink > 1 { // a rename would part it from its other names
		return nil, os.WriteFile(f.path, content, 0)
	}
	staged, err := renameio.NewPendingFile(f.path, renameio.WithTempDir(dir), renameio.WithStaticPermissions(f.info.Mode().Perm()))
	if err != nil {
		return nil, err
	}
	defer func() { _ = staged.Cleanup() }()
	_ = staged.Chown(int(stat.Uid), int(stat.Gid)) // matters for root, who may; others get their own file
	if _, err := staged.Write(content); err != nil {
		return nil, err
	}
	return nil, staged.CloseAtomicallyReplace()
}

// resolve follows the symlinks in an absolute path, whose end need not exist.
func resolve(path string) string {
	const maxLinks = 40
	for range maxLinks {
		if path == "" || path == "/" {
			break
		}
		if real, err := filepath.EvalSymlinks(path); err == nil {
			return real
		}
		dir := resolve(filepath.Dir(path))
		path = filepath.Join(dir, filepath.Base(path))
		target, err := os.Readlink(path)
		if _, statErr := os.Stat(path); err != nil || !errors.Is(statErr, fs.ErrNotExist) {
			break
		}
		if path = filepath.Clean(target); !filepath.IsAbs(target) {
			path = filepath.Join(dir, target)
		}
	}
	return path
}

// cause drops the path from an error, since the report names the file.
func cause(err error) error {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	return err
}

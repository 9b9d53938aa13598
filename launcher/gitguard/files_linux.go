package gitguard

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"ackit/guard/fsutil"
	"ackit/guard/git"
	"ackit/sandbox/callout"
)

// privatePrefix starts the names of copies that are about to be renamed. No session may change one.
const privatePrefix = ".ackit-new-"

// install replaces path with a new file, which nobody else has open, with the mode and time of like.
func install(path string, content []byte, like fs.FileInfo) error {
	private := filepath.Join(filepath.Dir(path), privatePrefix+rand.Text())
	file, err := os.OpenFile(private, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	err = errors.Join(err, file.Chmod(like.Mode().Perm()), file.Close(), os.Chtimes(private, time.Time{}, like.ModTime()))
	if err == nil {
		err = os.Rename(private, path)
	}
	if err != nil {
		_ = os.Remove(private)
	}
	return err
}

// readPlain reads a regular file that is no symlink.
func readPlain(path string) ([]byte, error) {
	file, err := fsutil.OpenRegular(path, unix.O_NOFOLLOW)
	if errors.Is(err, unix.ELOOP) || errors.Is(err, fsutil.ErrNotRegular) {
		return nil, errors.New("it must be a plain file")
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	return fsutil.ReadAll(file, git.MaxConfigBytes)
}

// contentOf returns nil for what can't be read.
func contentOf(entry callout.Entry) []byte {
	if entry.File == nil {
		return nil
	}
	content, _ := fsutil.ReadFile(callout.ProcPath(entry.File), git.MaxConfigBytes)
	return content
}

func modeOf(pinned *os.File) fs.FileMode {
	info, err := pinned.Stat()
	if err != nil {
		return fs.ModeIrregular
	}
	return info.Mode()
}

// pinDir opens a directory whose path must hold no symlink.
func pinDir(path string) (*os.File, error) {
	dir, err := os.OpenFile(path, unix.O_PATH|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	if pathOf(dir) != path {
		dir.Close()
		return nil, unix.ESTALE
	}
	return dir, nil
}

// pathOf returns where a pinned file is now.
func pathOf(pinned *os.File) string {
	path, _ := os.Readlink(callout.ProcPath(pinned))
	return path
}

func makesDirectory(call *callout.Call) bool {
	return call.Op == callout.Mkdir || call.Op == callout.Rename && modeOf(call.From.File).IsDir() ||
		call.Op != callout.Rename && modeOf(call.File).IsDir()
}

func makesSymlink(call *callout.Call) bool {
	return call.Op == callout.Symlink || modeOf(call.From.File)&fs.ModeSymlink != 0
}

package changes

import (
	"errors"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"ackit/guard"
	"ackit/sandbox/record"
)

// errNoDirectory means that a directory above the path is missing, or is a symlink or a file.
var errNoDirectory = errors.New("its directory is gone")

// A tree reaches paths without following any symlink. It keeps the directories of the last path
// open, so a sorted list costs one open for each directory.
type tree struct{ open []openDir }

type openDir struct {
	path string
	fd   int // -1 if it is no directory
}

// place is valid until the next call.
func (t *tree) place(path string) (record.Place, error) {
	dir, name := filepath.Split(path)
	if dir != "/" {
		dir = strings.TrimSuffix(dir, "/")
	}
	for len(t.open) > 0 && !guard.Within(dir, t.top().path) {
		t.pop()
	}
	for len(t.open) == 0 || t.top().path != dir && t.top().fd >= 0 {
		parent, step := openDir{fd: unix.AT_FDCWD}, "/"
		if len(t.open) > 0 {
			parent = t.top()
			step, _, _ = strings.Cut(strings.TrimPrefix(dir[len(parent.path):], "/"), "/")
		}
		fd, err := unix.Openat(parent.fd, step, unix.O_PATH|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
		if err != nil && !errors.Is(err, unix.ENOENT) && !errors.Is(err, unix.ENOTDIR) && !errors.Is(err, unix.ELOOP) {
			return record.Place{}, err
		}
		t.open = append(t.open, openDir{filepath.Join(parent.path, step), fd})
	}
	if t.top().fd < 0 {
		return record.Place{}, errNoDirectory
	}
	return record.Place{Dir: t.top().fd, Name: name, Path: path}, nil
}

// stat finds nothing beneath a symlink.
func (t *tree) stat(path string) (record.State, error) {
	place, err := t.place(path)
	if errors.Is(err, errNoDirectory) {
		return record.State{}, nil
	} else if err != nil {
		return record.State{}, err
	}
	return place.Stat()
}

func (t *tree) top() openDir { return t.open[len(t.open)-1] }

func (t *tree) pop() {
	if fd := t.top().fd; fd >= 0 {
		unix.Close(fd)
	}
	t.open = t.open[:len(t.open)-1]
}

// close leaves the tree ready for use, and makes it look afresh.
func (t *tree) close() {
	for len(t.open) > 0 {
		t.pop()
	}
}

// comparePaths sorts each directory just before all that is in it.
func comparePaths(a, b string) int {
	for i := range min(len(a), len(b)) {
		switch {
		case a[i] == b[i]:
		case a[i] == '/':
			return -1
		case b[i] == '/':
			return 1
		default:
			return int(a[i]) - int(b[i])
		}
	}
	return len(a) - len(b)
}

package guard

import (
	"strings"

	"golang.org/x/sys/unix"
)

// A descent looks for entries in the directories along one path, from the top down. It keeps a
// directory open now and then, so that a look-up costs the same at any depth, past PATH_MAX too.
type descent struct {
	anchor int
	offset int // the length of the anchor's path and a slash; 0 without an anchor
}

// lstat looks for name in dir, which must lie at or beneath the dir of the call before.
func (d *descent) lstat(dir, name string) error {
	const mostComponents, mostBytes = 24, unix.PathMax / 2
	if d.offset == 0 {
		d.anchor = unix.AT_FDCWD
	}
	path := dir + "/" + name
	for d.offset <= len(dir) && (len(path)-d.offset > mostBytes || strings.Count(path[d.offset:], "/") > mostComponents) {
		end := len(dir)
		if end-d.offset > mostBytes {
			end = strings.LastIndexByte(dir[:d.offset+mostBytes], '/')
		}
		next, err := unix.Openat(d.anchor, dir[d.offset:end], searchOnly|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
		if err != nil {
			return err
		}
		d.close()
		d.anchor, d.offset = next, end+1
	}
	var status unix.Stat_t
	return unix.Fstatat(d.anchor, path[d.offset:], &status, unix.AT_SYMLINK_NOFOLLOW)
}

func (d *descent) close() {
	if d.offset > 0 {
		unix.Close(d.anchor)
	}
}

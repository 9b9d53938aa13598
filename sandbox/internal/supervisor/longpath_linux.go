package supervisor

import (
	"errors"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// The kernel reports no path of PATH_MAX bytes or more, though programs can make and use one a step
// at a time. This file finds such a path, up to a limit.
const maxPathBytes = 32 << 10

// pathOf returns the path of a pinned file. Past PATH_MAX it must be a directory, whose ancestors'
// names are then read from their parents, as getcwd(3) does.
func (c *call) pathOf(fd int) (string, error) {
	rest, dir := "", fd
	for len(rest) < maxPathBytes-unix.PathMax {
		path, err := readLink(c.ownDescriptors, strconv.Itoa(dir))
		parent, name := -1, ""
		if errors.Is(err, unix.ENAMETOOLONG) {
			parent, name, err = parentOf(dir)
		}
		if dir != fd {
			unix.Close(dir)
		}
		if parent < 0 {
			return path + rest, err
		}
		dir, rest = parent, "/"+name+rest
	}
	unix.Close(dir)
	return "", unix.ENAMETOOLONG
}

// parentOf returns a new descriptor for a directory's parent, and the directory's name there.
func parentOf(dir int) (parent int, name string, err error) {
	var self, sibling file
	if statx(dir, "", &self.status) != nil {
		return -1, "", unix.ENAMETOOLONG
	}
	fd, err := unix.Openat(dir, "..", unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return -1, "", unix.ENAMETOOLONG
	}
	listing := os.NewFile(uintptr(fd), "..")
	defer listing.Close()
	names, _ := listing.Readdirnames(-1)
	for _, name := range names {
		if statx(fd, name, &sibling.status) == nil && identify(&sibling) == identify(&self) {
			parent, err = unix.Openat(fd, ".", pinFlags, 0)
			return parent, name, err
		}
	}
	return -1, "", unix.ENAMETOOLONG
}

// pinThroughDirectory is pin for a file whose path only its directory can give. It resolves the
// name again, so it must come to the file that was pinned: any other, in /proc say, has its own checks.
func (c *call) pinThroughDirectory(n name, pinned int) (*file, error) {
	var first file
	if err := statx(pinned, "", &first.status); err != nil {
		return nil, err
	}
	e, err := c.entry(n)
	if err != nil {
		return nil, err
	}
	f, err := e.occupant()
	if err != nil || identify(f) != identify(&first) || f.status.Mnt_id != e.dir.status.Mnt_id || e.isDots() || e.given != e.name {
		return nil, unix.ENAMETOOLONG
	}
	f.fd = pinned
	return f, nil
}

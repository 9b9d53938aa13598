package record

import (
	"errors"
	"strconv"

	"golang.org/x/sys/unix"
)

// A Place is the entry Name in the open directory Dir or, with no Name, the open file Dir itself.
// Path is its absolute path, free of symlinks.
type Place struct {
	Dir        int
	Name, Path string
}

// A State is what stands at a path. The zero State is nothing.
type State struct {
	Mode        uint32 // the type and the permissions
	UID, GID    uint32
	Size, Mtime int64
	// ID tells a file from any other, under whatever name.
	ID     string
	Target string // of a symlink

	// These are not stored.
	Links       uint32
	Born, Ctime int64 // Born is 0 where the filesystem does not keep it
}

// Exists reports whether anything is there.
func (s State) Exists() bool { return s.Mode != 0 }

// Type is one of the S_IF constants, or 0.
func (s State) Type() uint32 { return s.Mode & unix.S_IFMT }

// IsFile reports whether it is a regular file.
func (s State) IsFile() bool { return s.Type() == unix.S_IFREG }

// IsDir reports whether it is a directory.
func (s State) IsDir() bool { return s.Type() == unix.S_IFDIR }

// Stat describes a place, following no symlink. That nothing is there is no error.
func (p Place) Stat() (State, error) {
	var status unix.Statx_t
	err := unix.Statx(p.Dir, p.Name, unix.AT_EMPTY_PATH|unix.AT_SYMLINK_NOFOLLOW, unix.STATX_BASIC_STATS|unix.STATX_BTIME, &status)
	if errors.Is(err, unix.ENOENT) {
		return State{}, nil
	} else if err != nil {
		return State{}, err
	}
	nanoseconds := func(t unix.StatxTimestamp) int64 { return t.Sec*1e9 + int64(t.Nsec) }
	s := State{
		Mode: uint32(status.Mode), UID: status.Uid, GID: status.Gid, Size: int64(status.Size), Links: status.Nlink,
		Mtime: nanoseconds(status.Mtime), Ctime: nanoseconds(status.Ctime),
	}
	if status.Mask&unix.STATX_BTIME != 0 {
		s.Born = nanoseconds(status.Btime)
	}
	// Inode numbers are reused.
	s.ID = strconv.FormatUint(status.Ino, 36) + "-"
	if s.Born != 0 {
		s.ID += strconv.FormatInt(s.Born, 36)
	} else {
		s.ID += strconv.FormatInt(s.Mtime, 36) + "-" + strconv.FormatInt(s.Size, 36)
	}
	if s.Type() == unix.S_IFLNK {
		target := make([]byte, unix.PathMax)
		n, err := unix.Readlinkat(p.Dir, p.Name, target)
		if err != nil {
			return State{}, err
		}
		s.Target = string(target[:n])
	}
	return s, nil
}

// Open opens what is at a place, but follows no symlink and waits for no FIFO.
func (p Place) Open(flags int) (int, error) {
	flags |= unix.O_CLOEXEC | unix.O_NONBLOCK | unix.O_NOCTTY
	if p.Name == "" {
		return unix.Open(p.link(), flags, 0)
	}
	return unix.Openat(p.Dir, p.Name, flags|unix.O_NOFOLLOW, 0o600)
}

// openUnreadable lets the owner read what its mode closes, for as long as the open takes.
func (p Place) openUnreadable(flags int) (int, error) {
	fd, err := p.Open(unix.O_PATH | flags)
	if err != nil {
		return -1, err
	}
	defer unix.Close(fd)
	pinned := Place{Dir: fd, Path: p.Path}
	state, err := pinned.Stat()
	if err != nil || pinned.Chmod(state.Mode|unix.S_IRUSR) != nil {
		return -1, unix.EACCES
	}
	defer pinned.Chmod(state.Mode) //nolint:errcheck // it has just worked
	return pinned.Open(flags)
}

// Chmod is for a place with no Name.
func (p Place) Chmod(mode uint32) error { return unix.Chmod(p.link(), mode&^unix.S_IFMT) }

func (p Place) link() string { return "/proc/self/fd/" + strconv.Itoa(p.Dir) }

package supervisor

import (
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"ackit/guard"
	"ackit/sandbox/internal/proc"
	"ackit/sandbox/internal/wire"
)

// A file is pinned by an O_PATH descriptor, and named by the kernel. Whatever is done to it goes
// through the descriptor, so no path is looked up twice.
type file struct {
	fd      int
	status  unix.Statx_t
	path    string
	aliases []string // the names that symlinks gave it on the way

	anonymous bool // a pipe, a socket or a memfd, which has no path
	inProc    bool
	viaProc   bool // the way to it led through a link in /proc
}

func (f *file) is(kind uint16) bool { return f.status.Mode&unix.S_IFMT == kind }

func (f *file) request(op guard.Op) guard.Request {
	request := guard.Request{Op: op, Path: f.path, Aliases: f.aliases}
	switch {
	case f.is(unix.S_IFDIR):
		request.Kind = guard.Directory
	case f.is(unix.S_IFLNK):
		request.Kind = guard.Symlink
	}
	return request
}

// link is a path that leads to exactly this file, for the calls that take no descriptor.
func (f *file) link() string { return "/proc/self/fd/" + strconv.Itoa(f.fd) }

// An identity tells one file from any other.
type identity struct {
	major, minor uint32
	inode        uint64
	born         unix.StatxTimestamp // inode numbers are reused
}

func identify(f *file) identity {
	return identity{f.status.Dev_major, f.status.Dev_minor, f.status.Ino, f.status.Btime}
}

func statx(dir int, name string, status *unix.Statx_t) error {
	const wanted = unix.STATX_TYPE | unix.STATX_MODE | unix.STATX_NLINK | unix.STATX_UID | unix.STATX_INO | unix.STATX_BTIME | unix.STATX_MNT_ID
	return unix.Statx(dir, name, unix.AT_EMPTY_PATH|unix.AT_SYMLINK_NOFOLLOW, wanted, status)
}

func readLink(dir int, name string) (string, error) {
	var buffer [unix.PathMax]byte
	n, err := unix.Readlinkat(dir, name, buffer[:])
	if err != nil {
		return "", err
	}
	return string(buffer[:n]), nil
}

// describe asks the kernel what a descriptor stands for.
func (c *call) describe(fd int) (*file, error) {
	f := &file{fd: fd}
	err := statx(fd, "", &f.status)
	if err == nil {
		f.path, err = c.pathOf(fd)
	}
	if err != nil {
		return nil, err
	}
	// An unlinked file is judged by its former path. A linked one may really have such a name.
	if former, found := strings.CutSuffix(f.path, " (deleted)"); found && f.status.Nlink == 0 {
		f.path = former
	} else if found {
		f.aliases = []string{former}
	}
	if f.path[0] != '/' {
		f.anonymous = true
		return f, nil
	}
	switch c.mounts.kindOf(f.status.Mnt_id) {
	case ownProc:
		f.inProc = true
	case foreign:
		if f.anonymous = strings.HasPrefix(f.path, "/memfd:") && f.status.Nlink == 0; !f.anonymous {
			return nil, c.refuseBecause(guard.Read, f.path, "it lies on a mount that the policy can't speak of")
		}
	}
	return f, nil
}

// reopen opens the very file that a descriptor stands for.
func (c *call) reopen(fd, flags int) (int, error) {
	reopen := wire.Change{Kind: wire.Reopen, Dir: fd, Flags: flags}
	if flags&(unix.O_ACCMODE|unix.O_TRUNC) == unix.O_RDONLY { // no wall stops a read
		return c.hold(reopen.Make(c.ownDescriptors))
	}
	return c.change(reopen)
}

type mountKind int

const (
	foreign mountKind = iota // another namespace's, or a second /proc: its paths mean something else
	ordinary
	ownProc
)

type mounts struct {
	mutex sync.RWMutex
	kinds map[uint64]mountKind
}

func (m *mounts) kindOf(id uint64) mountKind {
	m.mutex.RLock()
	kind, known := m.kinds[id]
	m.mutex.RUnlock()
	if known {
		return kind
	}
	// After a chroot the table leaves out the root's own mount.
	kinds := map[uint64]mountKind{proc.MountOf("/"): ordinary}
	for id, mount := range proc.Mounts() {
		switch {
		case mount.FSType != "proc":
			kinds[id] = ordinary
		case guard.Within(mount.Mountpoint, "/proc"):
			kinds[id] = ownProc
		default:
			kinds[id] = foreign
		}
	}
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.kinds = kinds
	return kinds[id]
}

// birth is when the file was made, or for a nil one now.
func (f *file) birth() time.Time {
	if f == nil {
		return time.Now()
	}
	return time.Unix(f.status.Btime.Sec, int64(f.status.Btime.Nsec))
}

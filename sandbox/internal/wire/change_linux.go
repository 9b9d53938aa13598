package wire

import (
	"errors"
	"strconv"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A ChangeKind is one of the system calls that Landlock can refuse the supervisor.
type ChangeKind uint8

// The kinds. Dir is a pinned directory and Name an entry in it, unless it says otherwise.
const (
	Create   ChangeKind = iota + 1 // it returns a descriptor
	Reopen                         // the pinned file Dir; it returns a descriptor
	Truncate                       // the pinned file Dir
	Mkdir
	Mknod
	Symlink // to Source
	Link    // to the pinned file From
	Unlink
	Rename // from the entry Source in the directory From
	Bind   // the socket From, to the address Name, with Dir as the working directory
)

// A Change is a system call that has been judged, on files that have been pinned.
type Change struct {
	Kind         ChangeKind
	Dir, From    int
	Name, Source string
	Flags        int
	Mode         uint32
	Length       int64
	Umask        int // for a helper; the supervisor sets its own
}

func (c *Change) hasFrom() bool { return c.Kind == Link || c.Kind == Rename || c.Kind == Bind }

// Make makes the call. descriptors is this process's /proc/self/fd. fd is -1 unless the call opens a file.
func (c *Change) Make(descriptors int) (fd int, err error) {
	switch c.Kind {
	case Create:
		return unix.Openat(c.Dir, c.Name, c.Flags|unix.O_CLOEXEC, c.Mode)
	case Reopen:
		return unix.Openat(descriptors, strconv.Itoa(c.Dir), c.Flags|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	case Truncate:
		return -1, unix.Truncate("/proc/self/fd/"+strconv.Itoa(c.Dir), c.Length)
	case Mkdir:
		return -1, unix.Mkdirat(c.Dir, c.Name, c.Mode)
	case Mknod:
		return -1, unix.Mknodat(c.Dir, c.Name, c.Mode, 0)
	case Symlink:
		return -1, unix.Symlinkat(c.Source, c.Dir, c.Name)
	case Link:
		return -1, unix.Linkat(descriptors, strconv.Itoa(c.From), c.Dir, c.Name, unix.AT_SYMLINK_FOLLOW)
	case Unlink:
		return -1, unix.Unlinkat(c.Dir, c.Name, c.Flags)
	case Rename:
		return -1, unix.Renameat2(c.From, c.Source, c.Dir, c.Name, uint(c.Flags))
	case Bind:
		if err := unix.Fchdir(c.Dir); err != nil {
			return -1, err
		}
		if _, _, errno := unix.Syscall(unix.SYS_BIND, uintptr(c.From), uintptr(unsafe.Pointer(unsafe.StringData(c.Name))), uintptr(len(c.Name))); errno != 0 {
			return -1, errno
		}
		return -1, nil
	}
	return -1, errors.ErrUnsupported
}

package sandbox

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// A Group is sandboxes that work together: each may connect to the others' sockets and signal
// their processes. None may trace another, or read its memory, environment or descriptors.
type Group struct {
	log *os.File // what its supervisors tell each other; no command can reach it
}

// NewGroup returns a group without members.
func NewGroup() (*Group, error) {
	fd, err := unix.MemfdCreate("ackit-group", unix.MFD_CLOEXEC)
	if err == nil {
		_, err = unix.FcntlInt(uintptr(fd), unix.F_SETFL, unix.O_APPEND)
	}
	if err != nil {
		return nil, fmt.Errorf("can't make a group of sandboxes: %w", err)
	}
	return &Group{os.NewFile(uintptr(fd), "group")}, nil
}

func (g *Group) file() *os.File {
	if g == nil {
		return nil
	}
	return g.log
}

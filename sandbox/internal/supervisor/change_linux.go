package supervisor

import (
	"errors"

	"golang.org/x/sys/unix"

	"ackit/guard"
	"ackit/sandbox/internal/wire"
	"ackit/sandbox/record"
)

// change makes a call that the policy allows. The Landlock wall around this process dates from the
// launch, so it refuses a place that was granted later; a helper with a wall of its own acts there.
// The descriptor, if the call opens one, is held.
func (c *call) change(change wire.Change) (int, error) {
	fd, err := change.Make(c.ownDescriptors)
	if errors.Is(err, unix.EACCES) || errors.Is(err, unix.EXDEV) {
		if info, gone := c.status(); gone == nil {
			change.Umask = info.Umask
			fd, err = c.helper.Make(change, err)
		}
	}
	if fd < 0 {
		return -1, err
	}
	return c.hold(fd, err)
}

// act is change for a call that opens nothing.
func (c *call) act(change wire.Change) error {
	_, err := c.change(change)
	return err
}

// ReplaceHelper takes a new helper's socket, which the launcher has sent to from.
func (s *Supervisor) ReplaceHelper(from int) error { return s.helper.Replace(from) }

func (e *entry) place() record.Place {
	return record.Place{Dir: e.dir.fd, Name: e.name, Path: e.request(guard.File).Path}
}

func (f *file) place() record.Place { return record.Place{Dir: f.fd, Path: f.path} }

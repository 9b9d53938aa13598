package changes

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"ackit/sandbox/record"
)

const permissions = 0o7777

// apply first clears every path, from the bottom up, and then fills them. A file that was only
// moved is in the undo's own record in between, so renames need no order.
func (u *undo) apply(changes []Change) {
	for _, change := range slices.Backward(changes) {
		if change.now.Exists() && !change.staysInPlace() {
			if err := u.remove(change.Path); err != nil {
				u.leave(change.Path, err)
			}
		}
	}
	u.tree.close()
	u.content = u.record.newContent()
	defer u.content.close()
	for _, change := range changes {
		if _, isLeft := u.left[change.Path]; !isLeft && change.before.Exists() {
			if err := u.restore(change); err != nil {
				u.leave(change.Path, err)
			}
		}
	}
	for _, path := range slices.Backward(slices.SortedFunc(maps.Keys(u.modes), comparePaths)) {
		if err := u.chmod(path, u.modes[path]); err != nil {
			u.leave(path, err)
		}
	}
}

// staysInPlace is also true of a file that was rewritten, whose hard links and ACL should survive.
func (c Change) staysInPlace() bool {
	return c.sameContent || c.now.IsFile() && c.now.ID == c.before.ID
}

func (u *undo) remove(path string) error {
	place, err := u.tree.place(path)
	if err != nil {
		return err
	}
	cancel, err := u.own.writer.BeforeRemove(place)
	if err != nil {
		return fmt.Errorf("what is there now can't be kept: %w", err)
	}
	if err = unix.Unlinkat(place.Dir, place.Name, 0); errors.Is(err, unix.EISDIR) {
		err = unix.Unlinkat(place.Dir, place.Name, unix.AT_REMOVEDIR)
	}
	if err != nil {
		cancel()
		return err
	}
	delete(u.modes, path)
	return nil
}

func (u *undo) restore(change Change) error {
	before := change.before
	if before.IsDir() {
		u.modes[change.Path] = before.Mode
	}
	switch {
	case change.sameContent && before.IsDir():
		return nil
	case change.sameContent:
		return u.chmod(change.Path, before.Mode)
	case change.staysInPlace():
		if u.rewrite(change) == nil {
			return nil
		}
		if err := u.remove(change.Path); err != nil { // a program that is running can't be written
			return err
		}
	}
	place, err := u.tree.place(change.Path)
	if err == nil {
		err = u.own.writer.BeforeCreate(place)
	}
	if err == nil {
		err = u.create(change, place)
	}
	if err != nil {
		delete(u.modes, change.Path)
		return err
	}
	if os.Geteuid() == 0 {
		_ = unix.Fchownat(place.Dir, place.Name, int(before.UID), int(before.GID), unix.AT_SYMLINK_NOFOLLOW)
	}
	if before.IsDir() || before.Target != "" {
		return nil
	}
	return u.chmod(change.Path, before.Mode)
}

func (u *undo) create(change Change, place record.Place) error {
	switch before := change.before; before.Type() {
	case unix.S_IFREG:
		return u.createFile(change, place)
	case unix.S_IFDIR:
		return unix.Mkdirat(place.Dir, place.Name, 0o700)
	case unix.S_IFLNK:
		return unix.Symlinkat(before.Target, place.Dir, place.Name)
	case unix.S_IFIFO, unix.S_IFSOCK:
		return unix.Mknodat(place.Dir, place.Name, before.Type()|0o600, 0)
	}
	return errors.New("it was a device")
}

var errContentGone = errors.New("its content is no longer kept")

// createFile moves the very file back if the store has it, and else makes a copy. A file that
// replaces other content gets the present time, or build tools would keep what they made from that.
func (u *undo) createFile(change Change, place record.Place) error {
	source, found := u.content.find(change)
	if !found {
		return errContentGone
	}
	if saved, _ := source.Stat(); source.Path == "" && saved.ID == change.before.ID && saved.Links == 1 &&
		unix.Renameat2(source.Dir, source.Name, place.Dir, place.Name, unix.RENAME_NOREPLACE) == nil {
		if change.now.IsFile() {
			_ = unix.UtimesNanoAt(place.Dir, place.Name, nil, unix.AT_SYMLINK_NOFOLLOW)
		}
		return nil
	}
	return record.Copy(source, place, unix.O_CREAT|unix.O_EXCL, 0o600)
}

func (u *undo) rewrite(change Change) error {
	source, found := u.content.find(change)
	if !found {
		return errContentGone
	}
	if err := u.chmod(change.Path, change.now.Mode|0o600); err != nil {
		return err
	}
	return u.withPinned(change.Path, func(file record.Place, state record.State) error {
		if state.ID != change.before.ID {
			return unix.ESTALE
		}
		if err := u.own.writer.BeforeWrite(file); err != nil {
			return err
		}
		return record.Copy(source, file, 0, change.before.Mode&permissions)
	})
}

func (u *undo) chmod(path string, mode uint32) error {
	return u.withPinned(path, func(file record.Place, state record.State) error {
		switch {
		case state.Type() != mode&unix.S_IFMT:
			return unix.ESTALE
		case state.Mode == mode:
			return nil
		}
		if err := u.own.writer.BeforeChmod(file); err != nil {
			return err
		}
		return file.Chmod(mode)
	})
}

// withPinned keeps a running session from swapping the file for a symlink meanwhile.
func (u *undo) withPinned(path string, use func(record.Place, record.State) error) error {
	place, err := u.tree.place(path)
	if err != nil {
		return err
	}
	fd, err := place.Open(unix.O_PATH)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	file := record.Place{Dir: fd, Path: path}
	state, err := file.Stat()
	if err != nil {
		return err
	}
	return use(file, state)
}

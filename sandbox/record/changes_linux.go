package record

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// BeforeCreate comes before a new entry of any type.
func (w *Writer) BeforeCreate(p Place) error {
	if !w.covers(p.Path) {
		return nil
	}
	var now unix.Timespec // by the clock that stamps files
	_ = unix.ClockGettime(unix.CLOCK_REALTIME_COARSE, &now)
	// mkdir -p and its kin try names that exist, and change nothing.
	if err := unix.Fstatat(p.Dir, p.Name, new(unix.Stat_t), unix.AT_SYMLINK_NOFOLLOW); !errors.Is(err, unix.ENOENT) {
		return nil
	}
	return w.observeVacant(p.Path, now.Nano())
}

// BeforeWrite comes before a file is truncated, or opened for writing.
func (w *Writer) BeforeWrite(p Place) error {
	if !w.covers(p.Path) {
		return nil
	}
	state, needed, err := w.observe(p)
	if !needed {
		return err
	}
	return w.noteLoss(state, w.files.copy(p, state))
}

// BeforeChmod comes before a change of mode.
func (w *Writer) BeforeChmod(p Place) error {
	if !w.covers(p.Path) {
		return nil
	}
	state, needed, err := w.observe(p)
	if !needed || keepsID(p, state) {
		return err
	}
	return w.noteLoss(state, w.files.copy(p, state))
}

// BeforeRemove comes before an entry is deleted. If that then fails, call cancel.
func (w *Writer) BeforeRemove(p Place) (cancel func(), err error) {
	if !w.covers(p.Path) {
		return func() {}, nil
	}
	state, needed, err := w.observe(p)
	if !needed {
		return func() {}, err
	}
	return func() { w.files.dropLink(state.ID) }, w.noteLoss(state, w.files.link(p, state))
}

// BeforeRename comes before a rename, which with exchange swaps the two. If it then fails, call cancel.
func (w *Writer) BeforeRename(from, to Place, exchange bool) (cancel func()) {
	if w == nil || from.Path == to.Path {
		return func() {}
	}
	if exchange {
		w.observeTree(from)
		w.observeTree(to)
		w.carryTree(from, to.Path)
		w.carryTree(to, from.Path)
		return func() {}
	}
	if w.isFullDirectory(to) { // so the rename will fail
		return func() {}
	}
	cancel, _ = w.BeforeRemove(to)
	w.carryTree(from, to.Path)
	return cancel
}

// BeforeLink comes before the file at from gets a second name, under which it could be written.
func (w *Writer) BeforeLink(from, to Place) {
	if w == nil {
		return
	}
	if state, err := to.Stat(); err == nil && !state.Exists() {
		w.carry(from, to.Path)
	}
}

func (w *Writer) observeIfCovered(p Place) (State, bool, error) {
	if w.covers(p.Path) {
		return w.observe(p)
	}
	state, err := p.Stat()
	return state, false, err
}

// carry notes that what is at from will be at path too. Its content stays where an undo can find
// it by its ID, so it is saved only if that would not work. Whatever stands at path has been observed.
func (w *Writer) carry(from Place, path string) State {
	state, needed, err := w.observeIfCovered(from)
	if err != nil || !state.Exists() {
		return State{}
	}
	if needed && (!w.covers(path) || !keepsID(from, state) || from.Name == "" && isNameless(from, state)) {
		_ = w.noteLoss(state, w.files.copy(from, state))
	}
	var ownSince int64
	if state.IsFile() && !needed && w.covers(from.Path) {
		ownSince = state.Born
	}
	if w.covers(path) {
		_ = w.observeVacant(path, ownSince)
	}
	return state
}

func (w *Writer) carryTree(from Place, path string) {
	if !w.covers(from.Path) && !w.covers(path) {
		return
	}
	if w.carry(from, path).IsDir() {
		w.eachEntry(from, func(entry Place) { w.carryTree(entry, path+"/"+entry.Name) })
	}
}

func (w *Writer) observeTree(p Place) {
	if !w.covers(p.Path) {
		return
	}
	if state, _, _ := w.observe(p); state.IsDir() {
		w.eachEntry(p, w.observeTree)
	}
}

// isFullDirectory must not guess: an undo would delete the files that it took to be absent.
func (w *Writer) isFullDirectory(p Place) bool {
	fd, err := p.Open(unix.O_DIRECTORY)
	if errors.Is(err, unix.EACCES) && w.covers(p.Path) {
		if _, _, err = w.observe(p); err == nil { // its mode is about to change
			fd, err = p.openUnreadable(unix.O_DIRECTORY)
		}
		if err != nil {
			_ = w.markIncomplete(err)
			return true
		}
	}
	if err != nil {
		return false
	}
	dir := os.NewFile(uintptr(fd), p.Path)
	defer dir.Close()
	names, _ := dir.Readdirnames(1)
	return len(names) > 0
}

func (w *Writer) eachEntry(p Place, visit func(Place)) {
	fd, err := p.Open(unix.O_DIRECTORY)
	if err != nil {
		_ = w.markIncomplete(err)
		return
	}
	dir := os.NewFile(uintptr(fd), p.Path)
	defer dir.Close()
	names, err := dir.Readdirnames(0)
	if err != nil {
		_ = w.markIncomplete(err)
	}
	for _, name := range names {
		visit(Place{fd, name, p.Path + "/" + name})
	}
}

// keepsID is false where any change may give a file a new ID: overlayfs copies it to the upper
// layer, and without a time of birth the ID rests on the time of modification.
func keepsID(p Place, state State) bool {
	var filesystem unix.Statfs_t
	return state.Born != 0 && unix.Fstatfs(p.Dir, &filesystem) == nil && filesystem.Type != unix.OVERLAYFS_SUPER_MAGIC
}

package record

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// maxPaths bounds a writer's memory.
	maxPaths = 2_000_000
	// journalReserve is set aside ahead of the journal, so that a full disk can still be noted in it.
	journalReserve = 1 << 20
	// IncompleteMode is given to a journal that lacks a line. A change of mode needs no space.
	IncompleteMode = 0o700
)

// A Writer adds to a record. Call a Before method ahead of each change. An error means that the
// change could not be undone; the record says so too, and the change may go ahead. It is safe for
// concurrent use, and a nil Writer records nothing.
type Writer struct {
	scope   atomic.Pointer[Scope]
	journal int
	files   *files

	mutex sync.Mutex
	// seen has each path that is in the journal. A file there that was born at or after the time,
	// unless that is 0, is the session's own and needs no saving.
	seen     map[string]int64
	buffer   []byte
	reserved int // what is left of journalReserve
}

// Create makes an empty record.
func Create(dir string) error {
	if err := os.MkdirAll(filepath.Join(dir, FilesName), 0o700); err != nil {
		return err
	}
	return errors.Join(os.WriteFile(filepath.Join(dir, JournalName), nil, 0o600), os.WriteFile(filepath.Join(dir, usageName), nil, 0o600))
}

// Open opens a record. Its journal has a shared lock until Close, which shows that the session runs.
func Open(dir string, scope Scope, limits Limits) (*Writer, error) {
	journal, err := unix.Open(filepath.Join(dir, JournalName), unix.O_WRONLY|unix.O_APPEND|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: filepath.Join(dir, JournalName), Err: err}
	}
	_ = unix.Flock(journal, unix.LOCK_SH)
	w := &Writer{journal: journal, seen: map[string]int64{}}
	if w.files, err = openFiles(dir, limits); err != nil {
		unix.Close(journal)
		return nil, err
	}
	w.SetScope(scope)
	return w, nil
}

// SetScope follows a change of policy.
func (w *Writer) SetScope(scope Scope) {
	if w != nil {
		w.scope.Store(&scope)
	}
}

// Finish notes the time at which this writer's session ended.
func (w *Writer) Finish() {
	if w == nil {
		return
	}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if len(w.seen) > 0 {
		_ = w.append(Line{Kind: Closed, State: State{Mtime: time.Now().UnixNano()}})
	}
}

// Close releases the record. No other call may be in progress, or follow.
func (w *Writer) Close() {
	if w != nil {
		unix.Close(w.journal)
		w.files.close()
	}
}

func (w *Writer) covers(path string) bool { return w != nil && w.scope.Load().covers(path) }

// observe puts a place in the journal, if this is the first sight of it. It reports whether a file
// is there whose content an undo may need.
func (w *Writer) observe(p Place) (state State, needed bool, err error) {
	if state, err = p.Stat(); err != nil {
		return State{}, false, err // and so will the change
	}
	if p.Name == "" && isNameless(p, state) {
		return state, state.IsFile() && w.files.stat(state.ID).ID == state.ID, nil
	}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if err := w.see(p.Path, state); err != nil {
		return state, false, err
	}
	ownSince := w.seen[p.Path]
	return state, state.IsFile() && (ownSince == 0 || state.Born < ownSince), nil
}

// isNameless is true of an open file that has been deleted, though the record may hold a link to it.
func isNameless(p Place, state State) bool {
	if state.Links == 0 || !strings.HasSuffix(p.Path, " (deleted)") {
		return state.Links == 0
	}
	named, _ := Place{Dir: unix.AT_FDCWD, Name: p.Path}.Stat()
	return named.ID != state.ID
}

// see needs the mutex.
func (w *Writer) see(path string, state State) error {
	if _, seen := w.seen[path]; seen {
		return nil
	}
	if len(w.seen) >= maxPaths {
		return w.markIncomplete(errors.New("too many paths have changed"))
	}
	err := w.append(Line{Before, path, state})
	if err == nil {
		w.seen[path] = 0
	}
	return err
}

// observeVacant is observe for a path at which nothing stands, or which has been observed already.
// ownSince is its new value in seen.
func (w *Writer) observeVacant(path string, ownSince int64) error {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	err := w.see(path, State{})
	if err == nil {
		w.seen[path] = ownSince
	}
	return err
}

// append needs the mutex.
func (w *Writer) append(line Line) error {
	w.buffer = line.AppendTo(w.buffer[:0])
	if w.reserved -= len(w.buffer); w.reserved < journalReserve/2 {
		end, _ := unix.Seek(w.journal, 0, unix.SEEK_END)
		_ = unix.Fallocate(w.journal, unix.FALLOC_FL_KEEP_SIZE, end, journalReserve)
		w.reserved = journalReserve
	}
	n, err := unix.Write(w.journal, w.buffer)
	if err == nil && n < len(w.buffer) {
		err = unix.ENOSPC
	}
	if err != nil {
		return w.markIncomplete(err)
	}
	return nil
}

func (w *Writer) markIncomplete(cause error) error {
	_ = unix.Fchmod(w.journal, IncompleteMode)
	return cause
}

// noteLoss puts a failure to save a file in the journal, and returns it.
func (w *Writer) noteLoss(state State, cause error) error {
	if cause != nil && w.files.giveUp(state.ID, cause) {
		w.mutex.Lock()
		defer w.mutex.Unlock()
		_ = w.append(Line{Kind: Lost, State: State{ID: state.ID, Target: cause.Error()}})
	}
	return cause
}

package changes

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"ackit/guard/fsutil"
	"ackit/sandbox/record"
)

// A Recording is the record of a session that has yet to end. A nil one records nothing.
type Recording struct {
	store            Store
	slot             slot
	writer           *record.Writer
	finishRepository func(changed bool)

	inUse  sync.RWMutex // shared while the writer is at work
	closed bool
}

// Begin creates a record. The header needs its ID.
func (s Store) Begin(header Header, scope record.Scope, limits record.Limits) (*Recording, error) {
	header.Version, header.Workspace, header.Started = version, s.workspace, time.Now()
	dir := filepath.Join(s.dir, fmt.Sprint(header.Started.UnixNano(), ".", header.ID))
	r := &Recording{store: s, slot: slot{dir, header.ID, header.Started}}
	text, err := fsutil.EncodeJSON(header, "")
	if err == nil {
		err = record.Create(dir)
	}
	if err == nil {
		r.writer, err = record.Open(dir, scope, limits)
	}
	if err == nil {
		err = writeWhole(r.slot.path(headerName), text)
	}
	if !r.slot.isUndo() {
		s.setUnrecorded(err != nil)
	}
	if err != nil {
		r.writer.Close()
		_ = os.RemoveAll(dir)
		return nil, err
	}
	r.finishRepository = watchRepository(header.repository(), r.slot)
	return r, nil
}

// Dir is for [sandbox.Command.Record].
func (r *Recording) Dir() string {
	if r == nil {
		return ""
	}
	return r.slot.dir
}

// SetScope follows a change of policy.
func (r *Recording) SetScope(scope record.Scope) {
	if r != nil {
		r.writer.SetScope(scope)
	}
}

// Before is for a change that the launcher is about to make on the session's behalf. Call it for each
// path that will be made, written, replaced or removed, and for each directory that will be made above one.
func (r *Recording) Before(path string) {
	if r == nil {
		return
	}
	r.inUse.RLock()
	defer r.inUse.RUnlock()
	var tree tree
	defer tree.close()
	if place, err := tree.place(path); err == nil && !r.closed {
		_ = r.writer.BeforeWrite(place) // the record notes a failure
	}
}

// Finish ends the record once the session has ended, and returns it with its changes.
func (r *Recording) Finish() (*Record, []Change, error) {
	finished, err := r.close()
	if err != nil {
		return nil, nil, err
	}
	changes, err := finished.seal(nil)
	r.finishRepository(len(changes) > 0)
	r.store.prune(len(finished.before) > 0)
	return finished, changes, err
}

func (r *Recording) close() (*Record, error) {
	r.inUse.Lock()
	defer r.inUse.Unlock()
	r.closed = true
	r.writer.Finish()
	r.writer.Close()
	return load(r.store, r.slot)
}

// writeWhole leaves all of the content or none if this process is killed. It does not wait for the disk.
func writeWhole(path string, content []byte) error {
	if err := os.WriteFile(path+".partial", content, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".partial", path)
}

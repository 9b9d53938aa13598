package changes

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"ackit/sandbox/record"
)

// afterKill is how long a session that was killed outright is taken to have lived past its last line.
const afterKill = 2 * time.Second

// A Record is what was written down about one session, or one undo.
type Record struct {
	Header
	Running bool
	// Incomplete is set if some changes are missing from the journal, as on a full disk.
	Incomplete bool

	store  Store
	slot   slot
	before map[string]record.State
	lost   map[string]string // by ID, why its content was not kept

	// sealed is set if the launcher lived to write down the final states. A changed path that could
	// not be examined then has a State with only its ID set. Without them, ended has to do.
	sealed          bool
	after, restored map[string]record.State
	ended           time.Time

	undos []*Record // the workspace's, the newest first; loaded on demand
}

func load(store Store, slot slot) (*Record, error) {
	header, err := slot.readHeader()
	if err != nil {
		return nil, err
	}
	r := &Record{Header: header, Running: slot.isRunning(), store: store, slot: slot, lost: map[string]string{}}
	if err := r.readJournal(); err != nil {
		return nil, err
	}
	return r, r.readFinal()
}

func readLines(path string, each func(record.Line)) error {
	content, err := os.ReadFile(path)
	for text := range strings.SplitSeq(string(content), "\n") {
		line, ok := record.ParseLine(text)
		if ok && (line.Path == "" || filepath.IsAbs(line.Path) && filepath.Clean(line.Path) == line.Path) {
			each(line)
		}
	}
	return err
}

func (r *Record) readJournal() error {
	const usualLine = 100
	info, err := os.Stat(r.slot.path(record.JournalName))
	if err != nil {
		return err
	}
	r.Incomplete = info.Mode().Perm() == record.IncompleteMode
	r.before = make(map[string]record.State, info.Size()/usualLine)
	first := make(map[string]string, info.Size()/usualLine) // by ID, where the file was first seen
	return readLines(r.slot.path(record.JournalName), func(line record.Line) {
		r.ended = info.ModTime().Add(afterKill)
		switch _, seen := r.before[line.Path]; {
		case line.Kind == record.Closed:
			r.ended = time.Unix(0, line.Mtime)
		case line.Kind == record.Lost:
			r.lost[line.ID] = line.Target
		case line.Kind != record.Before || seen || line.Path == "":
		case !line.IsFile():
			r.before[line.Path] = line.State
		case first[line.ID] != "": // a hard link, through whose other name it may have been changed
			r.before[line.Path] = r.before[first[line.ID]]
		default:
			r.before[line.Path], first[line.ID] = line.State, line.Path
		}
	})
}

func (r *Record) readFinal() error {
	r.after, r.restored = map[string]record.State{}, map[string]record.State{}
	info, err := os.Stat(r.slot.path(finalName))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	r.sealed, r.ended = true, info.ModTime()
	return readLines(r.slot.path(finalName), func(line record.Line) {
		if line.Kind == record.After {
			r.after[line.Path] = line.State
		} else {
			r.restored[line.Path] = line.State
		}
	})
}

const unknownID = "?"

// seal writes down the state of each path that differs now. restored is for an undo.
func (r *Record) seal(restored map[string]record.State) ([]Change, error) {
	r.Running, r.ended = false, time.Now()
	changes := r.Changes()
	var text []byte
	for _, change := range changes {
		state := change.now
		if change.unreadable != nil {
			state = record.State{ID: unknownID}
		}
		text = record.Line{Kind: record.After, Path: change.Path, State: state}.AppendTo(text)
		if original, found := restored[change.Path]; found && original.Exists() {
			text = record.Line{Kind: record.Restored, Path: change.Path, State: original}.AppendTo(text)
		}
	}
	return changes, writeWhole(r.slot.path(finalName), text)
}

// allPaths returns those that the session touched, sorted.
func (r *Record) allPaths() []string {
	paths := slices.AppendSeq(make([]string, 0, len(r.before)), maps.Keys(r.before))
	slices.SortFunc(paths, comparePaths)
	return paths
}

// mayHaveChanged is false of a path that the session is known to have left as it found it.
func (r *Record) mayHaveChanged(path string) bool {
	_, changed := r.after[path]
	return changed || !r.sealed
}

// laterUndos returns the undos that began after this record did, the newest first.
func (r *Record) laterUndos() []*Record {
	if r.undos != nil {
		return r.undos
	}
	r.undos = []*Record{}
	all, _ := slots(r.store.dir)
	for _, each := range all {
		if !each.isUndo() || !each.started.After(r.slot.started) || each.dir == r.slot.dir {
			continue
		}
		if undo, err := load(r.store, each); err == nil {
			r.undos = append(r.undos, undo)
		}
	}
	return r.undos
}

// origin is the session that a record is, or that a chain of undos began with.
func (r *Record) origin() string {
	if r.Origin != "" {
		return r.Origin
	}
	return r.ID
}

// changedSince reports whether someone has changed a path since the session ended.
func (r *Record) changedSince(path string, now record.State) bool {
	if r.Running || r.isAsLeft(path, now) {
		return false
	}
	for _, undo := range r.laterUndos() {
		if _, touched := undo.before[path]; touched && !undo.sealed && undo.Undoes == r.ID {
			return false // an undo was killed halfway through it
		}
		// It was changed later, but that was undone.
		if original, found := undo.restored[path]; found && undo.isAsLeft(path, now) {
			now = original
			now.Ctime = now.Mtime // which is not stored
			if r.isAsLeft(path, now) {
				return false
			}
		}
	}
	return true
}

func (r *Record) isAsLeft(path string, now record.State) bool {
	after := r.after[path]
	if !r.sealed || after.ID == unknownID {
		return !now.Exists() || now.IsDir() || now.Ctime <= r.ended.UnixNano()
	}
	return now.Mode == after.Mode && now.Target == after.Target && (!now.IsFile() || now.Size == after.Size && now.Mtime == after.Mtime)
}

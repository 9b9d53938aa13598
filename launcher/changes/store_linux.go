package changes

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"ackit/guard"
	"ackit/guard/fsutil"
	"ackit/internal/hint"
	"ackit/sandbox/record"
)

// version is that of the stored format: the header, the journal and the file of final states.
const version = 1

// The limits of the store. The newest record of each workspace goes only with age.
const (
	maxAge        = 7 * 24 * time.Hour
	maxRecords    = 50      // of one workspace
	maxStoreBytes = 5 << 30 // of all workspaces
)

const (
	headerName = "header.json"
	finalName  = "final"
	// undoPrefix starts the ID of an undo's record.
	undoPrefix = "undo-"
)

// A Store holds one workspace's records, in a directory each that is named "TIME.ID".
type Store struct{ dir, workspace string }

// StoreFor returns the store of a workspace. It creates nothing.
func StoreFor(environ []string, workspace string) Store {
	return Store{filepath.Join(guard.ChangesDir(environ), fsutil.WorkspaceKey(workspace)), workspace}
}

// setUnrecorded notes whether the last session to start has no record. It uses the directory's sticky
// bit, because a change of mode works on a full disk.
func (s Store) setUnrecorded(unrecorded bool) {
	if info, err := os.Stat(s.dir); err == nil && isUnrecorded(info) != unrecorded {
		_ = os.Chmod(s.dir, info.Mode()^fs.ModeSticky)
	}
}

func isUnrecorded(store fs.FileInfo) bool { return store.Mode()&fs.ModeSticky != 0 }

// A slot is a record's directory.
type slot struct {
	dir, id string
	started time.Time
}

func (s slot) isUndo() bool { return strings.HasPrefix(s.id, undoPrefix) }

func (s slot) path(name string) string { return filepath.Join(s.dir, name) }

// isRunning reports whether any writer still has the journal open.
func (s slot) isRunning() bool {
	journal, err := os.Open(s.path(record.JournalName))
	if err != nil {
		return false
	}
	defer journal.Close()
	return errors.Is(fsutil.TryLock(journal), fsutil.ErrLocked)
}

func (s slot) isEmpty() bool {
	info, err := os.Stat(s.path(record.JournalName))
	return err != nil || info.Size() == 0 && info.Mode().Perm() != record.IncompleteMode
}

func (s slot) readHeader() (header Header, err error) {
	content, err := os.ReadFile(s.path(headerName))
	if err == nil {
		err = json.Unmarshal(content, &header)
	}
	switch {
	case header.Version > version:
		return header, fmt.Errorf("session %s was recorded by a newer ackit (format %d); upgrade ackit", s.id, header.Version)
	case err != nil:
		return header, fmt.Errorf("the record of session %s is damaged: %w", s.id, err)
	}
	return header, nil
}

// slots returns the records in a directory, the newest first.
func slots(dir string) (all []slot, err error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		when, id, _ := strings.Cut(entry.Name(), ".")
		if started, err := strconv.ParseInt(when, 10, 64); err == nil && id != "" {
			all = append(all, slot{filepath.Join(dir, entry.Name()), id, time.Unix(0, started)})
		}
	}
	slices.SortFunc(all, newestFirst)
	return all, err
}

func newestFirst(a, b slot) int { return b.started.Compare(a.started) }

// Find loads the record whose ID starts with prefix. With no prefix, it is that of the running
// session, or else of the last one.
func (s Store) Find(prefix string) (*Record, error) {
	all, err := slots(s.dir)
	if err != nil {
		return nil, err
	}
	found := slices.DeleteFunc(slices.Clone(all), func(each slot) bool {
		return !strings.HasPrefix(each.id, prefix) || prefix == "" && each.isUndo() || !fsutil.Exists(each.path(headerName))
	})
	if prefix == "" && len(found) > 0 {
		if info, err := os.Stat(s.dir); err == nil && isUnrecorded(info) {
			return nil, hint.Add(errors.New("the last session could not be recorded"), "for an earlier one, add --session ID: %s", describe(found))
		}
		running := slices.DeleteFunc(slices.Clone(found), func(each slot) bool { return !each.isRunning() })
		if len(running) > 0 {
			found = running
		} else {
			found = []slot{slices.MaxFunc(found, func(a, b slot) int { return a.ended().Compare(b.ended()) })}
		}
	}
	switch {
	case len(found) == 1:
		return load(s, found[0])
	case len(all) == 0 || len(found) == 0 && prefix == "":
		return nil, hint.Add(ErrNoRecord, "start one with `ackit run -- COMMAND`; records are kept for %d days", maxAge/(24*time.Hour))
	case len(found) == 0:
		return nil, hint.Add(fmt.Errorf("this workspace has no record of a session %q", prefix), "it has: %s", describe(all))
	}
	return nil, hint.Add(errors.New("more than one session could be meant"), "choose with --session: %s", describe(found))
}

// Earlier describes the sessions before this one that touched a file, printably.
func (r *Record) Earlier() string {
	all, _ := slots(r.store.dir)
	return describe(slices.DeleteFunc(all, func(each slot) bool {
		return each.isUndo() || each.isEmpty() || !each.started.Before(r.slot.started)
	}))
}

func (s slot) ended() time.Time {
	if info, err := os.Stat(s.path(finalName)); err == nil && info.ModTime().After(s.started) {
		return info.ModTime()
	}
	return s.started
}

func describe(all []slot) string {
	const most = 5
	var names []string
	for _, each := range all[:min(len(all), most)] {
		header, _ := each.readHeader()
		names = append(names, fmt.Sprintf("%s (%s, %s)", each.id, fsutil.Printable(cmp.Or(header.Program, "undo")), each.started.Format("Jan 2 15:04")))
	}
	return strings.Join(names, ", ")
}

// prune applies the limits to this workspace and, with everywhere, to the whole store.
func (s Store) prune(everywhere bool) {
	dirs := []string{s.dir}
	if everywhere {
		entries, _ := os.ReadDir(filepath.Dir(s.dir))
		dirs = nil
		for _, entry := range entries {
			dirs = append(dirs, filepath.Join(filepath.Dir(s.dir), entry.Name()))
		}
	}
	var older []slot
	var total int64
	for _, dir := range dirs {
		all, _ := slots(dir)
		newest := slices.IndexFunc(all, func(each slot) bool { return !each.isUndo() })
		kept := 0
		for i, each := range all {
			expired := time.Since(each.ended()) > maxAge || i > newest && (kept >= maxRecords || each.isEmpty())
			if expired && each.remove() {
				continue
			}
			kept++
			if everywhere {
				total += record.Usage(each.dir)
			}
			if i > newest {
				older = append(older, each)
			}
		}
		if kept == 0 {
			_ = os.Remove(dir)
		}
	}
	slices.SortFunc(older, newestFirst)
	for _, each := range slices.Backward(older) {
		if total <= maxStoreBytes {
			return
		}
		if size := record.Usage(each.dir); each.remove() {
			total -= size
		}
	}
}

// remove spares a record that is in use, or that is just being made.
func (s slot) remove() bool {
	if s.isRunning() || !fsutil.Exists(s.path(headerName)) && time.Since(s.started) < time.Minute {
		return false
	}
	_ = os.Remove(s.path(headerName)) // first, so that half a record is never taken for a whole one
	return os.RemoveAll(s.dir) == nil
}

package lifecycle

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"ackit/guard/fsutil"

	"github.com/google/renameio/v2"
)

const (
	stateVersion = 1
	maxLockWait  = 20 * time.Second
)

// The files in a session's directory.
const (
	stateFile = "state.json" // replaced whole
	lockFile  = "lock"       // holds the request counter, which is not worth a sync
	// An empty file for each discard. It has no content to damage, so no fault in
	// the state file can revive a block.
	discardedPrefix = "discarded-"
	damagedPrefix   = "damaged-" // state files that could not be read
)

// A Store keeps the sessions of one workspace. Any number of processes may use it
// at once, and any of them may be killed at any moment.
type Store struct {
	Dir string
	// Warn, if set, is told of damaged state.
	Warn func(message string)
}

type storedState struct {
	Version int `json:"version"`
	Key
	Parent    string            `json:"parent,omitempty"`
	Blocks    []Entry           `json:"blocks"`
	Recorded  []string          `json:"recorded,omitempty"`
	Delivered map[string]string `json:"delivered,omitempty"`
}

var errDamaged = errors.New("damaged")

func (s Store) dir(key Key) string { return filepath.Join(s.Dir, digest(key.Host, key.Session)) }

// Has reports whether the session is stored.
func (s Store) Has(key Key) bool {
	_, err := os.Stat(s.dir(key))
	return err == nil
}

// Update calls change with the session's state, which it creates if need be, and
// saves the result. It returns the events of the change.
func (s Store) Update(key Key, change func(*State)) ([]Event, error) {
	events, err := s.update(key, change)
	if err != nil {
		return nil, fmt.Errorf("can't update the context lifecycle's state: %w", err)
	}
	return events, nil
}

func (s Store) update(key Key, change func(*State)) ([]Event, error) {
	dir := s.dir(key)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	lock, err := os.OpenFile(filepath.Join(dir, lockFile), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	if err := awaitLock(lock); err != nil {
		return nil, &fs.PathError{Op: "lock", Path: lock.Name(), Err: err}
	}

	state, before, err := readState(dir)
	if errors.Is(err, errDamaged) {
		err = s.setAside(dir, err)
	}
	if err != nil {
		return nil, err
	}
	state.Key = key
	change(state)
	if err := writeState(dir, state, before); err != nil {
		return nil, err
	}
	_, err = lock.WriteAt(fmt.Appendf(nil, "%12d %12d\n", state.Requests, state.lastRequest), 0)
	return state.Events(), err
}

// awaitLock gives up in the end: the holder may be stopped, and the caller may be relaying the user's keys.
func awaitLock(file *os.File) error {
	for start := time.Now(); time.Since(start) < maxLockWait; time.Sleep(time.Millisecond) {
		if err := fsutil.TryLock(file); !errors.Is(err, fsutil.ErrLocked) {
			return err
		}
	}
	return fmt.Errorf("another process has held it for %s; end or resume that process", maxLockWait)
}

func (s Store) setAside(dir string, damage error) error {
	kept := filepath.Join(dir, damagedPrefix+time.Now().UTC().Format("20060102T150405.000000000")+".json")
	if err := os.Rename(filepath.Join(dir, stateFile), kept); err != nil {
		return err
	}
	s.warn("%v; it is kept as %s, and the blocks are loaded afresh. Discarded blocks stay discarded", damage, filepath.Base(kept))
	return nil
}

func (s Store) warn(format string, args ...any) {
	if s.Warn != nil {
		s.Warn(fmt.Sprintf(format, args...))
	}
}

// readState returns a usable state along with errDamaged.
func readState(dir string) (state *State, encoded []byte, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, nil, err
	}
	state = &State{ended: map[string]bool{}}
	for _, entry := range entries {
		if id, ok := strings.CutPrefix(entry.Name(), discardedPrefix); ok {
			state.ended[id] = true
		}
	}
	if counter, err := os.ReadFile(filepath.Join(dir, lockFile)); err == nil {
		_, _ = fmt.Sscan(string(counter), &state.Requests, &state.lastRequest) // empty until the first update ends
	}

	path := filepath.Join(dir, stateFile)
	if encoded, err = os.ReadFile(path); errors.Is(err, fs.ErrNotExist) {
		return state, nil, nil
	} else if err != nil {
		return nil, nil, err
	}
	var stored storedState
	err = json.Unmarshal(encoded, &stored)
	if stored.Version > stateVersion {
		return nil, nil, fmt.Errorf("%s has version %d, from a newer ackit; use that ackit for this session", path, stored.Version)
	}
	if err != nil || stored.Version != stateVersion || digest(stored.Host, stored.Session) != filepath.Base(dir) {
		return state, nil, fmt.Errorf("the lifecycle state %s is %w", path, errDamaged)
	}
	state.Key, state.Parent, state.Blocks = stored.Key, stored.Parent, stored.Blocks
	state.recorded, state.delivered = stored.Recorded, stored.Delivered
	for i, entry := range state.Blocks {
		state.Blocks[i].Discarded = entry.Discarded || state.ended[digest(entry.ID)]
	}
	return state, encoded, nil
}

func writeState(dir string, state *State, before []byte) error {
	for _, entry := range state.Blocks {
		if name := digest(entry.ID); entry.Discarded && !state.ended[name] {
			if err := os.WriteFile(filepath.Join(dir, discardedPrefix+name), nil, 0o600); err != nil {
				return err
			}
		}
	}
	encoded, err := json.Marshal(storedState{stateVersion, state.Key, state.Parent, state.Blocks, state.recorded, state.delivered})
	if err != nil || bytes.Equal(encoded, before) {
		return err
	}
	return renameio.WriteFile(filepath.Join(dir, stateFile), encoded, 0o600, renameio.WithTempDir(dir))
}

// Sessions returns the stored sessions, most recently used first. It writes
// nothing, and passes over those that it can't read with a warning.
func (s Store) Sessions() ([]*State, error) {
	entries, err := os.ReadDir(s.Dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var states []*State
	for _, entry := range entries {
		dir := filepath.Join(s.Dir, entry.Name())
		switch state, encoded, err := readState(dir); {
		case err != nil:
			s.warn("%v", err)
		case encoded != nil:
			state.Used = lastUsed(dir)
			states = append(states, state)
		}
	}
	slices.SortFunc(states, func(a, b *State) int { return b.Used.Compare(a.Used) })
	return states, nil
}

func lastUsed(dir string) time.Time {
	for _, path := range []string{filepath.Join(dir, lockFile), dir} {
		if info, err := os.Stat(path); err == nil {
			return info.ModTime()
		}
	}
	return time.Time{}
}

// Prune removes the sessions that were last used before the given time and hold
// neither a discard nor damaged state. Resuming one loses nothing.
func (s Store) Prune(before time.Time) {
	entries, _ := os.ReadDir(s.Dir)
	for _, entry := range entries {
		dir := filepath.Join(s.Dir, entry.Name())
		if !lastUsed(dir).Before(before) {
			continue
		}
		files, err := os.ReadDir(dir)
		if err == nil && !slices.ContainsFunc(files, func(file fs.DirEntry) bool {
			return strings.HasPrefix(file.Name(), discardedPrefix) || strings.HasPrefix(file.Name(), damagedPrefix)
		}) {
			_ = os.RemoveAll(dir) // the next launch tries again
		}
	}
}

// Package eventlog is the log of a workspace's sessions: a bounded file of JSON
// lines in ackit's state directory, which many processes append to at once.
package eventlog

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"time"

	"ackit/guard"
	"ackit/guard/fsutil"
	"ackit/lifecycle"
)

const (
	version = 1
	// maxFileBytes bounds the log and its one predecessor.
	maxFileBytes  = 4 << 20
	maxEntryBytes = 64 << 10
)

// A Kind says what an entry records.
type Kind string

// The kinds of entry.
const (
	Denied    Kind = "denied"    // see Entry.Denial
	Lifecycle Kind = "lifecycle" // see Entry.Lifecycle
	Reached   Kind = "reached"   // see Entry.Host
	Notice    Kind = "notice"    // anything else that the user should be able to look up
)

// An Entry is one line of the log.
type Entry struct {
	Version int       `json:"version"`
	Time    time.Time `json:"time"`
	Session string    `json:"session,omitempty"`
	Kind    Kind      `json:"kind"`
	// Message is the entry as a line for people.
	Message   string           `json:"message"`
	Denial    *Denial          `json:"denial,omitempty"`
	Lifecycle *lifecycle.Event `json:"lifecycle,omitempty"`
	// Host is one that the session reached while its network was restricted, with the port.
	Host string `json:"host,omitempty"`
}

// ReachedEntry records the first connection to a host.
func ReachedEntry(host guard.Endpoint) Entry {
	return Entry{Kind: Reached, Message: host.String(), Host: host.String()}
}

// A Denial is one refused access.
type Denial struct {
	Op      guard.Op `json:"op"`
	Path    string   `json:"path"`
	Program string   `json:"program,omitempty"`
	// Listing marks a guarded directory that was shown as empty.
	Listing bool       `json:"listing,omitempty"`
	Rule    guard.Rule `json:"rule"`
	Fix     guard.Fix  `json:"fix"`
}

// A Log is the path of one workspace's log.
type Log string

// For returns the log of a workspace. It creates nothing.
func For(environ []string, workspace string) Log {
	return Log(filepath.Join(guard.StateDir(environ), "logs", fsutil.WorkspaceKey(workspace)+".jsonl"))
}

func (l Log) previous() string { return string(l) + ".1" }

// Add is Append for a caller with no one to tell of a failure.
func (l Log) Add(entry Entry) { _ = l.Append(entry) }

// Append stamps the entry with the time and adds it, whole or not at all.
func (l Log) Append(entry Entry) error {
	entry.Version, entry.Time = version, time.Now().UTC()
	line, err := json.Marshal(entry)
	if err != nil {
		return err
	}
	if len(line) >= maxEntryBytes {
		return errors.New("the entry is too large for the log")
	}
	file, size, err := l.openWithRoom(len(line) + 1)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err = file.Write(append(line, '\n')); err != nil {
		_ = file.Truncate(size) // half a line would spoil the next one too
	}
	return err
}

// openWithRoom returns the log, locked, after setting a full one aside.
func (l Log) openWithRoom(room int) (*os.File, int64, error) {
	if err := os.MkdirAll(filepath.Dir(string(l)), 0o700); err != nil {
		return nil, 0, err
	}
	for {
		file, err := os.OpenFile(string(l), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
		if err != nil {
			return nil, 0, err
		}
		lockBriefly(file)
		info, err := file.Stat()
		switch {
		case err != nil || !l.is(info):
		case info.Size()+int64(room) <= maxFileBytes:
			return file, info.Size(), nil
		default:
			err = os.Rename(string(l), l.previous())
		}
		file.Close()
		if err != nil {
			return nil, 0, err
		}
	}
}

// is reports whether an open file still has the log's name.
func (l Log) is(open os.FileInfo) bool {
	named, err := os.Stat(string(l))
	return err == nil && os.SameFile(open, named)
}

// lockBriefly goes on without the lock rather than wait for a stopped launcher,
// or for an agent that holds it on purpose. Appends stay atomic either way.
func lockBriefly(file *os.File) {
	for range 20 {
		if !errors.Is(fsutil.TryLock(file), fsutil.ErrLocked) {
			return
		}
		time.Sleep(time.Millisecond)
	}
}

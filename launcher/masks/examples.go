// Package masks serves the masked copies of files to a session.
package masks

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"

	"ackit/guard"
	"ackit/guard/fsutil"
)

const (
	recordVersion   = 1
	maxExampleBytes = 256 << 10
	maxRecorded     = 1000
)

var exampleSuffixes = []string{".example", ".sample", ".template", ".dist"}

// Examples knows what the workspace's templates, such as .env.example, held when they were last
// written outside a session. A masked file keeps the values that its template has, so an agent
// that could fill the template with guesses would learn which of them is right.
type Examples struct {
	file    string // the record, which the workspace's sessions share
	session string
	started time.Time
}

// A record is stored as JSON.
type record struct {
	Version int `json:"version"`
	// Saved has, by path, what each template held before a session first changed it.
	Saved map[string][]byte `json:"saved"`
	// Running are the directories of the sessions that may be changing them, and Ended is when the last one ended.
	Running []string  `json:"running"`
	Ended   time.Time `json:"ended"`
	// Between these two times there were changes that nobody recorded.
	UnwatchedFrom  time.Time `json:"unwatchedFrom"`
	UnwatchedUntil time.Time `json:"unwatchedUntil"`
}

// OpenExamples starts a session's use of the record. watched tells whether BeforeChange will be
// called. Close must follow.
func OpenExamples(environ []string, policy *guard.Policy, watched bool) (*Examples, error) {
	e := &Examples{
		file: filepath.Join(guard.StateDir(environ), "examples", fsutil.WorkspaceKey(policy.Workspace)+".json"),
		// A task that runs outside a session has only its process to show that it is running.
		session: cmp.Or(policy.Session, "/proc/"+strconv.Itoa(os.Getpid())), started: time.Now(),
	}
	if watched && !fsutil.Exists(e.file) {
		return e, nil
	}
	return e, e.update(func(r *record) {
		r.leave(func(session string) bool { return !fsutil.IsDir(session) }) // those that were killed
		if len(r.Running) == 0 {
			// A session can write through a second link, unseen.
			maps.DeleteFunc(r.Saved, func(path string, _ []byte) bool {
				changed, links := lastChange(path)
				return links == 0 || links == 1 && changed.After(r.Ended)
			})
		}
		r.Running = append(r.Running, e.session)
		if !watched {
			r.stopWatching(e.started)
		}
	})
}

// Close takes the session off the record. Call it once the session's last process has ended.
func (e *Examples) Close() error {
	if !fsutil.Exists(e.file) {
		return nil
	}
	return e.update(func(r *record) { r.leave(func(session string) bool { return session == e.session }) })
}

// BeforeChange saves the template at path, unless an earlier content is saved.
func (e *Examples) BeforeChange(policy *guard.Policy, path string) error {
	if isDependency(path) {
		return nil
	}
	return e.update(func(r *record) {
		if !slices.Contains(r.Running, e.session) {
			r.Running = append(r.Running, e.session)
		}
		if _, saved := r.Saved[path]; !saved && len(r.Saved) == maxRecorded {
			r.stopWatching(e.started)
		} else if !saved {
			r.Saved[path] = r.choose(path, readTemplate(policy, path))
		}
	})
}

// For returns the templates of the masked file at path.
func (e *Examples) For(policy *guard.Policy, path string) (contents [][]byte) {
	if !guard.Within(path, policy.Workspace) || isDependency(path) {
		return nil
	}
	stems := []string{path}
	if strings.HasPrefix(filepath.Base(path), ".env.") {
		stems = append(stems, filepath.Join(filepath.Dir(path), ".env"))
	}
	// Read the files before the record. A session records a template before it changes it, so any
	// change that is seen here is in the record too.
	current := map[string]template{}
	for _, stem := range stems {
		for _, suffix := range exampleSuffixes {
			current[stem+suffix] = readTemplate(policy, stem+suffix)
		}
	}
	r, err := e.read()
	if err != nil {
		return nil
	}
	for path, now := range current {
		if content := r.choose(path, now); content != nil {
			contents = append(contents, content)
		}
	}
	return contents
}

func isDependency(path string) bool { return strings.Contains(path, "/node_modules/") }

// A template is a file's content, and when that last changed.
type template struct {
	content []byte
	changed time.Time
}

func readTemplate(policy *guard.Policy, path string) template {
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return template{}
	}
	file, err := policy.Open(path)
	if err != nil {
		return template{}
	}
	defer file.Close()
	var opened, named unix.Stat_t
	content, err := fsutil.ReadAll(file, maxExampleBytes)
	if err != nil || unix.Fstat(int(file.Fd()), &opened) != nil || unix.Lstat(path, &named) != nil || opened.Ino != named.Ino {
		return template{}
	}
	return template{content, time.Unix(opened.Ctim.Unix())}
}

func lastChange(path string) (changed time.Time, links int) {
	var status unix.Stat_t
	if unix.Lstat(path, &status) != nil {
		return time.Time{}, 0
	}
	return time.Unix(status.Ctim.Unix()), int(status.Nlink)
}

// choose returns what the template at path held when it was last written outside a session, or nil.
func (r *record) choose(path string, now template) []byte {
	if content, saved := r.Saved[path]; saved {
		return content
	}
	isOpenEnded := r.UnwatchedUntil.IsZero()
	if !r.UnwatchedFrom.IsZero() && now.changed.After(r.UnwatchedFrom) && (isOpenEnded || now.changed.Before(r.UnwatchedUntil)) {
		return nil
	}
	return now.content
}

// stopWatching distrusts every template that changes from then on, until no session is running.
func (r *record) stopWatching(from time.Time) {
	if r.UnwatchedFrom.IsZero() {
		r.UnwatchedFrom = from.Add(-time.Second) // files' times come from a coarser clock
	}
	r.UnwatchedUntil = time.Time{}
}

func (r *record) leave(hasEnded func(session string) bool) {
	if !slices.ContainsFunc(r.Running, hasEnded) {
		return
	}
	r.Running, r.Ended = slices.DeleteFunc(r.Running, hasEnded), time.Now()
	if len(r.Running) == 0 && r.UnwatchedUntil.IsZero() {
		r.UnwatchedUntil = r.Ended
	}
}

func (e *Examples) read() (*record, error) {
	r := &record{Version: recordVersion, Saved: map[string][]byte{}}
	content, err := os.ReadFile(e.file)
	if errors.Is(err, fs.ErrNotExist) {
		return r, nil
	}
	if err == nil && (json.Unmarshal(content, r) != nil || r.Version != recordVersion || r.Saved == nil) {
		// What it said is lost, so nothing that was written until now counts.
		info, err := os.Stat(e.file)
		if err != nil {
			return nil, err
		}
		r = &record{Version: recordVersion, Saved: map[string][]byte{}, UnwatchedFrom: time.Unix(0, 0), UnwatchedUntil: info.ModTime()}
	}
	return r, err
}

func (e *Examples) update(change func(*record)) error {
	if err := os.MkdirAll(filepath.Dir(e.file), 0o700); err != nil {
		return err
	}
	dir, err := os.Open(filepath.Dir(e.file))
	if err != nil {
		return err
	}
	defer dir.Close()
	if err := fsutil.Lock(dir); err != nil {
		return err
	}
	r, err := e.read()
	if err != nil {
		return err
	}
	change(r)
	content, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return renameio.WriteFile(e.file, content, 0o600)
}

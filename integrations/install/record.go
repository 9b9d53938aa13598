package install

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"

	"ackit/guard"
	"ackit/guard/fsutil"
	"ackit/integrations/install/internal/settings"
)

const recordVersion = 1

// A record is what Uninstall can't tell from the files of one project, or of the user. It holds no
// copy of them: settings contain keys, and a sandboxed agent can read the state directory.
type record struct {
	Version   int      `json:"version"`
	Workspace string   `json:"workspace,omitempty"`
	NoGitHook bool     `json:"noGitHook,omitempty"`
	Entries   []*entry `json:"entries"`
	// Dirs are the directories that were made.
	Dirs []string `json:"dirs,omitempty"`

	path   string
	stored string // as it was read
}

// An entry is one installed item.
type entry struct {
	key
	Hosts []string `json:"hosts,omitempty"`
	// WasEmpty is set if the file was there before, with nothing in it.
	WasEmpty bool            `json:"wasEmpty,omitempty"`
	Digest   string          `json:"digest,omitempty"`
	Notes    *settings.Notes `json:"notes,omitempty"`
}

func readRecord(policy *guard.Policy, environ []string) (*record, error) {
	r, name := &record{Version: recordVersion}, "user"
	if policy != nil {
		r.Workspace, name = policy.Workspace, digest(policy.Workspace)
	}
	r.path = filepath.Join(guard.StateDir(environ), "installs", name+".json")
	content, err := os.ReadFile(r.path)
	if errors.Is(err, fs.ErrNotExist) {
		return r, nil
	} else if err != nil {
		return nil, err
	}
	r.stored = string(content)
	err = json.Unmarshal(content, r)
	switch {
	case r.Version > recordVersion:
		return nil, fmt.Errorf("a newer ackit wrote the install record %s; use that version", fsutil.Printable(r.path))
	case err != nil || slices.Contains(r.Entries, nil):
		return nil, fmt.Errorf("the install record %s is damaged; delete it, and ackit will go by the files themselves", fsutil.Printable(r.path))
	}
	return r, nil
}

func (r *record) find(k key) *entry {
	if i := slices.IndexFunc(r.Entries, func(e *entry) bool { return e.key == k }); i >= 0 {
		return r.Entries[i]
	}
	return nil
}

// set replaces the entry for k, or with nil removes it.
func (r *record) set(k key, e *entry) {
	r.Entries = slices.DeleteFunc(r.Entries, func(e *entry) bool { return e.key == k })
	if e != nil {
		r.Entries = append(r.Entries, e)
	}
}

// lock keeps other installs out until unlock is called.
func (r *record) lock() (unlock func() error, err error) {
	if err := os.MkdirAll(filepath.Dir(r.path), 0o700); err != nil {
		return nil, err
	}
	dir, err := os.Open(filepath.Dir(r.path))
	if err != nil {
		return nil, err
	}
	_ = fsutil.Lock(dir) // where there are no locks, the check below still holds
	if now, _ := os.ReadFile(r.path); string(now) != r.stored {
		return nil, errors.Join(errors.New("another ackit has just changed it; try again"), dir.Close())
	}
	return dir.Close, nil
}

func (r *record) save() error {
	if len(r.Entries) == 0 {
		if err := os.Remove(r.path); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	content, _ := json.MarshalIndent(r, "", "  ") // strings always encode
	return renameio.WriteFile(r.path, content, 0o600, renameio.WithTempDir(filepath.Dir(r.path)))
}

package guard

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"ackit/guard/fsutil"
)

const (
	gitRecordVersion  = 1
	maxGitRecordBytes = 64 << 20
)

// A GitRecord is what ackit must remember of a repository, and so can't keep where a session can write.
type GitRecord struct {
	Version int `json:"version"`
	// Worktrees stay mirrors even if git forgets them.
	Worktrees []string `json:"worktrees,omitempty"`
	// URLs are those that sessions gave to remotes.
	URLs []string `json:"urls,omitempty"`
	// Policies are the policy files that checkouts in sessions have changed, by path.
	Policies map[string]CheckedOutPolicy `json:"policies,omitempty"`
}

func gitRecordFile(environ []string, commonDir string) string {
	return filepath.Join(StateDir(environ), "git", fsutil.WorkspaceKey(commonDir)+".json")
}

// ReadGitRecord returns an empty record if there is none.
func (p *Policy) ReadGitRecord() (record GitRecord, err error) {
	if !fsutil.Exists(p.GitRecordFile) {
		return record, nil
	}
	content, err := fsutil.ReadFile(p.GitRecordFile, maxGitRecordBytes)
	if err == nil {
		err = json.Unmarshal(content, &record)
	}
	if err == nil && record.Version != gitRecordVersion {
		err = fmt.Errorf("it has version %d, which this ackit does not know", record.Version)
	}
	if err != nil {
		return GitRecord{}, fmt.Errorf("can't read %s, ackit's record of this repository (%s); check that the policy files are as you want them, and remove it",
			p.Display(p.GitRecordFile), fsutil.Printable(err.Error()))
	}
	return record, nil
}

// ChangeGitRecord calls change under a lock, and returns once its result is on the disk.
func (p *Policy) ChangeGitRecord(change func(*GitRecord)) error {
	if p.GitRecordFile == "" {
		return nil
	}
	dir := filepath.Dir(p.GitRecordFile)
	err := os.MkdirAll(dir, 0o700)
	var lock *os.File
	if err == nil {
		lock, err = os.Open(dir)
	}
	if err != nil {
		return fmt.Errorf("%w; set XDG_STATE_HOME to a directory that you can write to", err)
	}
	defer lock.Close()
	if err := fsutil.Lock(lock); err != nil {
		return err
	}
	record, err := p.ReadGitRecord()
	if err != nil {
		return err
	}
	record.Version = gitRecordVersion
	before, _ := fsutil.EncodeJSON(record, "")
	change(&record)
	if len(record.Worktrees)+len(record.URLs)+len(record.Policies) == 0 {
		if err := os.Remove(p.GitRecordFile); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	content, err := fsutil.EncodeJSON(record, "")
	if err != nil || bytes.Equal(content, before) {
		return err
	}
	if len(content) > maxGitRecordBytes {
		return fmt.Errorf("can't add to %s: %w", p.Display(p.GitRecordFile), fsutil.TooLargeError(maxGitRecordBytes))
	}
	return renameio.WriteFile(p.GitRecordFile, content, 0o600)
}

// SessionURLs returns the URLs that any session gave to a remote of this repository.
func (p *Policy) SessionURLs() ([]string, error) {
	record, err := p.ReadGitRecord()
	return record.URLs, err
}

// SetPolicy records the history of a policy file.
func (r *GitRecord) SetPolicy(path string, history CheckedOutPolicy) {
	if r.Policies == nil {
		r.Policies = map[string]CheckedOutPolicy{}
	}
	r.Policies[path] = history
}

type stampedRecord struct {
	GitRecord
	stamp Stamp
}

// cachedGitRecord is for decisions. If the record is damaged, which stops the next launch, it keeps the last one.
func (p *Policy) cachedGitRecord() GitRecord {
	if p.worktrees == nil || p.GitRecordFile == "" {
		return GitRecord{}
	}
	known, stamp := p.worktrees.record.Load(), stampOf(p.GitRecordFile)
	if known == nil || known.stamp != stamp {
		if record, err := p.ReadGitRecord(); err == nil || known == nil {
			known = &stampedRecord{record, stamp}
			p.worktrees.record.Store(known)
		}
	}
	return known.GitRecord
}

package gitview

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"ackit/launcher/gitview/internal/odb"
)

// A ledger is what sessions have done to a repository. It lies in ackit's state, since nothing in
// the repository can say who wrote what. Every session appends to it, before it acts.
//
// A line is a version, a fact, and then an id, a mode and a quoted path.
type ledger struct {
	path string
	read int64 // how much of the file is in memory

	facts map[fact]bool
	// forHistory are the facts that add to the history, in the file's order.
	forHistory []fact
}

type fact struct {
	kind factKind
	odb.File
}

type factKind string

const (
	brought  factKind = "brought"  // a session put this commit or blob in the store
	vouched  factKind = "vouched"  // one of the user's remotes has this commit too
	accepted factKind = "accepted" // this protected path may receive this version
	shown    factKind = "shown"    // this blob's bytes were readable at this path
	pointed  factKind = "pointed"  // a branch or a reflog came to name this commit during a session
	made     factKind = "made"     // a session made the git directory at this path
)

const ledgerVersion = "1"

func about(kind factKind, id odb.ID) fact { return fact{kind, odb.File{ID: id}} }

func (l *ledger) has(f fact) bool { return l.facts[f] }

// mayBeFromSession reports whether a commit may be a session's own work.
func (l *ledger) mayBeFromSession(commit odb.ID) bool {
	return l.has(about(brought, commit)) && !l.has(about(vouched, commit))
}

// catchUp reads what has been appended.
func (l *ledger) catchUp() error {
	if stampOf(l.path).Size <= l.read {
		return nil
	}
	file, err := os.Open(l.path)
	if err != nil {
		return err
	}
	defer file.Close()
	content, err := io.ReadAll(io.NewSectionReader(file, l.read, 1<<62))
	if err != nil {
		return err
	}
	if l.facts == nil {
		l.facts = map[fact]bool{}
	}
	content = content[:bytes.LastIndexByte(content, '\n')+1]
	for line := range strings.Lines(string(content)) {
		fields := strings.SplitN(strings.TrimSuffix(line, "\n"), " ", 5)
		if len(fields) < 5 { // a blank line, or one that a crash cut short
			continue
		}
		if fields[0] != ledgerVersion {
			return fmt.Errorf("%s was written by a newer ackit; upgrade this one", l.path)
		}
		id, idErr := hex.DecodeString(fields[2])
		mode, modeErr := strconv.ParseUint(fields[3], 8, 32)
		path, pathErr := strconv.Unquote(fields[4])
		if errors.Join(idErr, modeErr, pathErr) == nil {
			l.remember(fact{factKind(fields[1]), odb.File{Path: path, Mode: uint32(mode), ID: odb.ID(id)}})
		}
	}
	l.read += int64(len(content))
	return nil
}

func (l *ledger) remember(f fact) {
	if l.facts[f] {
		return
	}
	l.facts[f] = true
	if f.kind == vouched || f.kind == accepted || f.kind == shown {
		l.forHistory = append(l.forHistory, f)
	}
}

func (l *ledger) add(facts ...fact) error {
	var lines []byte
	for _, f := range facts {
		if !l.has(f) {
			lines = fmt.Appendf(lines, "\n%s %s %s %o %q", ledgerVersion, f.kind, f.ID, f.Mode, f.Path)
		}
	}
	if len(lines) == 0 {
		return nil
	}
	const flags = os.O_WRONLY | os.O_APPEND | os.O_CREATE
	file, err := os.OpenFile(l.path, flags, 0o600)
	if errors.Is(err, fs.ErrNotExist) && os.MkdirAll(filepath.Dir(l.path), 0o700) == nil {
		file, err = os.OpenFile(l.path, flags, 0o600)
	}
	if err != nil {
		return fmt.Errorf("can't record git's changes: %w", err)
	}
	_, err = file.Write(append(lines, '\n'))
	return errors.Join(err, file.Close(), l.catchUp())
}

// note adds to the ledger, for a caller that does not hold the mutex.
func (r *repository) note(facts ...fact) error {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.ledger.add(facts...)
}

func (r *repository) wasMadeInside(gitDir string) bool {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.ledger.catchUp() != nil || r.ledger.has(fact{made, odb.File{Path: gitDir}})
}

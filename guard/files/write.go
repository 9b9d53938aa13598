package files

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"ackit/guard"
)

// changing keeps one process's changes apart, since a model may send several edits at once.
var changing sync.Mutex

var (
	errTooLarge = fmt.Errorf("the content is larger than %d MiB", maxContentBytes>>20)
	errExists   = fmt.Errorf("%w, and is left as it is", fs.ErrExist)
	errNoParent = fmt.Errorf("its directory must exist first: %w", unix.ENOENT)
)

// Create makes a new file in an existing directory. It never replaces one.
func (w Workspace) Create(path, content string) error {
	return w.change(path, func(at entry, _ guard.Kind) error {
		if len(content) > maxContentBytes {
			return errTooLarge
		}
		return w.create(at, content)
	})
}

// Overwrite replaces the content of an existing file, and keeps its mode.
func (w Workspace) Overwrite(path, content string) error {
	return w.change(path, func(at entry, _ guard.Kind) error {
		return w.rewrite(at, func(*os.File) (string, error) { return content, nil })
	})
}

// Edit replaces the only occurrence of oldText in a text file. In a file with CRLF line endings,
// LF in either text stands for CRLF.
func (w Workspace) Edit(path, oldText, newText string) error {
	return w.change(path, func(at entry, _ guard.Kind) error {
		return w.rewrite(at, func(file *os.File) (string, error) {
			content, err := readWhole(file)
			if err != nil {
				return "", err
			}
			if err := checkText(content); err != nil {
				return "", err
			}
			return replaceOnce(string(content), oldText, newText)
		})
	})
}

func readWhole(file *os.File) ([]byte, error) {
	content, err := io.ReadAll(io.NewSectionReader(file, 0, maxContentBytes+1))
	if len(content) > maxContentBytes {
		return nil, errTooLarge
	}
	return content, err
}

func replaceOnce(content, oldText, newText string) (string, error) {
	if oldText == "" {
		return "", errors.New("oldText is empty; give the text to replace")
	}
	withCRLF := strings.NewReplacer("\r\n", "\r\n", "\n", "\r\n").Replace
	crlf := strings.Count(content, "\r\n")
	if crlf > 0 && (crlf == strings.Count(content, "\n") || !strings.Contains(content, oldText)) {
		oldText, newText = withCRLF(oldText), withCRLF(newText)
	}
	first := strings.Index(content, oldText)
	switch {
	case first < 0:
		return "", errors.New("oldText was not found, so nothing changed; read the file again and copy the text exactly")
	case strings.Contains(content[first+1:], oldText):
		return "", errors.New("oldText occurs more than once, so nothing changed; include more of the lines around it")
	}
	return content[:first] + newText + content[first+len(oldText):], nil
}

// Delete removes a file. Given a symlink, it removes the link.
func (w Workspace) Delete(path string) error {
	return w.change(path, func(at entry, kind guard.Kind) error {
		if kind == guard.Directory {
			return errDirectory
		}
		return unix.Unlinkat(fd(at.dir), at.name, 0)
	})
}

// Move renames a file or a directory. It never replaces the destination.
func (w Workspace) Move(path, destination string) error {
	changing.Lock()
	defer changing.Unlock()
	from, kind, err := w.pinForWriting(path)
	if err != nil {
		return err
	}
	defer from.dir.Close()
	to, _, err := w.pinForWriting(destination)
	if err != nil {
		return err
	}
	defer to.dir.Close()
	if decision := w.Policy.DecideMove(guard.Request{Path: from.path, Kind: kind}, guard.Request{Path: to.path}); !decision.Allowed {
		return w.Policy.Refuse(decision)
	}
	if err = moveNew(from, to); errors.Is(err, fs.ErrNotExist) {
		return w.fail(from.path, err)
	}
	return w.fail(to.path, err)
}

func (w Workspace) change(path string, act func(entry, guard.Kind) error) error {
	changing.Lock()
	defer changing.Unlock()
	at, kind, err := w.pinForWriting(path)
	if err != nil {
		return err
	}
	defer at.dir.Close()
	return w.fail(at.path, act(at, kind))
}

// pinForWriting returns the entry at path and what stands there, if it may be changed.
func (w Workspace) pinForWriting(path string) (at entry, kind guard.Kind, err error) {
	named, err := w.absolute(path)
	if err != nil {
		return at, kind, err
	}
	request := guard.Request{Op: guard.Write, Path: filepath.Clean(named)}
	if guard.Within(request.Path, w.Policy.Workspace) {
		at, err = w.pin(request.Path)
	} else {
		err = w.outside(path)
	}
	if err != nil {
		// A denial comes first: it is the better answer, and says nothing of what exists.
		if _, _, refusal := w.judge(guard.Write, path); refusal != nil {
			return at, kind, refusal
		}
		if errors.Is(err, fs.ErrNotExist) {
			err = errNoParent
		}
		return at, kind, w.fail(request.Path, err)
	}
	request.Kind, _ = kindAt(at.dir, at.name) // what is missing is a file about to be made
	if decision := w.Policy.Decide(request); !decision.Allowed {
		at.dir.Close()
		return at, kind, w.Policy.Refuse(decision)
	}
	return at, request.Kind, nil
}

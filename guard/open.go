package guard

import (
	"errors"
	"io/fs"
	"os"

	"ackit/guard/fsutil"
)

// A Refusal is the error for an access that the policy denies. It matches fs.ErrPermission.
type Refusal struct {
	Decision Decision
	Cause    error // why a masked file has no masked copy, if that is the reason
	note     string
}

// Refuse returns the error for a denial. Its text is the note that Explain gives.
func (p *Policy) Refuse(decision Decision) *Refusal {
	return &Refusal{Decision: decision, note: p.Explain(decision)}
}

func (r *Refusal) Error() string { return r.note }
func (r *Refusal) Unwrap() error { return fs.ErrPermission }

var errMoved = errors.New("it was moved or replaced while it was being opened")

// Open opens a regular file for reading, on behalf of an agent that may be swapping names in the
// meantime: the file that it returns is the one that was judged. A denial is a *Refusal.
func (p *Policy) Open(path string) (*os.File, error) {
	decision := p.Check(Read, path)
	if !decision.Allowed {
		return nil, p.Refuse(decision)
	}
	file, err := fsutil.OpenRegular(decision.Path, 0)
	if err != nil {
		return nil, err
	}
	if err := verifyPath(file, decision.Path); err != nil {
		file.Close()
		return nil, &fs.PathError{Op: "open", Path: decision.Path, Err: err}
	}
	return file, nil
}

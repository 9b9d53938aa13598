// Package hint attaches to an error what the user should do about it.
package hint

import (
	"fmt"

	"mvdan.cc/sh/v3/syntax"

	"ackit/guard/fsutil"
)

// An Error has a second line that says what to do next.
type Error interface {
	error
	Hint() string
}

type hinted struct {
	error
	hint string
}

func (e hinted) Hint() string  { return e.hint }
func (e hinted) Unwrap() error { return e.error }

// Add returns err with a hint.
func Add(err error, format string, args ...any) error {
	return hinted{err, fmt.Sprintf(format, args...)}
}

// ShellWord quotes text for a command line that the user may paste.
func ShellWord(text string) string {
	quoted, err := syntax.Quote(text, syntax.LangBash)
	if err != nil {
		return fsutil.Printable(text)
	}
	return quoted
}

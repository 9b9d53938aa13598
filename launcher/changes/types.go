package changes

import (
	"errors"
	"time"
)

// IncompleteNote is for a record whose journal lacks lines.
const IncompleteNote = "the disk was full, or too many paths changed, so some changes are not listed and can't be undone"

// ErrNoRecord means that no session of the workspace has been recorded.
var ErrNoRecord = errors.New("no session of this workspace has been recorded")

// A Header describes a record.
type Header struct {
	Version   int       `json:"version"`
	ID        string    `json:"id"`
	Workspace string    `json:"workspace"`
	Started   time.Time `json:"started"`
	// Program is the session's command, without its arguments, which may hold secrets.
	Program string `json:"program,omitempty"`
	// Checkout is the top of the git checkout that holds the workspace, if any.
	Checkout string `json:"checkout,omitempty"`
	// Undoes is the record that an undo put back, and Origin the session at the end of that chain.
	Undoes string `json:"undoes,omitempty"`
	Origin string `json:"origin,omitempty"`
	// NotRecorded says why the journal stays empty.
	NotRecorded string `json:"notRecorded,omitempty"`
}

// A MovedRef is one that came, went or moved while the session ran, whoever moved it.
type MovedRef struct {
	Name string `json:"name"`
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`
}

// UndoOptions choose what an undo puts back.
type UndoOptions struct {
	// Paths are absolute, and need not be clean. With none, all is put back.
	Paths         []string
	Force, DryRun bool
}

// An UndoResult says what was put back, or with DryRun what would be.
type UndoResult struct {
	Undone    []Entry     `json:"undone"`
	LeftAlone []LeftAlone `json:"leftAlone"`
	// ID names the undo's own record, if it changed anything.
	ID string `json:"undo,omitempty"`
}

// LeftAlone is a change that was not undone.
type LeftAlone struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
	// Forceable is set if Force would undo it.
	Forceable bool `json:"forceable"`
}

// A Report is what `ackit changes` shows.
type Report struct {
	Session     string     `json:"session"`
	Program     string     `json:"program,omitempty"`
	Undoes      string     `json:"undoes,omitempty"`
	Started     time.Time  `json:"started"`
	Running     bool       `json:"running"`
	NotRecorded string     `json:"notRecorded,omitempty"`
	Incomplete  bool       `json:"incomplete"`
	Changes     []Entry    `json:"changes"`
	Refs        []MovedRef `json:"refs"`
}

//go:build !linux

package changes

import "iter"

// A Store is always empty: only Linux has sessions.
type Store struct{}

// StoreFor returns the store of a workspace.
func StoreFor([]string, string) Store { return Store{} }

// Find fails.
func (Store) Find(string) (*Record, error) { return nil, ErrNoRecord }

// A Record is never found, so its methods are never called.
type Record struct {
	Header
	Running, Incomplete bool
}

func (*Record) Earlier() string                                     { return "" }
func (*Record) Report() Report                                      { return Report{} }
func (*Record) Diffs([]Entry, func(string) string) iter.Seq[string] { return nil }
func (*Record) Undo(UndoOptions) (UndoResult, error)                { return UndoResult{}, ErrNoRecord }

package changes

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"iter"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"ackit/guard/fsutil"
	"ackit/sandbox/record"
)

const maxDiffBytes = 4 << 20

var errNoText = errors.New("binary or larger than 4 MiB")

// texts returns what a file or a symlink held before the session, and what it holds now.
func (c *content) texts(tree *tree, change Change) (before, now []byte, err error) {
	read := func(state record.State, find func() (record.Place, error)) ([]byte, error) {
		if state.Target != "" {
			return []byte("symlink to " + state.Target + "\n"), nil
		}
		if !state.IsFile() {
			return nil, nil
		}
		place, err := find()
		if err != nil {
			return nil, err
		}
		file, err := openFile(place)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		text, err := fsutil.ReadAll(file, maxDiffBytes)
		if err != nil || bytes.IndexByte(text, 0) >= 0 {
			return nil, errNoText
		}
		return text, nil
	}
	before, formerErr := read(change.before, func() (record.Place, error) {
		if place, found := c.find(change); found {
			return place, nil
		}
		return record.Place{}, errContentGone
	})
	now, err = read(change.now, func() (record.Place, error) { return tree.place(change.Path) })
	return before, now, cmp.Or(formerErr, err)
}

// Diffs yields a unified diff for each of the entries, from before the session to now. display names
// a path. The text is the files' own, and is not safe for a terminal.
func (r *Record) Diffs(entries []Entry, display func(string) string) iter.Seq[string] {
	return func(yield func(string) bool) {
		var tree tree
		defer tree.close()
		content := r.newContent()
		defer content.close()
		for _, entry := range entries {
			from := cmp.Or(entry.From, entry.Path)
			change := Change{Path: entry.Path, before: r.before[from], movedTo: entry.Path}
			change.now, _ = tree.stat(entry.Path)
			if entry.Type == Directory && entry.Kind != Changed && entry.Kind != Renamed {
				continue
			}
			var text strings.Builder
			fmt.Fprintf(&text, "diff %s %s\n", entry.Kind, display(entry.Path))
			if entry.From != "" {
				fmt.Fprintf(&text, "from %s\n", display(entry.From))
			}
			if change.before.Exists() && change.now.Exists() && change.before.Mode != change.now.Mode {
				fmt.Fprintf(&text, "old mode %06o\nnew mode %06o\n", change.before.Mode, change.now.Mode)
			}
			label := func(state record.State, side, path string) string {
				if !state.Exists() {
					return "/dev/null"
				}
				return side + strings.TrimPrefix(display(path), "/")
			}
			if entry.Kind != Renamed || entry.Edited {
				if before, now, err := content.texts(&tree, change); err != nil {
					fmt.Fprintf(&text, "not shown: %s\n", err)
				} else {
					text.WriteString(udiff.Unified(label(change.before, "a/", from), label(change.now, "b/", entry.Path), string(before), string(now)))
				}
			}
			if !yield(text.String()) {
				return
			}
		}
	}
}

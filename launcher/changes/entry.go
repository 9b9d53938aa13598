package changes

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"ackit/guard"
	"ackit/guard/git"
)

// A Kind is what happened to a path.
type Kind string

// The kinds.
const (
	Added   Kind = "added"
	Changed Kind = "changed"
	Renamed Kind = "renamed"
	Deleted Kind = "deleted"
)

// Directory is the Type of one.
const Directory = "directory"

// An Entry describes one change.
type Entry struct {
	Path string `json:"path"`
	Kind Kind   `json:"kind"`
	Type string `json:"type"` // file, directory, symlink or special
	From string `json:"from,omitempty"`
	// Edited is set if a renamed file's content or mode changed too.
	Edited bool `json:"edited,omitempty"`
	// RunsLater says why the file may run outside the sandbox.
	RunsLater    string `json:"runsLater,omitempty"`
	Lost         string `json:"cannotUndo,omitempty"`
	ChangedSince bool   `json:"changedSince,omitempty"`

	// implied is set on a directory that came, went or moved with its files, which speak for it.
	implied bool
}

// A Group is one entry, or a folder that stands for many.
type Group struct {
	Path    string
	Entries []Entry
}

// IsFolder reports whether the group stands for what is beneath its path.
func (g Group) IsFolder() bool { return len(g.Entries) > 1 }

// Collapse groups entries, which are sorted by path, for a short list. A folder becomes one line if
// it was renamed, or if it holds more than most entries and is a new, a deleted or a dependency
// folder, or would take that many lines by its own files alone.
func Collapse(entries []Entry, workspace string, most int) (groups []Group) {
	total, direct := map[string]int{}, map[string]int{}
	whole := map[string]bool{}
	for _, entry := range entries {
		direct[filepath.Dir(entry.Path)]++
		whole[entry.Path] = entry.Type == Directory && entry.Kind != Changed
		for dir := filepath.Dir(entry.Path); dir != "/"; dir = filepath.Dir(dir) {
			total[dir]++
		}
	}
	isLarge := func(dir string) bool {
		return total[dir] > most && !guard.Within(workspace, dir) &&
			(whole[dir] || direct[dir] > most || total[dir] > 10*most || inDependencies(filepath.Base(dir)+"/"))
	}
	var moves []Entry // the renamed directories above the entry
	for _, entry := range entries {
		moves = slices.DeleteFunc(moves, func(move Entry) bool { return !guard.Within(entry.Path, move.Path) })
		if entry.Kind == Renamed && !entry.Edited && slices.ContainsFunc(moves, func(move Entry) bool { return entry.From == move.From+entry.Path[len(move.Path):] }) {
			continue
		}
		if entry.Kind == Renamed && entry.Type == Directory {
			moves = append(moves, entry)
		}
		folder := entry.Path
		for dir := entry.Path; dir != "/" && len(moves) == 0; dir = filepath.Dir(dir) {
			if isLarge(dir) {
				folder = dir
			}
		}
		if last := len(groups) - 1; last >= 0 && groups[last].Path == folder {
			groups[last].Entries = append(groups[last].Entries, entry)
		} else {
			groups = append(groups, Group{folder, []Entry{entry}})
		}
	}
	return narrowed(groups)
}

// narrowed drops the directories that need no line, and names a folder by the deepest one that holds it all.
func narrowed(groups []Group) []Group {
	groups = slices.DeleteFunc(groups, func(g Group) bool { return !g.IsFolder() && g.Entries[0].implied && g.Entries[0].Kind != Renamed })
	for i, group := range groups {
		dir := group.Entries[0].Path
		for !guard.Within(group.Entries[len(group.Entries)-1].Path, dir) {
			dir = filepath.Dir(dir)
		}
		groups[i].Path = dir
	}
	return groups
}

// Tally counts entries by kind, as in "3 added, 1 deleted".
func Tally(entries []Entry) string {
	counts := map[Kind]int{}
	for _, entry := range entries {
		if !entry.implied {
			counts[entry.Kind]++
		}
	}
	var parts []string
	for _, kind := range []Kind{Added, Changed, Renamed, Deleted} {
		if counts[kind] > 0 {
			parts = append(parts, fmt.Sprint(counts[kind], " ", kind))
		}
	}
	return strings.Join(parts, ", ")
}

// MarkImplied finds the directories whose files speak for them. Entries must be sorted by path.
func MarkImplied(entries []Entry) {
	for i := range len(entries) - 1 {
		entries[i].implied = entries[i].Type == Directory && entries[i].Kind != Changed && guard.Within(entries[i+1].Path, entries[i].Path)
	}
}

// SplitRunsLater separates the entries that may run outside the sandbox from the rest.
func SplitRunsLater(entries []Entry) (later, rest []Entry) {
	for _, entry := range entries {
		if entry.RunsLater != "" {
			later = append(later, entry)
		} else {
			rest = append(rest, entry)
		}
	}
	return later, rest
}

// ByUrgency orders last what an install is expected to bring: new files in dependency folders.
func ByUrgency(a, b Entry) int {
	rank := func(entry Entry) int {
		if entry.Kind == Added && inDependencies(entry.Path) {
			return 1
		}
		return 0
	}
	return rank(a) - rank(b)
}

// Beneath keeps the entries at or beneath any of the absolute paths, or all if there are none.
func Beneath(entries []Entry, paths []string) []Entry {
	var names []string
	for _, path := range paths {
		names = append(names, namesOf(path)...)
	}
	return slices.DeleteFunc(entries, func(entry Entry) bool {
		return len(names) > 0 && !isWithinAny(entry.Path, names) && !isWithinAny(entry.From, names)
	})
}

// namesOf returns what a user may mean by a path: as it is written, with the symlinks above it
// followed, and with all followed, since a change through a symlink is recorded at its target.
func namesOf(path string) []string {
	dir, name := filepath.Split(strings.TrimRight(path, "/"))
	return []string{filepath.Clean(path), filepath.Join(git.Resolve("/", dir), name), git.Resolve("/", path)}
}

func isWithinAny(path string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return guard.Within(path, dir) })
}

package changes

import (
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"ackit/sandbox/record"
)

// Entries describes changes for people and scripts. A rename is one entry, at its new path.
func (r *Record) Entries(changes []Change) []Entry {
	byPath := make(map[string]*Change, len(changes))
	for i := range changes {
		byPath[changes[i].Path] = &changes[i]
	}
	content := r.newContent()
	defer content.close()
	var tree tree
	defer tree.close()
	entries := make([]Entry, 0, len(changes))
	for _, change := range changes {
		left := change.now // what the session left there
		if change.ChangedSince && r.sealed {
			left = r.after[change.Path]
		}
		entry := Entry{Path: change.Path, Kind: Changed, Type: typeName(left), Lost: change.Lost, ChangedSince: change.ChangedSince}
		switch origin := byPath[change.From]; {
		case origin != nil && left.Exists():
			entry.Kind, entry.From = Renamed, change.From
			_, saved := content.savedIn(r, left.ID)
			entry.Edited = origin.before.Mode != left.Mode || origin.Lost != "" ||
				saved && !content.isSame(&tree, Change{Path: change.Path, before: origin.before, now: left})
			if entry.Lost == "" {
				entry.Lost = origin.Lost
			}
		case byPath[change.movedTo] != nil && !left.Exists():
			continue
		case !change.before.Exists():
			entry.Kind = Added
		case !left.Exists() && change.unreadable == nil:
			entry.Kind, entry.Type = Deleted, typeName(change.before)
		}
		if entry.Kind != Deleted && !left.IsDir() {
			entry.RunsLater = r.runsLater(content, &tree, change, left)
		}
		entries = append(entries, entry)
	}
	MarkImplied(entries)
	return entries
}

// Report describes the record, and the changes that are left.
func (r *Record) Report() Report {
	return Report{
		Session: r.ID, Program: r.Program, Undoes: r.Undoes, Started: r.Started, Running: r.Running, NotRecorded: r.NotRecorded,
		Incomplete: r.Incomplete, Changes: r.Entries(r.Changes()), Refs: append([]MovedRef{}, r.MovedRefs()...),
	}
}

func typeName(state record.State) string {
	switch state.Type() {
	case unix.S_IFDIR:
		return Directory
	case unix.S_IFLNK:
		return "symlink"
	case unix.S_IFREG, 0:
		return "file"
	}
	return "special"
}

// runsLater says why a file may run outside the sandbox without anyone having read it.
func (r *Record) runsLater(content *content, tree *tree, change Change, left record.State) string {
	name, err := filepath.Rel(r.Workspace, change.Path)
	if err != nil {
		return ""
	}
	isExecutable := left.Mode&0o111 != 0 // as every symlink is
	if inDependencies(name) {
		if isExecutable {
			return "an executable in a dependency folder"
		}
		if filepath.Ext(name) == ".pth" {
			return "Python runs it at start-up"
		}
		return ""
	}
	if filepath.Base(name) == "package.json" {
		before, after, _ := content.texts(tree, change)
		if slices.Equal(packageScripts(before), packageScripts(after)) {
			return ""
		}
		return "package scripts"
	}
	return purposeOf(name)
}

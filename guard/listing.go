package guard

import (
	"os"
	"slices"
	"strings"
)

// A Listing is what a program gets when it opens a guarded directory.
type Listing uint8

// The listings.
const (
	NoListing    Listing = iota // an error
	EmptyListing                // an empty directory, which a search passes by
	NamesListing                // the real names, each of which is then refused
)

// lookers are the programs that list a directory only to show or search it. A copier, a packer or a
// build would take an empty directory for the truth, and succeed with a wrong result.
var lookers = []string{
	"sh", "bash", "dash", "ash", "zsh", "ksh", "mksh", "fish", "nu", "pwsh",
	"rg", "grep", "egrep", "fgrep", "ugrep", "ug", "ag", "ack", "ast-grep", "fzf",
	"find", "bfs", "fd", "fdfind", "ls", "dir", "eza", "exa", "lsd", "tree", "du", "tokei", "cloc", "scc",
	"git",
}

// Listing says how to answer the refused read of a directory, for a program that goes by those
// names. Any program can take any name, so the names in the workspace are no secret.
func (p *Policy) Listing(decision Decision, names []string, isAgent bool) Listing {
	_, inWorktree := p.markerRoot(decision.Path)
	// A hidden git directory's names tell its branches, and a workspace may hold the home directory.
	isPrivate := decision.Rule.ID == GitAccessRule || decision.Rule.Origin == BuiltIn && Within(p.Home, p.Workspace)
	switch {
	case decision.Rule.Effect != Guard:
		return NoListing
	case isAgent || slices.ContainsFunc(names, func(name string) bool { return slices.Contains(lookers, name) }):
		return EmptyListing
	case slices.Contains(names, "go") && holdsGoFiles(decision.Path):
		// Go would take an unreadable file for one without imports, and cache that for every later command.
		return NoListing
	case inWorktree && !isPrivate:
		return NamesListing
	}
	return NoListing
}

func holdsGoFiles(dir string) bool {
	entries, _ := os.ReadDir(dir)
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return strings.HasSuffix(entry.Name(), ".go") })
}

// MayCreateIn reports whether a rule lets something be made beneath dir, which is itself refused.
func (p *Policy) MayCreateIn(dir string) bool {
	for rule := range p.Beneath(dir) {
		if rule.Effect == WriteRoot || rule.Effect == Grant || rule.Effect == Scratch {
			return true
		}
	}
	return false
}

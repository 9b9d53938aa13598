package guard

import "slices"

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

// OnlyLooks reports whether the program of that base name is known to do no more than look.
func OnlyLooks(program string) bool { return slices.Contains(lookers, program) }

// Listing says how to answer the refused read of a directory. onlyLooks is true of the agent itself,
// and of the programs that [OnlyLooks] knows. Any program can pose as either kind, so the names in
// the workspace are no secret.
func (p *Policy) Listing(decision Decision, onlyLooks bool) Listing {
	_, inWorktree := p.markerRoot(decision.Path)
	// A hidden git directory's names tell its branches, and a workspace may hold the home directory.
	isPrivate := decision.Rule.ID == GitAccessRule || decision.Rule.Origin == BuiltIn && Within(p.Home, p.Workspace)
	switch {
	case decision.Rule.Effect != Guard:
		return NoListing
	case onlyLooks:
		return EmptyListing
	case inWorktree && !isPrivate:
		return NamesListing
	}
	return NoListing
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

package guard

import (
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"ackit/guard/fsutil"
)

// KindOf returns the Kind of an existing entry with that mode.
func KindOf(mode fs.FileMode) Kind {
	switch {
	case mode.IsDir():
		return Directory
	case mode&fs.ModeSymlink != 0:
		return Symlink
	}
	return File
}

// DecideMove decides on moving the entry at from.Path to to.Path. Everything in a moved directory
// must be changeable at both ends. The caller must keep the tree still until it has acted.
func (p *Policy) DecideMove(from, to Request) Decision {
	from.Op, to.Op, to.Kind = Write, Write, from.Kind
	switch from.Kind {
	case Symlink:
		to.Kind = NewSymlink
	case Directory:
		to.Kind = NewDirectory // whatever stands there now is not searched for a marker
	}
	if decision := p.Decide(from); !decision.Allowed {
		return decision
	}
	decision := p.Decide(to)
	if decision.Allowed && from.Kind == Directory {
		var refusal Decision
		var refused bool
		p.withHeld(func(held *heldSnapshot) { refusal, refused = p.refusalInside(from, to, held) })
		if refused {
			return refusal
		}
	}
	return decision
}

func (p *Policy) refusalInside(from, to Request, held *heldSnapshot) (Decision, bool) {
	entries, err := os.ReadDir(from.Path)
	if err != nil {
		return Decision{Op: Write, Path: from.Path, Rule: builtIn(Unjudged, "its contents can't be listed")}, true
	}
	for _, entry := range entries {
		from, to := from.child(entry.Name(), KindOf(entry.Type())), to.child(entry.Name(), KindOf(entry.Type()))
		if from.Kind == Symlink {
			to.Kind = NewSymlink
		}
		if p.importsRepository(from.Path, to.Path) {
			return Decision{Op: Write, Path: to.Path, Rule: importedRepository}, true
		}
		for _, end := range []Request{from, to} {
			// A marker further down is met as an entry, and is a control file.
			if decision := p.decide(end, held.markerAt); !decision.Allowed {
				return decision, true
			}
		}
		if from.Kind == Directory {
			if refusal, refused := p.refusalInside(from, to, held); refused {
				return refusal, true
			}
		}
	}
	return Decision{}, false
}

func (r Request) child(name string, kind Kind) Request {
	r.Path, r.Kind, r.Aliases = filepath.Join(r.Path, name), kind, slices.Clone(r.Aliases)
	for i, alias := range r.Aliases {
		r.Aliases[i] = filepath.Join(alias, name)
	}
	return r
}

// Beneath yields the rules that may match something inside dir but not dir itself, each with
// whether it does so through "**", so that only a walk can find the places. Markers and mirrors
// are among them, as guards.
func (p *Policy) Beneath(dir string) iter.Seq2[Rule, bool] {
	return func(yield func(Rule, bool) bool) {
		for _, name := range append(p.otherNames(Request{Path: dir}), dir) {
			for _, state := range p.match(name).live {
				for _, rule := range state.beneath {
					if !yield(*rule, strings.Contains(rule.Glob, "**")) {
						return
					}
				}
			}
		}
		var held *heldSnapshot
		p.withHeld(func(now *heldSnapshot) { held = now })
		for marked := range held.texts {
			if marked != dir && Within(marked, dir) && Within(marked, p.Workspace) && !yield(markerRule(marked), false) {
				return
			}
		}
		_, mayHoldMarkers := p.markerRoot(dir)
		holdsMirror := slices.ContainsFunc(p.allMirrors(), func(mirror Mirror) bool { return Within(mirror.Path, dir) })
		if mayHoldMarkers || holdsMirror || Within(p.Workspace, dir) {
			yield(Rule{Effect: Guard, Path: dir, Glob: "**", Origin: Marker}, true)
		}
	}
}

// maxSearchedEntries bounds GuardedBelow, which runs in hooks.
const maxSearchedEntries = 50_000

// GuardedBelow returns a rule that guards something existing inside dir, which a search from there
// would reach. It looks breadth first, and only at the first 50,000 entries that could match.
func (p *Policy) GuardedBelow(dir string) (Rule, bool) {
	dir = new(resolver).real(dir)
	for rule := range p.Beneath(dir) {
		if rule.Effect.Hides() && rule.Glob == "" && fsutil.Exists(rule.Path) && !p.Check(Read, rule.Path).Allowed {
			return rule, true
		}
	}
	for queue, seen := []string{dir}, 0; len(queue) > 0 && seen < maxSearchedEntries; queue = queue[1:] {
		entries, _ := os.ReadDir(queue[0])
		seen += len(entries)
		for _, entry := range entries {
			request := Request{Op: Read, Path: filepath.Join(queue[0], entry.Name()), Kind: KindOf(entry.Type())}
			markers := noMarkers
			if entry.Name() == MarkerName {
				markers = p.markersAbove
			}
			if decision := p.decide(request, markers); !decision.Allowed {
				return decision.Rule, true
			}
			if entry.IsDir() && entry.Name() != ".git" && p.mayGuardBeneath(request.Path) {
				queue = append(queue, request.Path)
			}
		}
	}
	return Rule{}, false
}

func (p *Policy) mayGuardBeneath(dir string) bool {
	for rule := range p.Beneath(dir) {
		if rule.Effect.Hides() {
			return true
		}
	}
	return false
}

package callout

import (
	"math/bits"
	"slices"
)

// An Index holds the watches of a list of handlers. Nearly every call is watched by none, so it rules
// out whole groups of watches at once. The zero value has none.
type Index struct {
	byOp [16][]group
}

// A group has the watches that can match only where its scope does.
type group struct {
	scope   Watch
	watches []numberedWatch
}

type numberedWatch struct {
	Watch
	handler int
}

// NewIndex takes each handler's watches.
func NewIndex(all [][]Watch) *Index {
	index := new(Index)
	for handler, watches := range all {
		for _, w := range watches {
			scope := Watch{Ops: ^Op(0), Path: w.Path, Through: w.Through[:min(len(w.Through), 1)]}
			for bit, groups := range index.byOp {
				if w.Ops&(1<<bit) == 0 {
					continue
				}
				i := slices.IndexFunc(groups, func(g group) bool { return g.scope.Path == scope.Path && slices.Equal(g.scope.Through, scope.Through) })
				if i < 0 {
					i, groups = len(groups), append(groups, group{scope: scope})
				}
				groups[i].watches = append(groups[i].watches, numberedWatch{w, handler})
				index.byOp[bit] = groups
			}
		}
	}
	return index
}

func (x *Index) groups(op Op) []group { return x.byOp[bits.TrailingZeros16(uint16(op))] }

// Has reports whether any watch is on that one kind of call.
func (x *Index) Has(op Op) bool { return len(x.groups(op)) > 0 }

// HasName reports whether such a watch has a Name that matches the last component of path.
func (x *Index) HasName(op Op, path string) bool {
	return slices.ContainsFunc(x.groups(op), func(g group) bool {
		return slices.ContainsFunc(g.watches, func(w numberedWatch) bool { return w.Name != "" && w.matchesName(path) })
	})
}

// Handlers returns the numbers of those that watch a call, in order. isProgram tests the caller's name.
func (x *Index) Handlers(call *Call, isProgram func(name string) bool) (handlers []int) {
	groups := x.groups(call.Op)
	for g := range groups {
		if !groups[g].scope.matches(call) {
			continue
		}
		for i := range groups[g].watches {
			w := &groups[g].watches[i]
			if w.matches(call) && !slices.Contains(handlers, w.handler) && (w.Program == "" || isProgram(w.Program)) {
				handlers = append(handlers, w.handler)
			}
		}
	}
	slices.Sort(handlers)
	return handlers
}

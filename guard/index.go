package guard

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/unicode/norm"
)

// A node is a state of the automaton that matches paths against all rules at once, a component at
// a time, so that the cost of a decision depends on the path and not on the number of rules.
type node struct {
	literals map[string]*node
	// globs holds the one-component patterns under their literal prefix and suffix, so that only
	// plausible ones are tried. affixes lists the pairs of lengths that occur.
	globs   map[affix][]globEdge
	affixes [][2]int
	deep    *node // the state after "**"
	isDeep  bool  // it consumes any component
	// ownDeep is the state after the "**" of an AnyDepth rule. It has isOwn, and consumes no dependency folder.
	ownDeep *node
	isOwn   bool

	rules   []*Rule // those that end here
	beneath []*Rule // those that end further down
}

type affix struct{ prefix, suffix string }

type globEdge struct {
	pattern string
	next    *node
}

// A hit is a rule that matched the first depth components of a path.
type hit struct {
	*Rule
	depth int
}

// A match is the result of running a path through the automaton.
type match struct {
	hits  []hit   // outermost first
	live  []*node // the states after its last component
	depth int
	// plain is how many leading components are known to hold no marker and no policy file.
	plain int
}

const globCharacters = `*?[]{}\`

func isGlob(s string) bool { return strings.ContainsAny(s, `*?[{\`) }

// compile builds the automaton for the rules, and returns its start state.
func (p *Policy) compile() *node {
	start := new(node)
	for i := range p.Rules {
		rule := &p.Rules[i]
		at := start
		for name := range components(p.fold(rule.Path)) {
			at.beneath = append(at.beneath, rule)
			at = at.literal(name)
		}
		glob := rule.Glob
		if rule.AnyDepth {
			at.beneath = append(at.beneath, rule)
			at.ownDeep = cmp.Or(at.ownDeep, &node{isDeep: true, isOwn: true})
			at, glob = at.ownDeep, strings.TrimPrefix(glob, "**/")
		}
		for name := range components(p.fold(glob)) {
			at.beneath = append(at.beneath, rule)
			at = at.pattern(name)
		}
		at.rules = append(at.rules, rule)
	}
	return start
}

func (n *node) literal(name string) *node {
	if next := n.literals[name]; next != nil {
		return next
	}
	if n.literals == nil {
		n.literals = map[string]*node{}
	}
	next := new(node)
	n.literals[name] = next
	return next
}

func (n *node) pattern(pattern string) *node {
	if !isGlob(pattern) {
		return n.literal(pattern)
	}
	if pattern == "**" {
		if n.deep == nil {
			n.deep = &node{isDeep: true}
		}
		return n.deep
	}
	key := affix{pattern[:strings.IndexAny(pattern, globCharacters)], pattern[strings.LastIndexAny(pattern, globCharacters)+1:]}
	for _, edge := range n.globs[key] {
		if edge.pattern == pattern {
			return edge.next
		}
	}
	if n.globs == nil {
		n.globs = map[affix][]globEdge{}
	}
	if lengths := [2]int{len(key.prefix), len(key.suffix)}; !slices.Contains(n.affixes, lengths) {
		n.affixes = append(n.affixes, lengths)
	}
	next := new(node)
	n.globs[key] = append(n.globs[key], globEdge{pattern, next})
	return next
}

// step adds the states that follow n on the component name.
func (n *node) step(name string, states []*node) []*node {
	if n.isDeep && (!n.isOwn || !IsDependencyDir(name)) {
		states = n.enter(states)
	}
	states = n.literals[name].enter(states)
	for _, lengths := range n.affixes {
		if lengths[0]+lengths[1] > len(name) {
			continue
		}
		for _, edge := range n.globs[affix{name[:lengths[0]], name[len(name)-lengths[1]:]}] {
			if name == edge.pattern || doublestar.MatchUnvalidated(edge.pattern, name) {
				states = edge.next.enter(states)
			}
		}
	}
	return states
}

// enter adds n to states, along with the "**" after it, which may match nothing.
func (n *node) enter(states []*node) []*node {
	for ; n != nil && !slices.Contains(states, n); n = n.deep {
		states = n.ownDeep.enter(append(states, n))
	}
	return states
}

func (p *Policy) match(path string) match {
	start := p.index
	if start == nil { // a Policy literal
		start = p.compile()
	}
	states := make([]*node, 16)
	m, spare := match{live: start.enter(states[:0:8]), hits: make([]hit, 0, 8)}, states[8:8]
	m.collect()
	for name := range components(p.fold(path)) {
		next := spare[:0]
		for _, state := range m.live {
			next = state.step(name, next)
		}
		m.live, spare = next, m.live
		m.depth++
		m.collect()
	}
	return m
}

func (m *match) collect() {
	for _, state := range m.live {
		for _, rule := range state.rules {
			m.hits = append(m.hits, hit{rule, m.depth})
		}
	}
}

// fold gives the spellings that a case-insensitive filesystem treats as one the same form.
func (p *Policy) fold(s string) string {
	if !p.FoldCase {
		return s
	}
	if strings.ContainsFunc(s, func(r rune) bool { return r >= utf8.RuneSelf }) {
		s = strings.NewReplacer("ß", "ss", "ẞ", "ss").Replace(norm.NFKC.String(s))
	}
	return strings.ToLower(strings.ToUpper(s))
}

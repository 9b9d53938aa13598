package settings

import (
	"iter"
	"slices"
	"strings"

	"ackit/guard/fsutil"
)

type kind string

const (
	null   kind = "nothing"
	scalar kind = "a single value"
	list   kind = "a list"
	object kind = "an object"
)

// A node is a value and the place of its text.
type node struct {
	kind     kind
	key      string // its name, in an object
	value    string // of a scalar
	isString bool
	children []*node

	// The whole entry, key included, is text[start:end].
	start, end int
	// A flow value is written on its own, as null or between brackets, in text[open:end].
	flow bool
	open int
	// YAML only: the indentation of the entry and of its children, and where its key's colon ends.
	indent, childIndent, colon int
}

func (n *node) members(key string) []*node {
	return slices.DeleteFunc(slices.Clone(n.children), func(member *node) bool { return member.key != key })
}

// at follows keys that are known to be there.
func (n *node) at(keys []string) *node {
	for _, key := range keys {
		n = n.members(key)[0]
	}
	return n
}

// listEntries yields the entries of the outermost lists, each with its list's path.
func (n *node) listEntries(path string) iter.Seq2[string, *node] {
	return func(yield func(string, *node) bool) {
		for _, child := range n.children {
			if n.kind == list {
				if !yield(path, child) {
					return
				}
				continue
			}
			for inner, entry := range child.listEntries(path + "/" + child.key) {
				if !yield(inner, entry) {
					return
				}
			}
		}
	}
}

// meaning is the same for values that differ only in layout, order of keys and empty members.
func (n *node) meaning() string {
	if n.kind == scalar {
		return n.literal()
	}
	var parts []string
	for _, child := range n.children {
		if meaning := child.meaning(); n.kind == list {
			parts = append(parts, meaning)
		} else if meaning != "" {
			parts = append(parts, quote(child.key)+":"+meaning)
		}
	}
	switch {
	case len(parts) == 0:
		return ""
	case n.kind == list:
		return "[" + strings.Join(parts, ",") + "]"
	}
	slices.Sort(parts)
	return "{" + strings.Join(parts, ",") + "}"
}

// literal writes a scalar in a way that all three formats read alike.
func (n *node) literal() string {
	if n.isString {
		return quote(n.value)
	}
	return n.value
}

func quote(text string) string {
	encoded, _ := fsutil.EncodeJSON(text, "") // a string always encodes
	return strings.TrimSpace(string(encoded))
}

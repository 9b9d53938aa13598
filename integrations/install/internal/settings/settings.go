// Package settings adds ackit's entries to a user's JSON, TOML or YAML file, and takes them out.
//
// It splices text and never re-encodes, so that comments, order and layout stay. Each splice is
// parsed again and compared with what it should mean; on any doubt the edit is refused.
package settings

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A Fragment is what ackit wants in a file.
type Fragment struct {
	// Format is "json", "toml" or "yaml".
	Format string
	// Text is the file as it would be with nothing else in it.
	Text string
	// IsOurs recognises a command of ackit's, of whichever version. No marker key is added to an
	// entry, because several hosts reject a file that has one.
	IsOurs func(command string) bool
}

// Notes are what Remove can't tell from the file. They hold none of the user's values.
type Notes struct {
	// Empty maps the path of each list or object that Merge filled to the way it was written.
	Empty map[string]string `json:"empty,omitempty"`
	// Entries are digests of the list entries that Merge added, and Scalars the paths of the rest.
	Entries []string `json:"entries,omitempty"`
	Scalars []string `json:"scalars,omitempty"`
	// Before is a digest of what the file meant. It is empty if there was no JSON value at all.
	Before string `json:"before,omitempty"`
}

// State compares a file with a Fragment.
type State int

// The states.
const (
	Absent State = iota
	Outdated
	Current
)

// Inspect says whether text holds the fragment's entries.
func Inspect(text string, fragment Fragment, notes *Notes) (State, error) {
	e, err := newEditor(text, fragment, notes)
	if err != nil {
		return Absent, err
	}
	return e.state(), nil
}

// Merge adds the fragment to text, in place of any older entries. A value that the user has set
// stays. It returns the notes to give to the next call.
func Merge(text string, fragment Fragment, notes *Notes) (string, *Notes, error) {
	switch state, err := Inspect(text, fragment, notes); {
	case err != nil || state == Current:
		return text, notes, err
	case state == Outdated:
		if text, err = Remove(text, fragment, notes); err != nil {
			return "", nil, err
		}
	}
	e, err := newEditor(text, fragment, nil)
	if err != nil {
		return "", nil, err
	}
	e.notes = Notes{Empty: map[string]string{}, Entries: e.entries}
	if !e.blank {
		e.notes.Before = digest(e.root)
	}
	if err := e.merge(nil, e.wanted); err != nil {
		return "", nil, err
	}
	return e.result(), &e.notes, nil
}

// Remove takes ackit's entries out of text. With Merge's notes, a file that nobody else has
// changed comes back byte for byte. Without them, whatever is left empty goes too.
func Remove(text string, fragment Fragment, notes *Notes) (string, error) {
	e, err := newEditor(text, fragment, notes)
	if err != nil || e.state() == Absent {
		return text, err
	}
	if err := e.prune(); err != nil {
		return "", err
	}
	// A key such as "version" stays if the user has since added entries that may need it.
	bare := *e
	bare.scalars = e.notes.Scalars
	if notes == nil {
		bare.scalars = scalarPaths("", e.wanted)
	}
	if bare.prune() == nil && (bare.root.meaning() == "" || digest(bare.root) == e.notes.Before) {
		e = &bare
	}
	if e.notes.Before == "" && e.root.flow && strings.Join(strings.Fields(e.text), "") == "{}" {
		return e.text[:e.root.open], nil
	}
	return e.result(), nil
}

// A syntax parses and splices one format.
type syntax interface {
	parse(text string) (*node, error)
	// insert appends child to parent. If parent was empty, it also returns how that was written.
	insert(text string, root, parent, child *node) (result, empty string, err error)
	// remove takes out a child. If it is the last, parent is written as empty says.
	remove(text string, parent *node, index int, empty string) string
}

var syntaxes = map[string]syntax{"json": jsonSyntax{}, "toml": tomlSyntax{}, "yaml": yamlSyntax{}}

type editor struct {
	syntax
	text         string
	root, wanted *node
	notes        Notes
	isOurs       func(string) bool
	entries      []string // digests of list entries that are ackit's
	scalars      []string // paths of other values to remove

	blank   bool   // there was no JSON value
	padding string // ends the last line while the text is edited
}

func newEditor(text string, fragment Fragment, notes *Notes) (e *editor, err error) {
	e = &editor{syntax: syntaxes[fragment.Format], text: text, isOurs: fragment.IsOurs}
	if e.syntax == nil {
		return nil, fmt.Errorf("entries can't be merged into a %s file", fragment.Format)
	}
	if e.wanted, err = e.parse(fragment.Text); err != nil {
		return nil, fmt.Errorf("ackit's own entries: %w", err)
	}
	if notes != nil {
		e.notes = *notes
	}
	e.entries = slices.Clone(e.notes.Entries)
	for _, entry := range e.wanted.listEntries("") {
		e.entries = append(e.entries, digest(entry))
	}
	switch {
	case fragment.Format == "json" && strings.Trim(text, whitespace) == "":
		e.text, e.blank = text+"{}"+LineEnding(text), true
	case fragment.Format != "json" && strings.HasSuffix(text, "\r"):
		return nil, errors.New("it has line breaks other than LF and CRLF")
	case text != "" && !strings.HasSuffix(text, "\n"):
		e.padding = LineEnding(text)
		e.text += e.padding
	}
	e.root, err = e.parse(e.text)
	return e, err
}

func (e *editor) result() string { return strings.TrimSuffix(e.text, e.padding) }

func (e *editor) state() State {
	have, want := e.commands(e.root), e.commands(e.wanted)
	switch {
	case len(have) == 0:
		return Absent
	case maps.Equal(have, want):
		return Current
	}
	return Outdated
}

// commands counts ackit's entries by place and meaning, whichever group the user has put them in.
func (e *editor) commands(root *node) map[string]int {
	found := map[string]int{}
	var visit func(path string, entry *node)
	visit = func(path string, entry *node) {
		count := len(found)
		for inner, nested := range entry.listEntries(path) {
			visit(inner, nested)
		}
		if len(found) == count && e.owns(entry) {
			found[path+" "+entry.meaning()]++
		}
	}
	for path, entry := range root.listEntries("") {
		visit(path, entry)
	}
	return found
}

// owns reports whether a list's entry is ackit's: a command, or a group of nothing else.
func (e *editor) owns(entry *node) bool {
	if slices.Contains(e.entries, digest(entry)) {
		return true
	}
	return entry.kind == object && slices.ContainsFunc(entry.children, func(member *node) bool {
		if member.kind == list {
			return len(member.children) > 0 && all(member.children, e.owns)
		}
		return member.kind == scalar && e.isOurs(member.value) || member.kind == object && e.owns(member)
	})
}

func (e *editor) merge(keys []string, wanted *node) error {
	path, parent := pathOf(keys), e.root.at(keys)
	if parent.kind != wanted.kind && parent.kind != null {
		return fmt.Errorf("expected %s %s, not %s", wanted.kind, describe(keys), parent.kind)
	}
	for _, child := range wanted.children {
		parent = e.root.at(keys)
		if wanted.kind == object {
			switch members := parent.members(child.key); {
			case len(members) > 1:
				return fmt.Errorf("the key %q is repeated %s; merge the two", child.key, describe(keys))
			case len(members) == 1 && child.kind == scalar:
				continue
			case len(members) == 1:
				if err := e.merge(append(slices.Clone(keys), child.key), child); err != nil {
					return err
				}
				continue
			}
			e.notes.Scalars = append(e.notes.Scalars, scalarPaths(path+"/"+child.key, child)...)
		}
		parent.kind = wanted.kind
		text, empty, err := e.insert(e.text, e.root, parent, child)
		if err != nil {
			return fmt.Errorf("%s %s %w", wanted.kind, describe(keys), err)
		}
		if len(parent.children) == 0 {
			e.notes.Empty[path] = empty
		}
		parent.children = append(parent.children, child)
		if err := e.accept(text); err != nil {
			return err
		}
	}
	return nil
}

// prune removes what is ackit's, one splice at a time.
func (e *editor) prune() error {
	for {
		parent, index, path := e.firstRemovable("", e.root)
		if parent == nil {
			return nil
		}
		text := e.remove(e.text, parent, index, e.notes.Empty[path])
		children := parent.children
		parent.children = slices.Delete(slices.Clone(children), index, index+1)
		err := e.accept(text)
		parent.children = children // Remove may yet go back to this tree
		if err != nil {
			return err
		}
	}
}

func (e *editor) firstRemovable(path string, parent *node) (*node, int, string) {
	for i, child := range slices.Backward(parent.children) {
		if parent.kind == list && e.owns(child) || parent.kind == object && e.removable(path+"/"+child.key, child) {
			return parent, i, path
		}
		if inner, index, innerPath := e.firstRemovable(path+"/"+child.key, child); inner != nil {
			return inner, index, innerPath
		}
	}
	return nil, 0, ""
}

// removable is true of a member that holds nothing but ackit's, unless the user had it there empty.
func (e *editor) removable(path string, member *node) bool {
	_, wasEmpty := e.notes.Empty[path]
	switch {
	case member.kind == scalar:
		return slices.Contains(e.scalars, path)
	case wasEmpty || len(member.children) == 0:
		return false
	case member.kind == list:
		return all(member.children, e.owns)
	}
	return all(member.children, func(child *node) bool { return e.removable(path+"/"+child.key, child) })
}

// accept takes text in place of the old one, if it means what e.root has been changed to.
func (e *editor) accept(text string) error {
	root, err := e.parse(text)
	if err != nil || root.meaning() != e.root.meaning() {
		return errors.New("its layout can't be edited without changing what it means")
	}
	e.text, e.root = text, root
	return nil
}

func scalarPaths(path string, n *node) (paths []string) {
	switch n.kind {
	case scalar:
		return []string{path}
	case object:
		for _, member := range n.children {
			paths = append(paths, scalarPaths(path+"/"+member.key, member)...)
		}
	}
	return paths
}

func pathOf(keys []string) string { return strings.Join(append([]string{""}, keys...), "/") }

func describe(keys []string) string {
	if len(keys) == 0 {
		return "at the top level"
	}
	return fmt.Sprintf("under %q", strings.Join(keys, "."))
}

func digest(n *node) string { return fmt.Sprintf("%.16x", sha256.Sum256([]byte(n.meaning()))) }

func all(nodes []*node, test func(*node) bool) bool {
	return !slices.ContainsFunc(nodes, func(n *node) bool { return !test(n) })
}

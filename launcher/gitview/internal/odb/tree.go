package odb

import (
	"bytes"
	"cmp"
	"errors"
	"strings"

	"ackit/guard/git"
)

// A File is an entry of a tree, at any depth, that is no tree itself.
type File struct {
	Path string
	Mode uint32
	ID   ID
}

// ErrTooManyFiles is the error for a tree that repeats itself into more files than any project has.
var ErrTooManyFiles = errors.New("the tree has more than ten million entries, or is nested too deeply")

// A cursor walks the entries of a tree.
type cursor struct {
	rest   []byte
	idSize int

	raw, name, id []byte // raw is nil past the end
	mode          uint32
	damaged       bool
}

func (c *cursor) next() {
	c.raw = nil
	if len(c.rest) == 0 {
		return
	}
	space, end := bytes.IndexByte(c.rest, ' '), bytes.IndexByte(c.rest, 0)
	if space < 1 || end < space+2 || end+1+c.idSize > len(c.rest) {
		c.rest, c.damaged = nil, true
		return
	}
	c.raw, c.rest = c.rest[:end+1+c.idSize], c.rest[end+1+c.idSize:]
	c.name, c.id, c.mode = c.raw[space+1:end], c.raw[end+1:], 0
	for _, digit := range c.raw[:space] {
		c.mode = c.mode<<3 | uint32(digit&7)
	}
}

func (c *cursor) isTree() bool { return c.mode&0o170000 == git.ModeDirectory }

// canonicalMode is the mode as git reads it. Old trees hold others, such as 100664.
func (c *cursor) canonicalMode() uint32 {
	switch kind := c.mode & 0o170000; {
	case kind == git.ModeSymlink || kind == git.ModeDirectory:
		return kind
	case kind != 0o100000:
		return git.ModeSubmodule
	case c.mode&0o100 != 0:
		return git.ModeExecutable
	}
	return git.ModeFile
}

// compare follows the order of a tree, in which a directory's name ends in a slash.
func (c *cursor) compare(other *cursor) int {
	common := min(len(c.name), len(other.name))
	return cmp.Or(bytes.Compare(c.name[:common], other.name[:common]), cmp.Compare(c.byteAt(common), other.byteAt(common)))
}

func (c *cursor) byteAt(i int) byte {
	switch {
	case i < len(c.name):
		return c.name[i]
	case c.isTree():
		return '/'
	}
	return 0
}

func (r *Reader) openTree(id ID) (cursor, error) {
	c := cursor{idSize: r.store.Format.Size()}
	var err error
	c.rest, err = r.Read(id, Tree)
	if errors.Is(err, ErrMissing) && id == Hash(r.store.Format, Tree, nil) { // git never needs to store it
		err = nil
	}
	c.next()
	return c, err
}

// Introduced visits the files of a tree that none of the other trees has in the same form at the
// same path. It visits all that it can read, and returns the first error.
func (r *Reader) Introduced(tree ID, others []ID, visit func(File)) error {
	d := treeDiff{Reader: r, visit: visit, budget: 10_000_000}
	d.walk("", tree, others)
	return d.err
}

type treeDiff struct {
	*Reader
	visit  func(File)
	budget int
	err    error
}

func (d *treeDiff) walk(prefix string, tree ID, others []ID) {
	const longestPath = 4096
	c, err := d.openTree(tree)
	d.err = cmp.Or(d.err, err)
	olds := make([]cursor, len(others))
	for i, other := range others {
		olds[i], _ = d.openTree(other) // one that is missing has nothing in common with it
	}
	for ; c.raw != nil; c.next() {
		same, subtrees := seek(olds, &c)
		if same {
			continue
		}
		if d.budget--; d.budget < 0 || len(prefix) > longestPath {
			d.err = ErrTooManyFiles
			return
		}
		if c.isTree() {
			d.walk(prefix+string(c.name)+"/", ID(c.id), subtrees)
		} else {
			d.visit(File{Path: prefix + string(c.name), Mode: c.canonicalMode(), ID: ID(c.id)})
		}
	}
	if c.damaged {
		d.err = cmp.Or(d.err, ErrDamaged)
	}
}

// seek moves the old trees past c's entry. It reports whether one has the same entry, and else
// returns their trees of that name.
func seek(olds []cursor, c *cursor) (same bool, subtrees []ID) {
	for i := range olds {
		for old := &olds[i]; old.raw != nil; old.next() {
			if bytes.Equal(old.raw, c.raw) {
				same = true
				old.next()
				break
			}
			order := old.compare(c)
			if order > 0 {
				break
			}
			if order == 0 && old.isTree() {
				subtrees = append(subtrees, ID(old.id))
			}
		}
	}
	return same, subtrees
}

// Lookup returns the entry at a path in a tree.
func (r *Reader) Lookup(tree ID, path string) (file File, found bool) {
	file = File{Path: path, ID: tree}
	for name := range strings.SplitSeq(path, "/") {
		c, _ := r.openTree(file.ID)
		for c.raw != nil && string(c.name) != name {
			c.next()
		}
		if c.raw == nil {
			return File{}, false
		}
		file.Mode, file.ID = c.canonicalMode(), ID(c.id)
	}
	return file, true
}

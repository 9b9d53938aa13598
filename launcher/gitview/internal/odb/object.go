// Package odb reads git's object database, and writes packs and loose objects. It follows
// gitformat-pack(5), for both object formats, and treats every file as untrusted input.
package odb

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"

	"ackit/guard/git"
)

// MaxObjectBytes is the size of the largest object that is held in memory.
const MaxObjectBytes = 1 << 30

// MaxInspectedBytes is the size of the largest new blob that is searched as well as hashed.
const MaxInspectedBytes = 64 << 20

// Errors of reading an object.
var (
	ErrMissing  = errors.New("the object is not in the repository")
	ErrDamaged  = errors.New("the object is damaged")
	ErrTooLarge = errors.New("the object is larger than 1 GiB")
)

// An ID is an object's name, in raw bytes.
type ID string

func (id ID) String() string { return hex.EncodeToString([]byte(id)) }

// ParseID returns "" unless text is a whole id of that format, in lower case.
func ParseID(format git.ObjectFormat, text string) ID {
	raw, err := hex.DecodeString(text)
	if err != nil || len(raw) != format.Size() || ID(raw).String() != text {
		return ""
	}
	return ID(raw)
}

// LoosePath is where the object lies in an object directory.
func (id ID) LoosePath() string {
	name := id.String()
	return name[:2] + "/" + name[2:]
}

// A Kind is an object's type, numbered as in a pack.
type Kind uint8

// The kinds of object.
const (
	Commit Kind = 1 + iota
	Tree
	Blob
	Tag

	offsetDelta Kind = 6
	namedDelta  Kind = 7
)

var kindNames = [...]string{Commit: "commit", Tree: "tree", Blob: "blob", Tag: "tag"}

func header(kind Kind, size int64) []byte {
	return fmt.Appendf(nil, "%s %d\x00", kindNames[kind], size)
}

// NewHash starts an object's hash. The caller writes the content.
func NewHash(format git.ObjectFormat, kind Kind, size int64) hash.Hash {
	sum := format.New()
	sum.Write(header(kind, size))
	return sum
}

// Hash names an object.
func Hash(format git.ObjectFormat, kind Kind, content []byte) ID {
	sum := NewHash(format, kind, int64(len(content)))
	sum.Write(content)
	return ID(sum.Sum(nil))
}

// A CommitHeader is what a commit refers to.
type CommitHeader struct {
	Tree    ID
	Parents []ID
}

// ParseCommit reads the first lines of a commit.
func ParseCommit(format git.ObjectFormat, content []byte) (commit CommitHeader, err error) {
	for line := range bytes.Lines(content) {
		key, value, _ := bytes.Cut(bytes.TrimSuffix(line, []byte("\n")), []byte(" "))
		wanted := "parent"
		if commit.Tree == "" {
			wanted = "tree"
		}
		if string(key) != wanted {
			break
		}
		raw, err := hex.AppendDecode(nil, value)
		switch {
		case err != nil || len(raw) != format.Size():
			return commit, ErrDamaged
		case commit.Tree == "":
			commit.Tree = ID(raw)
		default:
			commit.Parents = append(commit.Parents, ID(raw))
		}
	}
	if commit.Tree == "" {
		return commit, ErrDamaged
	}
	return commit, nil
}

package git

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"ackit/guard/fsutil"
)

// MaxIndexBytes is the size of the largest index that is read: about five million files.
const MaxIndexBytes = 512 << 20

// ErrDamagedIndex is the error for an index that does not follow gitformat-index(5).
var ErrDamagedIndex = errors.New("git's index is damaged, or of an unknown version")

// The modes of entries.
const (
	ModeFile       = 0o100644
	ModeExecutable = 0o100755
	ModeSymlink    = 0o120000
	ModeSubmodule  = 0o160000
	ModeDirectory  = 0o040000
)

// An Index is git's staging area. A split index has been merged with its shared part.
type Index struct {
	Format  ObjectFormat
	Version uint32
	Entries []Entry // sorted by path and stage
	// Extensions are in the file's order, less those that describe its layout.
	Extensions []Extension
}

// An Entry is one staged file.
type Entry struct {
	Path  string // from the top of the checkout
	ID    string // in hex
	Mode  uint32
	Stage int // 1 to 3 in a conflict
	Stat  Stat

	AssumeValid, SkipWorktree, IntentToAdd bool
}

// IsDirectory is true of an entry of a sparse index that stands for a whole tree. Its path ends in "/".
func (e Entry) IsDirectory() bool { return e.Mode == ModeDirectory }

// Stat is what git compares to tell that a file has not changed. Each field is cut to 32 bits.
type Stat struct {
	CtimeSec, CtimeNsec, MtimeSec, MtimeNsec, Dev, Ino, UID, GID, Size uint32
}

// An Extension is a block that follows the entries, such as "TREE", the cache of trees.
type Extension struct {
	Signature string
	Data      []byte
}

const (
	flagAssumeValid  = 0x8000
	flagExtended     = 0x4000
	stageShift       = 12
	maxStoredLength  = 0xfff
	flagSkipWorktree = 0x4000
	flagIntentToAdd  = 0x2000
)

// CompareEntries is the order of an index.
func CompareEntries(a, b Entry) int {
	return cmp.Or(strings.Compare(a.Path, b.Path), cmp.Compare(a.Stage, b.Stage))
}

// ReadIndex reads this worktree's index.
func (r *Repository) ReadIndex() (*Index, error) {
	return ReadIndex(filepath.Join(r.GitDir, "index"), r.Format())
}

// ReadIndex reads an index that lies in its git directory. A missing file is an empty index.
func ReadIndex(path string, format ObjectFormat) (*Index, error) {
	data, err := fsutil.ReadFile(path, MaxIndexBytes)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return &Index{Format: format, Version: 2}, nil
	case err != nil:
		return nil, err
	}
	return ParseIndex(data, format, filepath.Dir(path))
}

// ParseIndex decodes versions 2 to 4. It looks in gitDir for the shared part of a split index.
// Like git, it does not verify the checksum.
func ParseIndex(data []byte, format ObjectFormat, gitDir string) (*Index, error) {
	index, link, err := parseIndexFile(data, format)
	if err != nil || link == nil {
		return index, err
	}
	id := link.take(format.Size())
	if bytes.Equal(id, make([]byte, format.Size())) {
		return index, nil
	}
	data, err = fsutil.ReadFile(filepath.Join(gitDir, "sharedindex."+hex.EncodeToString(id)), MaxIndexBytes)
	if err != nil {
		return nil, fmt.Errorf("reading the shared part of git's index: %w", err)
	}
	shared, _, err := parseIndexFile(data, format)
	if err != nil {
		return nil, err
	}
	if index.Entries, err = mergeSplit(shared.Entries, index.Entries, link); err != nil {
		return nil, err
	}
	return index, nil
}

// parseIndexFile returns the "link" extension apart, if there is one.
func parseIndexFile(data []byte, format ObjectFormat) (index *Index, link *reader, err error) {
	r := &reader{rest: data[:max(0, len(data)-format.Size())]}
	signature := string(r.take(4))
	index = &Index{Format: format, Version: r.uint32()}
	count := int(r.uint32())
	const smallestEntry = 60
	if signature != "DIRC" || index.Version < 2 || index.Version > 4 || count > len(data)/smallestEntry {
		return nil, nil, ErrDamagedIndex
	}
	index.Entries = make([]Entry, count)
	previous, budget := "", MaxIndexBytes
	for i := range index.Entries {
		index.Entries[i] = r.entry(index, previous)
		previous = index.Entries[i].Path
		// Version 4 can spell a long path in two bytes.
		if budget -= len(previous); r.failed || budget < 0 {
			return nil, nil, ErrDamagedIndex
		}
	}
	for len(r.rest) > 0 {
		extension := Extension{Signature: string(r.take(4))}
		extension.Data = r.take(int(r.uint32()))
		switch extension.Signature {
		case "link":
			link = &reader{rest: extension.Data}
		case "EOIE", "IEOT": // offsets into this very file
		default:
			index.Extensions = append(index.Extensions, extension)
		}
	}
	if r.failed {
		return nil, nil, ErrDamagedIndex
	}
	return index, link, nil
}

func (r *reader) entry(index *Index, previous string) (e Entry) {
	start, s := len(r.rest), &e.Stat
	for _, field := range [...]*uint32{&s.CtimeSec, &s.CtimeNsec, &s.MtimeSec, &s.MtimeNsec, &s.Dev, &s.Ino, &e.Mode, &s.UID, &s.GID, &s.Size} {
		*field = r.uint32()
	}
	e.ID = hex.EncodeToString(r.take(index.Format.Size()))
	flags := r.uint16()
	e.AssumeValid, e.Stage = flags&flagAssumeValid != 0, int(flags>>stageShift&3)
	if flags&flagExtended != 0 {
		more := r.uint16()
		e.SkipWorktree, e.IntentToAdd = more&flagSkipWorktree != 0, more&flagIntentToAdd != 0
	}
	if index.Version == 4 { // a path replaces the end of the one before
		keep := len(previous) - r.varint()
		r.failed = r.failed || keep < 0
		e.Path = previous[:max(keep, 0)] + r.text()
	} else {
		e.Path = r.text()
		r.take(-(start - len(r.rest)) & 7)
	}
	// Git trusts the length, so a path that disagrees with it would be read differently.
	r.failed = r.failed || min(len(e.Path), maxStoredLength) != int(flags&maxStoredLength)
	return e
}

// mergeSplit applies a split index to its shared part. The first of its own entries have no path,
// and replace the shared ones that a bitmap marks.
func mergeSplit(shared, own []Entry, link *reader) ([]Entry, error) {
	var deleted, replaced []int
	if len(link.rest) > 0 {
		deleted = link.bitmap(len(shared))
		replaced = link.bitmap(len(shared))
	}
	if link.failed || len(replaced) > len(own) {
		return nil, ErrDamagedIndex
	}
	for i, at := range replaced {
		own[i].Path = shared[at].Path
		shared[at] = own[i]
	}
	for _, at := range deleted {
		shared[at].Path = ""
	}
	// An added entry takes the place of a shared one, so it comes first in a stable sort.
	merged := slices.Concat(own[len(replaced):], shared)
	merged = slices.DeleteFunc(merged, func(e Entry) bool { return e.Path == "" })
	slices.SortStableFunc(merged, CompareEntries)
	return slices.CompactFunc(merged, func(a, b Entry) bool { return CompareEntries(a, b) == 0 }), nil
}

// Encode returns the index as one file. The caller must drop each extension that its changes have
// outdated: "TREE", "UNTR" and "FSMN" describe the entries.
func (index *Index) Encode() []byte {
	version := index.Version
	if version < 3 && slices.ContainsFunc(index.Entries, func(e Entry) bool { return e.extendedFlags() != 0 }) {
		version = 3
	}
	out := binary.BigEndian.AppendUint32([]byte("DIRC"), version)
	out = binary.BigEndian.AppendUint32(out, uint32(len(index.Entries)))
	previous := ""
	for _, e := range index.Entries {
		out = e.appendTo(out, version, previous)
		previous = e.Path
	}
	for _, extension := range index.Extensions {
		out = binary.BigEndian.AppendUint32(append(out, extension.Signature...), uint32(len(extension.Data)))
		out = append(out, extension.Data...)
	}
	checksum := index.Format.New()
	checksum.Write(out)
	return checksum.Sum(out)
}

func (e Entry) extendedFlags() (flags uint16) {
	if e.SkipWorktree {
		flags |= flagSkipWorktree
	}
	if e.IntentToAdd {
		flags |= flagIntentToAdd
	}
	return flags
}

func (e Entry) appendTo(out []byte, version uint32, previous string) []byte {
	start, s := len(out), e.Stat
	for _, field := range [...]uint32{s.CtimeSec, s.CtimeNsec, s.MtimeSec, s.MtimeNsec, s.Dev, s.Ino, e.Mode, s.UID, s.GID, s.Size} {
		out = binary.BigEndian.AppendUint32(out, field)
	}
	out, _ = hex.AppendDecode(out, []byte(e.ID))
	flags := uint16(e.Stage<<stageShift | min(len(e.Path), maxStoredLength))
	if e.AssumeValid {
		flags |= flagAssumeValid
	}
	if more := e.extendedFlags(); more != 0 {
		out = binary.BigEndian.AppendUint16(out, flags|flagExtended)
		out = binary.BigEndian.AppendUint16(out, more)
	} else {
		out = binary.BigEndian.AppendUint16(out, flags)
	}
	if version < 4 {
		out = append(out, e.Path...)
		return append(out, make([]byte, 8-(len(out)-start)&7)...)
	}
	keep := 0
	for keep < min(len(previous), len(e.Path)) && previous[keep] == e.Path[keep] {
		keep++
	}
	out = AppendVarint(out, len(previous)-keep)
	return append(append(out, e.Path[keep:]...), 0)
}

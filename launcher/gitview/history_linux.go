package gitview

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/gob"
	"math"
	"os"
	"path/filepath"
	"slices"
	"sort"

	"github.com/google/renameio/v2"

	"ackit/guard/git"
	"ackit/launcher/gitview/internal/odb"
)

// A history lists each path at which each blob has been seen. It does not depend on the policy. It
// is kept in ackit's state and only grows, because the order of sightings matters: a blob first seen
// at a guarded path stays hidden, whatever later commits call it.
type history struct {
	Version int
	Format  git.ObjectFormat
	Epoch   uint32 // counts the scans that found something

	Paths     []string
	Sightings table
	Commits   table    // those that have been scanned
	Waiting   []odb.ID // commits whose trees had not all arrived

	// What has been scanned: each pack with its blobs that were at no path, the loose objects by their
	// directory, the indexes, and a part of the ledger.
	Packs   map[string][]odb.ID
	Loose   map[string]looseDir
	Indexes map[string]stamp
	Facts   int

	pathNumbers map[string]uint32
	revision    int // counts changes since it was loaded
	isUnsaved   bool
}

type looseDir struct {
	Stamp stamp
	Blobs []odb.ID
	Rest  []odb.ID
}

const historyVersion = 1

// A sighting is a blob, or a submodule's commit, at a path.
type sighting struct {
	id   odb.ID
	path uint32
	mode uint16
	// epoch is when it was first seen there.
	epoch uint32
	// outside is set if no session can have made it up.
	outside bool
}

// Epochs that come before and after those of all scans.
const (
	always = 0
	never  = math.MaxUint32
)

// A table is a sorted list of records of one width. It loads without being parsed.
type table struct {
	Width int
	Data  []byte
}

func (t table) len() int        { return len(t.Data) / t.Width }
func (t table) at(i int) []byte { return t.Data[i*t.Width:][:t.Width] }

// find returns the first record that starts with prefix, or where it would be.
func (t table) find(prefix []byte) (int, bool) {
	return sort.Find(t.len(), func(i int) int { return bytes.Compare(prefix, t.at(i)[:len(prefix)]) })
}

func (t table) has(id odb.ID) bool {
	_, found := t.find([]byte(id))
	return found && len(id) <= t.Width
}

// insert adds records that it does not yet have. They must differ.
func (t *table) insert(records [][]byte) {
	if len(records) == 0 {
		return
	}
	slices.SortFunc(records, bytes.Compare)
	merged, from := make([]byte, 0, len(t.Data)+len(records)*t.Width), 0
	for _, record := range records {
		to, _ := t.find(record)
		merged = append(append(merged, t.Data[from*t.Width:to*t.Width]...), record...)
		from = to
	}
	t.Data = append(merged, t.Data[from*t.Width:]...)
}

// A sighting's record is its id, path and mode, which are the key, and then the rest.
const keyBytes, valueBytes = 4 + 2, 4 + 1

func (s sighting) encode() []byte {
	record := append(make([]byte, 0, len(s.id)+keyBytes+valueBytes), s.id...)
	record = binary.BigEndian.AppendUint32(record, s.path)
	record = binary.BigEndian.AppendUint16(record, s.mode)
	record = binary.BigEndian.AppendUint32(record, s.epoch)
	if s.outside {
		return append(record, 1)
	}
	return append(record, 0)
}

// sighting leaves the id out, and returns it as it is stored.
func (h *history) sighting(i int) (id []byte, s sighting) {
	record := h.Sightings.at(i)
	id, rest := record[:len(record)-keyBytes-valueBytes], record[len(record)-keyBytes-valueBytes:]
	s.path, s.mode = binary.BigEndian.Uint32(rest), binary.BigEndian.Uint16(rest[4:])
	s.epoch, s.outside = binary.BigEndian.Uint32(rest[keyBytes:]), rest[keyBytes+4] != 0
	return id, s
}

func (h *history) pathNumber(path string) uint32 {
	if h.pathNumbers == nil {
		h.pathNumbers = make(map[string]uint32, len(h.Paths))
		for number, known := range h.Paths {
			h.pathNumbers[known] = uint32(number)
		}
	}
	number, found := h.pathNumbers[path]
	if !found {
		number = uint32(len(h.Paths))
		h.pathNumbers[path] = number
		h.Paths = append(h.Paths, path)
	}
	return number
}

func (h *history) newSighting(file odb.File, epoch uint32, outside bool) sighting {
	return sighting{file.ID, h.pathNumber(file.Path), uint16(file.Mode), epoch, outside}
}

// add merges sightings in. Of two with one key, the earlier epoch counts, and either can be from outside.
func (h *history) add(sightings []sighting) (changed bool) {
	slices.SortFunc(sightings, func(a, b sighting) int {
		return cmp.Or(cmp.Compare(a.id, b.id), cmp.Compare(a.path, b.path), cmp.Compare(a.mode, b.mode))
	})
	var fresh [][]byte
	for i := 0; i < len(sightings); {
		s := sightings[i]
		for i++; i < len(sightings) && sightings[i].id == s.id && sightings[i].path == s.path && sightings[i].mode == s.mode; i++ {
			s.epoch, s.outside = min(s.epoch, sightings[i].epoch), s.outside || sightings[i].outside
		}
		record := s.encode()
		at, found := h.Sightings.find(record[:len(record)-valueBytes])
		if !found {
			fresh = append(fresh, record)
			continue
		}
		if _, old := h.sighting(at); s.epoch < old.epoch || s.outside && !old.outside {
			s.epoch, s.outside = min(s.epoch, old.epoch), s.outside || old.outside
			copy(h.Sightings.at(at), s.encode())
			changed = true
		}
	}
	h.Sightings.insert(fresh)
	return changed || len(fresh) > 0
}

// cameFromOutside reports whether something that no session made has that version at that path.
func (h *history) cameFromOutside(file odb.File) bool {
	for i, _ := h.Sightings.find([]byte(file.ID)); i < h.Sightings.len(); i++ {
		id, s := h.sighting(i)
		if string(id) != string(file.ID) {
			break
		}
		if s.outside && uint32(s.mode) == file.Mode && h.Paths[s.path] == file.Path {
			return true
		}
	}
	return false
}

func (r *repository) historyFile() string { return filepath.Join(r.stateDir, "history") }

// loadHistory starts afresh if there is none that this version can use.
func (r *repository) loadHistory() *history {
	var h history
	if file, err := os.Open(r.historyFile()); err == nil {
		err = gob.NewDecoder(bufio.NewReader(file)).Decode(&h)
		file.Close()
		if err != nil || h.Version != historyVersion || h.Format != r.format {
			h = history{}
		}
	}
	h.Version, h.Format = historyVersion, r.format
	h.Sightings.Width, h.Commits.Width = r.format.Size()+keyBytes+valueBytes, r.format.Size()
	if h.Packs == nil {
		h.Packs = map[string][]odb.ID{}
	}
	if h.Loose == nil {
		h.Loose = map[string]looseDir{}
	}
	if h.Indexes == nil {
		h.Indexes = map[string]stamp{}
	}
	return &h
}

func (r *repository) saveHistory() error {
	if err := os.MkdirAll(r.stateDir, 0o700); err != nil {
		return err
	}
	file, err := renameio.NewPendingFile(r.historyFile(), renameio.WithTempDir(r.stateDir))
	if err != nil {
		return err
	}
	defer file.Cleanup() //nolint:errcheck // it only removes what was not used
	if err := gob.NewEncoder(file).Encode(r.history); err != nil {
		return err
	}
	r.history.isUnsaved = false
	return file.CloseAtomicallyReplace()
}

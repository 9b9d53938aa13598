package odb

import (
	"bytes"
	"compress/flate"
	"encoding/binary"
	"io"
)

const zlibHeaderSize = 2

// A Reader reads objects for one goroutine. It keeps recent ones, on which the next are often
// built, so callers must not change what it returns.
type Reader struct {
	store    *Store
	source   bytes.Reader
	inflater io.ReadCloser

	recent, older map[place]object
	recentBytes   int
}

type place struct {
	pack   *Pack
	offset int
}

type object struct {
	kind    Kind
	content []byte
}

// NewReader returns a reader that is good until the next Refresh.
func (s *Store) NewReader() *Reader { return &Reader{store: s, recent: map[place]object{}} }

// Read returns the content of an object, which must be of that kind.
func (r *Reader) Read(id ID, kind Kind) ([]byte, error) {
	o, err := r.read(id)
	if err == nil && o.kind != kind {
		return nil, ErrDamaged
	}
	return o.content, err
}

// Commit reads what a commit refers to.
func (r *Reader) Commit(id ID) (CommitHeader, error) {
	content, err := r.Read(id, Commit)
	if err != nil {
		return CommitHeader{}, err
	}
	return ParseCommit(r.store.Format, content)
}

func (r *Reader) read(id ID) (object, error) {
	for _, pack := range r.store.Packs {
		if offset, found := pack.find(id); found {
			return r.unpack(place{pack, offset}, 0)
		}
	}
	for _, dir := range r.store.Dirs {
		file, err := OpenFile(dir, id.LoosePath())
		if err != nil {
			continue
		}
		defer file.Close()
		loose, err := OpenLoose(file)
		if err != nil {
			return object{}, err
		}
		content, err := loose.Content()
		return object{loose.Kind, content}, err
	}
	return object{}, ErrMissing
}

func (r *Reader) unpack(at place, depth int) (object, error) {
	if o, found := r.recent[at]; found {
		return o, nil
	}
	if o, found := r.older[at]; found {
		r.keep(at, o)
		return o, nil
	}
	e, err := at.pack.entry(at.offset)
	if err != nil || depth > longestChain {
		return object{}, ErrDamagedPack
	}
	if e.size > MaxObjectBytes {
		return object{}, ErrTooLarge
	}
	var base object
	if e.base != 0 {
		if base, err = r.unpack(place{at.pack, e.base}, depth+1); err != nil {
			return object{}, err
		}
	}
	o := object{e.kind, make([]byte, e.size)}
	if _, err := io.ReadFull(r.inflate(at.pack, e), o.content); err != nil {
		return object{}, ErrDamagedPack
	}
	if e.base != 0 {
		o.kind = base.kind
		if o.content, err = applyDelta(base.content, o.content); err != nil {
			return object{}, err
		}
	}
	r.keep(at, o)
	return o, nil
}

func (r *Reader) inflate(pack *Pack, e entry) io.Reader {
	r.source.Reset(pack.data[e.body+zlibHeaderSize:])
	if r.inflater == nil {
		r.inflater = flate.NewReader(&r.source)
	} else {
		_ = r.inflater.(flate.Resetter).Reset(&r.source, nil) // it never fails
	}
	return r.inflater
}

func (r *Reader) keep(at place, o object) {
	const generation, overhead = 24 << 20, 100
	if r.recentBytes > generation {
		r.older, r.recent, r.recentBytes = r.recent, map[place]object{}, 0
	}
	r.recent[at] = o
	r.recentBytes += len(o.content) + overhead
}

func applyDelta(base, delta []byte) ([]byte, error) {
	baseSize, n := binary.Uvarint(delta)
	if n <= 0 || baseSize != uint64(len(base)) {
		return nil, ErrDamagedPack
	}
	size, m := binary.Uvarint(delta[n:])
	if m <= 0 {
		return nil, ErrDamagedPack
	}
	if size > MaxObjectBytes {
		return nil, ErrTooLarge
	}
	out := make([]byte, 0, size)
	for delta = delta[n+m:]; len(delta) > 0; {
		var piece []byte
		piece, delta = nextPiece(base, delta)
		if piece == nil || len(out)+len(piece) > cap(out) {
			return nil, ErrDamagedPack
		}
		out = append(out, piece...)
	}
	if len(out) != cap(out) {
		return nil, ErrDamagedPack
	}
	return out, nil
}

// nextPiece carries out one instruction of a delta. The piece is nil if it is invalid.
func nextPiece(base, delta []byte) (piece, rest []byte) {
	op, rest := int(delta[0]), delta[1:]
	if op&0x80 == 0 {
		if op == 0 || op > len(rest) {
			return nil, nil
		}
		return rest[:op], rest[op:]
	}
	operands := 0 // four bytes of offset and three of length, each present if its bit is set
	for bit := range 7 {
		if op>>bit&1 == 0 {
			continue
		}
		if len(rest) == 0 {
			return nil, nil
		}
		operands |= int(rest[0]) << (8 * bit)
		rest = rest[1:]
	}
	offset, length := operands&0xffffffff, operands>>32
	if length == 0 {
		length = 0x10000
	}
	if offset+length > len(base) {
		return nil, nil
	}
	return base[offset:][:length], rest
}

// Verify checks that each object of a pack has the content that its id stands for. inspect, if it
// returns an error, rejects a blob that is small enough to hold.
func Verify(pack *Pack, inspect func(blob []byte) error) ([]Object, error) {
	objects, err := pack.Objects()
	if err != nil {
		return nil, err
	}
	r := new(Store).NewReader()
	for _, member := range objects {
		if offset, _ := pack.find(member.ID); offset != member.offset {
			return nil, ErrDamagedPack
		}
		var id ID
		if e, _ := pack.entry(member.offset); e.base == 0 && e.size > MaxInspectedBytes {
			sum := NewHash(pack.format, e.kind, int64(e.size))
			_, err = io.CopyN(sum, r.inflate(pack, e), int64(e.size))
			id = ID(sum.Sum(nil))
		} else {
			var o object
			if o, err = r.unpack(place{pack, member.offset}, 0); err != nil {
				return nil, err
			}
			if o.kind == Blob {
				err = inspect(o.content)
			}
			id = Hash(pack.format, o.kind, o.content)
		}
		if err != nil {
			return nil, err
		}
		if id != member.ID {
			return nil, ErrDamagedPack
		}
	}
	return objects, nil
}

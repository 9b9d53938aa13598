package odb

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"os"
	"slices"
	"sort"
	"syscall"

	"ackit/guard/git"
)

const (
	indexSignature = "\xfftOc\x00\x00\x00\x02"
	fanoutEnd      = len(indexSignature) + 256*4
	packHeaderSize = 12
	largeOffset    = 1 << 31
)

// ErrDamagedPack is the error for a pack that git would not have written.
var ErrDamagedPack = errors.New("the pack is damaged, or its index is not of version 2")

// A Pack is a mapped pack and its index.
type Pack struct {
	// Dir and Name say where a Store found it: Name+".pack" in Dir's "pack" directory.
	Dir  *os.Root
	Name string

	format      git.ObjectFormat
	index, data []byte
	count       int
}

// OpenPack maps the two files, which the caller may then close.
func OpenPack(format git.ObjectFormat, index, data *os.File) (*Pack, error) {
	p := &Pack{format: format}
	var indexErr, dataErr error
	p.index, indexErr = mapFile(index)
	p.data, dataErr = mapFile(data)
	err := cmp.Or(indexErr, dataErr)
	if err == nil {
		err = p.readHeaders()
	}
	if err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

func mapFile(file *os.File) ([]byte, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	return syscall.Mmap(int(file.Fd()), 0, int(info.Size()), syscall.PROT_READ, syscall.MAP_PRIVATE)
}

func (p *Pack) readHeaders() error {
	size := p.format.Size()
	if len(p.index) < fanoutEnd || len(p.data) < packHeaderSize+size || !bytes.HasPrefix(p.index, []byte(indexSignature)) {
		return ErrDamagedPack
	}
	p.count = p.fanout(255)
	if len(p.index) < fanoutEnd+p.count*(size+8)+2*size || int(binary.BigEndian.Uint32(p.data[8:])) != p.count {
		return ErrDamagedPack
	}
	for first := range 255 {
		if p.fanout(first) > p.fanout(first+1) {
			return ErrDamagedPack
		}
	}
	return nil
}

// Close unmaps the pack.
func (p *Pack) Close() {
	_ = syscall.Munmap(p.index)
	_ = syscall.Munmap(p.data)
	p.index, p.data = nil, nil
}

// fanout counts the objects whose id starts with a byte up to first.
func (p *Pack) fanout(first int) int {
	if first < 0 {
		return 0
	}
	return int(binary.BigEndian.Uint32(p.index[len(indexSignature)+4*first:]))
}

func (p *Pack) id(i int) []byte {
	size := p.format.Size()
	return p.index[fanoutEnd+i*size:][:size]
}

// offset is 0, where no object starts, if the index is damaged.
func (p *Pack) offset(i int) int {
	table := p.index[fanoutEnd+p.count*(p.format.Size()+4):]
	offset := int(binary.BigEndian.Uint32(table[4*i:]))
	if offset < largeOffset {
		return offset
	}
	at := 4*p.count + 8*(offset-largeOffset)
	if at+8 > len(table) {
		return 0
	}
	return int(binary.BigEndian.Uint64(table[at:]))
}

func (p *Pack) find(id ID) (offset int, found bool) {
	if id == "" {
		return 0, false
	}
	start := p.fanout(int(id[0]) - 1)
	i, found := sort.Find(p.fanout(int(id[0]))-start, func(i int) int { return bytes.Compare([]byte(id), p.id(start+i)) })
	if !found {
		return 0, false
	}
	return p.offset(start + i), true
}

// Has reports whether the pack's index names an object.
func (p *Pack) Has(id ID) bool {
	_, found := p.find(id)
	return found
}

// An entry is the header of one packed object.
type entry struct {
	kind Kind // may be a delta
	size int
	base int // the offset of a delta's base
	body int // the offset of the compressed data
}

func (p *Pack) entry(offset int) (e entry, err error) {
	end := len(p.data) - p.format.Size()
	if offset < packHeaderSize || offset >= end {
		return e, ErrDamagedPack
	}
	first := p.data[offset]
	e.kind, e.size, e.body = Kind(first>>4&7), int(first&15), offset+1
	if first&0x80 != 0 {
		rest, n := binary.Uvarint(p.data[e.body:end])
		if n <= 0 || rest > 1<<50 {
			return e, ErrDamagedPack
		}
		e.size, e.body = e.size|int(rest)<<4, e.body+n
	}
	switch e.kind {
	case Commit, Tree, Blob, Tag:
		return e, nil
	case offsetDelta:
		distance, n := readDistance(p.data[e.body:end])
		e.base, e.body = offset-distance, e.body+n
	case namedDelta:
		e.base, _ = p.find(ID(p.data[e.body:][:p.format.Size()]))
		e.body += p.format.Size()
	}
	if e.base < packHeaderSize || e.base == offset || e.body > end {
		return e, ErrDamagedPack
	}
	return e, nil
}

// readDistance reads git's offset encoding. It returns zeros if there is none.
func readDistance(data []byte) (distance, length int) {
	for i, c := range data[:min(len(data), 8)] {
		distance |= int(c & 0x7f)
		if c&0x80 == 0 {
			return distance, i + 1
		}
		distance = (distance + 1) << 7
	}
	return 0, 0
}

// An Object is a member of a pack.
type Object struct {
	ID     ID
	Kind   Kind
	offset int
}

// longestChain is above git's own limit on deltas upon deltas.
const longestChain = 10_000

// Objects lists the pack in the order of its file.
func (p *Pack) Objects() ([]Object, error) {
	objects := make([]Object, p.count)
	for i := range objects {
		objects[i] = Object{ID: ID(p.id(i)), offset: p.offset(i)}
	}
	slices.SortFunc(objects, func(a, b Object) int { return cmp.Compare(a.offset, b.offset) })
	for i := range objects {
		if i > 0 && objects[i].offset == objects[i-1].offset {
			return nil, ErrDamagedPack
		}
		for at, depth := i, 0; objects[i].Kind == 0; depth++ {
			e, err := p.entry(objects[at].offset)
			if err != nil || depth > longestChain {
				return nil, ErrDamagedPack
			}
			if e.base == 0 {
				objects[i].Kind = e.kind
				break
			}
			if at = position(objects, e.base); at < 0 {
				return nil, ErrDamagedPack
			}
			objects[i].Kind = objects[at].Kind
		}
	}
	return objects, nil
}

func position(objects []Object, offset int) int {
	i, found := slices.BinarySearchFunc(objects, offset, func(o Object, offset int) int { return cmp.Compare(o.offset, offset) })
	if !found {
		return -1
	}
	return i
}

package git

import (
	"bytes"
	"encoding/binary"
	"slices"
)

// A reader consumes git's binary encodings. Past the end it gives zeros, and sets failed.
type reader struct {
	rest   []byte
	failed bool
}

func (r *reader) take(size int) []byte {
	if size < 0 || size > len(r.rest) {
		r.rest, r.failed = nil, true
		return make([]byte, 8)
	}
	taken := r.rest[:size]
	r.rest = r.rest[size:]
	return taken
}

func (r *reader) uint16() uint16 { return binary.BigEndian.Uint16(r.take(2)) }
func (r *reader) uint32() uint32 { return binary.BigEndian.Uint32(r.take(4)) }
func (r *reader) uint64() uint64 { return binary.BigEndian.Uint64(r.take(8)) }

// text reads up to a NUL.
func (r *reader) text() string {
	text := string(r.take(bytes.IndexByte(r.rest, 0)))
	r.take(1)
	return text
}

// varint reads git's offset encoding, of at most four bytes.
func (r *reader) varint() (value int) {
	for range 4 {
		c := r.take(1)[0]
		value |= int(c & 0x7f)
		if c&0x80 == 0 {
			return value
		}
		value = (value + 1) << 7
	}
	r.failed = true
	return 0
}

// AppendVarint writes git's offset encoding, which indexes and packs use.
func AppendVarint(out []byte, value int) []byte {
	encoded := []byte{byte(value & 0x7f)}
	for value >>= 7; value > 0; value >>= 7 {
		value--
		encoded = append(encoded, 0x80|byte(value&0x7f))
	}
	slices.Reverse(encoded)
	return append(out, encoded...)
}

// bitmap reads an EWAH bitmap, and returns the positions of its set bits, which must be below limit.
// Each marker word gives a run of equal words, and the number of literal words that follow it.
func (r *reader) bitmap(limit int) (set []int) {
	r.uint32() // the number of bits
	words := &reader{rest: r.take(8 * int(r.uint32()))}
	r.uint32() // the position of the last marker
	at := 0
	add := func(word uint64) {
		for bit := range 64 {
			if word>>bit&1 != 0 {
				set = append(set, at+bit)
			}
		}
		at += 64
	}
	for len(words.rest) > 0 {
		marker := words.uint64()
		run, literals := int(uint32(marker>>1)), int(marker>>33)
		if at+64*(run+literals) > limit+64 {
			r.failed = true
			return nil
		}
		for range run {
			add(-(marker & 1))
		}
		for range literals {
			add(words.uint64())
		}
	}
	if words.failed || len(set) > 0 && set[len(set)-1] >= limit {
		r.failed = true
		return nil
	}
	return set
}

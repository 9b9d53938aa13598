package filter

import (
	"encoding/binary"
	"iter"
	"math/bits"
	"slices"
	"strings"
)

// maxIndexed bounds an index at about 100 MB. Larger sources are searched a part at a time.
var maxIndexed = 1 << 21

// An index finds known quotes inside a text. It keeps their hashes, not their bytes: a
// collision would only withhold a line too many.
type index struct {
	whole   map[version]bool  // the files whose every line is in it
	lengths map[uint64]span   // of the quotes that begin alike
	origins map[uint64]origin // by the hash of a quote
	paths   []string
	secrets []secret // the longest first
}

// A secret is a value from a file of settings.
type secret struct{ value, path string }

type span struct{ shortest, longest uint16 }

// An origin is a line of one of the index's paths.
type origin struct{ path, line uint32 }

func newIndex() index {
	return index{whole: map[version]bool{}, lengths: map[uint64]span{}, origins: map[uint64]origin{}}
}

func (x *index) isFull() bool { return len(x.origins) >= maxIndexed }

// add takes a quote of minQuoteBytes to maxQuoteBytes. One that is known keeps its first file.
func (x *index) add(quote []byte, path string, line int) {
	if len(x.paths) == 0 || x.paths[len(x.paths)-1] != path {
		x.paths = append(x.paths, path)
	}
	hash, here := extendHash(fnvBasis, quote), uint32(len(x.paths)-1)
	if known, found := x.origins[hash]; found && (known.path == here || x.paths[known.path] != path) {
		return
	}
	x.origins[hash] = origin{here, uint32(line)}
	size, lengths := uint16(len(quote)), x.lengths[beginning(quote)]
	if lengths.shortest == 0 || size < lengths.shortest {
		lengths.shortest = size
	}
	lengths.longest = max(lengths.longest, size)
	x.lengths[beginning(quote)] = lengths
}

func (x *index) addSecrets(values []string, path string) {
	for _, value := range values {
		for part := range strings.Lines(value) {
			if s := (secret{strings.TrimSpace(part), path}); len(s.value) >= minSecretBytes && !slices.Contains(x.secrets, s) {
				x.secrets = append(x.secrets, s)
			}
		}
	}
	slices.SortStableFunc(x.secrets, func(a, b secret) int { return len(b.value) - len(a.value) })
}

// find yields the quotes in text.
func (x *index) find(text []byte) iter.Seq2[[]byte, origin] {
	return func(yield func([]byte, origin) bool) {
		for ; len(text) >= minQuoteBytes; text = text[1:] {
			lengths, found := x.lengths[beginning(text)]
			if !found || len(text) < int(lengths.shortest) {
				continue
			}
			hash := extendHash(fnvBasis, text[:lengths.shortest-1])
			for size := int(lengths.shortest); size <= min(int(lengths.longest), len(text)); size++ {
				hash = extendHash(hash, text[size-1:size])
				if from, found := x.origins[hash]; found && !yield(text[:size], from) {
					return
				}
			}
		}
	}
}

// endsInsideQuote reports whether text may end with the first part of a quote.
func (x *index) endsInsideQuote(text []byte) bool {
	for text = text[max(0, len(text)-maxQuoteBytes):]; len(text) >= minQuoteBytes; text = text[1:] {
		if int(x.lengths[beginning(text)].longest) > len(text) {
			return true
		}
	}
	return false
}

// beginning stands for the first minQuoteBytes of text.
func beginning(text []byte) uint64 {
	return bits.RotateLeft64(binary.LittleEndian.Uint64(text)*fnvPrime, 29) ^ binary.LittleEndian.Uint64(text[8:])
}

const fnvBasis, fnvPrime = 14695981039346656037, 1099511628211

// extendHash is FNV-1a, which gives the hash of every prefix on the way.
func extendHash(hash uint64, more []byte) uint64 {
	for _, b := range more {
		hash = (hash ^ uint64(b)) * fnvPrime
	}
	return hash
}

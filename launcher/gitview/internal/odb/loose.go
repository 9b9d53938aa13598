package odb

import (
	"bufio"
	"bytes"
	"compress/flate"
	"compress/zlib"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// A Loose is a loose object that is being read.
type Loose struct {
	Kind Kind
	Size int64
	io.Reader
}

// OpenLoose reads the header of a loose object.
func OpenLoose(file io.Reader) (*Loose, error) {
	const longestHeader = 32
	inflated, err := zlib.NewReader(file)
	if err != nil {
		return nil, ErrDamaged
	}
	content := bufio.NewReaderSize(inflated, longestHeader)
	line, err := content.ReadSlice(0)
	if err != nil {
		return nil, ErrDamaged
	}
	name, number, _ := strings.Cut(string(line[:len(line)-1]), " ")
	kind := slices.Index(kindNames[:], name)
	size, err := strconv.ParseInt(number, 10, 64)
	if err != nil || kind < 1 || size < 0 || !bytes.Equal(line, header(Kind(kind), size)) {
		return nil, ErrDamaged
	}
	return &Loose{Kind: Kind(kind), Size: size, Reader: content}, nil
}

var inflaters = sync.Pool{New: func() any { return flate.NewReader(nil) }}

// KindOfLoose is much quicker than OpenLoose, which inflates a whole block to find the header.
func KindOfLoose(file io.Reader) (Kind, error) {
	const enough = 512 // for a block's code tables and a few symbols
	var start [enough]byte
	var name [len("commit ")]byte
	size, _ := io.ReadFull(file, start[:])
	inflater := inflaters.Get().(io.ReadCloser)
	defer inflaters.Put(inflater)
	_ = inflater.(flate.Resetter).Reset(bytes.NewReader(start[min(size, zlibHeaderSize):size]), nil) // it never fails
	_, _ = io.ReadFull(inflater, name[:])
	word, _, found := strings.Cut(string(name[:]), " ")
	if kind := slices.Index(kindNames[:], word); found && kind > 0 {
		return Kind(kind), nil
	}
	return 0, ErrDamaged
}

// Content reads the whole object.
func (l *Loose) Content() ([]byte, error) {
	if l.Size > MaxObjectBytes {
		return nil, ErrTooLarge
	}
	content := make([]byte, l.Size)
	if _, err := io.ReadFull(l, content); err != nil {
		return nil, ErrDamaged
	}
	return content, nil
}

// A compressor takes long to make, and most objects are small.
var compressors = sync.Pool{New: func() any {
	compressor, _ := zlib.NewWriterLevel(nil, zlib.BestSpeed) // the level is valid
	return compressor
}}

func deflate(parts ...[]byte) []byte {
	compressor := compressors.Get().(*zlib.Writer)
	defer compressors.Put(compressor)
	var out bytes.Buffer
	compressor.Reset(&out)
	for _, part := range parts {
		_, _ = compressor.Write(part) // a bytes.Buffer takes everything
	}
	_ = compressor.Close()
	return out.Bytes()
}

// EncodeLoose returns the file that holds an object.
func EncodeLoose(kind Kind, content []byte) []byte {
	return deflate(header(kind, int64(len(content))), content)
}

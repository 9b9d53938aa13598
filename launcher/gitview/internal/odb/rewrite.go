package odb

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"slices"

	"ackit/guard/git"
)

// A written object is a row of the new index.
type written struct {
	id     ID
	offset int
	crc    uint32
}

// Without writes a copy of the pack and of its index that lacks some objects, and returns the
// checksum that names it. A delta on an omitted object is stored whole; the rest is not recompressed.
func (p *Pack) Without(omit func(ID) bool, data, index io.Writer) (ID, error) {
	objects, err := p.Objects()
	if err != nil {
		return "", err
	}
	omitted, count := make([]bool, len(objects)), 0
	for i, o := range objects {
		if omitted[i] = omit(o.ID); !omitted[i] {
			count++
		}
	}
	sum := p.format.New()
	out := bufio.NewWriterSize(io.MultiWriter(data, sum), 1<<20) // it keeps the first error for Flush
	_, _ = out.Write(binary.BigEndian.AppendUint32([]byte("PACK\x00\x00\x00\x02"), uint32(count)))

	reader := new(Store).NewReader()
	rows, offset := make([]written, len(objects)), packHeaderSize
	for i, o := range objects {
		if omitted[i] {
			continue
		}
		e, _ := p.entry(o.offset) // Objects has read it
		end := len(p.data) - p.format.Size()
		if i+1 < len(objects) {
			end = objects[i+1].offset
		}
		if end < e.body {
			return "", ErrDamagedPack
		}
		head, body := p.data[o.offset:e.body], p.data[e.body:end]
		switch base := position(objects, e.base); {
		case base >= 0 && omitted[base]:
			whole, err := reader.unpack(place{p, o.offset}, 0)
			if err != nil {
				return "", err
			}
			head, body = entryHeader(whole.kind, len(whole.content)), deflate(whole.content)
		case e.kind == offsetDelta:
			head = git.AppendVarint(entryHeader(e.kind, e.size), offset-rows[base].offset)
		}
		rows[i] = written{o.ID, offset, crc32.Update(crc32.ChecksumIEEE(head), crc32.IEEETable, body)}
		_, _ = out.Write(head)
		_, _ = out.Write(body)
		offset += len(head) + len(body)
	}
	flushErr := out.Flush()
	checksum := sum.Sum(nil)
	_, dataErr := data.Write(checksum)
	rows = slices.DeleteFunc(rows, func(row written) bool { return row.id == "" })
	_, indexErr := index.Write(p.encodeIndex(rows, checksum))
	return ID(checksum), errors.Join(flushErr, dataErr, indexErr)
}

func entryHeader(kind Kind, size int) []byte {
	first := byte(kind)<<4 | byte(size&15)
	if size < 16 {
		return []byte{first}
	}
	return binary.AppendUvarint([]byte{first | 0x80}, uint64(size>>4))
}

func (p *Pack) encodeIndex(rows []written, checksum []byte) []byte {
	slices.SortFunc(rows, func(a, b written) int { return cmp.Compare(a.id, b.id) })
	out := []byte(indexSignature)
	below := 0
	for first := range 256 {
		for below < len(rows) && int(rows[below].id[0]) <= first {
			below++
		}
		out = binary.BigEndian.AppendUint32(out, uint32(below))
	}
	for _, row := range rows {
		out = append(out, row.id...)
	}
	for _, row := range rows {
		out = binary.BigEndian.AppendUint32(out, row.crc)
	}
	var large []byte
	for _, row := range rows {
		if row.offset >= largeOffset {
			large = binary.BigEndian.AppendUint64(large, uint64(row.offset))
			row.offset = largeOffset + len(large)/8 - 1
		}
		out = binary.BigEndian.AppendUint32(out, uint32(row.offset))
	}
	out = append(append(out, large...), checksum...)
	sum := p.format.New()
	sum.Write(out)
	return sum.Sum(out)
}

package files

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"ackit/guard"
	"ackit/guard/fsutil"
)

var (
	errBinary  = errors.New("it is a binary file; only text is supported")
	errNotUTF8 = errors.New("it is not UTF-8 text; save it as UTF-8")
)

// Read returns up to limit lines of a text file, from line offset on, and a last line that says
// how to go on if there are more. Zero stands for the first line, and for 200 lines.
func (w Workspace) Read(path string, offset, limit int) (string, error) {
	_, decision, err := w.judge(guard.Read, path)
	if err != nil {
		return "", err
	}
	path = decision.Path
	file, err := w.open(path)
	if err != nil {
		return "", w.fail(path, err)
	}
	defer file.Close()
	content, err := w.readable(decision, file)
	if err != nil {
		return "", err
	}
	text, err := readLines(content, max(offset, 1), lineLimit(limit))
	return text, w.fail(path, err)
}

func (w Workspace) open(path string) (*os.File, error) {
	at, err := w.pin(path)
	if err != nil {
		return nil, err
	}
	defer at.dir.Close()
	file, _, err := openFileAt(at.dir, at.name, os.O_RDONLY)
	return file, err
}

func lineLimit(limit int) int { return min(cmp.Or(max(limit, 0), defaultLines), maxResultLines) }

func readLines(file io.Reader, first, limit int) (string, error) {
	var text strings.Builder
	lines, err := newLineReader(file, maxResultBytes)
	for err == nil {
		var line []byte
		if line, err = lines.next(); err != nil || lines.number < first {
			continue
		}
		if lines.number == first+limit || text.Len() > 0 && text.Len()+len(line) >= maxResultBytes {
			return text.String() + fmt.Sprintf("[lines %d to %d; continue with offset %d]\n", first, lines.number-1, lines.number), nil
		}
		if err = checkText(line); err == nil {
			text.WriteString(string(line) + "\n")
		}
		if lines.wasCut {
			fmt.Fprintf(&text, "[line %d is cut at %d KiB]\n", lines.number, maxResultBytes>>10)
		}
	}
	switch {
	case !errors.Is(err, io.EOF):
		return "", err
	case first > max(lines.number, 1):
		return "", fmt.Errorf("offset %d is past its last line, %d", first, lines.number)
	}
	return text.String(), nil
}

func checkText(text []byte) error {
	switch {
	case !utf8.Valid(text):
		return errNotUTF8
	case bytes.IndexByte(text, 0) >= 0:
		return errBinary
	}
	return nil
}

// A lineReader yields the lines of a text file without a byte-order mark or line endings.
type lineReader struct {
	reader *bufio.Reader
	number int  // of the last line returned
	wasCut bool // that line was longer than the buffer
}

func newLineReader(file io.Reader, longest int) (*lineReader, error) {
	r := &lineReader{reader: bufio.NewReaderSize(fsutil.DecodeStream(file), longest)}
	head, _ := r.reader.Peek(8 << 10) // an error comes again with the first line
	if bytes.IndexByte(head, 0) >= 0 {
		return nil, errBinary
	}
	return r, nil
}

// next returns a line that is valid until the next call.
func (r *lineReader) next() (line []byte, err error) {
	for r.wasCut {
		if _, r.wasCut, err = r.reader.ReadLine(); err != nil {
			return nil, err
		}
	}
	if line, r.wasCut, err = r.reader.ReadLine(); err != nil {
		return nil, err
	}
	r.number++
	if r.wasCut {
		line = bytes.ToValidUTF8(line, nil)
	}
	return line, nil
}

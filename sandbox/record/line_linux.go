package record

import (
	"strconv"
	"strings"
)

// The entries of a record's directory.
const (
	JournalName = "journal"
	FilesName   = "files"
	usageName   = "usage"
)

// A Kind says what a line means.
type Kind byte

// The kinds of line.
const (
	Before   Kind = 'b' // Path was in State. Its first such line counts
	Lost     Kind = 'x' // the content of ID could not be kept, and Target says why
	Closed   Kind = 'c' // a writer finished, at Mtime
	After    Kind = 'a' // the session left Path in State
	Restored Kind = 'r' // an undo left a copy of State at Path
)

// A Line is one line of a journal: the kind, five numbers in base 36, the ID, and the path and the
// target in Go's quoting, separated by tabs.
type Line struct {
	Kind Kind
	Path string
	State
}

// AppendTo adds the line's text. It begins with a newline, so a write that was cut short spoils no other.
func (l Line) AppendTo(text []byte) []byte {
	text = append(text, '\n', byte(l.Kind), '\t')
	for _, number := range [...]int64{int64(l.Mode), int64(l.UID), int64(l.GID), l.Size, l.Mtime} {
		text = append(strconv.AppendInt(text, number, 36), '\t')
	}
	text = append(append(text, l.ID...), '\t')
	text = append(strconv.AppendQuote(text, l.Path), '\t')
	return strconv.AppendQuote(text, l.Target)
}

// ParseLine reads one line, without its newline.
func ParseLine(text string) (line Line, ok bool) {
	var fields [9]string
	for i := range fields {
		fields[i], text, _ = strings.Cut(text, "\t")
	}
	var numbers [5]int64
	var err error
	for i := range numbers {
		if numbers[i], err = strconv.ParseInt(fields[1+i], 36, 64); err != nil {
			return Line{}, false
		}
	}
	path, pathErr := strconv.Unquote(fields[7])
	target, targetErr := strconv.Unquote(fields[8])
	if len(fields[0]) != 1 || strings.ContainsAny(fields[6], "/.") || pathErr != nil || targetErr != nil {
		return Line{}, false
	}
	return Line{Kind(fields[0][0]), path, State{
		Mode: uint32(numbers[0]), UID: uint32(numbers[1]), GID: uint32(numbers[2]), Size: numbers[3], Mtime: numbers[4],
		ID: fields[6], Target: target,
	}}, true
}

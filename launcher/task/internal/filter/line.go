package filter

import (
	"strings"

	"ackit/guard/fsutil"
)

// maxLineBytes is where a longer line is split, so that one without an end can't fill the memory.
const maxLineBytes = 1 << 20

// A Line is one line of output, and what the filter made of it.
type Line struct {
	raw   string // as it was printed, with its ending
	text  string // without colours or ending; if cut, ackit's words and a location
	about string // the permitted file whose diagnostic it is part of

	cut, dropped bool
	isShortened  bool // text has lost only a part: a secret value, or a guarded diagnostic at its end
	isRest       bool // it continues a line that was too long
	shown        int  // how much of raw was released before the line was complete
}

// Split returns the complete lines at the start of text, unfiltered, and the rest. A carriage
// return ends a line too, as it does on a terminal.
func Split(text string) (lines []Line, rest string) {
	isRest := false
	for text != "" {
		size, complete := lineSize(text)
		if !complete {
			break
		}
		l := NewLine(text[:size])
		l.isRest, isRest = isRest, l.ending() == ""
		lines, text = append(lines, l), text[size:]
	}
	return lines, text
}

func lineSize(text string) (size int, complete bool) {
	text = text[:min(len(text), maxLineBytes)]
	for size < len(text) && text[size] != '\n' && text[size] != '\r' {
		size++
	}
	for size < len(text) && text[size] == '\r' {
		size++
	}
	if size < len(text) && text[size] == '\n' {
		return size + 1, true
	}
	return size, size < len(text) || size == maxLineBytes
}

// NewLine returns one line, unfiltered.
func NewLine(raw string) Line {
	return Line{raw: raw, text: withoutEscapes(raw[:len(raw)-endingSize(raw)])}
}

func endingSize(raw string) (size int) {
	for size < len(raw) && (raw[len(raw)-1-size] == '\n' || raw[len(raw)-1-size] == '\r') {
		size++
	}
	return size
}

func (l *Line) ending() string { return l.raw[len(l.raw)-endingSize(l.raw):] }

// EndsInNewline is false of a line that a carriage return, its length or the end of the output ended.
func (l *Line) EndsInNewline() bool { return strings.HasSuffix(l.raw, "\n") }

func (l *Line) isWithheld() bool { return l.cut || l.dropped }

// A Renderer turns filtered lines into text. It shows a repeated location once.
type Renderer struct{ lastCut string }

func (r *Renderer) skips(l *Line) bool {
	if l.dropped || l.cut && l.text == r.lastCut {
		return true
	}
	r.lastCut = ""
	if l.cut {
		r.lastCut = l.text
	}
	return false
}

// AppendPlain appends the line as text that is safe on a terminal.
func (r *Renderer) AppendPlain(out []byte, l Line) []byte {
	if strings.IndexByte(l.text, 0) >= 0 {
		l.text, l.cut = "[binary output withheld]", true
	}
	if r.skips(&l) {
		return out
	}
	out = append(out, fsutil.PrintableLine(l.text)...)
	if l.ending() == "" && len(l.raw) == maxLineBytes && !l.cut {
		return out
	}
	return append(out, '\n')
}

// AppendExact appends the line byte for byte, unless the filter withheld it.
func (r *Renderer) AppendExact(out []byte, l Line) []byte {
	skipped := r.skips(&l)
	if !l.isWithheld() && !l.isShortened {
		return append(out, l.raw[l.shown:]...)
	}
	newline := "\n"
	if strings.HasSuffix(l.raw, "\r\n") {
		newline = "\r\n"
	}
	if l.shown > 0 {
		out = append(out, newline...)
	}
	if skipped {
		return out
	}
	return append(out, fsutil.PrintableLine(l.text)+newline...)
}

package filter

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"iter"
	"slices"
	"unicode"
)

const (
	// Shorter lines, such as "return nil", say nothing about where they came from.
	minQuoteBytes   = 16
	minQuoteLetters = 8
	// A longer line, as in minified code, is looked for piece by piece.
	maxQuoteBytes = 256
	// maxPermittedBytes bounds how much of a permitted file can vouch for a line.
	maxPermittedBytes = 4 << 20
)

// cutQuotes cuts each line that holds a line of a guarded file down to that line's location. If
// the lines are unfinished, it also cuts those that may be about to.
func (f *Filter) cutQuotes(lines []Line, unfinished bool) {
	if !slices.ContainsFunc(lines, mayQuote) {
		return
	}
	files := f.listing().files
	f.sources.mutex.Lock()
	defer f.sources.mutex.Unlock()
	x := &f.sources.index
	if x.whole == nil {
		*x = newIndex()
	}
	for _, file := range files {
		if x.whole[file] {
			continue
		}
		isWhole, settings := true, f.readSettings(file.path)
		x.addSecrets(settings.secrets, file.path)
		for number, quote := range f.quotesOf(file.path) {
			if bytes.Contains(settings.visible, quote) {
				continue
			}
			if x.isFull() {
				f.cutIndexed(lines, unfinished)
				*x, isWhole = newIndex(), false
			}
			x.add(quote, file.path, number)
		}
		if f.ctx.Err() != nil {
			return
		}
		x.whole[file] = isWhole
	}
	f.cutIndexed(lines, unfinished)
}

func mayQuote(l Line) bool { return !l.isWithheld() && len(l.text) >= minSecretBytes }

func (f *Filter) cutIndexed(lines []Line, unfinished bool) {
	x := &f.sources.index
	var text []byte
	for i := range lines {
		l := &lines[i]
		if !mayQuote(*l) {
			continue
		}
		text = appendSqueezed(text[:0], []byte(l.text))
		if unfinished && x.endsInsideQuote(text) {
			l.text, l.cut = Mark, true
		}
		for quote, from := range x.find(text) {
			// The user's own code may have a line in common with the library.
			if source := f.resolve(x.paths[from.path], "/"); source.guarded && !bytes.Contains(f.permittedText(l.about), quote) {
				f.cutTo(l, location{file: source, position: fmt.Sprint(":", from.line)}, "")
				break
			}
		}
		if !l.cut {
			f.replaceSecrets(l)
		}
	}
}

// quotesOf yields the pieces of a text file that are worth recognising, with their line numbers.
func (f *Filter) quotesOf(path string) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		file, err := f.sources.lifted.Open(path)
		if err != nil {
			return // the command could not have quoted it
		}
		defer file.Close()
		reader := bufio.NewReaderSize(file, 64<<10)
		if head, _ := reader.Peek(1024); bytes.IndexByte(head, 0) >= 0 {
			return
		}
		for number := 1; f.ctx.Err() == nil; {
			text, isPartial, err := reader.ReadLine()
			if err != nil {
				return
			}
			for _, piece := range pieces(text) {
				if !yield(number, piece) {
					return
				}
			}
			if !isPartial {
				number++
			}
		}
	}
}

// pieces splits a file's line as the output is split: without colours, and at carriage returns.
func pieces(text []byte) (found [][]byte) {
	if bytes.IndexByte(text, '\x1b') >= 0 {
		text = escapeSequence().ReplaceAll(text, nil)
	}
	for part := range bytes.SplitSeq(bytes.TrimPrefix(text, []byte("\ufeff")), []byte("\r")) {
		squeezed := appendSqueezed(make([]byte, 0, len(part)), part)
		size := maxQuoteBytes
		if len(squeezed) > maxQuoteBytes {
			size /= 4
		}
		for piece := range slices.Chunk(squeezed, size) {
			if len(piece) >= minQuoteBytes && letters(piece) >= minQuoteLetters {
				found = append(found, piece)
			}
		}
	}
	return found
}

func (f *Filter) permittedText(path string) []byte {
	text, seen := f.permitted[path]
	if seen || path == "" {
		return text
	}
	if file, err := f.agent.Open(path); err == nil {
		content, _ := io.ReadAll(io.LimitReader(file, maxPermittedBytes))
		file.Close()
		text = appendSqueezed(nil, content)
	}
	f.permitted[path] = text
	return text
}

// appendSqueezed appends text with one space between its words, since compilers expand tabs.
func appendSqueezed(to, text []byte) []byte {
	start := len(to)
	for word := range bytes.FieldsSeq(text) {
		if len(to) > start {
			to = append(to, ' ')
		}
		to = append(to, word...)
	}
	return to
}

func letters(text []byte) (count int) {
	for _, r := range string(text) {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			count++
		}
	}
	return count
}

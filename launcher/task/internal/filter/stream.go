package filter

import "slices"

// A diagnostic of more lines than maxItemLines keeps only its first ones and its last for context.
const (
	maxItemLines  = 4 * maxLookBack
	keptItemLines = 16
)

// A Stream filters one stream of output as it arrives. Lines stay in its window after their
// release, so what continues a withheld diagnostic is withheld however late it comes.
type Stream struct {
	scanner
	released int    // the lines before it have been returned
	partial  string // what follows the last complete line
	shown    int    // how much of the first unreleased line has been returned
}

// NewStream returns a stream. A diagnostic never continues on another one.
func (f *Filter) NewStream() *Stream { return &Stream{scanner: scanner{Filter: f}} }

// Write takes more output, and returns the lines that no later output can change.
func (s *Stream) Write(text string) []Line {
	lines, rest := Split(s.partial + text)
	s.partial = rest
	if len(lines) == 0 {
		return nil
	}
	s.add(lines...)
	s.complete = len(s.lines)
	s.scan()
	return s.release(s.firstUndecided(s.released))
}

// Pending reports how many complete lines are held back, and whether the start of another is.
func (s *Stream) Pending() (lines int, partial bool) {
	return s.complete - s.released, len(s.partial) > s.shown
}

// Flush is for a command that has gone quiet. It returns what Write held back, and the unfinished
// line, such as a prompt, unless that looks like the start of something guarded.
func (s *Stream) Flush() []Line {
	lines := s.release(s.complete)
	if len(s.partial) <= s.shown {
		return lines
	}
	s.add(NewLine(s.partial))
	s.scan()
	unfinished := s.lines[s.complete:]
	s.cutQuotes(unfinished, true)
	s.lines = s.lines[:s.complete]
	if l := unfinished[0]; !l.isWithheld() && !l.isShortened && s.ctx.Err() == nil {
		l.shown, s.shown = s.shown, len(l.raw)
		lines = append(lines, l)
	}
	return lines
}

// Close returns the rest, once the command has ended. It may have been killed in the middle of a
// guarded line, so an unfinished one is judged as Flush does.
func (s *Stream) Close() []Line {
	if s.partial != "" {
		s.add(NewLine(s.partial))
		s.complete, s.partial = len(s.lines), ""
		s.scan()
		s.cutQuotes(s.lines[s.complete-1:], true)
	}
	return s.release(s.complete)
}

func (s *Stream) add(lines ...Line) {
	lines[0].isRest = len(s.lines) > 0 && len(s.lines[len(s.lines)-1].raw) == maxLineBytes && s.lines[len(s.lines)-1].ending() == ""
	s.lines = append(s.lines, lines...)
}

// release returns the unreleased lines before end.
func (s *Stream) release(end int) []Line {
	if end <= s.released {
		return nil
	}
	lines := slices.Clone(s.lines[s.released:end])
	lines[0].shown, s.shown = s.shown, 0
	s.cutQuotes(lines, false)
	s.released = end
	s.forget()
	if s.ctx.Err() != nil {
		return nil // the search for quotes may have been cut short
	}
	return lines
}

// forget bounds the window.
func (s *Stream) forget() {
	if from := s.resume.line + keptItemLines; s.released-from > maxItemLines {
		s.remove(from, s.released-maxLookBack)
	}
	if old := min(s.resume.line, s.released) - maxLookBack; old > maxLookBack {
		s.remove(0, old)
		s.resume.line -= old
	}
}

func (s *Stream) remove(from, to int) {
	s.lines = slices.Delete(s.lines, from, to)
	s.released -= to - from
	s.complete -= to - from
}

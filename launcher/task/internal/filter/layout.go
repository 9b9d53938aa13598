package filter

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"ackit/guard/fsutil"
)

// A scanner walks one stream, and withholds each diagnostic that is located in a guarded file.
type scanner struct {
	*Filter
	lines    []Line
	complete int // how many of them have their ending
	state
	// resume is where the next scan starts: at the first item that more output could change.
	resume state
	sawEnd bool
}

// state is where a scanner stands between two items.
type state struct {
	line  int
	about string   // the permitted file that the last location named
	dirs  []string // those that make has entered
}

var (
	// verdict is the only part of a guarded diagnostic's message that is kept: a closed set of
	// severities, and a compiler's code.
	verdict = fsutil.LazyRegexp(`^[ :-]*(?:fatal )?(error|warning|note|help)\b(?: (TS\d{1,5})\b|\[(E\d{4})\])?`)
	// gutter starts a line of a source excerpt from gcc, clang or rustc.
	gutter = fsutil.LazyRegexp(`^\s*(\d+|\+\+\+)?\s+\|( |\+|_|$)|^\s*\.\.\.`)
	// caret underlines the line before it.
	caret = fsutil.LazyRegexp(`^[ \t]*[~^][ \t~^]*$`)
	// tscExcerpt is a line of source under `tsc --pretty`, which numbers it and draws no gutter.
	tscExcerpt  = fsutil.LazyRegexp(`^\s*\d+( |$)`)
	makeChanges = fsutil.LazyRegexp("^g?make(?:\\[\\d+\\])?: (Entering|Leaving) directory ['`](.*)'$")
	// toolLine is a build tool or a test runner speaking for itself, which ends any message.
	toolLine = fsutil.LazyRegexp(`^(g?make(\[\d+\])?: |\d+ (errors?|warnings?)\b|npm |note: |stack backtrace:|error: |FAIL|ok\s|test |exit status |goroutine |Traceback |[-=]{3})`)
)

// scan goes over the lines from the resume point on.
func (s *scanner) scan() {
	s.state, s.sawEnd = s.resume, false
	for i := s.line; i < len(s.lines); i++ {
		if l := &s.lines[i]; l.isWithheld() || l.isShortened {
			isRest := l.isRest
			*l = NewLine(l.raw)
			l.isRest = isRest
		}
	}
	for s.line < len(s.lines) && s.ctx.Err() == nil {
		if !s.sawEnd {
			s.resume = s.state
		}
		s.line = s.scanItem(s.line)
	}
}

// scanItem handles the diagnostic or the single line that starts at line i, and returns its end.
func (s *scanner) scanItem(i int) (end int) {
	l := &s.lines[i]
	if l.isRest && i > 0 && s.lines[i-1].isWithheld() {
		l.dropped = true
		return i + 1
	}
	if end := s.guardedDiff(i); end > i {
		s.about = ""
		return end
	}
	if !mayHoldLocation(s.text(i)) {
		l.about = s.about
		return i + 1
	}
	if end := s.rustDiagnostic(i); end > i {
		s.about = ""
		return end
	}
	s.followMake(l.text)
	var found []location
	if s.about == "" || !s.isExcerpt(i) {
		found = s.locate(l.text, s.workingDir())
	}
	if len(found) > 0 && found[0].guarded {
		return s.withholdDiagnostic(i, found[0])
	}
	if len(found) > 0 {
		s.about = found[0].path
		s.withholdTail(l, found[1:])
	}
	l.about = s.about
	return i + 1
}

// text is empty beyond either end of the stream.
func (s *scanner) text(i int) string {
	s.sawEnd = s.sawEnd || i >= s.complete
	if i < 0 || i >= len(s.lines) {
		return ""
	}
	return s.lines[i].text
}

func (s *scanner) workingDir() string {
	if len(s.dirs) == 0 {
		return s.dir
	}
	return s.dirs[len(s.dirs)-1]
}

func (s *scanner) followMake(text string) {
	switch change := makeChanges().FindStringSubmatch(text); {
	case change == nil:
	case change[1] == "Entering" && filepath.IsAbs(change[2]):
		s.dirs = append(slices.Clip(s.dirs), change[2])
	case len(s.dirs) > 0:
		s.dirs = s.dirs[:len(s.dirs)-1]
	}
}

// isExcerpt reports whether line i is source text, in which nothing is a location.
func (s *scanner) isExcerpt(i int) bool {
	if pythonFrame().MatchString(s.text(i)) {
		return false // an exception group draws a gutter beside its frames
	}
	return gutter().MatchString(s.text(i)) || caret().MatchString(s.text(i)) || caret().MatchString(s.text(i+1))
}

// withholdDiagnostic cuts line i down to its location, withholds what belongs to it on either
// side, and returns the first line that does not.
func (s *scanner) withholdDiagnostic(i int, at location) int {
	header := s.text(i)
	s.withholdLeadIn(i)
	s.cutTo(&s.lines[i], at, header[at.end:])
	isPretty := strings.HasPrefix(header[at.end:], " - ") && indent(header) == ""
	end := i + 1
	for s.continues(end, header, isPretty) {
		end++
	}
	for isBlank(s.text(end-1)) && end > i+1 {
		end--
	}
	s.drop(i+1, end)
	return s.withholdMessage(header, end)
}

// continues reports whether line i is still part of the diagnostic that header began.
func (s *scanner) continues(i int, header string, isPretty bool) bool {
	text := s.text(i)
	switch {
	case i >= len(s.lines):
		return false
	case s.lines[i].isRest, isPretty && (text == "" || tscExcerpt().MatchString(text)), s.isExcerpt(i):
		return true
	case isBlank(text), toolLine().MatchString(text), len(s.locate(text, s.workingDir())) > 0:
		return false
	case caret().MatchString(s.text(i - 1)):
		return indent(header) == "" // clang's suggested replacement, at any column
	}
	return len(indent(text)) > len(indent(header))
}

// withholdTail handles a permitted line that goes on to repeat a guarded file's diagnostic.
func (s *scanner) withholdTail(l *Line, later []location) {
	i := slices.IndexFunc(later, func(at location) bool { return at.guarded && strings.HasPrefix(l.text[at.end:], ": ") })
	if i >= 0 {
		l.text, l.isShortened = l.text[:later[i].end]+": "+Mark, true
		s.noteRule(later[i].rule)
	}
}

// cutTo replaces l with a location and the severity and code at the start of message.
func (f *Filter) cutTo(l *Line, at location, message string) {
	text := indent(l.text) + f.agent.Display(at.path) + at.position + ":"
	if words := verdict().FindStringSubmatch(message); words != nil {
		text += " " + words[1]
		if code := cmp.Or(words[2], words[3]); code != "" {
			text += " " + code
			if summary := f.summaries[code]; summary != "" {
				text += ": " + summary
			}
		}
	}
	l.text, l.cut = text+" "+Mark, true
	f.noteRule(at.rule)
}

func (s *scanner) drop(from, to int) {
	for i := from; i < to; i++ {
		s.lines[i].dropped = true
	}
}

func indent(text string) string { return text[:len(text)-len(strings.TrimLeft(text, " \t"))] }

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }

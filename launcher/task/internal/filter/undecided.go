package filter

import "strings"

// Some layouts give a message first and its location afterwards. A stream holds such lines back.

// firstUndecided returns the first line at or after from that a later line may still withhold.
func (s *scanner) firstUndecided(from int) int {
	end := s.complete
	first := min(s.afterOpenDiagnostic(), s.openHeading())
	if last := s.lines[end-1]; !last.isWithheld() && mayPrecedeFrame(last.text) {
		first = min(first, end-1)
	}
	// A Go panic is decided by its first frame outside the runtime, and pytest's section by its end.
	panicDecided, sectionDecided := false, false
	for i := end - 1; i >= max(from, end-maxLookBack); i-- {
		switch text := s.lines[i].text; {
		case strings.HasPrefix(text, "\t") && goFrame().MatchString(text):
			panicDecided = panicDecided || !goRuntimeFrame().MatchString(s.text(i-1))
		case strings.HasPrefix(text, "==="):
			sectionDecided = true
		case !panicDecided && goPanic().MatchString(text):
			first = min(first, i)
		case !sectionDecided && strings.HasPrefix(text, "_") && pytestRule().MatchString(text):
			first, sectionDecided = min(first, i), true
		}
	}
	return first
}

func mayPrecedeFrame(text string) bool {
	isGoFunction := strings.HasSuffix(text, ")") && indent(text) == "" || strings.HasPrefix(text, "created by ")
	return isGoFunction || rustFunction().MatchString(text) || linkerFunction().MatchString(text) || exception().MatchString(text)
}

// afterOpenDiagnostic returns the last line if it follows a guarded diagnostic, since a caret on
// the next would make it an excerpt.
func (s *scanner) afterOpenDiagnostic() int {
	if last := s.complete - 1; s.resume.line < last && s.lines[s.resume.line].cut && !s.lines[last].isWithheld() {
		return last
	}
	return s.complete
}

// openHeading returns the start of a diff's header, or of a message of rustc's, that ends the stream.
func (s *scanner) openHeading() int {
	last := s.complete - 1
	switch {
	case strings.HasPrefix(s.text(last), "--- "):
		return last
	case strings.HasPrefix(s.text(last), "+++ ") && strings.HasPrefix(s.text(last-1), "--- "):
		return last - 1
	}
	for i := last; i >= max(0, last-maxLookBack); i-- {
		text := s.text(i)
		if rustSection().MatchString(text) {
			return i
		}
		if indent(text) == "" || rustArrow().MatchString(text) || gutter().MatchString(text) {
			break
		}
	}
	return s.complete
}

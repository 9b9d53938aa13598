package filter

import (
	"strings"

	"ackit/guard/fsutil"
)

// rustc puts the message first and the location under it, and one diagnostic may quote many files:
//
//	error[E0061]: message           a section, with its own file
//	 --> src/main.rs:2:13
//	2 | excerpt
//	 ::: gen/lib.rs:1:1             the same section, in another file
//	  = note: remark                about the diagnostic as a whole
//	help: message                   a section without an arrow quotes the first file
var (
	rustSection = fsutil.LazyRegexp(`^(error|warning|note|help)(\[\w+\])?: `)
	rustArrow   = fsutil.LazyRegexp(`^\s*(-->|:::) `)
	rustRemark  = fsutil.LazyRegexp(`^\s*= `)
)

// rustDiagnostic handles the diagnostic that starts at line i, if one does, and returns its end.
func (s *scanner) rustDiagnostic(start int) (end int) {
	primary, arrow := s.rustHeading(start)
	if arrow == start {
		return start
	}
	current := primary
	for end = start; !isBlank(s.text(end)); end++ {
		l := &s.lines[end]
		switch {
		case rustSection().MatchString(l.text):
			if end > start && !strings.HasPrefix(l.text, "note") && !strings.HasPrefix(l.text, "help") {
				return end
			}
			if current, arrow = s.rustHeading(end); arrow == end {
				current = primary
			} else if current.guarded {
				s.cutTo(l, current, l.text)
				s.drop(end+1, arrow+1)
				end = arrow
				continue
			}
		case rustArrow().MatchString(l.text):
			if current = s.rustLocation(l.text); current.guarded {
				s.cutTo(l, current, "")
				continue
			}
		case rustRemark().MatchString(l.text):
			current = primary
		}
		l.dropped, l.about = current.guarded, current.path
	}
	return end
}

// rustHeading returns the location of the section that starts at line i, and the line of its
// arrow. That is i if there is no such section, or it has no arrow.
func (s *scanner) rustHeading(i int) (at location, arrow int) {
	if !rustSection().MatchString(s.text(i)) {
		return at, i
	}
	for arrow = i + 1; indent(s.text(arrow)) != "" && !gutter().MatchString(s.text(arrow)); arrow++ {
		if rustArrow().MatchString(s.text(arrow)) {
			return s.rustLocation(s.text(arrow)), arrow
		}
	}
	return at, i
}

func (s *scanner) rustLocation(text string) location {
	if found := s.locate(text, s.workingDir()); len(found) > 0 {
		return found[0]
	}
	return location{}
}

package filter

import (
	"strings"

	"ackit/guard/fsutil"
)

// Stack traces keep a frame's function, and the message of the failure, on other lines than its
// location. A failure counts as located in the innermost frame.
var (
	goFrame        = fsutil.LazyRegexp(`^\t\S.*\.(go|s):\d+( \+0x[0-9a-f]+)?$`)
	goRuntimeFrame = fsutil.LazyRegexp(`^(panic\(|runtime\.|testing\.)`)
	goPanic        = fsutil.LazyRegexp(`^(panic|fatal error): `)
	rustFunction   = fsutil.LazyRegexp(`^\s+\d+: `)
	rustPanic      = fsutil.LazyRegexp(`^thread .* panicked at `)
	atFrame        = fsutil.LazyRegexp(`^\s+(at|❯) `) // the second is vitest's
	pythonFrame    = fsutil.LazyRegexp(`^[ |]*File "`)
	pytestFrame    = fsutil.LazyRegexp(`^\S+\.py:\d+: ?\w*$`)
	pytestRule     = fsutil.LazyRegexp(`^(_ _ _|___)`)
	linkerFunction = fsutil.LazyRegexp("(?i)in function `.*':$")
	// exception captures the type that starts a message in Python, Java or JavaScript.
	exception = fsutil.LazyRegexp(`^([ |]*(?:Exception in thread ".*" |Caused by: )?[\w.$]+)(?: \[\w+\])?: `)
)

// maxLookBack bounds the search for what led up to a location.
const maxLookBack = 500

// withholdLeadIn withholds the lines before i that belong to the guarded location on it.
func (s *scanner) withholdLeadIn(i int) {
	text, before := s.text(i), s.text(i-1)
	switch {
	case i == 0:
	case goFrame().MatchString(text):
		s.drop(i-1, i)
		s.withholdGoPanic(i - 1)
	case atFrame().MatchString(text) && rustFunction().MatchString(before), linkerFunction().MatchString(before):
		s.drop(i-1, i)
	case atFrame().MatchString(text) && !atFrame().MatchString(before):
		s.cutException(i - 1)
	case pytestFrame().MatchString(text):
		for j := i - 1; j >= max(0, i-maxLookBack) && !s.lines[j].cut; j-- {
			if pytestRule().MatchString(s.text(j)) {
				s.drop(j+1, i)
				break
			}
		}
	}
}

// withholdGoPanic withholds the panic's message if the function on line i raised it.
func (s *scanner) withholdGoPanic(i int) {
	for i >= 2 && goRuntimeFrame().MatchString(s.text(i-2)) {
		i -= 2
	}
	if !strings.HasPrefix(s.text(i-1), "goroutine ") {
		return
	}
	for j := i - 2; j >= max(0, i-maxLookBack) && !goFrame().MatchString(s.text(j)); j-- {
		if start := goPanic().FindString(s.text(j)); start != "" {
			s.lines[j].text, s.lines[j].cut = start+Mark, true
			s.drop(j+1, max(j+1, i-2))
			return
		}
	}
}

// withholdMessage withholds the message that starts at line i, if the guarded header is one that
// a message follows, and returns the line after it.
func (s *scanner) withholdMessage(header string, i int) int {
	switch {
	case pythonFrame().MatchString(header) && s.cutException(i):
		i++
	case !rustPanic().MatchString(header):
		return i
	}
	end := i
	for !isBlank(s.text(end)) && !toolLine().MatchString(s.text(end)) {
		end++
	}
	s.drop(i, end)
	return end
}

// cutException cuts line i down to the type of its exception, if it names one.
func (s *scanner) cutException(i int) bool {
	words := exception().FindStringSubmatch(s.text(i))
	if words == nil || s.lines[i].cut {
		return false
	}
	s.lines[i].text, s.lines[i].cut = words[1]+": "+Mark, true
	return true
}

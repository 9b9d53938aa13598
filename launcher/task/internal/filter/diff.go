package filter

import (
	"strconv"
	"strings"

	"ackit/guard"
)

// A unified diff quotes lines that the file no longer has, so only its layout can tell them:
//
//	--- a/gen/lib.go
//	+++ b/gen/lib.go
//	@@ -1,2 +1,2 @@ enclosing line
//	 kept
//	-removed
//	+added

// guardedDiff withholds the diff of a guarded file that starts at line i, if one does, and returns its end.
func (s *scanner) guardedDiff(start int) (end int) {
	if !s.startsDiff(start) {
		return start
	}
	for _, header := range s.lines[start : start+2] {
		// A built-in rule guards the task's own $TMPDIR, where a test may keep what it compares.
		if named := s.diffFile(header.text); named.guarded && named.rule.Origin != guard.BuiltIn {
			for end = start + 2; isInHunk(s.text(end)) && !s.startsDiff(end) || end < len(s.lines) && s.lines[end].isRest; {
				end++
			}
			s.cutTo(&s.lines[start], location{file: named}, "")
			s.drop(start+1, end)
			return end
		}
	}
	return start
}

func (s *scanner) startsDiff(i int) bool {
	return strings.HasPrefix(s.text(i), "--- ") && strings.HasPrefix(s.text(i+1), "+++ ") && strings.HasPrefix(s.text(i+2), "@@ -")
}

func isInHunk(text string) bool { return strings.IndexAny(text, `@ -+\`) == 0 }

// diffFile reads a header's name, which diff follows with a time and git starts with a/ or b/.
func (s *scanner) diffFile(header string) file {
	name, _, _ := strings.Cut(header[len("--- "):], "\t")
	if unquoted, err := strconv.Unquote(name); err == nil {
		name = unquoted
	}
	if side, rest, _ := strings.Cut(name, "/"); (side == "a" || side == "b") && !s.isFile(s.workingDir()+"/"+name) {
		name = rest
	}
	return s.resolve(name, s.workingDir())
}

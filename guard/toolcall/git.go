package toolcall

import (
	"path/filepath"
	"slices"
	"strings"

	"ackit/guard"
	"ackit/guard/fsutil"
)

// git vetoes the commands that print a guarded file from history, which the
// kernel can't see. Staging, untracking and commit messages may name one freely.
func (s *shell) git(args []field) {
	for len(args) > 1 && strings.HasPrefix(string(args[0]), "-") {
		switch args[0] {
		case "-C":
			s = s.subshell()
			s.changeDir(args[1])
			args = args[2:]
		case "-c", "--git-dir", "--work-tree":
			args = args[2:]
		default:
			args = args[1:]
		}
	}
	if len(args) == 0 {
		return
	}
	o := options{texts: "-S -G -I -O -o -n --grep --author --format --pretty --output --prefix"}
	switch command, args := args[0], args[1:]; command {
	case "log", "stash":
		if hasAny(args, "-p -u --patch") {
			s.gitOperands(o, args)
		}
	case "show", "diff", "diff-tree", "diff-index":
		if !hasAny(args, "--stat --shortstat --numstat --name-only --name-status --quiet") || hasAny(args, "-p --patch") {
			s.gitOperands(o, args)
		}
	case "cat-file", "blame", "annotate", "archive", "format-patch":
		s.gitOperands(o, args)
	case "grep":
		s.gitOperands(grepOptions, args)
	}
}

func hasAny(args []field, list string) bool {
	return slices.ContainsFunc(args, func(arg field) bool { return among(string(arg), list) })
}

func (s *shell) gitOperands(o options, args []field) {
	end := indexOrEnd(args, func(arg field) bool { return arg == "--" })
	for _, operand := range s.operands(o, args[:end]) {
		if colon := strings.LastIndex(string(operand), ":"); colon < 0 {
			s.guess(operand) // it may be a branch
		} else if path := operand[colon+1:]; strings.HasPrefix(string(path), "./") || strings.HasPrefix(string(path), "../") {
			s.use(guard.Read, path)
		} else if top := s.topLevel(); top != "" && path != "" {
			s.use(guard.Read, field(quoted(top))+"/"+path)
		}
	}
	if end < len(args) {
		s.useEach(guard.Read, args[end+1:])
	}
}

// topLevel is the directory that the path in REV:path starts from.
func (s *shell) topLevel() string {
	for dir := s.dir; dir != "" && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if dir == s.Policy.Workspace && s.Policy.Repository == nil || fsutil.Exists(filepath.Join(dir, ".git")) {
			return dir
		}
	}
	return ""
}

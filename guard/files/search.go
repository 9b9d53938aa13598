package files

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/sys/unix"

	"ackit/guard"
	"ackit/guard/fsutil"
)

const (
	maxPatternBytes = 4096
	maxMatchBytes   = 500 // of one matching line
	maxSearchedLine = 256 << 10
)

// skipped are the directories that a search enters only if it starts in them.
var skipped = []string{".git", "node_modules"}

// A Query is what Grep looks for, and where.
type Query struct {
	Pattern    string // RE2 syntax, unless Literal
	Path       string // a file or a directory
	Glob       string // as for Find
	Literal    bool
	IgnoreCase bool
	Limit      int
}

// Grep returns the matching lines of text files, as "path:line:text".
func (w Workspace) Grep(ctx context.Context, query Query) (string, error) {
	pattern, err := query.compile()
	if err != nil {
		return "", err
	}
	wanted, err := globMatcher(query.Glob)
	if err != nil {
		return "", err
	}
	results := newResults(query.Limit)
	err = w.walk(ctx, query.Path, true, func(found found) bool {
		if !found.mode.IsRegular() || !wanted(found) {
			return true
		}
		file, _, err := openFileAt(found.dir, found.name, os.O_RDONLY)
		if err != nil {
			return true
		}
		defer file.Close()
		content, err := w.readable(found.decision, file)
		if err != nil {
			return true
		}
		lines, err := newLineReader(content, maxSearchedLine)
		for err == nil && !results.isFull && ctx.Err() == nil {
			var line []byte
			if line, err = lines.next(); err == nil && pattern.Match(line) {
				results.add(fmt.Sprintf("%s:%d:%s", w.Policy.Display(found.path), lines.number, shorten(string(line))))
			}
		}
		return !results.isFull
	})
	return results.text("no matches"), err
}

func (q Query) compile() (*regexp.Regexp, error) {
	pattern := q.Pattern
	if pattern == "" || len(pattern) > maxPatternBytes {
		return nil, fmt.Errorf("the pattern must have 1 to %d bytes", maxPatternBytes)
	}
	if q.Literal {
		pattern = regexp.QuoteMeta(pattern)
	}
	if q.IgnoreCase {
		pattern = "(?i)" + pattern
	}
	compiled, err := regexp.Compile(pattern)
	if err != nil {
		return nil, fmt.Errorf("%w; set literal to search for the text as it is", err)
	}
	return compiled, nil
}

func shorten(line string) string {
	if len(line) > maxMatchBytes {
		return strings.ToValidUTF8(line[:maxMatchBytes], "") + " [cut]"
	}
	return strings.ToValidUTF8(line, "\ufffd")
}

// Find returns the paths beneath dir that match a glob. A glob without a slash is matched against
// names at any depth; one with a slash, against the path from dir or from the workspace.
func (w Workspace) Find(ctx context.Context, glob, dir string, limit int) (string, error) {
	wanted, err := globMatcher(glob)
	if err != nil {
		return "", err
	}
	results := newResults(limit)
	err = w.walk(ctx, dir, true, func(found found) bool {
		if wanted(found) {
			results.add(w.Policy.Display(found.path) + found.suffix())
		}
		return !results.isFull
	})
	return results.text("no matches"), err
}

// List returns the names in a directory.
func (w Workspace) List(ctx context.Context, dir string, limit int) (string, error) {
	results := newResults(limit)
	err := w.walk(ctx, dir, false, func(found found) bool {
		results.add(fsutil.Printable(found.name) + found.suffix())
		return !results.isFull
	})
	return results.text("no entries"), err
}

func globMatcher(glob string) (func(found) bool, error) {
	glob = strings.TrimPrefix(glob, "./")
	// Each group of braces multiplies the work of a match.
	if len(glob) > maxPatternBytes || strings.Count(glob, "{") > 8 || !doublestar.ValidatePattern(glob) {
		return nil, fmt.Errorf("%.200q is not a usable glob; write it like *.go or src/**/*.{ts,tsx}", glob)
	}
	return func(f found) bool {
		names := []string{f.name}
		if strings.Contains(glob, "/") {
			names = []string{f.fromStart, f.fromWorkspace}
		}
		return glob == "" || slices.ContainsFunc(names, func(name string) bool {
			return name == glob || doublestar.MatchUnvalidated(glob, name)
		})
	}, nil
}

// found is a readable entry that a walk came across.
type found struct {
	entry
	decision                 guard.Decision
	mode                     fs.FileMode
	fromStart, fromWorkspace string
}

func (f found) suffix() string {
	if f.mode.IsDir() {
		return "/"
	}
	return ""
}

// walk visits the readable entries of a directory in order, or one file, until visit returns
// false. It judges each entry before it opens it, and follows no symlink beneath its start.
func (w Workspace) walk(ctx context.Context, start string, deep bool, visit func(found) bool) error {
	named, onStart, err := w.judge(guard.Read, start)
	if err != nil {
		return err
	}
	start = onStart.Path
	describe := func(at entry, decision guard.Decision, mode fs.FileMode, fromStart string) found {
		return found{at, decision, mode, fromStart, strings.TrimPrefix(at.path, w.Policy.Workspace+"/")}
	}
	var descend func(dir *os.File, relative string) bool
	descend = func(dir *os.File, relative string) bool {
		defer dir.Close()
		entries, _ := dir.ReadDir(-1) // what can't be read is passed over, as if guarded
		slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
		for _, child := range entries {
			name, relative := child.Name(), path.Join(relative, child.Name())
			at := entry{dir, name, path.Join(start, relative)}
			// The first question covers the place; the second, a symlink that led to it.
			request := guard.Request{Op: guard.Read, Path: at.path, Kind: guard.KindOf(child.Type())}
			decision := w.Policy.Decide(request)
			if permits(decision) && path.Clean(named) != start {
				if through := w.Policy.Check(guard.Read, named+"/"+relative); !through.Allowed {
					decision = through
				}
			}
			if !permits(decision) {
				continue
			}
			if ctx.Err() != nil || !visit(describe(at, decision, child.Type(), relative)) {
				return false
			}
			if !deep || !child.IsDir() || slices.Contains(skipped, name) {
				continue
			}
			if inner, err := openAt(dir, name, unix.O_RDONLY|unix.O_DIRECTORY, 0); err == nil && !descend(inner, relative) {
				return false
			}
		}
		return true
	}

	dir, err := w.openDir(start, false)
	if err == nil {
		descend(dir, "")
		return ctx.Err()
	}
	if errors.Is(err, unix.ENOTDIR) && deep {
		var at entry
		if at, err = w.pin(start); err == nil {
			defer at.dir.Close()
			visit(describe(at, onStart, 0, at.name))
		}
	}
	return w.fail(start, err)
}

// results collects lines up to a limit on their number and their size.
type results struct {
	lines  strings.Builder
	room   int
	isFull bool
}

func newResults(limit int) *results { return &results{room: lineLimit(limit)} }

func (r *results) add(line string) {
	if r.isFull = r.room == 0 || r.lines.Len()+len(line) >= maxResultBytes; !r.isFull {
		r.lines.WriteString(line + "\n")
		r.room--
	}
}

func (r *results) text(ifEmpty string) string {
	switch {
	case r.isFull:
		return r.lines.String() + "[there are more; narrow the search or raise limit]\n"
	case r.lines.Len() == 0:
		return "[" + ifEmpty + "]\n"
	}
	return r.lines.String()
}

package filter

import (
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"ackit/guard"
	"ackit/guard/fsutil"
)

// A file is what a name in the output turned out to mean. The zero value is no known file.
type file struct {
	path    string
	guarded bool
	rule    guard.Rule
}

// A location is a file and a position in it, as one line of output spells them.
type location struct {
	file
	position string // ":line:column", or as much of it as was given
	end      int    // where it ends in the line
}

const (
	// maxNameWords bounds how far back a file name with spaces is looked for.
	maxNameWords = 6
	maxNameBytes = 4096
	// maxLocations bounds the work on one line. The search for quoted lines covers the rest.
	maxLocations = 16
	// maxRemembered bounds each cache of what names mean.
	maxRemembered = 4096
	nameBreaks    = " \t\"'`([=<‘"
)

// position matches what follows a file's name: ":3:9", "(3,9)" from tsc, ":[3,9]" from Maven,
// `", line 3` from Python, and ":(.text+0x5)" from a linker.
var position = fsutil.LazyRegexp(`:(\d+)(?::(\d+))?|(?:\(|:\[)(\d+),(\d+)[)\]]|", line (\d+)|:\(\.[^ )]*\)`)

// mayHoldLocation spares most lines the regular expressions.
func mayHoldLocation(text string) bool { return strings.ContainsAny(text, `:("`) }

// locate returns the locations in a line, in order. Relative names may start from dir.
func (f *Filter) locate(text, dir string) (found []location) {
	for _, match := range position().FindAllStringSubmatchIndex(text, maxLocations) {
		named := f.nameEnding(text[max(0, match[0]-maxNameBytes):match[0]], dir)
		if named.path == "" {
			continue
		}
		at := location{file: named, end: match[1]}
		for group := 2; group < len(match); group += 2 {
			if match[group] >= 0 {
				at.position += ":" + text[match[group]:match[group+1]]
			}
		}
		found = append(found, at)
	}
	// gcc's "gen/lib.h: In function 'f':" has no position.
	if name, _, isLabel := strings.Cut(text, ": "); isLabel && len(name) < maxNameBytes && looksLikeFile(name) && (len(found) == 0 || found[0].end > len(name)) {
		if named := f.resolve(name, dir); named.guarded && f.isFile(named.path) {
			found = slices.Insert(found, 0, location{file: named, end: len(name)})
		}
	}
	return found
}

// nameEnding returns the file whose name ends text. Where the name begins is not marked, since it
// may hold spaces and brackets, so the longest name of an existing file wins.
func (f *Filter) nameEnding(text, dir string) (best file) {
	start := len(text)
	for words := 0; words < maxNameWords && start >= 0; words++ {
		start = strings.LastIndexAny(text[:start], nameBreaks)
		name := strings.TrimLeft(text[max(start, 0):], nameBreaks)
		if words == 0 {
			if !looksLikeFile(name) {
				return file{}
			}
			best = f.resolve(name, dir)
		} else if path, found := f.find(name, dir); found {
			best = f.resolve(path, "/")
		}
	}
	return best
}

// looksLikeFile spares the filesystem a question about every time of day and port number.
func looksLikeFile(name string) bool {
	return strings.ContainsAny(name, "./") && strings.Trim(name, "0123456789./:-+TZ") != ""
}

func (f *Filter) resolve(name, dir string) file {
	key := [2]string{name, dir}
	named, seen := f.resolved[key]
	if seen {
		return named
	}
	path, exists := f.find(name, dir)
	// A generator may have removed a guarded file since.
	if judged := f.judge(path); exists || judged.guarded && judged.rule.Effect == guard.Guard {
		named = judged
	}
	if len(f.resolved) == maxRemembered {
		clear(f.resolved)
	}
	f.resolved[key] = named
	return named
}

// find returns the path of the file that a name means, or else the path that it spells.
func (f *Filter) find(name, dir string) (path string, exists bool) {
	if strings.HasPrefix(name, "file:") {
		if link, err := url.Parse(name); err == nil {
			name = link.Path
		}
	}
	paths := []string{name}
	if !filepath.IsAbs(name) {
		paths = slices.Compact([]string{dir + "/" + name, f.dir + "/" + name})
	}
	if i := slices.IndexFunc(paths, f.isFile); i >= 0 {
		return paths[i], true
	}
	// Test runners, Java and linkers give only the end of a path, and -trimpath another beginning.
	if path, found := f.liftedEndingIn(name); found {
		return path, true
	}
	return paths[0], false
}

// isFile remembers, since the words before a name are tried as part of it on every line.
func (f *Filter) isFile(path string) bool {
	exists, seen := f.exists[path]
	if !seen {
		if len(f.exists) == maxRemembered {
			clear(f.exists)
		}
		info, err := os.Stat(path)
		exists = err == nil && info.Mode().IsRegular()
		f.exists[path] = exists
	}
	return exists
}

func (f *Filter) judge(path string) file {
	decision := f.agent.Check(guard.Read, path)
	return file{decision.Path, !decision.Allowed, decision.Rule}
}

func (f *Filter) liftedEndingIn(name string) (string, bool) {
	tail := filepath.Clean("/" + name) // without any leading ".."
	for _, path := range f.listing().byBaseName[filepath.Base(tail)] {
		if strings.HasSuffix(path, tail) || strings.HasSuffix(tail, strings.TrimPrefix(path, f.dir)) {
			return path, true
		}
	}
	return "", false
}

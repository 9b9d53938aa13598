package guard

import (
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// maxSymlinks is the kernel's limit on the links that one lookup follows.
const maxSymlinks = 40

func components(path string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for path != "" {
			var name string
			if name, path, _ = strings.Cut(path, "/"); name != "" && !yield(name) {
				return
			}
		}
	}
}

// Within reports whether path is dir or lies beneath it. Both must be clean and absolute.
func Within(path, dir string) bool {
	rest, found := strings.CutPrefix(path, dir)
	return found && dir != "" && (rest == "" || rest[0] == '/' || dir == "/")
}

// rebase returns the place under to that corresponds to path under from.
func rebase(path, from, to string) string {
	return filepath.Join(to, path[len(from):])
}

// AliasThrough returns the name that a lookup uses when it passes through the symlink at link with
// rest still to go. Where ".." leaves that in doubt, it is the link's own name.
func AliasThrough(link, rest string) string {
	if slices.Contains(strings.Split(rest, "/"), "..") {
		return link
	}
	return filepath.Join(link, rest)
}

// A resolver follows symlinks by name, in paths that need not exist. It remembers what it has
// looked at, since rules share most of their ancestors.
type resolver struct {
	links    map[string]linkState
	plainDir string // the last directory that was reached through no symlink
}

type linkState struct {
	target  string
	missing bool
}

func (r *resolver) look(path string) linkState {
	state, seen := r.links[path]
	if !seen {
		target, err := os.Readlink(path)
		state = linkState{target, os.IsNotExist(err)}
		if r.links == nil {
			r.links = map[string]linkState{}
		}
		r.links[path] = state
	}
	return state
}

// resolve returns the real path of the absolute path, and its name at each symlink on the way.
func (r *resolver) resolve(path string) (resolved string, aliases []string) {
	resolved, rest := "/", path
	// Rules come in runs that share a directory.
	if r.plainDir != "" && Within(path, r.plainDir) {
		resolved, rest = r.plainDir, path[len(r.plainDir):]
	}
	for rest != "" {
		var name string
		if name, rest, _ = strings.Cut(rest, "/"); name == "" {
			continue
		}
		next := step(resolved, name)
		state := r.look(next)
		if aliases == nil {
			r.plainDir = resolved
		}
		switch {
		case state.missing && !strings.Contains(rest, ".."):
			return filepath.Join(next, rest), aliases
		case state.target == "" || len(aliases) == maxSymlinks:
			resolved = next
		default:
			aliases = append(aliases, AliasThrough(next, rest))
			if rest = state.target + "/" + rest; rest[0] == '/' {
				resolved = "/"
			}
		}
	}
	return resolved, aliases
}

// step is filepath.Join for a clean directory and one component, without the cost of cleaning.
func step(dir, name string) string {
	if dir == "/" || name == "." || name == ".." {
		return filepath.Join(dir, name)
	}
	return dir + "/" + name
}

// missing reports whether nothing can be at path. It looks at the ancestors first, which paths share.
func (r *resolver) missing(path string) bool {
	return path != "/" && r.missing(filepath.Dir(path)) || r.look(path).missing
}

func (r *resolver) real(path string) string {
	resolved, _ := r.resolve(path)
	return resolved
}

// expand returns rule placed at path under each of its names.
func (r *resolver) expand(rule Rule, path string) []Rule {
	return r.appendExpanded(nil, rule, path)
}

func (r *resolver) appendExpanded(rules []Rule, rule Rule, path string) []Rule {
	var aliases []string
	rule.Path, aliases = r.resolve(path)
	rules = append(rules, rule)
	for _, rule.Path = range aliases {
		rules = append(rules, rule)
	}
	return rules
}

// splitPattern turns an entry into an absolute, literal path and the glob that continues from it.
// base and home are literal, whatever characters they hold.
func splitPattern(entry, base, home string) (path, glob string) {
	switch {
	case entry == "~" || strings.HasPrefix(entry, "~/"):
		base, entry = home, entry[1:]
	case filepath.IsAbs(entry):
		base = "/"
	}
	literal := entry
	if first := strings.IndexAny(entry, `*?[{\`); first >= 0 {
		literal = entry[:strings.LastIndexByte(entry[:first], '/')+1]
		if glob = "/" + entry[len(literal):]; !strings.Contains(glob+"/", "/../") { // which Load refuses
			glob = filepath.Clean(glob)
		}
	}
	path = filepath.Join(base, strings.TrimLeft(literal, "/"))
	// An entry covers its subtree anyway.
	for strings.HasSuffix(glob, "/**") {
		glob = strings.TrimSuffix(glob, "/**")
	}
	return path, strings.TrimPrefix(glob, "/")
}

// maxAlternatives bounds what the braces of one entry expand to.
const maxAlternatives = 256

// expandBraces rewrites "{a/b,c}/d" as its alternatives, because the index matches one component
// at a time. It returns nil if there are too many.
func expandBraces(pattern string) []string {
	if !strings.Contains(pattern, "{") {
		return []string{pattern}
	}
	// starts and pending are the expansion of pattern[:done].
	starts, pending, done := []string{""}, "", 0
	var depth int
	var cuts []int
	for i := 0; i < len(pattern); i++ {
		switch c := pattern[i]; {
		case c == '\\':
			i++
		case c == '{':
			if depth++; depth == 1 {
				cuts = []int{i}
			}
		case c == ',' && depth == 1:
			cuts = append(cuts, i)
		case c == '}' && depth > 1:
			depth--
		case c == '}' && depth == 1:
			cuts = append(cuts, i)
			var choices []string
			for k := range len(cuts) - 1 {
				more := expandBraces(pattern[cuts[k]+1 : cuts[k+1]])
				if choices = append(choices, more...); more == nil || len(choices)*len(starts) > maxAlternatives {
					return nil
				}
			}
			// One choice, as in "{a}", is only more text.
			if pending += pattern[done:cuts[0]]; len(choices) == 1 {
				pending += choices[0]
			} else {
				starts, pending = product(starts, pending, choices), ""
			}
			depth, done = 0, i+1
		}
	}
	return product(starts, pending+pattern[done:], []string{""})
}

// product joins each of the starts, the middle and each of the ends.
func product(starts []string, middle string, ends []string) (all []string) {
	all = slices.Grow(all, len(starts)*len(ends))
	for _, start := range starts {
		for _, end := range ends {
			all = append(all, start+middle+end)
		}
	}
	return all
}

// upward yields dir and each of its ancestors.
func upward(dir string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for yield(dir) && dir != "/" {
			dir = filepath.Dir(dir)
		}
	}
}

// ignoresCase reports whether dir's filesystem finds an entry under another case. It creates nothing.
func ignoresCase(dir string) bool {
	candidates := []string{dir}
	if f, err := os.Open(dir); err == nil {
		names, _ := f.Readdirnames(8)
		f.Close()
		for _, name := range names {
			candidates = append(candidates, filepath.Join(dir, name))
		}
	}
	for _, path := range slices.Backward(candidates) {
		parent, name := filepath.Split(path)
		other := strings.ToUpper(name)
		if other == name {
			other = strings.ToLower(name)
		}
		if _, err := os.Lstat(parent + other); other != name {
			// Inode numbers differ between spellings on some shared filesystems, so a second
			// real entry is told apart by the listing.
			return err == nil && !listed(parent, other)
		}
	}
	return false
}

func listed(dir, name string) bool {
	entries, _ := os.ReadDir(dir)
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return entry.Name() == name })
}

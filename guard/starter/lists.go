package starter

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"ackit/guard"
)

// A List is another tool's list of what an agent may not read or change.
type List struct {
	// File is relative to the workspace, or starts with "~/".
	File string `json:"file"`
	// Taken, Masked and Noise hold its entries as they were written: those that the policy now has,
	// those that it masks, and those that only kept bulk out of the tool's index.
	Taken  []string `json:"taken"`
	Masked []string `json:"masked,omitempty"`
	Noise  []string `json:"noise,omitempty"`
	// Left says what else was not taken, and why.
	Left []string `json:"left,omitempty"`

	rules                     []listRule
	allowedHosts, deniedHosts []string
	fault                     error // it can't be read
}

// A listRule is one entry of a List.
type listRule struct {
	written string
	// pattern is a glob: relative to the workspace, absolute, or from "~/". "**/" starts one that
	// matches at any depth.
	pattern string
	// effect is Guard, Except, ReadOnly or WriteRoot.
	effect  guard.Effect
	dirOnly bool
	noise   bool
}

func (r listRule) isRelative() bool {
	return !path.IsAbs(r.pattern) && !strings.HasPrefix(r.pattern, "~/")
}

func (r listRule) matches(name string, isDir bool) bool {
	return (isDir || !r.dirOnly) && doublestar.MatchUnvalidated(r.pattern, name) && name+"/**" != r.pattern
}

// lastMatch returns the guard or the exception that decides on one name, as in .gitignore.
func (l *List) lastMatch(name string, isDir bool) *listRule {
	for i, rule := range slices.Backward(l.rules) {
		if (rule.effect == guard.Guard || rule.effect == guard.Except) && !rule.noise && rule.matches(name, isDir) {
			return &l.rules[i]
		}
	}
	return nil
}

// hides reports whether the list hides a relative path. As in .gitignore, nothing in a hidden
// directory can be brought back.
func (l *List) hides(name string, isDir bool) bool {
	if rule := l.lastMatch(name, isDir); rule != nil && rule.effect == guard.Guard {
		return true
	}
	return path.Dir(name) != "." && l.hides(path.Dir(name), true)
}

// Lists are those of one workspace and its user.
type Lists struct {
	workspace, home string
	All             []*List
	// hidden are the outermost existing paths that they hide.
	hidden []hiddenPath
}

type hiddenPath struct {
	name  string
	isDir bool
	list  *List
	rule  *listRule
}

// FindLists reads the ignore files throughout the workspace, and the settings of Claude Code,
// sandbox-runtime and fence in the workspace and in the home directory.
func FindLists(workspace, home string, environ []string) *Lists {
	found := &Lists{workspace: workspace, home: home}
	found.readSettings(environ)
	for queue, seen := []string{"."}, 0; len(queue) > 0 && seen <= MaxEntries; queue = queue[1:] {
		entries, _ := os.ReadDir(filepath.Join(workspace, queue[0]))
		seen += len(entries)
		for _, entry := range entries {
			if slices.Contains(ignoreFiles, entry.Name()) {
				found.All = append(found.All, readIgnoreFile(workspace, path.Join(queue[0], entry.Name())))
			}
		}
		for _, entry := range entries {
			name := path.Join(queue[0], entry.Name())
			if !found.noteHidden(name, entry.IsDir()) && entry.IsDir() && !guard.IsDependencyDir(entry.Name()) {
				queue = append(queue, name)
			}
		}
	}
	return found
}

func (ls *Lists) noteHidden(name string, isDir bool) bool {
	for _, list := range ls.All {
		if rule := list.lastMatch(name, isDir); rule != nil && rule.effect == guard.Guard {
			ls.hidden = append(ls.hidden, hiddenPath{name, isDir, list, rule})
			return true
		}
	}
	return false
}

// absolute returns the path for a pattern or a name of a list.
func (ls *Lists) absolute(name string) string {
	if rest, found := strings.CutPrefix(name, "~/"); found {
		return filepath.Join(ls.home, rest)
	}
	if path.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(ls.workspace, name)
}

// example returns a name that a pattern matches, or nothing if that takes more than wildcards.
func example(pattern string) string {
	name := strings.NewReplacer("**/", "", "**", "x", "*", "x", "?", "x").Replace(pattern)
	if !doublestar.MatchUnvalidated(pattern, name) {
		return ""
	}
	return name
}

var (
	// bulkDirs and bulkFiles are listed to keep an index small, and hold no secret. A guard on one
	// would stop the build that writes it.
	bulkDirs = []string{
		"dist", "build", "out", "target", "bin", "obj", "coverage", "htmlcov", "tmp", "temp", "log", "logs", "__pycache__", "venv", ".venv", "*.egg-info",
		".next", ".nuxt", ".output", ".svelte-kit", ".astro", ".turbo", ".vite", ".expo", ".gradle", ".dart_tool", ".tox", ".nyc_output", ".*cache",
		".idea", ".vscode", ".svn", ".hg", "DerivedData", "storybook-static",
	}
	bulkFiles = []string{
		"*.lock", "*.lockb", "*-lock.{json,yaml}", "go.sum", ".DS_Store", "Thumbs.db", ".coverage", "*~", "*.{log,tmp,temp,swp,swo,map,tsbuildinfo,snap}",
		"*.min.{js,css}", "*.{pyc,pyo,pyd,py\\[cod\\],o,a,so,dll,dylib,exe,class,jar,war,wasm}", "*.{zip,tar,gz,tgz,7z,rar}",
		"*.{png,jpg,jpeg,gif,webp,ico,svg,mp3,mp4,mov,wav,webm,woff,woff2,ttf,otf,eot}",
	}
)

// isNoise reports whether a pattern names only dependencies, build output or media.
func isNoise(pattern string) bool {
	name := path.Base(strings.TrimRight(pattern, "/*"))
	if strings.HasSuffix(pattern, ".log*") {
		return true
	}
	if stem, extensions, found := strings.Cut(name, ".{"); found {
		return !slices.ContainsFunc(strings.Split(strings.TrimSuffix(extensions, "}"), ","), func(extension string) bool { return !isNoise(stem + "." + extension) })
	}
	isWhole := strings.HasSuffix(strings.TrimSuffix(strings.TrimSuffix(pattern, "/**"), "/*"), name) || strings.HasSuffix(pattern, name+"/**/*")
	return isWhole && (guard.IsDependencyDir(name) || slices.ContainsFunc(slices.Concat(bulkDirs, bulkFiles), func(bulk string) bool {
		return doublestar.MatchUnvalidated(bulk, name)
	}))
}

package guard

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/unicode/norm"

	"ackit/guard/fsutil"
)

// checkEntry fails the load, with the cause and the fix, if an entry can't mean what it seems to.
func (l *loader) checkEntry(base string, entry text) bool {
	problem := l.syntaxProblem(entry.value)
	// A file may really have a name that looks like another tool's syntax.
	if doubt := l.foreignSyntax(base, entry.value); problem == "" && doubt != "" && !l.namesExisting(base, entry.value) {
		problem = doubt
	}
	if problem != "" {
		l.fail(entry.position, "%.200q %s", entry.value, problem)
	}
	return l.err == nil
}

// CheckEntry returns the error that an entry would get in the policy file of dir, if any.
func CheckEntry(entry, dir, home string) error {
	l := newLoader(nil)
	l.Home = home
	l.rulesFor(source{origin: Trusted, governs: dir}, Rule{Effect: Guard}, dir, text{value: entry})
	if fault, ok := errors.AsType[*PolicyError](l.err); ok {
		return errors.New(fault.Cause)
	}
	return nil
}

const backslashProblem = `holds a backslash; separate directories with "/"`

func (l *loader) syntaxProblem(entry string) string {
	switch {
	case entry == "":
		return `is empty; write "." for the whole directory`
	case len(entry) > maxEntryLength:
		return fmt.Sprintf("is longer than %d bytes, which no path is", maxEntryLength)
	case entry != strings.TrimSpace(entry):
		return `begins or ends with white space; remove it, or write "?" in its place`
	case entry[0] == '!':
		return `looks like a negation; list exceptions under "readGuard.except", or write "./" before a name that starts with "!"`
	case strings.Trim(escaped(entry), globCharacters) != "", strings.ContainsAny(entry, "\b\f\n\r\t"):
		return backslashProblem
	case strings.HasPrefix(entry, "~/") && l.Home == "":
		return "needs a home directory; set HOME"
	case !doublestar.ValidatePattern(entry):
		return `has an unclosed bracket or brace; put "\\" before one that is part of a name`
	}
	return ""
}

// escaped returns the characters that backslashes escape. A final backslash counts as escaping "/".
func escaped(entry string) (characters string) {
	for rest := entry + "/"; ; rest = rest[1:] {
		var found bool
		if _, rest, found = strings.Cut(rest, `\`); !found {
			return characters
		}
		characters += rest[:1]
	}
}

// foreignSyntax recognises entries that are valid globs, but were written for another tool.
func (l *loader) foreignSyntax(base, entry string) string {
	if entry == "" || len(entry) > maxEntryLength {
		return ""
	}
	tool, argument, _ := strings.Cut(entry, "(")
	escapes := escaped(entry)
	switch {
	case strings.ContainsAny(escapes, "*?"), strings.Contains(escapes, "[") != strings.Contains(escapes, "]"):
		return backslashProblem
	case slices.Contains([]string{"Read", "Edit", "Write", "Glob", "Grep", "Bash"}, tool) && strings.HasSuffix(argument, ")"):
		return fmt.Sprintf("is a rule of Claude Code's; write the path alone, as %q", strings.TrimSuffix(argument, ")"))
	case slices.ContainsFunc(strings.Split(entry, "/"), isVariable):
		return `holds a variable, and those are not expanded; write "~/" for the home directory, and start from the project with no prefix`
	case len(entry) > 2 && entry[1:3] == ":/":
		return "starts with a Windows drive; write it relative to the project"
	case strings.Contains(entry, "://"):
		return "is a URL; write the path alone"
	case len(entry) > 1 && entry[0] == '~' && entry[1] != '/' && strings.Contains(entry, "/"):
		return `starts with "~" and a name; write "~/" for your home directory, or the absolute path`
	case strings.ContainsAny(entry[:1], "\"'`") || strings.ContainsAny(entry, "“”‘"):
		return "holds quotation marks of its own; remove them"
	case strings.ContainsFunc(entry, func(r rune) bool { return r != ' ' && unicode.In(r, unicode.Cf, unicode.Cc, unicode.Zs) }):
		return "holds an invisible character; type it again"
	case strings.Contains(entry, "|"), entry[0] == '^', strings.HasSuffix(entry, "$"):
		return `looks like a regular expression; write a glob, such as "*.{key,pem}"`
	}
	return l.listProblem(base, entry)
}

// isVariable recognises $PWD, ${workspaceFolder} and %USERPROFILE%, but not a route such as $id.
func isVariable(name string) bool {
	isUpper := len(name) > 2 && name == strings.ToUpper(name) && !hasWildcard(name)
	return strings.HasPrefix(name, "${") || strings.HasPrefix(name, "$(") ||
		isUpper && (name[0] == '$' || name[0] == '%' && strings.HasSuffix(name, "%"))
}

// listProblem finds lists with spaces inside braces, and lists with no braces.
func (l *loader) listProblem(base, entry string) string {
	if _, inner, found := strings.Cut(entry, "{"); found && !strings.Contains(entry, `\{`) {
		inner = "{" + inner[:strings.LastIndex(inner, "}")+1]
		switch {
		case slices.ContainsFunc([]string{", ", " ,", "{ ", " }"}, func(gap string) bool { return strings.Contains(inner, gap) }):
			return `has a space inside its braces, which would be part of a name; write them like "{a,b}"`
		case strings.Contains(inner, "..") && !strings.ContainsAny(inner, ",/"):
			return `has a range in braces; write a class such as "[1-3]"`
		}
		return ""
	}
	parts := strings.FieldsFunc(entry, func(r rune) bool { return r == ',' || r == ';' || r == ' ' })
	isPath := func(part string) bool {
		return hasWildcard(part) && len(part) > 1 || fsutil.Exists(l.pathFrom(base, part))
	}
	if len(parts) > 1 && !slices.ContainsFunc(parts, func(part string) bool { return !isPath(part) }) {
		return `lists several paths; give each an entry of its own, or write "?" for a space or a comma in one name`
	}
	return ""
}

// namesExisting reports whether an entry, taken literally, is the name of something.
func (l *loader) namesExisting(base, entry string) bool {
	literal := strings.NewReplacer(`\\`, `\`, `\`, "").Replace(strings.TrimSuffix(entry, "/**"))
	return fsutil.Exists(l.pathFrom(base, literal))
}

// lookalike returns the existing path that differs from a missing one only in case or in the spaces
// around its names. It is empty if there is none.
func (l *loader) lookalike(path string) string {
	meant, differs := "/", false
	for name := range components(path) {
		next := filepath.Join(meant, name)
		if l.look(next).missing {
			other := l.looseListing(meant)[looseName(name)]
			if other == "" {
				return "" // an entry for a path that is yet to come, such as Docs/new beside docs
			}
			next, differs = filepath.Join(meant, other), differs || norm.NFC.String(other) != norm.NFC.String(name)
		}
		meant = next
	}
	if !differs {
		return ""
	}
	return meant
}

func looseName(name string) string { return strings.ToLower(norm.NFC.String(strings.TrimSpace(name))) }

// looseListing maps the loose form of each name in dir to the name.
func (l *loader) looseListing(dir string) map[string]string {
	listing, seen := l.looseNames[dir]
	if !seen {
		listing = map[string]string{}
		names, _ := listNames(dir)
		for _, name := range names {
			listing[looseName(name)] = name
		}
		l.looseNames[dir] = listing
	}
	return listing
}

// directory returns the directory that "workspaceRoot" or a key of "projects" names. It need not
// exist, but must not be a near miss of one that does.
func (l *loader) directory(from source, entry text) string {
	l.checkEntry(from.governs, entry)
	dir := l.place(from, entry, false)
	if fsutil.Exists(dir) {
		return dir
	}
	if meant := l.lookalike(dir); meant != "" {
		l.fail(entry.position, "%q does not exist, but %s does; correct its spelling", entry.value, l.Display(meant))
	}
	return dir
}

// guardBase returns where a file's relative guards and exceptions start.
func (l *loader) guardBase(from source, root text) string {
	if root.value == "" {
		return from.governs
	}
	dir := l.directory(from, root)
	switch {
	case fsutil.IsDir(dir):
	case fsutil.Exists(dir):
		l.fail(root.position, "%q is a file, and \"workspaceRoot\" names a directory", root.value)
	case isGlob(root.value):
		l.fail(root.position, "%q is a pattern, and \"workspaceRoot\" names one directory; move the pattern into \"paths\"", root.value)
	case filepath.IsAbs(root.value) && fsutil.IsDir(filepath.Join(from.governs, root.value)):
		l.fail(root.position, "%q does not exist; write %q for the one in the project", root.value, "."+root.value)
	}
	return dir
}

// IsTemporary reports whether dir is a shared temporary directory, in which no policy file is read.
func IsTemporary(dir string, environ []string) bool { return newLoader(environ).isTemporary(dir) }

// resembles reports whether name is one of ackit's file names as an editor or a slip may leave it:
// in another case, without its dot, with "_" for "-", with ".txt" added, or with a like extension.
func resembles(name, stem string, extensions ...string) bool {
	if len(name) < len(stem) || len(name) > len(stem)+16 || !strings.ContainsAny(name[:1], ". "+stem[:1]+strings.ToUpper(stem[:1])) {
		return false
	}
	loose := strings.ReplaceAll(strings.TrimPrefix(looseName(name), "."), "_", "-")
	extension, found := strings.CutPrefix(strings.TrimSuffix(loose, ".txt"), stem)
	return found && slices.Contains(extensions, extension)
}

var policyExtensions = []string{".json", ".jsonc", ".json5", ".json.json"}

func isMisspeltPolicy(name string) bool {
	return name != PolicyFileName && resembles(name, "agent-context-kit", policyExtensions...)
}

func isMisspeltMarker(name string) bool {
	return name != MarkerName && (resembles(name, "agent-no-read", ".md", ".md.md", ".markdown") || name[0] == '.' && resembles(name, "agent-no-read", ""))
}

// checkFileNames fails if a file that was meant as a policy would be ignored for its name. Beside a
// real policy it may be a copy, and gets a warning.
func (l *loader) checkFileNames() {
	check := func(dir, proper string, isMisspelt func(string) bool) {
		names, _ := listNames(dir)
		for _, name := range names {
			file := filepath.Join(dir, name)
			if !isMisspelt(name) || slices.ContainsFunc(l.Files, func(read string) bool { return l.fold(l.real(read)) == l.fold(l.real(file)) }) {
				continue
			}
			if slices.Contains(names, proper) {
				l.warn(position{file: file}, "this file is not read; move its rules to %s", proper)
			} else {
				l.fail(position{file: file}, "this file would not be read; rename it to %s, or name it with --policy", proper)
			}
		}
	}
	for _, dir := range l.policyDirs {
		if Within(dir, l.Workspace) && !l.isTemporary(dir) {
			check(dir, PolicyFileName, func(name string) bool {
				return isMisspeltPolicy(name) || name[0] == '.' && resembles(name, "agent-context-kit", "", ".yaml", ".yml", ".toml")
			})
		}
	}
	if file := UserFile(l.env); file != "" {
		proper := filepath.Base(file)
		check(filepath.Dir(file), proper, func(name string) bool {
			return name != proper && resembles(name, "config", policyExtensions...) || resembles(name, "agent-context-kit", policyExtensions...)
		})
	}
}

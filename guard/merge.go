package guard

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"ackit/guard/fsutil"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/unicode/norm"
)

const (
	maxEntries     = 10_000
	maxEntryLength = 4096
)

// grantFlags names the flag that grants what a found file may not.
var grantFlags = map[Effect]string{Except: "--allow-read", WriteRoot: "--write", Grant: "--write"}

func (l *loader) fail(at position, format string, args ...any) {
	if l.err == nil {
		l.err = at.errorf(format, args...)
	}
}

// merge adds one policy file. Its restrictions add to the others' and replace none.
func (l *loader) merge(from source, doc document) {
	l.checkTrust(from, doc)
	guardBase := from.governs
	if doc.workspaceRoot.value != "" {
		guardBase = l.place(from, doc.workspaceRoot, false)
	}
	l.add(from, Rule{Effect: Guard, Message: doc.message.value}, guardBase, doc.paths)
	l.add(from, Rule{Effect: Mask}, guardBase, doc.masked)
	l.add(from, Rule{Effect: Except}, guardBase, doc.except)
	l.add(from, Rule{Effect: ReadOnly}, from.governs, doc.readOnlyPaths)
	l.add(from, Rule{Effect: Socket}, from.governs, doc.sockets)
	l.mergeWriteRoots(from, doc)

	l.Git = strictest(l.Git, GitAccess(doc.git.value), GitCommit, GitReadOnly, GitHidden)
	l.BashMode = strictest(l.BashMode, BashMode(doc.bashMode.value), BashAllow, BashLiteral, BashBlock)
	l.SystemPrompt = cmp.Or(l.SystemPrompt, doc.systemPrompt.value)
	for _, pattern := range doc.envDeny {
		if _, err := path.Match(pattern.value, ""); err != nil || pattern.value == "" {
			l.fail(pattern.position, "%q is neither a variable's name nor a pattern such as \"AWS_*\"", pattern.value)
		}
		l.EnvDeny = append(l.EnvDeny, pattern.value)
	}
	for _, entry := range doc.contextPaths {
		if place := l.place(from, entry, true); !slices.Contains(l.ContextPaths, place) {
			l.ContextPaths = append(l.ContextPaths, place)
		}
	}
	if doc.lifecycleFile.value != "" {
		if file := (LifecycleFile{l.place(from, doc.lifecycleFile, true), true}); !slices.Contains(l.LifecycleFiles, file) {
			l.LifecycleFiles = append(l.LifecycleFiles, file)
		}
	}
	for _, task := range doc.tasks {
		l.mergeTask(from, task)
	}
	for _, hook := range doc.hooks {
		if slices.Contains(unraisedEvents, hook.Event) {
			l.Warnings = append(l.Warnings, fmt.Sprintf("%s: ackit never runs a %s hook; move it to Claude Code's own settings", l.Display(from.name), hook.Event))
			continue
		}
		hook.Dir, hook.Source, hook.Origin = from.governs, from.name, from.origin
		l.Hooks = append(l.Hooks, hook)
	}
	for _, project := range doc.projects {
		if !filepath.IsAbs(project.path.value) && !strings.HasPrefix(project.path.value, "~/") {
			l.fail(project.path.position, "name a project by its absolute path, or from \"~/\"")
		} else if l.real(l.place(from, project.path, false)) == l.Workspace {
			l.mergeProject(from, project.document)
		}
	}
}

// mergeProject adds the user's lasting grants for this workspace, which limit nothing.
func (l *loader) mergeProject(from source, doc document) {
	l.add(from, Rule{Effect: Grant}, from.governs, doc.writeRoots)
	doc.writeRoots, doc.writeRootsKey, from.isUsers = nil, nil, false
	l.merge(from, doc)
}

func (l *loader) checkTrust(from source, doc document) {
	if doc.projectsKey != nil && !from.isUsers {
		l.fail(*doc.projectsKey, "\"projects\" belongs at the top level of your own file, %s", UserFile(l.env))
	}
	if from.origin == Trusted {
		return
	}
	if len(doc.sockets) > 0 {
		l.fail(doc.sockets[0].position, "a project's policy can't allow sockets; use --allow-socket, or name this file with --policy if you trust it")
	}
	if doc.systemPrompt.value != "" {
		l.fail(doc.systemPrompt.position, "a project's policy can't set \"systemPrompt\"; name this file with --policy if you trust it")
	}
}

func (l *loader) mergeWriteRoots(from source, doc document) {
	if doc.writeRootsKey == nil {
		return
	}
	// The user's file speaks to every workspace, and limits them only if it mentions them.
	isRelative := func(entry text) bool { return !filepath.IsAbs(entry.value) && !strings.HasPrefix(entry.value, "~") }
	if from.isUsers && len(doc.writeRoots) > 0 && !slices.ContainsFunc(doc.writeRoots, isRelative) {
		l.add(from, Rule{Effect: Grant}, from.governs, doc.writeRoots)
		return
	}
	l.Rules = append(l.Rules, Rule{Effect: Limit, Path: from.governs, Base: from.governs, Origin: from.origin, Source: from.name, Line: doc.writeRootsKey.line})
	l.add(from, Rule{Effect: WriteRoot}, from.governs, doc.writeRoots)
}

// mergeTask keeps the first task of each name, so the more trusted or the innermost one.
func (l *loader) mergeTask(from source, entry taskEntry) {
	task := entry.Task
	task.Dir, task.Source = from.governs, from.name
	if !entry.hasReads {
		task.Grants = []Rule{{Effect: Except, Path: from.governs, Origin: from.origin, Source: from.name, Task: task.Name}}
	}
	for _, read := range entry.reads {
		task.Grants = append(task.Grants, l.rulesFor(from, Rule{Effect: Except, Task: task.Name}, from.governs, read)...)
	}
	writes := Rule{Effect: WriteRoot, Task: task.Name}
	if from.origin == Trusted {
		writes.Effect = Grant
	}
	for _, write := range entry.writes {
		task.Grants = append(task.Grants, l.rulesFor(from, writes, from.governs, write)...)
	}
	if !slices.ContainsFunc(l.Tasks, func(other Task) bool { return other.Name == task.Name }) {
		l.Tasks = append(l.Tasks, task)
	}
}

func (l *loader) mergeFlags(flags Flags) {
	for _, flag := range []struct {
		name    string
		effect  Effect
		entries []string
	}{
		{"--deny-read", Guard, flags.DenyRead},
		{"--mask", Mask, flags.Mask},
		{"--allow-read", Except, flags.AllowRead},
		{"--read-only", ReadOnly, flags.ReadOnly},
		{"--write", Grant, flags.Write},
		{"--allow-socket", Socket, flags.AllowSocket},
	} {
		for _, entry := range flag.entries {
			l.add(source{name: flag.name, origin: Trusted}, Rule{Effect: flag.effect}, l.dir, []text{{entry, position{file: flag.name}}})
		}
	}
}

func strictest[T comparable](a, b T, loosestFirst ...T) T {
	if slices.Index(loosestFirst, b) > slices.Index(loosestFirst, a) {
		return b
	}
	return a
}

func (l *loader) add(from source, template Rule, base string, entries []text) {
	for _, entry := range entries {
		rules := l.rulesFor(from, template, base, entry)
		l.Rules = append(l.Rules, rules...)
		// The user's file covers many workspaces, so most of its entries are absent from any one.
		if len(rules) > 0 && !from.isUsers && !isGlob(entry.value) && !slices.ContainsFunc(rules, func(r Rule) bool { return fsutil.Exists(r.Path) }) {
			l.Warnings = append(l.Warnings, fmt.Sprintf("%s: %q matches nothing yet; check its spelling", l.Display(rules[0].Where()), entry.value))
		}
	}
}

// rulesFor turns one entry into rules: one for each alternative in braces, and each name that symlinks give it.
func (l *loader) rulesFor(from source, rule Rule, base string, entry text) (rules []Rule) {
	if problem := l.entryProblem(entry.value); problem != "" {
		l.fail(entry.position, "%.200q %s", entry.value, problem)
	}
	if l.err != nil {
		return nil
	}
	rule.Origin, rule.Source, rule.Line, rule.Entry, rule.Base = from.origin, from.name, entry.line, entry.value, base
	alternatives := expandBraces(entry.value)
	if alternatives == nil {
		l.fail(entry.position, "the braces of this entry give more than %d alternatives; split it", maxAlternatives)
	}
	if l.entries += len(alternatives); l.entries > maxEntries {
		l.fail(entry.position, "policies may hold at most %d paths in all; cover many with one directory or glob", maxEntries)
	}
	for _, alternative := range withUnicodeForms(alternatives) {
		path, glob := splitPattern(alternative, base, l.Home)
		if slices.Contains(strings.Split(glob, "/"), "..") {
			l.fail(entry.position, "%q has \"..\" after a pattern; write the path without it", entry.value)
		}
		rule.Glob = glob
		rules = append(rules, l.confined(from, entry, l.expand(rule, path))...)
	}
	// The index matches a glob literally too, but knows nothing of its braces or symlinks.
	if literal := l.place(from, entry, false); isGlob(entry.value) && (strings.Contains(entry.value, "{") || fsutil.Exists(literal)) {
		rule.Glob = ""
		rules = append(rules, l.confined(from, entry, l.expand(rule, literal))...)
	}
	return rules
}

// withUnicodeForms adds the spellings that look the same. An "é" is one character as most editors
// type it, and two in many names that come from macOS.
func withUnicodeForms(entries []string) (forms []string) {
	for _, entry := range entries {
		forms = append(forms, entry)
		for _, form := range slices.Compact([]string{norm.NFC.String(entry), norm.NFD.String(entry)}) {
			if form != entry {
				forms = append(forms, form)
			}
		}
	}
	return forms
}

// confined checks that a found file's grant, whose real path comes first, stays in its directory.
func (l *loader) confined(from source, entry text, rules []Rule) []Rule {
	if rule := rules[0]; from.origin == Found && !rule.Effect.Restricts() && !Within(rule.Path, from.governs) {
		l.fail(entry.position, "%q leads to %s, and a project's policy can grant only inside its own directory; remove it and pass %s %s",
			entry.value, rule.Path, grantFlags[rule.Effect], rule.Pattern())
	}
	return rules
}

func (l *loader) entryProblem(entry string) string {
	_, afterBackslash, hasBackslash := strings.Cut(entry, `\`)
	switch {
	case entry == "":
		return `is empty; write "." for the whole directory`
	case len(entry) > maxEntryLength:
		return fmt.Sprintf("is longer than %d bytes, which no path is", maxEntryLength)
	case entry != strings.TrimSpace(entry):
		return `begins or ends with white space; remove it, or write "?" in its place`
	case entry[0] == '!':
		return `looks like a negation; list exceptions under "readGuard.except", or write "./" before a name that starts with "!"`
	case hasBackslash && strings.IndexAny(afterBackslash, globCharacters) != 0, strings.ContainsAny(entry, "\b\f\n\r\t"):
		return `holds a backslash; separate directories with "/"`
	case strings.HasPrefix(entry, "$HOME") || strings.HasPrefix(entry, "${"):
		return `starts with a variable, and those are not expanded; write "~/" for the home directory`
	case strings.HasPrefix(entry, "~/") && l.Home == "":
		return "needs a home directory; set HOME"
	case !doublestar.ValidatePattern(entry):
		return `has an unclosed bracket or brace; put "\\" before one that is part of a name`
	}
	return ""
}

// place returns the absolute path of an entry that names one file. With confine, a found file may
// name only its own, since the file's text goes to the model.
func (l *loader) place(from source, entry text, confine bool) string {
	place := entry.value
	switch {
	case place == "~" || strings.HasPrefix(place, "~/"):
		place = filepath.Join(l.Home, place[1:])
	case !filepath.IsAbs(place):
		place = filepath.Join(cmp.Or(from.governs, l.dir), place)
	}
	if confine && from.origin == Found && !Within(l.real(place), from.governs) {
		l.fail(entry.position, "%q leads outside this policy's directory; name this file with --policy if you trust it", entry.value)
	}
	return filepath.Clean(place)
}

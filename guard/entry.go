package guard

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"ackit/guard/fsutil"
)

// Limits on the entries of all sources together, with their braces expanded.
const (
	maxEntries     = 10_000
	maxComponents  = 200_000
	maxEntryBytes  = 2 << 20
	maxEntryLength = 4096 // of one entry
)

// grantFlags names the flag that grants what a found file may not.
var grantFlags = map[Effect]string{Except: "--allow-read", WriteRoot: "--write", Grant: "--write"}

// dependencyDirs hold other people's files. A pattern such as "*.pem" does not reach into them, or
// pip would lose its CA bundle. Git's own directory counts too, or "*.lock" would stop a commit.
var dependencyDirs = []string{
	"node_modules", "bower_components", "jspm_packages", ".pnpm-store", ".yarn",
	"site-packages", "dist-packages", "__pypackages__", "vendor", "Pods", ".git",
}

// IsDependencyDir reports whether a directory of that name holds a project's dependencies.
func IsDependencyDir(name string) bool { return slices.Contains(dependencyDirs, name) }

// usage is how much of the limits the entries so far have taken.
type usage struct{ entries, components, bytes int }

// add turns entries into rules like the template, and warns of those that name nothing.
func (l *loader) add(from source, template Rule, base string, entries []text) {
	hasDeepGuard := slices.ContainsFunc(l.Rules, func(rule Rule) bool { return rule.AnyDepth && rule.Source == from.name })
	for _, entry := range entries {
		rules := l.rulesFor(from, template, base, entry)
		l.Rules = append(l.Rules, rules...)
		// The user's file covers many workspaces, so most of its entries are absent from any one.
		mayMatchDeeper := template.Effect == Except && isBareName(entry.value) && hasDeepGuard
		if len(rules) > 0 && !from.isUsers && !mayMatchDeeper && !slices.ContainsFunc(rules, startExists) {
			l.warn(entry.position, "%q matches nothing yet; check its spelling", entry.value)
		}
	}
}

// buildOutputs are the folders that a fresh checkout lacks until its first build.
var buildOutputs = []string{
	"node_modules", "dist", "out", "target", "build", "bin", "obj", "lib", "coverage",
	".gradle", ".next", ".nuxt", ".svelte-kit", ".turbo", ".venv", ".pytest_cache", ".mypy_cache", ".ruff_cache",
}

// startExists reports whether the literal part of a rule exists, or a build will make it.
func startExists(rule Rule) bool {
	isOutput := rule.Effect == WriteRoot && slices.Contains(buildOutputs, filepath.Base(rule.Path))
	return fsutil.Exists(rule.Path) || isOutput && fsutil.IsDir(filepath.Dir(rule.Path))
}

// rulesFor turns one entry into rules: one for each alternative in braces, each way to read it, and
// each name that symlinks give it.
func (l *loader) rulesFor(from source, rule Rule, base string, entry text) (rules []Rule) {
	if !l.checkEntry(base, entry) {
		return nil
	}
	alternatives := expandBraces(entry.value)
	if l.count(entry, alternatives); l.err != nil {
		return nil
	}
	rule.Origin, rule.Source, rule.Line, rule.Entry, rule.Base = from.origin, from.name, entry.line, entry.value, base
	for _, alternative := range withUnicodeForms(alternatives) {
		path, glob := splitPattern(alternative, base, l.Home)
		if slices.Contains(strings.Split(glob, "/"), "..") {
			l.fail(entry.position, "%q has \"..\" after a pattern; write the path without it", entry.value)
		}
		if rule.Glob = glob; rule.Effect.Restricts() {
			rules = append(rules, l.restrictions(from, rule, entry, alternative)...)
		} else {
			rules = append(rules, l.confined(from, entry, l.expand(rule, path))...)
		}
	}
	// The index matches a glob literally too, but knows nothing of its braces or symlinks.
	if literal := l.pathFrom(base, entry.value); isGlob(entry.value) && (strings.Contains(entry.value, "{") || fsutil.Exists(literal)) {
		rule.Glob = ""
		rules = append(rules, l.confined(from, entry, l.expand(rule, literal))...)
	}
	return rules
}

// restrictions returns the rules for each reading of a pattern that its writer may have meant. A
// grant gets no such benefit of the doubt.
func (l *loader) restrictions(from source, rule Rule, entry text, pattern string) (rules []Rule) {
	readings := []string{pattern}
	if l.isAnchored(from, rule.Base, pattern) {
		readings = append(readings, "."+pattern)
	}
	for _, reading := range readings {
		path, glob := splitPattern(reading, rule.Base, l.Home)
		rule.Glob, rule.AnyDepth = withDeepStars(glob), false
		if isBareName(reading) && hasWildcard(glob) {
			rule.Glob, rule.AnyDepth = "**/"+glob, true
		}
		rules = l.appendExpanded(rules, rule, path)
		if meant := l.lookalike(path); meant != "" {
			rules = l.appendExpanded(rules, rule, meant)
			l.warn(entry.position, "%q is applied to %s too, which differs only in case or spacing; correct the entry", entry.value, l.Display(meant))
		}
	}
	return rules
}

// isAnchored reports whether a file's "/secrets" may mean what it does in .gitignore: the one at the top.
func (l *loader) isAnchored(from source, base, pattern string) bool {
	first, _, _ := strings.Cut(strings.TrimPrefix(pattern, "/"), "/")
	if !filepath.IsAbs(pattern) || first == "" || strings.HasPrefix(from.name, "--") {
		return false
	}
	// Of the paths that exist in both places, the user's own file means the system's.
	inProject, _ := splitPattern("."+pattern, base, l.Home)
	return isGlob(first) || !fsutil.Exists("/"+first) || !from.isUsers && fsutil.Exists(inProject)
}

// isBareName reports whether a pattern is one name, with no slash but a final one.
func isBareName(pattern string) bool {
	name := strings.TrimSuffix(pattern, "/")
	return !strings.Contains(name, "/") && !slices.Contains([]string{"", ".", "..", "~", "**"}, name)
}

// hasWildcard is isGlob, less the characters that a backslash escapes.
func hasWildcard(pattern string) bool {
	for i := 0; i < len(pattern); i++ {
		switch pattern[i] {
		case '\\':
			i++
		case '*', '?', '[':
			return true
		}
	}
	return false
}

// withDeepStars rewrites "certs/**.pem" as "certs/**/*.pem". To a glob it would be "certs/*.pem".
func withDeepStars(glob string) string {
	names := strings.Split(glob, "/")
	for i, name := range names {
		if rest, found := strings.CutPrefix(name, "**"); found && rest != "" {
			names[i] = "**/*" + strings.TrimLeft(rest, "*")
		}
	}
	return strings.Join(names, "/")
}

// deepenExceptions lets a file's bare exceptions follow its own any-depth guards, so that
// ".env.example" is free wherever ".env*" reaches. rules are those that the file has just added.
func deepenExceptions(rules []Rule) (deeper []Rule) {
	if !slices.ContainsFunc(rules, func(rule Rule) bool { return rule.AnyDepth && rule.Effect.Hides() }) {
		return nil
	}
	seen := map[Rule]bool{}
	for _, rule := range rules {
		if rule.Effect != Except {
			continue
		}
		if rule.Path, rule.Glob = "", ""; seen[rule] {
			continue
		}
		seen[rule] = true
		for _, name := range withUnicodeForms(expandBraces(rule.Entry)) {
			if isBareName(name) {
				rule.Glob, rule.AnyDepth = "**/"+strings.TrimSuffix(name, "/"), true
				deeper = new(resolver).appendExpanded(deeper, rule, rule.Base)
			}
		}
	}
	return deeper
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

// count charges an entry's alternatives to the limits. They are nil if there were too many.
func (l *loader) count(entry text, alternatives []string) {
	for _, alternative := range alternatives {
		l.used.entries++
		l.used.components += 1 + strings.Count(alternative, "/")
		l.used.bytes += len(alternative)
	}
	const advice = "with braces expanded; cover many with one directory or glob"
	switch {
	case alternatives == nil:
		l.fail(entry.position, "the braces of this entry give more than %d alternatives; split it", maxAlternatives)
	case l.used.entries > maxEntries:
		l.fail(entry.position, "policies may hold at most %d paths in all, %s", maxEntries, advice)
	case l.used.components > maxComponents || l.used.bytes > maxEntryBytes:
		l.fail(entry.position, "the paths of all policies may come to at most %d MiB and %d names between slashes, %s", maxEntryBytes>>20, maxComponents, advice)
	}
}

// confined checks that a found file's grant, whose real path comes first, stays in its directory.
func (l *loader) confined(from source, entry text, rules []Rule) []Rule {
	rule := rules[0]
	if from.origin != Found || from.restrictsOnly || rule.Effect.Restricts() || Within(rule.Path, from.governs) {
		return rules
	}
	fix := fmt.Sprintf("remove it and pass %s %s", grantFlags[rule.Effect], rule.Pattern())
	if l.isAnchored(from, rule.Base, entry.value) {
		fix = fmt.Sprintf("write %q for the one in the project", "."+entry.value)
	}
	l.fail(entry.position, "%q leads to %s, and a project's policy can grant only inside its own directory; %s", entry.value, rule.Path, fix)
	return rules
}

// place returns the absolute path of an entry that names one file. With confine, a found file may
// name only its own, since the file's text goes to the model.
func (l *loader) place(from source, entry text, confine bool) string {
	place := l.pathFrom(from.governs, entry.value)
	if confine && from.origin == Found && !Within(l.real(place), from.governs) {
		l.fail(entry.position, "%q leads outside this policy's directory; name this file with --policy if you trust it", entry.value)
	}
	return place
}

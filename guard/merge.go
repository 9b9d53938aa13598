package guard

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

func (l *loader) fail(at position, format string, args ...any) {
	if l.err == nil {
		l.err = at.errorf(format, args...)
	}
}

// warn adds a warning about a place in a policy, once.
func (l *loader) warn(at position, format string, args ...any) {
	warning := l.Display(Rule{Source: at.file, Line: at.line}.Where()) + ": " + fmt.Sprintf(format, args...)
	if len(l.Warnings) == 0 || l.Warnings[len(l.Warnings)-1] != warning {
		l.Warnings = append(l.Warnings, warning)
	}
}

// merge adds one policy file. Its restrictions add to the others' and replace none.
func (l *loader) merge(from source, doc document) {
	l.checkTrust(from, doc)
	l.mergePaths(from, doc)
	l.add(from, Rule{Effect: Socket}, from.governs, doc.sockets)
	l.mergeCredentials(from, doc.credentials)

	l.Git = strictest(l.Git, GitAccess(doc.git.value), GitCommit, GitReadOnly, GitHidden)
	l.BashMode = strictest(l.BashMode, BashMode(doc.bashMode.value), BashAllow, BashLiteral, BashBlock)
	l.SystemPrompt = cmp.Or(l.SystemPrompt, doc.systemPrompt.value)
	l.EnvDeny = append(l.EnvDeny, l.variablePatterns(doc.envDeny)...)
	l.EnvAllow = append(l.EnvAllow, l.variablePatterns(doc.envAllow)...)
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
	for _, tool := range doc.tools {
		l.mergeTool(from, tool)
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
		l.mergeProject(from, project)
	}
}

// mergePaths adds the keys that say what may be read and changed.
func (l *loader) mergePaths(from source, doc document) {
	base, first := l.guardBase(from, doc.workspaceRoot), len(l.Rules)
	l.add(from, Rule{Effect: Guard, Message: doc.message.value}, base, doc.paths)
	l.add(from, Rule{Effect: Mask}, base, doc.masked)
	l.add(from, Rule{Effect: Except}, base, doc.except)
	l.Rules = append(l.Rules, deepenExceptions(l.Rules[first:])...)
	l.add(from, Rule{Effect: ReadOnly}, from.governs, doc.readOnlyPaths)
	l.mergeWriteRoots(from, doc)
	l.mergeNetwork(from, doc.network)
}

// mergeProject adds what the user's file says of one project. If that is this workspace, it all
// applies, and its write roots only grant. If the two merely overlap, its restrictions apply.
func (l *loader) mergeProject(from source, project project) {
	key, doc := project.path, project.document
	if !filepath.IsAbs(key.value) && !strings.HasPrefix(key.value, "~/") {
		l.fail(key.position, "name a project by its absolute path, or from \"~/\"")
		return
	}
	dirs := l.projectDirs(from, key)
	writeRoots := doc.writeRoots
	doc.writeRoots, doc.writeRootsKey, from.isUsers = nil, nil, false
	l.mergeProjectHosts(from, &doc.network)
	if slices.Contains(dirs, l.Workspace) {
		l.add(from, Rule{Effect: Grant}, from.governs, writeRoots)
		l.merge(from, doc)
		return
	}
	for _, dir := range dirs {
		if dir = l.inOwnWorktree(dir); Within(dir, l.Workspace) || Within(l.Workspace, dir) {
			l.mergePaths(source{name: from.name, origin: Found, governs: dir, isUsers: true, restrictsOnly: true}, doc)
			l.EnvDeny = append(l.EnvDeny, l.variablePatterns(doc.envDeny)...)
		}
	}
}

// projectDirs returns the directory that a key of "projects" names. For a pattern, it adds those
// that match on the way from the working directory to the root.
func (l *loader) projectDirs(from source, key text) []string {
	dirs := []string{l.real(l.directory(from, key))}
	if !isGlob(key.value) || l.err != nil {
		return dirs
	}
	for _, alternative := range expandBraces(key.value) {
		path, glob := splitPattern(alternative, "/", l.Home)
		path = l.real(cmp.Or(l.lookalike(path), path))
		if strings.HasSuffix(alternative, "/**") {
			glob = filepath.Join(glob, "**")
		}
		for _, dir := range l.policyDirs {
			if Within(dir, path) && doublestar.MatchUnvalidated(cmp.Or(glob, "."), rebase(dir, path, ".")) {
				dirs = append(dirs, dir)
			}
		}
	}
	return dirs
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
	if len(doc.envAllow) > 0 {
		l.fail(doc.envAllow[0].position, "a project's policy can't pass on a withheld variable; use --allow-env, or name this file with --policy if you trust it")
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
	task.Grants = append(task.Grants, l.grantsOf(from, Rule{Task: task.Name}, entry.reads, entry.writes)...)
	if !slices.ContainsFunc(l.Tasks, func(other Task) bool { return other.Name == task.Name }) {
		l.Tasks = append(l.Tasks, task)
	}
}

// grantsOf returns the rules for the "reads" and "writes" of the task or the tool that grant names.
func (l *loader) grantsOf(from source, grant Rule, reads, writes []text) (grants []Rule) {
	grant.Effect = Except
	for _, read := range reads {
		grants = append(grants, l.rulesFor(from, grant, from.governs, read)...)
	}
	grant.Effect = WriteRoot
	if from.origin == Trusted {
		grant.Effect = Grant
	}
	for _, write := range writes {
		grants = append(grants, l.rulesFor(from, grant, from.governs, write)...)
	}
	return grants
}

func (l *loader) mergeFlags(flags Flags) {
	for _, name := range flags.AllowEnv {
		l.EnvAllow = append(l.EnvAllow, l.variablePatterns([]text{{name, position{file: "--allow-env"}}})...)
	}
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

package guard

import (
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tailscale/hujson"
)

// Limits of a task.
const (
	defaultTaskTimeout = 2 * time.Minute
	maxTaskTimeout     = 15 * time.Minute
	defaultTaskOutput  = 1 << 20
	maxTaskOutput      = 16 << 20
)

var (
	// hookEvents are Claude Code's event names, and ackit's own PrePush.
	hookEvents = []string{
		"PreToolUse", "PostToolUse", "PostToolUseFailure", "UserPromptSubmit", "SessionStart", "SessionEnd",
		"SubagentStart", "SubagentStop", "Stop", "PrePush",
	}
	// unraisedEvents may come with hooks pasted from Claude Code's settings. ackit asks no host for them.
	unraisedEvents = []string{"PreCompact", "Notification", "PermissionRequest"}
)

// A document is one policy file as it was written.
type document struct {
	workspaceRoot, message, bashMode text
	paths, masked, except            []text

	writeRoots        []text
	writeRootsKey     *position // nil if the key is absent, which differs from an empty list
	readOnlyPaths     []text
	git               text
	envDeny, envAllow []text
	contextPaths      []text
	lifecycleFile     text
	tasks             []taskEntry
	tools             []toolEntry
	hooks             []Hook

	network      networkKeys
	sockets      []text
	credentials  []credentialEntry
	systemPrompt text
	projects     []project
	projectsKey  *position
}

type taskEntry struct {
	Task
	reads, writes []text
	hasReads      bool
}

type project struct {
	path text
	document
}

func (d *decoder) document(value hujson.Value) (doc document) {
	d.object(value, fields{
		"$schema": func(v hujson.Value) { d.text(v) },
		"readGuard": func(v hujson.Value) {
			d.object(v, fields{
				"workspaceRoot": into(&doc.workspaceRoot, d.text),
				"paths":         into(&doc.paths, d.texts),
				"masked":        into(&doc.masked, d.texts),
				"except":        into(&doc.except, d.texts),
				"message":       into(&doc.message, d.text),
				"bashMode":      into(&doc.bashMode, d.oneOf(string(BashLiteral), string(BashBlock), string(BashAllow))),
			})
		},
		"writeRoots":    func(v hujson.Value) { doc.writeRoots, doc.writeRootsKey = d.texts(v), new(d.position(v)) },
		"readOnlyPaths": into(&doc.readOnlyPaths, d.texts),
		"git":           into(&doc.git, d.oneOf(string(GitCommit), string(GitReadOnly), string(GitHidden))),
		"env": func(v hujson.Value) {
			d.object(v, fields{"deny": into(&doc.envDeny, d.texts), "allow": into(&doc.envAllow, d.texts)})
		},
		"contextPaths":  into(&doc.contextPaths, d.texts),
		"lifecycleFile": into(&doc.lifecycleFile, d.text),
		"commands": func(v hujson.Value) {
			for name, task := range d.members(v) {
				doc.tasks = append(doc.tasks, d.task(name, task))
			}
		},
		"tools": func(v hujson.Value) {
			for name, tool := range d.members(v) {
				doc.tools = append(doc.tools, d.tool(name, tool))
			}
		},
		"hooks":        into(&doc.hooks, d.hooks),
		"network":      into(&doc.network, d.network),
		"sockets":      into(&doc.sockets, d.texts),
		"credentials":  into(&doc.credentials, d.credentials),
		"systemPrompt": into(&doc.systemPrompt, d.text),
		"projects": func(v hujson.Value) {
			doc.projectsKey = new(d.position(v))
			for path, grants := range d.members(v) {
				doc.projects = append(doc.projects, project{path, d.document(grants)})
			}
		},
	})
	return doc
}

func (d *decoder) task(name text, value hujson.Value) taskEntry {
	task := taskEntry{Task: Task{Opening: Opening{Name: name.value, Output: OutputFiltered}, Timeout: defaultTaskTimeout, MaxOutputBytes: defaultTaskOutput}}
	const nameCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
	if name.value == "" || name.value[0] == '-' || len(name.value) > 48 || strings.Trim(name.value, nameCharacters) != "" {
		d.fail(name.position, "%q can't name a task; use up to 48 letters, digits, \"_\" and \"-\"", name.value)
	}
	d.object(value, fields{
		"executable": func(v hujson.Value) { task.Executable = d.text(v).value },
		"args": func(v hujson.Value) {
			for _, arg := range d.texts(v) {
				task.Args = append(task.Args, arg.value)
			}
		},
		"timeoutMs": func(v hujson.Value) {
			task.Timeout = time.Duration(d.integer(v, int(maxTaskTimeout.Milliseconds()))) * time.Millisecond
		},
		"maxOutputBytes": func(v hujson.Value) { task.MaxOutputBytes = d.integer(v, maxTaskOutput) },
		"diagnosticSummaries": func(v hujson.Value) {
			task.DiagnosticSummaries = map[string]string{}
			for code, summary := range d.members(v) {
				task.DiagnosticSummaries[code.value] = d.text(summary).value
			}
		},
		"includeAllowedSource": into(&task.IncludeAllowedSource, d.boolean),
		"reads":                func(v hujson.Value) { task.reads, task.hasReads = d.texts(v), true },
		"writes":               into(&task.writes, d.texts),
		"allowArgs":            into(&task.AllowArgs, d.expression),
		"output": func(v hujson.Value) {
			task.Output = TaskOutput(d.oneOf(string(OutputRecords), string(OutputFiltered), string(OutputRaw))(v).value)
		},
	})
	if task.Executable == "" {
		d.fail(name.position, "the task %q needs an \"executable\"", name.value)
	}
	return task
}

func (d *decoder) hooks(value hujson.Value) (hooks []Hook) {
	events := fields{}
	for _, event := range slices.Concat(hookEvents, unraisedEvents) {
		events[event] = func(v hujson.Value) {
			for _, entry := range d.list(v) {
				hooks = append(hooks, d.hookEntry(event, entry)...)
			}
		}
	}
	d.object(value, events)
	return hooks
}

// hookEntry reads a flat entry, or Claude Code's form that nests several under one matcher.
func (d *decoder) hookEntry(event string, value hujson.Value) (hooks []Hook) {
	hook := Hook{Event: event}
	var nested []hujson.Value
	d.object(value, fields{
		"matcher": func(v hujson.Value) {
			if d.text(v).value != "*" {
				hook.Matcher = d.expression(v)
			}
		},
		"type":          func(v hujson.Value) { d.oneOf("command")(v) },
		"command":       func(v hujson.Value) { hook.Command = d.text(v).value },
		"timeout":       func(v hujson.Value) { hook.Timeout = time.Duration(d.integer(v, math.MaxInt32)) * time.Second },
		"statusMessage": func(v hujson.Value) { d.text(v) },
		"hooks":         into(&nested, d.list),
	})
	if hook.Command != "" {
		hooks = append(hooks, hook)
	} else if len(nested) == 0 {
		d.fail(d.position(value), "this hook needs a \"command\"")
	}
	for _, entry := range nested {
		for _, inner := range d.hookEntry(event, entry) {
			if inner.Matcher == "" {
				inner.Matcher = hook.Matcher
			}
			hooks = append(hooks, inner)
		}
	}
	return hooks
}

func (d *decoder) expression(value hujson.Value) string {
	expression := d.text(value)
	if _, err := regexp.Compile(expression.value); err != nil {
		d.fail(expression.position, "this is not a valid regular expression: %v", err)
	}
	return expression.value
}

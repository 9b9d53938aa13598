package toolcall

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"ackit/guard/fsutil"
)

// A Kind is what a tool does.
type Kind string

// Most kinds are Claude Code's name for such a tool.
const (
	Read      Kind = "Read"
	List      Kind = "LS"
	Glob      Kind = "Glob"
	Grep      Kind = "Grep"
	Write     Kind = "Write"
	Edit      Kind = "Edit"
	Shell     Kind = "Bash" // runs a command, or types into a running shell
	Delegate  Kind = "Agent"
	Fetch     Kind = "WebFetch"
	WebSearch Kind = "WebSearch"

	Patch    Kind = "patch"    // applies a "*** Begin Patch" text
	Editor   Kind = "editor"   // reads, creates or edits, as its "command" says
	Indirect Kind = "indirect" // calls the tool that its "name" gives
)

// Names lists a host's tools by kind. Case is ignored, and Claude Code's names need no entry.
type Names map[Kind][]string

// Kind returns what a tool does, or "" if that is unknown.
func (n Names) Kind(tool string) Kind {
	is := func(name string) bool { return strings.EqualFold(name, tool) }
	for kind, names := range n {
		if slices.ContainsFunc(names, is) {
			return kind
		}
	}
	for _, kind := range []Kind{Read, List, Glob, Grep, Write, Edit, Shell, Delegate, Fetch, WebSearch} {
		if is(string(kind)) {
			return kind
		}
	}
	return ""
}

// The keys under which hosts pass each argument.
var (
	pathKeys = []string{
		"file_path", "filePath", "path", "paths", "files", "file_paths", "image_paths", "notebook_path", "absolute_path",
		"dir_path", "directory", "target_file", "AbsolutePath", "TargetFile", "DirectoryPath", "SearchDirectory", "SearchPath",
	}
	dirKeys     = []string{"workdir", "working_dir", "working_directory", "cwd", "Cwd", "dir_path", "directory"}
	commandKeys = []string{"command", "cmd", "command_line", "CommandLine", "input", "Input", "text", "chars"}
	patchKeys   = []string{"patchText", "patch", "command", "input"}
	patternKeys = []string{"pattern", "Pattern", "query", "Query", "queries"}
	includeKeys = []string{"glob", "include", "include_pattern", "file_glob", "Includes"}
	contentKeys = []string{"content", "file_text", "CodeContent", "new_text", "text"}
	oldKeys     = []string{"old_string", "oldString", "old_str", "old_text", "oldText", "old", "TargetContent"}
	newKeys     = []string{"new_string", "newString", "new_str", "new_text", "newText", "new", "ReplacementContent"}
	editsKeys   = []string{"edits", "edit", "ReplacementChunks"}
)

// An action is one thing that a call does: to one path, or by one command.
type action struct {
	kind     Kind
	dir      string
	path     string
	command  string
	pattern  string
	includes []string
	content  string
	old, new string
	rest     arguments // the host's own, passed on to the team's hooks
}

// Normalize restates c in Claude Code's tool names and keys, as one call for
// each file or command, with absolute paths. The host's own keys are kept
// beside them, and a tool that has no counterpart keeps its name.
func (c Call) Normalize() []Call {
	var calls []Call
	for _, a := range c.actions() {
		calls = append(calls, Call{Tool: string(a.kind), Input: a.input(), Dir: a.dir})
	}
	if len(calls) == 0 {
		return []Call{c}
	}
	return calls
}

func (a action) input() json.RawMessage {
	in := map[string]any{}
	for key, value := range a.rest {
		in[key] = value
	}
	switch a.kind {
	case Read:
		in["file_path"] = a.path
	case List:
		in["path"] = a.path
	case Glob, Grep:
		in["path"], in["pattern"] = a.path, a.pattern
		if len(a.includes) > 0 {
			in["glob"] = strings.Join(a.includes, ",")
		}
	case Write:
		in["file_path"], in["content"] = a.path, a.content
	case Edit:
		in["file_path"], in["old_string"], in["new_string"] = a.path, a.old, a.new
	case Shell:
		in["command"] = a.command
	}
	encoded, _ := fsutil.EncodeJSON(in, "") // strings and decoded JSON always encode
	return bytes.TrimSpace(encoded)
}

func (c Call) actions() []action {
	k, args := c.Names.Kind(c.Tool), parseArguments(c.Input)
	if k == Indirect {
		k, args = c.Names.Kind(args.text("name")), parseArguments(args["arguments"])
	}
	switch k {
	case "", Indirect:
		return nil
	case Delegate, Fetch, WebSearch:
		return []action{{kind: k, dir: c.Dir, rest: args}}
	case Shell:
		return shellActions(c.Dir, args)
	case Patch:
		if actions := patchActions(c.Dir, args.text(patchKeys...)); len(actions) > 0 {
			return actions
		}
		k = Edit // some patch tools also do plain replacements
	case Editor:
		k = editorKind(args)
	}
	actions := fileActions(k, c.Dir, args)
	for _, operation := range args.objects("operations") {
		actions = append(actions, fileActions(operationKind(operation.text("mode"), k), c.Dir, operation)...)
	}
	return actions
}

func editorKind(args arguments) Kind {
	switch verb := args.text("command"); {
	case verb == "view":
		return Read
	case verb == "create", verb == "" && args.text(oldKeys...) == "" && args["insert_line"] == nil:
		return Write
	}
	return Edit
}

func operationKind(mode string, otherwise Kind) Kind {
	return cmp.Or(map[string]Kind{"Directory": List, "Search": Grep}[mode], otherwise)
}

func fileActions(k Kind, dir string, args arguments) []action {
	paths := args.texts(pathKeys...)
	for _, file := range args.objects("files") {
		paths = append(paths, file.texts(pathKeys...)...)
	}
	if len(paths) == 0 && (k == List || k == Glob || k == Grep) {
		paths = []string{"."}
	}
	a := action{
		kind: k, dir: dir, rest: args,
		pattern: args.text(patternKeys...), includes: args.texts(includeKeys...), content: args.text(contentKeys...),
	}
	var olds, news []string
	for _, edit := range append(args.objects(editsKeys...), args) {
		olds, news = append(olds, edit.texts(oldKeys...)...), append(news, edit.texts(newKeys...)...)
	}
	a.old, a.new = strings.Join(olds, "\n"), strings.Join(news, "\n")

	var actions []action
	for _, path := range paths {
		a.path = absolute(dir, path)
		actions = append(actions, a)
	}
	return actions
}

func shellActions(dir string, args arguments) []action {
	if workdir := args.text(dirKeys...); workdir != "" {
		dir = absolute(dir, workdir)
	}
	commands := args.texts("commands")
	for _, one := range append(args.objects("commands"), args) {
		var argv []string
		if json.Unmarshal(one["command"], &argv) != nil {
			argv = nil
		}
		if command := cmp.Or(quoteAll(argv), one.text(commandKeys...)); command != "" {
			commands = append(commands, strings.TrimSuffix(command+" "+quoteAll(one.texts("args")), " "))
		}
	}
	rest := maps.Clone(args)
	delete(rest, "commands")
	var actions []action
	for _, command := range commands {
		actions = append(actions, action{kind: Shell, dir: dir, command: command, rest: rest})
	}
	return actions
}

func quoteAll(argv []string) string {
	words := make([]string, len(argv))
	for i, arg := range argv {
		words[i], _ = syntax.Quote(arg, syntax.LangBash) // fails only on NUL, which no argument can hold
	}
	return strings.Join(words, " ")
}

// absolute leaves "~/" for the judge, which knows the home directory.
func absolute(dir, path string) string {
	path = strings.TrimPrefix(path, "file://")
	if filepath.IsAbs(path) || path == "~" || strings.HasPrefix(path, "~/") {
		return path
	}
	return filepath.Join(dir, path)
}

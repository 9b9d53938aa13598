package toolcall

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"runtime"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"ackit/guard"
	"ackit/guard/fsutil"
)

// maxCommandBytes is twice what Linux lets `sh -c` take.
const maxCommandBytes = 256 << 10

// maxNesting bounds scripts within scripts, as in `bash -c "eval ..."`.
const maxNesting = 8

// A shell follows a script without running it. It takes every branch, in order.
type shell struct {
	*evaluation
	dir, previousDir string            // empty once unknown
	variables        map[string]string // HOME and the script's own, as patterns
	nesting          int
}

func (e *evaluation) shell(dir, command string) {
	switch {
	case e.Policy.BashMode == guard.BashAllow:
	case e.Policy.BashMode == guard.BashBlock:
		const why = `ackit: shell commands are refused: the policy sets "bashMode" to "block".`
		e.veto("bashMode", why, why, "Use the file and search tools. This is the user's policy. Do not retry or work around it.")
	case len(command) > maxCommandBytes:
		why := fmt.Sprintf("ackit: this command is longer than %d KiB and can't be checked. Split it, or write the file with a file tool.", maxCommandBytes>>10)
		e.veto("command size", why, why)
	default:
		// A host may keep the directory of an earlier `cd gen && go vet`, and the model must be able to leave it.
		if decision, refused := e.refusal(guard.Read, dir); refused && len(e.toolsThatRead(decision)) == 0 {
			e.refuse(decision)
		}
		s := &shell{evaluation: e, dir: dir, variables: map[string]string{}}
		if e.Policy.Home != "" {
			s.variables["HOME"] = quoted(e.Policy.Home)
		}
		s.script(command)
		if len(e.enteredDirs) > 0 {
			e.refuse(e.enteredDirs[0].decision)
		}
	}
}

// An enteredDir is a guarded directory that a script has changed to. That is vetoed, unless the
// script goes on to run a tool that may read it.
type enteredDir struct {
	path     string
	decision guard.Decision
	tools    []string // as in [guard.Tool.Commands]
}

// toolsThatRead returns nothing outside a session, where no tool has more access than the model.
func (e *evaluation) toolsThatRead(refusal guard.Decision) []string {
	if e.Policy.Session == "" || refusal.Rule.Effect != guard.Guard {
		return nil
	}
	e.stepsLeft -= len(e.Policy.Tools) + len(e.Policy.Tasks) // each is tried in a policy of its own
	tools, _ := e.Policy.Openings(refusal)
	return tools
}

func (s *shell) subshell() *shell {
	child := *s
	child.variables = maps.Clone(s.variables)
	s.stepsLeft -= len(s.variables) / 16 // the copy is work too
	return &child
}

func (s *shell) script(text string) {
	s.incomplete = s.incomplete || s.nesting >= maxNesting
	if s.nesting >= maxNesting || !s.step() {
		return
	}
	s.nesting++
	defer func() { s.nesting-- }()
	for _, dialect := range []syntax.LangVariant{syntax.LangBash, syntax.LangZsh} {
		if file, err := syntax.NewParser(syntax.Variant(dialect)).Parse(shallowReader{strings.NewReader(text)}, ""); err == nil {
			s.statements(file.Stmts)
			return
		}
	}
	// Another shell's syntax, or a mistake: only what looks like a path counts.
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(" \t\r\n'\";|&()<>", r) }) {
		s.guess(field(quoted(word)))
	}
}

// A shallowReader fails once its caller has recursed too far. The parser has no
// limit of its own, and a stack overflow would end the launcher.
type shallowReader struct{ io.Reader }

func (r shallowReader) Read(p []byte) (int, error) {
	const maxFrames = 2000
	if runtime.Callers(maxFrames, make([]uintptr, 1)) > 0 {
		return 0, errors.New("nested too deeply")
	}
	return r.Reader.Read(p)
}

func (s *shell) statements(statements []*syntax.Stmt) {
	for _, statement := range statements {
		syntax.Walk(statement, s.visit)
	}
}

func (s *shell) visit(node syntax.Node) (descend bool) {
	if s.verdict.Denied || s.stepsLeft < 0 {
		s.incomplete = true
		return false
	}
	switch node := node.(type) {
	case *syntax.Stmt:
		for _, redirect := range node.Redirs {
			s.redirect(redirect)
		}
		if call, ok := node.Cmd.(*syntax.CallExpr); ok {
			s.call(call, node)
			return false
		}
	case *syntax.Subshell:
		s.subshell().statements(node.Stmts)
		return false
	case *syntax.CmdSubst:
		s.subshell().statements(node.Stmts)
		return false
	case *syntax.ProcSubst:
		s.subshell().statements(node.Stmts)
		return false
	case *syntax.FuncDecl:
		syntax.Walk(node.Body, s.subshell().visit)
		return false
	case *syntax.Assign:
		s.assign(node)
	case *syntax.WordIter:
		// Only the first item is tried: a loop over a guarded directory is caught in its body.
		s.variables[node.Name.Value] = unknown
		for item := range s.alternatives(node.Items) {
			s.variables[node.Name.Value] = string(s.field(item))
			break
		}
	}
	return true
}

func (s *shell) call(call *syntax.CallExpr, statement *syntax.Stmt) {
	var stdin string
	for _, redirect := range statement.Redirs {
		syntax.Walk(redirect, s.visit)
		if redirect.Hdoc != nil {
			stdin = hereDocument(redirect.Hdoc)
		}
	}
	for _, word := range call.Args {
		syntax.Walk(word, s.visit)
	}
	args := s.fields(call.Args)
	scope := s
	if len(args) > 0 && len(call.Assigns) > 0 {
		scope = s.subshell()
	}
	for _, assign := range call.Assigns {
		syntax.Walk(assign, scope.visit)
	}
	scope.run(args, stdin)
}

func hereDocument(word *syntax.Word) string {
	var text strings.Builder
	for _, part := range word.Parts {
		if literal, ok := part.(*syntax.Lit); ok {
			text.WriteString(literal.Value)
		} else {
			text.WriteString("$_")
		}
	}
	return text.String()
}

func (s *shell) assign(assign *syntax.Assign) {
	if assign.Name == nil || assign.Naked {
		return
	}
	value := unknown
	if assign.Value != nil && !assign.Append && assign.Index == nil {
		value = string(s.field(assign.Value))
	}
	s.variables[assign.Name.Value] = value
}

func (s *shell) redirect(redirect *syntax.Redirect) {
	op := guard.Write
	switch redirect.Op {
	case syntax.RdrIn:
		op = guard.Read
	case syntax.Hdoc, syntax.DashHdoc, syntax.WordHdoc, syntax.DplIn, syntax.DplOut:
		return
	}
	if _, isPipe := redirect.Word.Parts[0].(*syntax.ProcSubst); !isPipe {
		s.use(op, s.field(redirect.Word))
	}
}

// changeDir follows cd and pushd. Working inside a guarded directory is vetoed; see enteredDir.
func (s *shell) changeDir(target field) {
	next := ""
	if target == "-" {
		next = s.previousDir
	} else if paths := s.paths(target); len(paths) == 1 && target.known() {
		next = filepath.Clean(paths[0])
	}
	decision, _ := s.refusal(guard.Read, next)
	if tools := s.toolsThatRead(decision); len(tools) > 0 && target != "-" {
		s.enteredDirs = append(s.enteredDirs, enteredDir{next, decision, tools})
	} else {
		s.use(guard.Read, target)
	}
	s.dir, s.previousDir = next, s.dir
}

// use judges one access to whatever a field names.
func (s *shell) use(op guard.Op, f field) {
	if !f.known() {
		op = guard.Read // only the directory is known, and what is in it may be writable
	}
	s.useAll(op, s.paths(f))
}

// useAll judges the matches of one glob. A supervisor refuses and explains the
// guarded ones by itself, so there a command that has others to work on goes ahead.
func (s *shell) useAll(op guard.Op, paths []string) {
	var first *guard.Decision
	for _, path := range paths {
		decision, refused := s.refusal(op, path)
		if !refused && s.Supervised && op == guard.Read {
			return
		}
		if refused && first == nil {
			first = &decision
		}
	}
	if first != nil {
		s.refuse(*first)
	}
}

// guess judges a word that need not be a path at all, such as "build" in
// `npm run build`. It counts if it names an existing file, or has a slash too.
func (s *shell) guess(f field) {
	var paths []string
	for _, path := range s.paths(f) {
		if isFile(path) || strings.Contains(string(f), "/") && fsutil.Exists(path) {
			paths = append(paths, path)
		}
	}
	s.useAll(guard.Read, paths)
}

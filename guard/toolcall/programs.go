package toolcall

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"ackit/guard"
	"ackit/guard/fsutil"
)

// options says which of a program's options take a value, as space-separated lists.
type options struct {
	texts   string // the value is no file to read: a pattern, a number, an exclusion
	files   string // the value is a file to read
	scripts string // the option stands in for the first operand, which otherwise is no file
}

var (
	grepOptions = options{
		texts: "-e --regexp -g --glob --iglob --include --exclude --exclude-dir --ignore --ignore-dir -t --type -T --type-not " +
			"-A -B -C -m -j -M --after-context --before-context --context --max-count --max-depth --max-columns --max-filesize " +
			"--threads --sort --sortr --replace --encoding --engine --type-add",
		files:   "-f --file",
		scripts: "-e --regexp -f --file --files",
	}
	sedOptions  = options{texts: "-e --expression", files: "-f --file", scripts: "-e --expression -f --file"}
	awkOptions  = options{texts: "-F -v", files: "-f", scripts: "-f"}
	jqOptions   = options{files: "-f --from-file", scripts: "-f --from-file"}
	fdOptions   = options{texts: "-E --exclude -e --extension -t --type -d --max-depth", scripts: "--search-path"}
	copyOptions = options{texts: "--exclude --include --filter -S --suffix -m --mode -t --target-directory"}
	// The ways in which any program is told to leave a path out, or given prose.
	commonOptions = options{texts: "--exclude --exclude-dir --ignore --ignore-dir --ignore-pattern --ignore-glob --skip --omit --hide --message"}
	listOptions   = options{texts: commonOptions.texts + " -I -x"}
)

// run judges one simple command. stdin is its here-document, if any.
func (s *shell) run(args []field, stdin string) {
	if len(args) == 0 || !s.step() {
		return
	}
	if strings.Contains(string(args[0]), "/") {
		s.use(guard.Read, args[0])
	}
	if tool, isTool := s.toolOf(args); isTool {
		s.enteredDirs = slices.DeleteFunc(s.enteredDirs, func(dir enteredDir) bool {
			return guard.Within(s.dir, dir.path) && slices.Contains(dir.tools, tool.Commands()[0])
		})
		return
	}
	switch name, args := baseName(args[0]), args[1:]; name {
	case "echo", "printf", "test", "[", "true", "false", ":", "basename", "dirname", "realpath", "readlink", "stat", "du",
		"export", "unset", "set", "alias", "which", "type", "tr", "ln", "ackit", "gh", "glab",
		"ssh", "docker", "podman", "kubectl":
		// These open no operand here, or open it on another machine.
	case "cd", "pushd":
		s.changeDir(append(s.operands(options{}, args), field(s.variable("HOME")))[0])
	case "popd":
		s.changeDir("-")
	case "read":
		for _, variable := range args {
			s.variables[variable.text()] = unknown
		}
	case "env", "command", "builtin", "exec", "nohup", "nice", "time", "timeout", "stdbuf", "sudo", "xargs":
		s.wrapped(args, stdin)
	case "eval":
		s.script(asScript(args))
	case "sh", "bash", "dash", "zsh", "ksh":
		s.nestedShell(args, stdin)
	case "python", "python3", "node", "bun", "deno", "ruby", "perl", "php":
		s.interpreter(args, stdin)
	case "git":
		s.git(args)
	case "apply_patch", "applypatch":
		for _, a := range patchActions(s.dir, stdin+asScript(args)) {
			s.access(guard.Write, s.toolPath(a.path))
		}
	case "cat", "tac", "head", "tail", "less", "more", "bat", "nl", "wc", "sort", "uniq", "cut", "paste", "cmp",
		"od", "xxd", "hexdump", "strings", "base64", "file", "md5sum", "sha256sum", "zcat", "source", ".":
		s.useEach(guard.Read, s.operands(commonOptions, args))
	case "ls", "tree", "diff", "tar", "zip":
		if name != "ls" || !hasShortOption(args, 'd') {
			s.useEach(guard.Read, s.operands(listOptions, args))
		}
	case "grep", "egrep", "fgrep", "rg", "ag", "ack":
		s.useEach(guard.Read, s.operands(grepOptions, args))
	case "awk", "gawk":
		s.useEach(guard.Read, s.operands(awkOptions, args))
	case "jq", "yq":
		for _, operand := range s.operands(jqOptions, args) {
			s.guess(operand) // --arg has two values, so the filter may be among these
		}
	case "fd", "fdfind":
		s.useEach(guard.Read, s.operands(fdOptions, args))
	case "find":
		s.useEach(guard.Read, args[:indexOrEnd(args, func(arg field) bool {
			return arg == "!" || arg.text() == "(" || len(arg) > 2 && arg[0] == '-'
		})])
	case "sed":
		op := guard.Read
		if hasShortOption(args, 'i') || slices.Contains(args, "--in-place") {
			op = guard.Write
		}
		s.useExisting(op, s.operands(sedOptions, args))
	case "tee", "touch", "truncate":
		s.useEach(guard.Write, s.operands(options{texts: "-s --size -d --date -t -r --reference"}, args))
	case "rm", "rmdir", "unlink", "chmod", "chown":
		s.useExisting(guard.Write, s.operands(options{}, args))
	case "mkdir":
		s.makeDirs(s.operands(options{texts: "-m --mode"}, args))
	case "cp", "mv", "rsync":
		s.copy(name, args)
	default:
		for _, operand := range s.operands(commonOptions, args) {
			s.guess(operand)
		}
	}
}

// operands returns the arguments that may name files, and judges the files that options name.
func (s *shell) operands(o options, args []field) (operands []field) {
	needsScript := o.scripts != ""
	for i := 0; i < len(args); i++ {
		if args[i] == "--" {
			operands = append(operands, args[i+1:]...)
			break
		}
		if len(args[i]) < 2 || args[i][0] != '-' {
			operands = append(operands, args[i])
			continue
		}
		name, value, hasValue := strings.Cut(string(args[i]), "=")
		if !strings.HasPrefix(name, "--") && len(name) > 2 && !hasValue {
			name = "-" + name[len(name)-1:] // in -rne, only the last can take the next word
		}
		if !hasValue && i+1 < len(args) && (among(name, o.texts) || among(name, o.files)) {
			i++
			value = string(args[i])
		}
		if among(name, o.files) {
			s.guess(field(value))
		}
		needsScript = needsScript && !among(name, o.scripts)
	}
	if needsScript && len(operands) > 0 {
		return operands[1:]
	}
	return operands
}

func among(word, list string) bool { return slices.Contains(strings.Fields(list), word) }

func hasShortOption(args []field, letter rune) bool {
	return slices.ContainsFunc(args, func(arg field) bool {
		return len(arg) > 1 && arg[0] == '-' && arg[1] != '-' && strings.ContainsRune(string(arg), letter)
	})
}

func indexOrEnd(args []field, wanted func(field) bool) int {
	if i := slices.IndexFunc(args, wanted); i >= 0 {
		return i
	}
	return len(args)
}

func (s *shell) useEach(op guard.Op, operands []field) {
	for _, operand := range operands {
		s.use(op, operand)
	}
}

// useExisting is for programs that create nothing, and that may act on a symlink itself.
func (s *shell) useExisting(op guard.Op, operands []field) {
	for _, operand := range operands {
		if !operand.known() {
			s.use(op, operand)
			continue
		}
		s.useAll(op, slices.DeleteFunc(s.paths(operand), func(path string) bool {
			info, err := os.Lstat(path)
			return err != nil || op == guard.Write && info.Mode()&os.ModeSymlink != 0
		}))
	}
}

func (s *shell) makeDirs(operands []field) {
	for _, operand := range operands {
		for _, path := range s.paths(operand) {
			request := guard.Request{Op: guard.Write, Path: filepath.Clean(path), Kind: guard.NewDirectory}
			if operand.known() && !fsutil.Exists(path) && !s.Policy.Decide(request).Allowed {
				s.access(guard.Write, path)
			}
		}
	}
}

func (s *shell) copy(program string, args []field) {
	sources := s.operands(copyOptions, args)
	var target field
	if len(sources) > 1 && !hasShortOption(args, 't') && !strings.Contains(asScript(args), "--target-directory") {
		sources, target = sources[:len(sources)-1], sources[len(sources)-1]
	}
	if program == "mv" {
		s.useExisting(guard.Write, sources)
	} else {
		s.useEach(guard.Read, sources)
	}
	switch targets := s.paths(target); {
	case len(targets) != 1 || program == "rsync":
	case !target.known() || !fsutil.IsDir(targets[0]):
		s.use(guard.Write, target)
	default:
		for _, source := range sources {
			if paths := s.paths(source); source.known() && len(paths) > 0 && isFile(paths[0]) {
				s.access(guard.Write, targets[0]+"/"+filepath.Base(paths[0]))
			}
		}
	}
}

// wrapped judges the command that follows a wrapper's options, variables and numbers.
func (s *shell) wrapped(args []field, stdin string) {
	i := indexOrEnd(args, func(arg field) bool {
		return arg != "" && !strings.ContainsAny(string(arg[:1]), "-0123456789{") && !strings.Contains(string(arg), "=")
	})
	if !slices.Contains(args[:i], "-v") { // `command -v` runs nothing
		s.run(args[i:], stdin)
	}
}

func (s *shell) nestedShell(args []field, stdin string) {
	i := indexOrEnd(args, func(arg field) bool { return !strings.HasPrefix(string(arg), "-") && arg != "pipefail" })
	switch {
	case i == len(args):
		s.subshell().script(stdin)
	case hasShortOption(args[:i], 'c'):
		s.subshell().script(asScript(args[i : i+1]))
	default:
		for _, arg := range args[i:] {
			s.guess(arg)
		}
	}
}

func asScript(args []field) string {
	words := make([]string, len(args))
	for i, arg := range args {
		words[i] = strings.ReplaceAll(arg.text(), unknown, "${_}")
	}
	return strings.Join(words, " ")
}

// interpreter also looks at the strings in an inline program. One that names a
// guarded file need not open it, so that guess is made only where nothing else would stop it.
func (s *shell) interpreter(args []field, stdin string) {
	for _, operand := range s.operands(commonOptions, args) {
		s.guess(operand)
	}
	if s.Supervised {
		return
	}
	for text := range strings.FieldsFuncSeq(asScript(args)+"'"+stdin, func(r rune) bool { return r == '\'' || r == '"' }) {
		for _, path := range s.paths(field(quoted(text))) {
			if s.step() && isFile(path) {
				s.access(guard.Read, path)
			}
		}
	}
}

// toolOf finds the tool that a command runs. A tool may be given guarded paths: its own sandbox judges them.
func (s *shell) toolOf(args []field) (guard.Tool, bool) {
	tool, found := s.Policy.Tool(args[0].text())
	if !found || s.Policy.Session == "" {
		return tool, false
	}
	var words []string
	for _, arg := range args[1:] {
		words = append(words, arg.text())
	}
	return tool, tool.Admits(words)
}

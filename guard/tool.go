package guard

import (
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

// A Tool is an entry of "tools": a program that runs as a task would when it is typed by name.
type Tool struct {
	Opening
	// Subcommands are the ones that get the grants, each of one word or more. Nil means all.
	Subcommands []string
}

// Tool returns the tool of that name.
func (p *Policy) Tool(name string) (Tool, bool) {
	i := slices.IndexFunc(p.Tools, func(tool Tool) bool { return tool.Name == name })
	if i < 0 {
		return Tool{}, false
	}
	return p.Tools[i], true
}

// ForTool returns the policy for a run of a tool with those grants. It shares the session's
// directory, but not the agent's state.
func (p *Policy) ForTool(name string, grants []Rule) *Policy {
	return p.opened(name, p.Session, slices.Concat(p.Rules, grants))
}

// opened returns the policy of a task or a tool.
func (p *Policy) opened(name, session string, rules []Rule) *Policy {
	return p.Derive(func(p *Policy) {
		p.Rules = slices.DeleteFunc(rules, func(rule Rule) bool { return rule.Agent != "" && rule.Effect == Grant })
		p.OpenedFor, p.Session = name, session
		p.Agents, p.Tasks, p.Tools, p.Hooks, p.Warnings = nil, nil, nil, nil, nil
	})
}

// A syntax is what may stand between a program's name and its subcommand, besides plain flags.
type syntax struct {
	valueFlags []string // flags and words that the next word belongs to
	runs       bool     // "run NAME" means NAME
}

var syntaxes = map[string]syntax{
	"npm":    {[]string{"-w", "--workspace", "-C", "--prefix", "--loglevel"}, true},
	"pnpm":   {[]string{"-F", "--filter", "--filter-prod", "-C", "--dir", "--reporter", "--loglevel", "--workspace-concurrency"}, true},
	"yarn":   {[]string{"workspace", "--cwd"}, true},
	"bun":    {[]string{"-F", "--filter", "--cwd"}, true},
	"npx":    {valueFlags: []string{"-p", "--package", "-w", "--workspace"}},
	"go":     {valueFlags: []string{"-C"}},
	"cargo":  {valueFlags: []string{"-C", "-Z", "--config", "--color"}},
	"uv":     {valueFlags: []string{"--directory", "--project", "--package", "-p", "--python", "--with", "--extra", "--group", "--env-file"}},
	"poetry": {valueFlags: []string{"-C", "--directory", "-P", "--project"}},
	"make":   {valueFlags: []string{"-C", "--directory", "-f", "--file"}},
	"mvn":    {valueFlags: []string{"-f", "--file", "-pl", "--projects", "-P", "-T", "-s"}},
	"gradle": {valueFlags: []string{"-p", "--project-dir", "-x"}},
}

// Admits reports whether a command line, less the program's name, is one of the tool's subcommands.
func (t Tool) Admits(args []string) bool {
	return t.Subcommands == nil || slices.ContainsFunc(t.Subcommands, func(subcommand string) bool {
		return syntaxes[t.Name].begins(args, strings.Fields(subcommand))
	})
}

// begins reports whether args begin with the words, once the flags among them are skipped.
func (s syntax) begins(args, words []string) bool {
	for len(words) > 0 && len(args) > 0 {
		switch arg := args[0]; {
		case arg == words[0]:
			args, words = args[1:], words[1:]
		case slices.Contains(s.valueFlags, arg):
			args = args[min(2, len(args)):]
		case s.runs && (arg == "run" || arg == "run-script"):
			args, s.runs = args[1:], false
		case strings.HasPrefix(arg, "-") || strings.HasPrefix(arg, "+") || isJobCount(arg):
			args = args[1:]
		default:
			return false
		}
	}
	return len(words) == 0
}

// isJobCount is true of the 4 in `make -j 4 test`.
func isJobCount(arg string) bool { return arg != "" && strings.Trim(arg, "0123456789") == "" }

type toolEntry struct {
	Tool
	reads, writes []text
}

func (d *decoder) tool(name text, value hujson.Value) toolEntry {
	tool := toolEntry{Tool: Tool{Opening: Opening{Name: name.value, Output: OutputFiltered}}}
	const nameCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+."
	switch program, subcommand, hasWords := strings.Cut(name.value, " "); {
	case hasWords && program != "" && subcommand != "":
		d.fail(name.position, `%q can't name a tool; name it %q, with "subcommands": [%q]`, name.value, program, subcommand)
	case strings.Contains(name.value, "/"):
		d.fail(name.position, `%q can't name a tool; give a program on PATH by its name alone, or put a script under "commands"`, name.value)
	case name.value == "" || name.value == "ackit" || len(name.value) > 48 || strings.Trim(name.value, nameCharacters) != "" || strings.ContainsAny(name.value[:1], "-."):
		d.fail(name.position, `%q can't name a tool; give a program's name, such as "go"`, name.value)
	}
	hasReads := false
	d.object(value, fields{
		"reads":       func(v hujson.Value) { tool.reads, hasReads = d.texts(v), true },
		"writes":      into(&tool.writes, d.texts),
		"subcommands": func(v hujson.Value) { tool.Subcommands = d.subcommands(name.value, v) },
		"output": func(v hujson.Value) {
			tool.Output = TaskOutput(d.oneOf(string(OutputFiltered), string(OutputRaw))(v).value)
		},
	})
	if !hasReads {
		d.fail(name.position, `the tool %q needs "reads": the guarded paths that it may read, such as ["generated"]`, name.value)
	}
	return tool
}

func (d *decoder) subcommands(program string, value hujson.Value) (subcommands []string) {
	for _, entry := range d.texts(value) {
		switch words := strings.Fields(entry.value); {
		case len(words) == 0:
			d.fail(entry.position, `a subcommand can't be empty; leave out "subcommands" to admit all`)
		case words[0] == program:
			d.fail(entry.position, "%q starts with the program's own name; give only what follows it", entry.value)
		case strings.ContainsAny(entry.value, "*?,|"):
			d.fail(entry.position, "%q is no pattern or list; give each subcommand in full, as a string of its own", entry.value)
		default:
			subcommands = append(subcommands, strings.Join(words, " "))
		}
	}
	if len(subcommands) == 0 {
		d.fail(d.position(value), `with no subcommand this tool would never be used; leave out "subcommands" to admit all`)
	}
	return subcommands
}

// mergeTool keeps the first tool of each name, as mergeTask does.
func (l *loader) mergeTool(from source, entry toolEntry) {
	tool := entry.Tool
	tool.Dir, tool.Source = from.governs, from.name
	tool.Grants = l.grantsOf(from, Rule{Task: tool.Name, Tool: true}, entry.reads, entry.writes)
	if _, isTaken := l.Tool(tool.Name); !isTaken {
		l.Tools = append(l.Tools, tool)
	}
}

// Commands returns the tool as it may be typed: its name, or its name with each subcommand.
func (t Tool) Commands() []string {
	if t.Subcommands == nil {
		return []string{t.Name}
	}
	var commands []string
	for _, subcommand := range t.Subcommands {
		commands = append(commands, t.Name+" "+subcommand)
	}
	return commands
}

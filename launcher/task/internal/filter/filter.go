// Package filter cuts whatever a task's output says about a guarded file down to its location.
//
// Two passes do that. The first follows the layouts of compilers and stack traces. The second
// looks for the guarded files' own lines in what is left, whichever program printed them.
package filter

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"ackit/guard"
	"ackit/guard/fsutil"
)

// Mark follows a location whose text was withheld.
const Mark = "[guarded]"

// A Filter knows which files a task could read and the agent can't. It is not safe for concurrent use.
type Filter struct {
	agent, task *guard.Policy
	dir         string
	summaries   map[string]string
	lifted      []string
	byBaseName  map[string][]string
	resolved    map[[2]string]file
	rules       []guard.Rule
}

// New returns the filter for one run of a task. lifted lists the files that only the task could read.
func New(agent, forTask *guard.Policy, task guard.Task, lifted []string) *Filter {
	return &Filter{
		agent: agent, task: forTask, dir: task.Dir, summaries: task.DiagnosticSummaries,
		lifted: lifted, byBaseName: indexByBaseName(lifted), resolved: map[[2]string]file{},
	}
}

// A Line is one line of output, without its line ending.
type Line struct {
	Text string
	// Stderr tells the two streams apart. A diagnostic never continues on the other one.
	Stderr bool
}

// line is a Line on its way through the passes.
type line struct {
	text    string
	dropped bool
	cut     bool   // text is now ours, and holds nothing of the task's but a location
	about   string // the permitted file whose diagnostic it is part of
}

// Apply returns what the agent may see of the output, as text that is safe on a terminal.
func (f *Filter) Apply(output []Line) string {
	all, streams := prepare(output)
	for _, stderr := range []bool{false, true} {
		(&scanner{Filter: f, lines: streams[stderr]}).scan()
	}
	f.cutQuotes(all)
	return render(all)
}

// Plain returns all of the output, as text that is safe on a terminal.
func Plain(output []Line) string {
	all, _ := prepare(output)
	return render(all)
}

// prepare returns the lines in order, and by whether they are from standard error.
func prepare(output []Line) (all []*line, streams map[bool][]*line) {
	streams = map[bool][]*line{}
	for _, in := range output {
		// A carriage return starts a line too, on a terminal.
		for text := range strings.SplitSeq(strings.TrimRight(withoutEscapes(in.Text), "\r"), "\r") {
			l := &line{text: text}
			all, streams[in.Stderr] = append(all, l), append(streams[in.Stderr], l)
		}
	}
	return all, streams
}

func render(all []*line) string {
	var out strings.Builder
	var previous line
	for _, l := range all {
		if strings.ContainsRune(l.text, 0) {
			l.text, l.cut = "[binary output withheld]", true
		}
		if l.dropped || l.cut && previous.cut && l.text == previous.text {
			continue
		}
		out.WriteString(Printable(l.text) + "\n")
		previous = *l
	}
	return out.String()
}

// Rules returns the rules that guard the files whose text was withheld.
func (f *Filter) Rules() []guard.Rule { return f.rules }

func (f *Filter) noteRule(rule guard.Rule) {
	if !slices.Contains(f.rules, rule) {
		f.rules = append(f.rules, rule)
	}
}

// escapeSequence matches a terminal's control and operating-system sequences: colours and links.
var escapeSequence = lazy(`\x1b(\[[0-?]*[ -/]*[@-~]|\][^\a\x1b]*(\a|\x1b\\)|\([0-9A-Z])`)

func withoutEscapes(text string) string {
	if !strings.Contains(text, "\x1b") {
		return text
	}
	return escapeSequence().ReplaceAllString(text, "")
}

// Printable is fsutil.Printable for a line of source or output, where tabs carry the layout.
func Printable(text string) string {
	parts := strings.Split(text, "\t")
	for i, part := range parts {
		parts[i] = fsutil.Printable(part)
	}
	return strings.Join(parts, "\t")
}

// lazy compiles a pattern on first use, so that hooks don't pay for it at start-up.
func lazy(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

package toolcall

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"ackit/guard"
	"ackit/guard/fsutil"
)

// maxExpansions bounds the words that braces make, and the directory entries that globs are tried
// on, in one call. Plain words after them are still judged.
const maxExpansions = 20_000

// baseSteps bounds the other work for one call, which also gets a step for each byte of its input.
const baseSteps = 3 * maxExpansions

// bytesPerStep makes long words count, since variables can repeat them without end.
const bytesPerStep = 128

// A Judge vetoes the tool calls that a policy forbids.
type Judge struct {
	Policy *guard.Policy
	// Supervised is set when a supervisor prunes guarded directories, serves masked files and explains
	// each refusal, so that a search which merely passes by one may go ahead.
	Supervised bool
}

// Check judges one call. It reads no file's content and runs nothing.
func (j Judge) Check(call Call) Verdict {
	e := &evaluation{Judge: j, tool: fsutil.Printable(call.Tool), stepsLeft: baseSteps + len(call.Input)}
	for _, a := range call.actions() {
		e.action(a)
	}
	if e.incomplete && !j.Supervised { // a supervisor would refuse what was missed
		why := fmt.Sprintf("ackit: this call can't be checked: it expands to more than %d words or paths, or is nested too deeply. Split it, or narrow its patterns.", maxExpansions)
		e.veto("call size", why, why)
	}
	return e.verdict
}

// An evaluation judges one call. The first veto wins.
type evaluation struct {
	Judge
	tool                  string
	verdict               Verdict
	stepsLeft, expansions int
	// incomplete is set if a limit kept part of the call from being judged.
	incomplete  bool
	enteredDirs []enteredDir
}

// step reports whether to go on.
func (e *evaluation) step() bool {
	e.stepsLeft--
	e.incomplete = e.incomplete || e.stepsLeft < 0
	return !e.verdict.Denied && e.stepsLeft >= 0
}

// expand is step for one more result of braces or a glob.
func (e *evaluation) expand() bool {
	e.expansions++
	e.incomplete = e.incomplete || e.expansions > maxExpansions
	return !e.verdict.Denied && e.expansions <= maxExpansions
}

func (e *evaluation) action(a action) {
	switch a.kind {
	case Read, List:
		e.access(guard.Read, e.toolPath(a.path))
	case Write, Edit:
		e.access(guard.Write, e.toolPath(a.path))
	case Glob:
		e.search(e.toolPath(a.path), a.pattern)
	case Grep:
		var only string
		if len(a.includes) == 1 {
			only = a.includes[0]
		}
		e.search(e.toolPath(a.path), only)
	case Shell:
		e.shell(e.toolPath(a.dir), a.command)
	case Fetch:
		e.fetch(a.rest)
	}
}

// toolPath spells a path as the tool will open it.
func (e *evaluation) toolPath(path string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		return e.Policy.Home + path[1:]
	}
	return path
}

// refusal returns the decision against an access, if there is one.
func (e *evaluation) refusal(op guard.Op, path string) (guard.Decision, bool) {
	if !filepath.IsAbs(path) || isPerProcess(path) || len(filepath.Clean(path)) > maxPathBytes || !e.step() {
		return guard.Decision{}, false
	}
	decision := e.Policy.Check(op, path)
	if e.Supervised && decision.Masked() {
		return decision, false
	}
	return decision, !decision.Allowed && decision.Rule.Effect != guard.Unjudged
}

// isPerProcess is true of names, such as /dev/stderr, that would mean another file here.
func isPerProcess(path string) bool {
	path = filepath.Clean(path)
	return guard.Within(path, "/proc") || guard.Within(path, "/dev") && !guard.Within(path, "/dev/shm")
}

func (e *evaluation) access(op guard.Op, path string) {
	if decision, refused := e.refusal(op, path); refused {
		e.refuse(decision)
	}
}

// search judges a walk from root, or from the directory beneath it that glob starts with.
func (e *evaluation) search(root, glob string) {
	if base, _ := doublestar.SplitPattern(glob); !strings.HasPrefix(glob, "!") && fsutil.Exists(e.toolPath(absolute(root, base))) {
		root = e.toolPath(absolute(root, base))
	}
	e.access(guard.Read, root)
	if e.Supervised || !filepath.IsAbs(root) || len(root) > maxPathBytes || !e.step() {
		return
	}
	rule, reaches := e.Policy.GuardedBelow(root)
	if !reaches {
		return
	}
	where := fmt.Sprintf("ackit: searching %s is refused: it holds a path %s.",
		e.Policy.Display(root), e.Policy.Reason(guard.Decision{Rule: rule}))
	const hint = "Do not retry as it is. Narrow the search to a directory or file that holds no guarded path."
	e.veto("search "+ruleKey(rule), where+" "+hint, where, e.Policy.Guidance(rule), hint)
}

func (e *evaluation) refuse(decision guard.Decision) {
	if e.verdict.Denied {
		return
	}
	verb := map[guard.Op]string{guard.Read: "reading", guard.Write: "changing"}[decision.Op]
	brief := fmt.Sprintf("ackit: %s %s is refused, by the same rule as before. Do not retry.", verb, e.Policy.Display(decision.Path))
	e.veto(ruleKey(decision.Rule), brief, e.Policy.Explain(decision))
	e.verdict.Decision = &decision
}

func (e *evaluation) veto(rule, brief string, lines ...string) {
	if e.verdict.Denied {
		return
	}
	var reason strings.Builder
	for _, line := range lines {
		if line != "" {
			reason.WriteString(line + "\n")
		}
	}
	fmt.Fprintf(&reason, "This %s call was not run.", e.tool)
	e.verdict = Verdict{Denied: true, Reason: reason.String(), Brief: brief, Rule: rule}
}

func ruleKey(rule guard.Rule) string {
	return fmt.Sprintf("%s %s %s", rule.Effect, rule.Pattern(), rule.Where())
}

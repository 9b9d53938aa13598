package toolcall

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"ackit/guard"
	"ackit/guard/fsutil"

	"github.com/bmatcuk/doublestar/v4"
)

// maxSteps bounds the paths, words and directory entries looked at for one
// call. What lies beyond is left to the kernel.
const maxSteps = 20_000

// bytesPerStep makes long words count, since variables can repeat them without end.
const bytesPerStep = 128

// A Judge vetoes the tool calls that a policy forbids.
type Judge struct {
	Policy *guard.Policy
	// Supervised is set when a supervisor prunes guarded directories and explains
	// each refusal, so that a search which merely passes by one may go ahead.
	Supervised bool
}

// Check judges one call. It reads no file's content and runs nothing.
func (j Judge) Check(call Call) Verdict {
	h := &hearing{Judge: j, tool: fsutil.Printable(call.Tool)}
	for _, a := range call.actions() {
		h.action(a)
	}
	return h.verdict
}

// A hearing is the judging of one call. The first veto stands.
type hearing struct {
	Judge
	tool    string
	steps   int
	verdict Verdict
}

// step reports whether to go on.
func (h *hearing) step() bool {
	h.steps++
	return !h.verdict.Denied && h.steps <= maxSteps
}

func (h *hearing) action(a action) {
	switch a.kind {
	case kindRead, kindList:
		h.access(guard.Read, h.toolPath(a.path))
	case kindWrite, kindEdit:
		h.access(guard.Write, h.toolPath(a.path))
	case kindGlob:
		h.search(h.toolPath(a.path), a.pattern)
	case kindGrep:
		var only string
		if len(a.includes) == 1 {
			only = a.includes[0]
		}
		h.search(h.toolPath(a.path), only)
	case kindShell:
		h.shell(h.toolPath(a.dir), a.command)
	}
}

// toolPath spells a path as the tool will open it.
func (h *hearing) toolPath(path string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		return h.Policy.Home + path[1:]
	}
	// Pi drops the "@" of a file mention after the hook has seen it.
	if before, after, found := strings.Cut(path, "/@"); found {
		switch name, _, _ := strings.Cut(after, "/"); {
		case exists(before + "/@" + name):
		case name == "":
			return after
		case exists(before + "/" + name):
			return before + "/" + after
		}
	}
	return path
}

// refusal returns the decision against an access, if there is one.
func (h *hearing) refusal(op guard.Op, path string) (guard.Decision, bool) {
	if !filepath.IsAbs(path) || isPerProcess(path) || len(filepath.Clean(path)) > maxPathBytes || !h.step() {
		return guard.Decision{}, false
	}
	decision := h.Policy.Check(op, path)
	return decision, !decision.Allowed && decision.Rule.Effect != guard.Unjudged
}

// isPerProcess is true of names, such as /dev/stderr, that would mean another file here.
func isPerProcess(path string) bool {
	path = filepath.Clean(path)
	return guard.Within(path, "/proc") || guard.Within(path, "/dev") && !guard.Within(path, "/dev/shm")
}

func (h *hearing) access(op guard.Op, path string) {
	if decision, refused := h.refusal(op, path); refused {
		h.refuse(decision)
	}
}

// search judges a walk from root, or from the directory beneath it that glob starts with.
func (h *hearing) search(root, glob string) {
	if base, _ := doublestar.SplitPattern(glob); !strings.HasPrefix(glob, "!") && exists(h.toolPath(absolute(root, base))) {
		root = h.toolPath(absolute(root, base))
	}
	h.access(guard.Read, root)
	if h.Supervised || !filepath.IsAbs(root) || !h.step() {
		return
	}
	rule, reaches := h.Policy.GuardedBelow(root)
	if !reaches {
		return
	}
	where := fmt.Sprintf("ackit: searching %s is refused: it holds a path %s.",
		h.Policy.Display(root), h.Policy.Reason(guard.Decision{Rule: rule}))
	const hint = "Do not retry as it is. Narrow the search to a directory or file that holds no guarded path."
	h.veto("search "+ruleKey(rule), where+" "+hint, where, h.Policy.Guidance(rule), hint)
}

func (h *hearing) refuse(decision guard.Decision) {
	if h.verdict.Denied {
		return
	}
	verb := map[guard.Op]string{guard.Read: "reading", guard.Write: "changing"}[decision.Op]
	brief := fmt.Sprintf("ackit: %s %s is refused, by the same rule as before. Do not retry.", verb, h.Policy.Display(decision.Path))
	h.veto(ruleKey(decision.Rule), brief, h.Policy.Explain(decision))
	h.verdict.Decision = &decision
}

func (h *hearing) veto(rule, brief string, lines ...string) {
	if h.verdict.Denied {
		return
	}
	var reason strings.Builder
	for _, line := range lines {
		if line != "" {
			reason.WriteString(line + "\n")
		}
	}
	fmt.Fprintf(&reason, "This %s call was not run.", h.tool)
	h.verdict = Verdict{Denied: true, Reason: reason.String(), Brief: brief, Rule: rule}
}

func ruleKey(rule guard.Rule) string {
	return fmt.Sprintf("%s %s %s", rule.Effect, rule.Pattern(), rule.Where())
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

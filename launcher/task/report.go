package task

import (
	"cmp"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"ackit/guard"
	"ackit/guard/fsutil"
	"ackit/launcher/control"
	"ackit/launcher/task/internal/filter"
)

// The exit statuses of outcomes that the task did not choose. From 124 on they are timeout(1)'s and the shell's.
const (
	statusMalformed     = 122
	statusOverflowed    = 123
	statusTimedOut      = 124
	statusNotExecutable = 126
	statusNotFound      = 127
	statusSignal        = 128
)

const (
	// overflowLines is how much of a flood is worth showing.
	overflowLines = 100
	maxRefusals   = 16
)

// A report is what is known about one run. It turns that into what the agent may be told.
type report struct {
	task          guard.Task
	agent, policy *guard.Policy // the agent's and the task's

	startFailure error
	stoppedBy    control.Outcome // empty if it ended by itself
	code         int
	signal       syscall.Signal
	took         time.Duration
	lines        []filter.Line
	refused      []guard.Decision // the first by each rule
	notes        []string

	withheld []guard.Rule
}

func (r *report) noteRefusal(decision guard.Decision) {
	isKnown := slices.ContainsFunc(r.refused, func(known guard.Decision) bool { return known.Op == decision.Op && known.Rule == decision.Rule })
	if decision.Op != "" && !isKnown && len(r.refused) < maxRefusals {
		r.refused = append(r.refused, decision)
	}
}

// takeOutput is for when the task's streams have ended.
func (r *report) takeOutput(output *capture) {
	if output.isOverflowed() && r.stoppedBy == "" {
		r.stoppedBy = control.Overflowed
	}
	r.lines = output.finish(r.stoppedBy == "")
}

func (r *report) result() control.TaskResult {
	found, ordinary := takeRecords(r.lines)
	result := control.TaskResult{Output: r.show(ordinary) + r.describe(found.diagnostics)}
	var words string
	result.Outcome, result.Status, words = r.outcome(found)

	var verdict []string
	for _, rule := range r.withheld {
		note := strings.TrimSpace(fmt.Sprintf("ackit: lines marked %s are cut down to their location: %s.\n%s",
			filter.Mark, r.agent.Reason(guard.Decision{Rule: rule}), r.agent.Guidance(rule)))
		if !slices.Contains(verdict, note) {
			verdict = append(verdict, note)
		}
	}
	if result.Outcome == control.Failed {
		verdict = append(verdict, r.hints(len(ordinary) > 0)...)
	}
	for _, note := range append(r.notes, "task "+r.task.Name+" "+words) {
		verdict = append(verdict, "ackit: "+note)
	}
	result.Verdict = strings.Join(verdict, "\n")
	return result
}

// show applies the task's output level to the lines that are not records.
func (r *report) show(lines []filter.Line) (text string) {
	switch {
	case len(lines) == 0:
	case r.task.Output == guard.OutputRaw:
		text = filter.Plain(lines)
	case r.task.Output == guard.OutputFiltered:
		f := filter.New(r.agent, r.policy, r.task, liftedFiles(r.agent, r.policy, r.task))
		text = f.Apply(lines)
		r.withheld = append(r.withheld, f.Rules()...)
	}
	if r.stoppedBy != control.Overflowed {
		return text
	}
	head := strings.SplitAfterN(text, "\n", overflowLines+1)
	return strings.Join(head[:len(head)-1], "")
}

// hints say what the user could change, after a failure.
func (r *report) hints(hasOrdinaryOutput bool) []string {
	i := slices.IndexFunc(r.refused, func(refusal guard.Decision) bool {
		return refusal.Rule.Origin != guard.BuiltIn && guard.Within(refusal.Path, r.agent.Workspace)
	})
	switch {
	case r.task.Output == guard.OutputRecords && hasOrdinaryOutput:
		return []string{"ackit: only a task's records are shown here, and the rest of its output is withheld"}
	case r.task.Output == guard.OutputRecords || i < 0: // the task chooses the path, so it is free text
		return nil
	}
	key := map[guard.Op]string{guard.Read: "reads", guard.Write: "writes"}[r.refused[i].Op]
	return []string{fmt.Sprintf("ackit: the task itself was refused %s; if it needs that, ask the user to add it to its %q in %s",
		r.agent.Display(r.refused[i].Path), key, r.agent.Display(r.task.Source))}
}

func (r *report) outcome(found records) (outcome control.Outcome, status int, words string) {
	change := func(key string) string { return fmt.Sprintf("%q in %s", key, r.agent.Display(r.task.Source)) }
	switch {
	case r.startFailure != nil:
		status, cause := whyNotStarted(r.startFailure)
		return control.NotStarted, status, fmt.Sprintf("did not start: %s %s; see its %s", fsutil.Printable(r.task.Executable), cause, change("executable"))
	case r.stoppedBy == control.Cancelled:
		return r.stoppedBy, statusSignal + int(syscall.SIGINT), "was cancelled"
	case r.stoppedBy == control.TimedOut:
		return r.stoppedBy, statusTimedOut, fmt.Sprintf("timed out after %s and was stopped; the limit is its %s", r.task.Timeout, change("timeoutMs"))
	case r.stoppedBy == control.Overflowed:
		return r.stoppedBy, statusOverflowed, fmt.Sprintf("printed more than %d bytes and was stopped; the limit is its %s", r.task.MaxOutputBytes, change("maxOutputBytes"))
	case found.malformed != nil:
		return control.Malformed, statusMalformed, "printed malformed output: " + found.malformed.Error()
	}

	var details []string
	if status = r.code; r.signal != 0 {
		status, details = statusSignal+int(r.signal), append(details, "ended by "+cmp.Or(unix.SignalName(r.signal), r.signal.String()))
	} else if r.code != 0 {
		details = append(details, fmt.Sprint("exit status ", r.code))
	}
	details = append(details, found.summary()...)
	outcome = control.Succeeded
	if status != 0 || found.errors > 0 || found.failed > 0 {
		outcome, status = control.Failed, cmp.Or(status, 1)
	}
	if words = fmt.Sprintf("%s in %.1fs", outcome, r.took.Seconds()); len(details) > 0 {
		words += ": " + strings.Join(details, "; ")
	}
	return outcome, status, words
}

func (found records) summary() (details []string) {
	if found.errors > 0 {
		details = append(details, fmt.Sprint("errors: ", found.errors))
	}
	switch {
	case found.passed+found.failed > 0:
		details = append(details, fmt.Sprintf("tests: %d passed, %d failed, %d skipped", found.passed, found.failed, found.skipped))
	case found.hasTests:
		details = append(details, fmt.Sprintf("no tests were run (%d skipped)", found.skipped))
	}
	return details
}

func whyNotStarted(err error) (status int, cause string) {
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return statusNotFound, "was not found"
	case errors.Is(err, syscall.ENOENT):
		return statusNotFound, `has a "#!" line that names a missing interpreter, or ends in a carriage return`
	case errors.Is(err, syscall.ENOEXEC):
		return statusNotExecutable, `is neither a program for this machine nor a script with a "#!" line`
	case errors.Is(err, syscall.EACCES), errors.Is(err, syscall.EISDIR):
		return statusNotExecutable, "is not an executable file"
	}
	return statusNotExecutable, "can't be run (" + fsutil.Printable(err.Error()) + ")"
}

package task

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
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
	// gracePeriod lets a task that is told to stop remove its half-written files. The filter has as
	// long for the output of a task that has used up its time.
	gracePeriod = 2 * time.Second
	maxRefusals = 16
)

// A report is what is known about one run. It turns that into what the agent may be told.
type report struct {
	task          guard.Task
	agent, policy *guard.Policy // the agent's and the task's

	startFailure error
	stoppedBy    control.Outcome // empty if it ended by itself
	code         int
	signal       syscall.Signal
	started      time.Time
	output       *capture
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

// endOutput completes the capture, once the task's streams have ended.
func (r *report) endOutput() {
	if r.output.isOverflowed() && r.stoppedBy == "" {
		r.stoppedBy = control.Overflowed
	}
	r.output.finish(r.stoppedBy == "")
}

// result filters the output, which is part of the run: it counts towards the time limit, and ends
// if ctx does.
func (r *report) result(ctx context.Context) control.TaskResult {
	if r.stoppedBy == control.Cancelled {
		ctx = context.WithoutCancel(ctx) // what it printed until then is still of use
	}
	limit := gracePeriod
	if r.stoppedBy != control.Cancelled {
		limit = max(limit, r.task.Timeout-time.Since(r.started))
	}
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	shown, isComplete := r.show(limited)
	if !isComplete {
		r.notes = append(r.notes, "the rest of its output is withheld, since there was no time to filter it")
		r.stoppedBy = cmp.Or(r.stoppedBy, control.TimedOut)
	}
	if ctx.Err() != nil {
		r.stoppedBy = control.Cancelled
	}

	result := control.TaskResult{Output: shown + r.describe(r.output.records)}
	var words string
	result.Outcome, result.Status, words = r.outcome(r.output.records)
	verdict := explainCuts(r.agent, r.withheld)
	if result.Outcome == control.Failed {
		verdict = append(verdict, r.hints()...)
	}
	for _, note := range append(r.notes, "task "+r.task.Name+" "+words) {
		verdict = append(verdict, "ackit: "+note)
	}
	result.Verdict = strings.Join(verdict, "\n")
	return result
}

// explainCuts says which rules the filter acted on.
func explainCuts(agent *guard.Policy, rules []guard.Rule) (notes []string) {
	for _, rule := range rules {
		note := strings.TrimSpace(fmt.Sprintf("ackit: lines marked %s are cut down to their location: %s.\n%s",
			filter.Mark, agent.Reason(guard.Decision{Rule: rule}), agent.Guidance(rule)))
		if !slices.Contains(notes, note) {
			notes = append(notes, note)
		}
	}
	return notes
}

// hints say what the user could change, after a failure.
func (r *report) hints() []string {
	if r.task.Output == guard.OutputRecords { // the task chooses a refused path, so that is free text
		if len(r.output.order) == 0 {
			return nil
		}
		return []string{"ackit: only a task's records are shown here, and the rest of its output is withheld"}
	}
	i := slices.IndexFunc(r.refused, func(refusal guard.Decision) bool { return grantCouldLift(r.agent, refusal) })
	if i < 0 {
		return nil
	}
	return []string{grantAdvice(r.agent, "task", r.task.Opening, r.refused[i])}
}

func grantCouldLift(agent *guard.Policy, refusal guard.Decision) bool {
	return (refusal.Op == guard.Read || refusal.Op == guard.Write) && refusal.Rule.Origin != guard.BuiltIn && guard.Within(refusal.Path, agent.Workspace)
}

// grantAdvice gives the change that lifts a refusal, and keeps all that is lifted now.
func grantAdvice(agent *guard.Policy, kind string, opening guard.Opening, refusal guard.Decision) string {
	entry, _ := filepath.Rel(opening.Dir, refusal.Path) // both are absolute
	change := fmt.Sprintf(`add %q to its "reads"`, entry)
	switch {
	case refusal.Op == guard.Write:
		change = fmt.Sprintf(`add %q to its "writes"`, entry)
	case slices.ContainsFunc(opening.Grants, func(grant guard.Rule) bool { return grant.Entry == "" }):
		change = fmt.Sprintf(`give it "reads": [".", %q]`, entry) // "." stands for the default
	}
	return fmt.Sprintf("ackit: the %s itself was refused %s; if it needs that, ask the user to %s in %s",
		kind, agent.Display(refusal.Path), change, agent.Display(opening.Source))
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
		status, details = statusSignal+int(r.signal), append(details, "ended by "+signalName(r.signal))
	} else if r.code != 0 {
		details = append(details, fmt.Sprint("exit status ", r.code))
	}
	details = append(details, found.summary()...)
	outcome = control.Succeeded
	if status != 0 || found.errorCount > 0 || found.failed > 0 {
		outcome, status = control.Failed, cmp.Or(status, 1)
	}
	if words = fmt.Sprintf("%s in %.1fs", outcome, time.Since(r.started).Seconds()); len(details) > 0 {
		words += ": " + strings.Join(details, "; ")
	}
	return outcome, status, words
}

func (found records) summary() (details []string) {
	if found.errorCount > 0 {
		details = append(details, fmt.Sprint("errors: ", found.errorCount))
	}
	switch {
	case found.passed+found.failed > 0:
		details = append(details, fmt.Sprintf("tests: %d passed, %d failed, %d skipped", found.passed, found.failed, found.skipped))
	case found.hasTests:
		details = append(details, fmt.Sprintf("no tests were run (%d skipped)", found.skipped))
	}
	return details
}

func signalName(signal syscall.Signal) string {
	return cmp.Or(unix.SignalName(signal), signal.String())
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

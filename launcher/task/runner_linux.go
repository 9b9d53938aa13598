package task

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"ackit/guard"
	"ackit/guard/fsutil"
	"ackit/launcher/control"
	"ackit/launcher/sessiondir"
	"ackit/sandbox"
)

const (
	maxArgs     = 64
	maxArgBytes = 4096

	firstProgress = 3 * time.Second
	laterProgress = 15 * time.Second
)

// A Runner runs the tasks of one policy. A workspace runs one at a time, whoever asks.
type Runner struct {
	// Policy is the agent's. It decides what the output may show.
	Policy *guard.Policy
	Mode   sandbox.Mode
	// Environ is the user's environment, never the agent's.
	Environ []string

	// Hold, if set, keeps dirs guarded in the agent's sandbox until the next call.
	Hold func(dirs []string)
	// Log keeps a line for the user to look up.
	Log func(text string)
	// Warn tells the user of weakened protection.
	Warn func(text string)
}

// Run runs a task until it ends or ctx does, and returns once none of its processes is left. An
// error means that it was not run.
func (r *Runner) Run(ctx context.Context, query control.TaskQuery, progress func(text string)) (control.TaskResult, error) {
	task, err := r.admit(query)
	if err != nil {
		return control.TaskResult{}, err
	}
	directory, err := sessiondir.New(r.Environ)
	if err != nil {
		return control.TaskResult{}, err
	}
	defer directory.Remove()
	policy, err := r.Policy.ForTask(task.Name, directory.Path)
	if err != nil {
		return control.TaskResult{}, err
	}
	run := &report{task: task, agent: r.Policy, policy: policy}

	turn, err := r.awaitTurn(ctx, func() { progress(fmt.Sprintf("task %s is waiting for another task to end", task.Name)) })
	if ctx.Err() != nil && err != nil {
		run.stoppedBy = control.Cancelled
		return run.result(), nil
	} else if err != nil {
		return control.TaskResult{}, fmt.Errorf("can't take the workspace's task lock: %w", err)
	}
	defer turn.Close()
	markers, err := r.holdMarkers(turn, task)
	if err != nil {
		return control.TaskResult{}, fmt.Errorf("can't record the markers that the task might delete: %w", err)
	}

	quiet := reportProgress(task, progress)
	defer quiet()
	err = r.execute(ctx, run, directory)
	run.notes = r.restoreMarkers(turn, markers)
	if err != nil {
		return control.TaskResult{}, err
	}
	result := run.result()
	for _, refusal := range run.refused {
		r.Log(fmt.Sprintf("task %s was refused: %s %s: %s", task.Name, refusal.Op, r.Policy.Display(refusal.Path), r.Policy.Reason(refusal)))
	}
	r.Log(fmt.Sprintf("task %.200s: %s", fsutil.Printable(strings.Join(append([]string{task.Name}, query.Args...), " ")), result.Outcome))
	return result, nil
}

// admit returns the task as it is to be run.
func (r *Runner) admit(query control.TaskQuery) (guard.Task, error) {
	task, err := r.Policy.Task(fmt.Sprintf("%.100s", query.Name))
	if query.Strict {
		task.Output = guard.OutputRecords
	}
	switch {
	case err != nil || len(query.Args) == 0:
		return task, err
	case query.Strict:
		return task, errors.New("under --strict a task takes no arguments; give its name alone")
	case task.AllowArgs == "":
		return task, fmt.Errorf(`task %s takes no arguments; give its name alone, or ask the user to set its "allowArgs"`, task.Name)
	case len(query.Args) > maxArgs:
		return task, fmt.Errorf("a task takes at most %d arguments", maxArgs)
	}
	allowed, err := regexp.Compile(task.AllowArgs)
	if err != nil {
		return task, err
	}
	allowed.Longest()
	for _, arg := range query.Args {
		if len(arg) > maxArgBytes || strings.ContainsRune(arg, 0) || !slices.Equal(allowed.FindStringIndex(arg), []int{0, len(arg)}) {
			return task, fmt.Errorf("task %s does not take the argument %.100q; each must match %s in full", task.Name, arg, fsutil.Printable(task.AllowArgs))
		}
	}
	task.Args = slices.Concat(task.Args, query.Args)
	return task, nil
}

// reportProgress says now and then that the task still runs. The output itself has to wait: a line
// may turn out to be guarded only when the next one gives its location.
func reportProgress(task guard.Task, progress func(string)) (stop func()) {
	start, done, stopped := time.Now(), make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for wait := firstProgress; ; wait = laterProgress {
			select {
			case <-done:
				return
			case <-time.After(wait):
				progress(fmt.Sprintf("task %s is still running after %s (its limit is %s)", task.Name, time.Since(start).Round(time.Second), task.Timeout))
			}
		}
	}()
	return func() { close(done); <-stopped }
}

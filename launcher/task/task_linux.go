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
)

const (
	maxArgs     = 64
	maxArgBytes = 4096

	firstProgress = 3 * time.Second
	laterProgress = 15 * time.Second
)

// Run runs a task until it ends or ctx does, and returns once none of its processes is left. An
// error means that it was not run.
func (r *Runner) Run(ctx context.Context, query control.TaskQuery, progress func(text string)) (control.TaskResult, error) {
	agent := r.Policy()
	task, err := resolveQuery(agent, query)
	if err != nil {
		return control.TaskResult{}, err
	}
	directory, err := sessiondir.New(r.Environ)
	if err != nil {
		return control.TaskResult{}, err
	}
	defer directory.Remove()
	policy, err := agent.ForTask(task.Name, directory.Path)
	if err != nil {
		return control.TaskResult{}, err
	}
	run := &report{task: task, agent: agent, policy: policy, output: newCapture(task.MaxOutputBytes), started: time.Now()}

	result, err := r.runLocked(ctx, run, directory, progress)
	if errors.Is(err, context.Canceled) {
		run.stoppedBy = control.Cancelled
		return run.result(ctx), nil
	}
	if err != nil {
		return result, err
	}
	for _, refusal := range run.refused {
		r.Log(fmt.Sprintf("task %s was refused: %s %s: %s", task.Name, refusal.Op, agent.Display(refusal.Path), agent.Reason(refusal)))
	}
	r.Log(fmt.Sprintf("task %.200s: %s", fsutil.Printable(strings.Join(append([]string{task.Name}, query.Args...), " ")), result.Outcome))
	return result, nil
}

// runLocked keeps the lock until the output is filtered, since the next task may change the files.
func (r *Runner) runLocked(ctx context.Context, run *report, directory *sessiondir.Directory, progress func(string)) (result control.TaskResult, err error) {
	lock, err := r.awaitLock(ctx, func() { progress(fmt.Sprintf("task %s is waiting for another task to end", run.task.Name)) })
	if err != nil {
		return result, fmt.Errorf("can't take the workspace's task lock: %w", err)
	}
	defer lock.Close()
	markers, err := r.holdMarkers(ctx, run.agent, run.task.Grants)
	if err != nil {
		return result, fmt.Errorf("task %s was not run: %w", run.task.Name, err)
	}
	defer reportProgress(run.task, progress)()
	err = r.execute(ctx, run, directory)
	run.notes = markers.release()
	if err != nil {
		return result, err
	}
	// A reload may have guarded more of what the task could read.
	if agent := r.Policy(); agent != run.agent {
		run.agent = agent
		if run.policy, err = taskPolicy(agent, run.task, directory); err != nil {
			return result, err
		}
	}
	return run.result(ctx), nil
}

// runningTaskPolicy is the policy of a task that started as started says. It fails if a reload has
// removed the task.
func runningTaskPolicy(agent *guard.Policy, started guard.Task, directory *sessiondir.Directory) (*guard.Policy, error) {
	task, err := agent.Task(started.Name)
	if err != nil {
		return nil, err
	}
	task.Grants = keptGrants(started.Grants, task.Grants)
	return taskPolicy(agent, task, directory)
}

// taskPolicy uses the task's own grants, whatever the agent's policy now gives to that name.
func taskPolicy(agent *guard.Policy, task guard.Task, directory *sessiondir.Directory) (*guard.Policy, error) {
	if listed, err := agent.Task(task.Name); err != nil || !slices.Equal(listed.Grants, task.Grants) {
		agent = agent.Derive(func(p *guard.Policy) { p.Tasks = []guard.Task{task} })
	}
	return agent.ForTask(task.Name, directory.Path)
}

// resolveQuery checks the query's arguments, and returns the task with them added.
func resolveQuery(agent *guard.Policy, query control.TaskQuery) (guard.Task, error) {
	task, err := agent.Task(fmt.Sprintf("%.100s", query.Name))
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

// reportProgress says now and then that the task still runs. Its output comes as one result, at the end.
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

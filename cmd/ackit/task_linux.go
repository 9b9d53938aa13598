package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"ackit/guard"
	"ackit/launcher/control"
	"ackit/launcher/eventlog"
	"ackit/launcher/task"
	"ackit/sandbox"
)

func init() { extendLaunch(serveTasks) }

func serveTasks(l *launch) error {
	if l.Outer != nil {
		return nil // the outer launcher runs them
	}
	runner := &task.Runner{
		Policy: l.Policy, Mode: l.Mode, Environ: os.Environ(),
		Hold: func(dirs []string) { l.Sandbox.Hold(dirs) }, Warn: l.Warn,
		Log: func(text string) { l.Log(eventlog.Entry{Kind: eventlog.Notice, Message: text}) },
	}
	for _, note := range runner.Recover() {
		l.Warn(note)
	}
	control.Task.Handle(l.Control, func(ctx context.Context, caller control.Caller, query control.TaskQuery) (control.TaskResult, error) {
		if !l.Sandbox.Contains(caller.PID) {
			return control.TaskResult{}, errors.New("the caller is not part of this session; unset " + control.SessionVariable)
		}
		query.Strict = query.Strict || l.flags.strict
		return runner.Run(ctx, query, caller.Progress)
	})
	return nil
}

func (c taskCaller) runAlone(ctx context.Context, query control.TaskQuery, progress func(string)) (result control.TaskResult, err error) {
	mode, err := sandbox.ParseMode(c.mode)
	if err != nil {
		return result, err
	}
	policy := c.policy
	if policy == nil {
		if policy, err = c.flags.load(); err != nil {
			return result, err
		}
	}
	// Where no Landlock domain does so, this keeps the task out of our memory and environment.
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return result, fmt.Errorf("can't shield the launcher: %w", err)
	}
	return c.loneRunner(policy, mode).Run(ctx, query, progress)
}

// recoverMarkers does outside a session what a launch does first.
func (c taskCaller) recoverMarkers(ctx context.Context) {
	if !hasLauncher(ctx) {
		runner := c.loneRunner(c.policy, sandbox.Auto)
		for _, note := range runner.Recover() {
			runner.Warn(note)
		}
	}
}

func (c taskCaller) loneRunner(policy *guard.Policy, mode sandbox.Mode) *task.Runner {
	log := eventlog.For(os.Environ(), policy.Workspace)
	return &task.Runner{
		Policy: policy, Mode: mode, Environ: os.Environ(),
		Log:  func(text string) { _ = log.Append(eventlog.Entry{Kind: eventlog.Notice, Message: text}) }, // a log that can't be written stops nothing
		Warn: func(text string) { fmt.Fprintln(c.warnings, "ackit:", text) },
	}
}

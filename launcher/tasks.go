package launcher

import (
	"context"
	"errors"
	"syscall"

	"ackit/guard"
	"ackit/guard/fsutil"
	"ackit/internal/hint"
	"ackit/launcher/config"
	"ackit/launcher/control"
	"ackit/sandbox"
)

// A TaskCaller runs tasks through the session's launcher or, outside a session, by itself.
type TaskCaller struct {
	Config config.Options
	Mode   sandbox.Mode
	Policy *guard.Policy // if it is loaded already
	Warn   func(text string)
}

// Run runs a task until it ends or ctx does. An error means that it was not run.
func (c TaskCaller) Run(ctx context.Context, query control.TaskQuery, progress func(string)) (control.TaskResult, error) {
	if !control.HasLauncher(ctx) {
		return c.runAlone(ctx, query, progress)
	}
	if !c.Config.IsZero() || c.Mode != sandbox.Auto {
		return control.TaskResult{}, hint.Add(errors.New("inside a session, a task runs under the policy and the mode of the launch"), "leave out --policy, --workspace and --mode")
	}
	result, err := control.Task.Stream(ctx, control.Session(), query, progress)
	if ctx.Err() != nil { // hanging up has told the launcher to stop it
		return control.TaskResult{Outcome: control.Cancelled, Status: 128 + int(syscall.SIGINT), Verdict: "ackit: task " + fsutil.Printable(query.Name) + " was cancelled"}, nil
	}
	return result, err
}

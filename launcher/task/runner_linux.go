package task

import (
	"strings"

	"ackit/guard"
	"ackit/sandbox"
)

// A Runner runs the tasks and the tools of one session, or a single task outside any.
type Runner struct {
	// Policy returns the agent's, as it now is. It decides what the output may show.
	Policy func() *guard.Policy
	Mode   sandbox.Mode
	// Environ is the environment of a task: the session's at its start, never a caller's.
	Environ []string
	// Start starts a sandbox with all that the session's own has. It is the one place where the
	// session's handlers reach tasks and tools.
	Start func(*sandbox.Plan, sandbox.Command) (*sandbox.Session, error)

	// Log keeps a line for the user to look up.
	Log func(text string)
	// Warn tells the user of weakened protection.
	Warn func(text string)
}

// start runs a command under a task's or a tool's policy.
func (r *Runner) start(policy *guard.Policy, command sandbox.Command) (*sandbox.Session, error) {
	plan, err := sandbox.NewPlan(policy, r.Mode)
	if err != nil {
		return nil, err
	}
	if plan.Fallback != "" {
		r.Warn(strings.Join(append([]string{"falling back to " + string(plan.Mode) + " mode: " + plan.Fallback}, plan.Limits...), "\n  "))
	}
	return r.Start(plan, command)
}

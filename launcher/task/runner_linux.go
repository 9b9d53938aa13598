package task

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	"ackit/guard"
	"ackit/sandbox"
)

// A Runner runs the tasks and the tools of one session, or a single task outside any.
type Runner struct {
	// Policy returns the agent's, as it now is. It decides what the output may show.
	Policy func() *guard.Policy
	Mode   sandbox.Mode
	// Environ is the session's environment at its start. A task gets it, and tools are found on its PATH.
	Environ []string
	// Start starts a sandbox with the session's call-out handlers, network rules and git view.
	Start func(*sandbox.Plan, sandbox.Command) (*sandbox.Session, error)
	// Group is made by InstallTools. The session's own sandbox must join it, as tools do.
	Group *sandbox.Group

	// Log keeps a line for the user to look up.
	Log func(text string)
	// Warn tells the user of weakened protection.
	Warn func(text string)
	// Denied is told what a tool was refused.
	Denied func(sandbox.Denial)

	tools tools
	// starting is read-locked during each start, so that PolicyChanged misses no sandbox.
	starting sync.RWMutex
	mutex    sync.Mutex
	running  map[*sandbox.Session]*running
}

// running is what is kept about a sandbox while it runs.
type running struct {
	policyFrom func(agent *guard.Policy) (*guard.Policy, error)
	tools      []string     // the tools whose grants it has; empty for a task
	grants     []guard.Rule // theirs, as they were at its start
	isFiltered bool
}

// start runs a command in a new sandbox. The caller must call forget when that has ended.
func (r *Runner) start(command sandbox.Command, run *running) (*sandbox.Session, error) {
	r.starting.RLock()
	defer r.starting.RUnlock()
	policy, err := run.policyFrom(r.Policy())
	if err != nil {
		return nil, err
	}
	plan, err := sandbox.NewPlan(policy, r.Mode)
	if err != nil {
		return nil, err
	}
	if plan.Fallback != "" {
		r.Warn(strings.Join(append([]string{"falling back to " + string(plan.Mode) + " mode: " + plan.Fallback}, plan.Limits...), "\n  "))
	}
	session, err := r.Start(plan, command)
	if err != nil {
		return nil, err
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.running == nil {
		r.running = map[*sandbox.Session]*running{}
	}
	r.running[session] = run
	return session, nil
}

func (r *Runner) forget(session *sandbox.Session) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	delete(r.running, session)
}

func (r *Runner) snapshot() map[*sandbox.Session]*running {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return maps.Clone(r.running)
}

// allSandboxes is snapshot, but first waits for the sandboxes that are being started.
func (r *Runner) allSandboxes() map[*sandbox.Session]*running {
	r.starting.Lock()
	defer r.starting.Unlock()
	return r.snapshot()
}

// InTool reports whether a process belongs to a running tool.
func (r *Runner) InTool(pid int) bool {
	return toolOf(r.snapshot(), pid) != nil || toolOf(r.allSandboxes(), pid) != nil
}

func toolOf(sandboxes map[*sandbox.Session]*running, pid int) *running {
	for session, run := range sandboxes {
		if len(run.tools) > 0 && session.Contains(pid) {
			return run
		}
	}
	return nil
}

// PolicyChanged puts what Policy now returns in force in the running tasks and tools, and gives new
// tools their shims. A sandbox that can't take it is ended.
func (r *Runner) PolicyChanged() error {
	agent := r.Policy()
	for session, run := range r.allSandboxes() {
		policy, err := run.policyFrom(agent)
		if err == nil {
			err = session.SetPolicy(policy)
		}
		if err != nil && !errors.Is(err, sandbox.ErrEnded) {
			session.Kill()
		}
	}
	return r.updateShims(agent)
}

// keptGrants returns the grants that a run has after a reload: those of now that it also had at its
// start. It gains none, because its markers and its filter were set up for those of the start.
func keptGrants(atStart, now []guard.Rule) []guard.Rule {
	return slices.DeleteFunc(slices.Clone(now), func(grant guard.Rule) bool { return !hasGrant(atStart, grant) })
}

// hasGrant ignores the line of the policy file. A task's default grant has no entry, and lifts less.
func hasGrant(grants []guard.Rule, wanted guard.Rule) bool {
	return slices.ContainsFunc(grants, func(grant guard.Rule) bool {
		return grant.Effect == wanted.Effect && grant.Pattern() == wanted.Pattern() && grant.Source == wanted.Source &&
			(grant.Entry == "") == (wanted.Entry == "")
	})
}

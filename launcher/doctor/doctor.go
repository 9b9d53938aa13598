// Package doctor reports on this machine and on a policy, for `ackit doctor` and `ackit plan`.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"os"

	"ackit/guard"
	"ackit/guard/fsutil"
	"ackit/launcher/config"
	"ackit/launcher/control"
	"ackit/sandbox"
)

// A Health is the severity of a finding.
type Health string

// The levels, from best to worst.
const (
	OK            Health = "ok"
	Note          Health = "note"
	Degraded      Health = "degraded"
	Error         Health = "error"
	CannotEnforce Health = "cannot-enforce"
)

var exitStatuses = map[Health]int{Degraded: 1, Error: 2, CannotEnforce: 3}

// ExitStatus is doctor's exit status if this is the worst finding.
func (h Health) ExitStatus() int { return exitStatuses[h] }

// A Finding is one line of a report.
type Finding struct {
	Topic   string `json:"topic"`
	Status  Health `json:"status"`
	Message string `json:"message"`
}

// A Report is `ackit doctor --json`.
type Report struct {
	Status   Health       `json:"status"`
	Confined bool         `json:"confined"`
	Mode     sandbox.Mode `json:"mode"` // the session's, or what a launch here would get
	Findings []Finding    `json:"findings"`
}

func (r *Report) add(topic string, status Health, format string, args ...any) {
	r.Findings = append(r.Findings, Finding{topic, status, fmt.Sprintf(format, args...)})
	if exitStatuses[status] > exitStatuses[r.Status] {
		r.Status = status
	}
}

// Examine tests the kernel, the policy and the hooks.
func Examine(ctx context.Context, options config.Options) *Report {
	r := &Report{Status: OK}
	policy, policyErr := options.InForce(ctx)
	if outer, err := control.Enclosing(ctx); err == nil {
		r.Confined, r.Mode = true, sandbox.Mode(outer.Mode)
		r.add("session", OK, "this shell is confined, by session %s", outer.ID)
		r.addMode(enforcement{Mode: r.Mode, Limits: outer.Limits})
	} else {
		r.add("session", Note, "this shell is not confined; `ackit run -- COMMAND` confines a command")
		r.examineKernel(ctx, policy)
	}

	switch {
	case errors.Is(policyErr, guard.ErrNoWorkspace):
		r.add("policy", Note, "not looked at, because this directory is no workspace; %v", guard.ErrNoWorkspace)
	case policyErr != nil:
		r.add("policy", Error, "%v", policyErr)
	default:
		r.examinePolicy(policy)
		r.examineDesktop(policy)
		r.examineContext(policy)
		r.examineHooks(policy)
		r.examineInstalled(policy)
	}
	r.examineWrappers()
	return r
}

// examineKernel takes a nil policy if there is none to ask about.
func (r *Report) examineKernel(ctx context.Context, policy *guard.Policy) {
	if policy == nil {
		policy = &guard.Policy{Workspace: os.TempDir()}
	}
	planned := enforcementOf(policy, sandbox.Auto, false)
	if planned.Problem != "" {
		r.add("mode", CannotEnforce, "%s", planned.Problem)
		return
	}
	r.Mode = planned.Mode
	r.addMode(planned)

	program, err := os.Executable()
	if err != nil {
		r.add("self-test", Error, "can't find ackit's own program: %v", err)
		return
	}
	modes := []sandbox.Mode{planned.Mode}
	if planned.Mode == sandbox.Full {
		modes = append(modes, sandbox.Seccomp, sandbox.Landlock)
	}
	for _, mode := range modes {
		switch trials, err := SelfTest(ctx, program, string(mode)); {
		case err == nil:
			r.add("self-test", OK, "%s mode passed %d trials in a real session", mode, trials)
		case mode == planned.Mode:
			r.add("self-test", CannotEnforce, "%s mode failed: %v", mode, err)
		default:
			r.add("self-test", Degraded, "%s mode failed: %v", mode, err)
		}
	}
}

func (r *Report) addMode(planned enforcement) {
	status, message := OK, fmt.Sprintf("%s: %s", planned.Mode, ModeLayers[planned.Mode])
	if planned.LandlockABI > 0 {
		message += fmt.Sprintf(" (Landlock ABI %d)", planned.LandlockABI)
	}
	if planned.Mode != sandbox.Full {
		status = Degraded
	}
	if planned.Fallback != "" {
		message += ", because " + planned.Fallback
	}
	r.add("mode", status, "%s", message)
	for _, limit := range planned.Limits {
		r.add("mode", Note, "%s", limit)
	}
}

func (r *Report) examinePolicy(policy *guard.Policy) {
	if len(policy.Files) == 0 {
		r.add("policy", Note, "%s has no policy file, so only the built-in rules hold; `ackit init` writes one", fsutil.Printable(policy.Workspace))
	}
	for _, file := range policy.Files {
		r.add("policy", OK, "%s is valid", policy.Display(file))
	}
	for _, warning := range policyWarnings(policy, r.Mode) {
		r.add("policy", Degraded, "%s", warning)
	}
	r.examineEntries(policy)
}

// examineContext reports on the trusted sources and the stored sessions.
func (r *Report) examineContext(policy *guard.Policy) {
	degraded := func(problem string) { r.add("context", Degraded, "%s", problem) }
	manager := config.Lifecycle(policy, degraded)
	for _, problem := range manager.Sources.Problems() {
		degraded(problem)
	}
	if _, err := manager.Store.Sessions(); err != nil {
		degraded(fsutil.Printable(err.Error()))
	}
	if blocks := len(manager.Sources.Blocks); blocks > 0 {
		r.add("context", OK, "blocks declared: %d", blocks)
	}
}

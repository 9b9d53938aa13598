package doctor

import (
	"context"
	"slices"

	"ackit/guard"
	"ackit/launcher/config"
	"ackit/launcher/control"
	"ackit/launcher/tracked"
	"ackit/sandbox"
)

// A Plan is `ackit plan --json`.
type Plan struct {
	Workspace string   `json:"workspace"`
	Files     []string `json:"files"`
	// Session is set if this describes the session that the command runs in.
	Session string `json:"session,omitempty"`
	enforcement
	Agents      []string           `json:"agents"`
	Git         guard.GitAccess    `json:"git"`
	EnvDeny     []string           `json:"envDeny"`
	EnvAllow    []string           `json:"envAllow"`
	Withheld    []guard.Variable   `json:"withheld"`
	Credentials []guard.Credential `json:"credentials"`
	Tasks       []string           `json:"tasks"`
	Tools       []string           `json:"tools"`
	Mirrors     []string           `json:"mirrors"`
	Warnings    []string           `json:"warnings"`
	Rules       []guard.Rule       `json:"rules"`
	Network     Network            `json:"network"`
}

// enforcement is what this kernel makes of a policy.
type enforcement struct {
	Mode        sandbox.Mode `json:"mode"`               // empty if nothing can enforce it
	Problem     string       `json:"problem,omitempty"`  // why nothing can
	Fallback    string       `json:"fallback,omitempty"` // why auto did not choose full
	LandlockABI int          `json:"landlockABI,omitempty"`
	Limits      []string     `json:"limits"`
	Frozen      []string     `json:"frozen"`
}

// NewPlan describes the launch that the options would give or, with none set, the enclosing session.
func NewPlan(ctx context.Context, options config.Options, mode sandbox.Mode) (policy *guard.Policy, report Plan, err error) {
	outer, outside := control.Enclosing(ctx)
	if outside == nil && options.IsZero() {
		policy, report.Session = outer.Policy, outer.ID
	} else if policy, err = options.Policy(); err != nil {
		return nil, report, err
	}
	if outside != nil { // a session can start no sandbox to ask in
		if policy, err = config.WithRegistries(policy); err != nil {
			return nil, report, err
		}
	}
	report.Network = networkOf(&policy.Network)
	if outside == nil {
		report.enforcement = enforcement{Mode: sandbox.Mode(outer.Mode), Limits: outer.Limits}
	} else {
		report.enforcement = enforcementOf(policy, mode, true)
	}
	report.Workspace, report.Git, report.Rules = policy.Workspace, policy.Git, policy.Rules
	report.Files, report.EnvDeny, report.Warnings = policy.Files, policy.EnvDeny, policyWarnings(policy, report.Mode)
	report.EnvAllow, report.Withheld = policy.EnvAllow, append([]guard.Variable{}, policy.Withheld...)
	report.Credentials = append([]guard.Credential{}, policy.Credentials...)
	for _, agent := range policy.Agents {
		report.Agents = append(report.Agents, agent.Name)
	}
	for _, task := range policy.Tasks {
		report.Tasks = append(report.Tasks, task.Name)
		report.Rules = append(slices.Clip(report.Rules), task.Grants...)
	}
	for _, tool := range policy.Tools {
		report.Tools = append(report.Tools, tool.Commands()...)
		report.Rules = append(slices.Clip(report.Rules), tool.Grants...)
	}
	for _, mirror := range policy.Mirrors {
		report.Mirrors = append(report.Mirrors, mirror.Path)
	}
	// A list is never null in JSON.
	for _, list := range []*[]string{
		&report.Files, &report.Limits, &report.Frozen, &report.Agents, &report.EnvDeny, &report.EnvAllow, &report.Tasks, &report.Tools, &report.Mirrors, &report.Warnings,
	} {
		*list = append([]string{}, *list...)
	}
	return policy, report, nil
}

func policyWarnings(policy *guard.Policy, mode sandbox.Mode) []string {
	if mode != sandbox.Landlock {
		return policy.Warnings
	}
	if warning := tracked.Warning(policy); warning != "" {
		return append(slices.Clip(policy.Warnings), warning)
	}
	return policy.Warnings
}

// ModeLayers says in words what enforces each mode.
var ModeLayers = map[sandbox.Mode]string{
	sandbox.Full: "Landlock and the supervisor", sandbox.Seccomp: "the supervisor alone", sandbox.Landlock: "Landlock alone",
}

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"ackit/guard"
	"ackit/guard/fsutil"
	"ackit/integrations"
	"ackit/integrations/wrappers"
	"ackit/launcher"
	"ackit/launcher/doctor"
	"ackit/launcher/eventlog"
	"ackit/sandbox"
)

func init() {
	register(newDoctorCommand)
	register(func() *cobra.Command {
		return &cobra.Command{
			Use: doctor.ProbeCommand, Hidden: true,
			RunE: func(cmd *cobra.Command, _ []string) error { return doctor.Probe(cmd.OutOrStdout()) },
		}
	})
}

// A health is how a finding bears on the user.
type health string

const (
	healthOK       health = "ok"
	healthNote     health = "note"
	healthDegraded health = "degraded"
	healthError    health = "error"
	healthUnsafe   health = "cannot-enforce"
)

// healthStatus gives doctor's exit status: that of the worst finding.
var healthStatus = map[health]exitStatus{healthDegraded: 1, healthError: exitError, healthUnsafe: 3}

type finding struct {
	Topic   string `json:"topic"`
	Status  health `json:"status"`
	Message string `json:"message"`
}

// A doctorReport is `ackit doctor --json`.
type doctorReport struct {
	Status   health       `json:"status"`
	Confined bool         `json:"confined"`
	Mode     sandbox.Mode `json:"mode"` // the session's, or what a launch here would get
	Findings []finding    `json:"findings"`
}

func (r *doctorReport) add(topic string, status health, format string, args ...any) {
	r.Findings = append(r.Findings, finding{topic, status, fmt.Sprintf(format, args...)})
	if healthStatus[status] > healthStatus[r.Status] {
		r.Status = status
	}
}

func newDoctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "doctor",
		GroupID: groupInspect,
		Short:   "Test this machine, the policy and the hooks",
		Long: `Say whether this shell is confined, test each mode by running a real session in a
scratch directory, look for problems in the policy, and list each agent's hooks.

Exits 0 if all is well, 1 if protection is degraded, 2 on an error such as an
invalid policy, and 3 if nothing can enforce a policy here.`,
		Example: `  ackit doctor
  ackit doctor --json | jq .confined`,
		Args: cobra.NoArgs,
	}
	flags, asJSON := addLocationFlags(cmd), addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		report := examine(cmd.Context(), flags)
		if !*asJSON {
			printFindings(newPrinter(cmd.OutOrStdout()), report)
		} else if err := printJSON(cmd.OutOrStdout(), report); err != nil {
			return err
		}
		return healthStatus[report.Status]
	}
	return cmd
}

func examine(ctx context.Context, flags *policyFlags) *doctorReport {
	r := &doctorReport{Status: healthOK}
	policy, policyErr := flags.inForce(ctx)
	if outer, err := launcher.Enclosing(ctx); err == nil {
		r.Confined, r.Mode = true, sandbox.Mode(outer.Mode)
		r.add("session", healthOK, "this shell is confined, by session %s", outer.ID)
		r.addMode(enforcement{Mode: r.Mode, Limits: outer.Limits})
	} else {
		r.add("session", healthNote, "this shell is not confined; `ackit run -- COMMAND` confines a command")
		r.examineKernel(ctx, policy)
	}

	switch {
	case errors.Is(policyErr, guard.ErrNoWorkspace):
		r.add("policy", healthNote, "not looked at, because this directory is no workspace; %v", guard.ErrNoWorkspace)
	case policyErr != nil:
		r.add("policy", healthError, "%v", policyErr)
	default:
		r.examinePolicy(policy)
		r.examineContext(policy)
		r.examineHooks(policy)
		r.examineInstalled(policy)
	}
	r.examineWrappers()
	return r
}

// examineKernel takes a nil policy if there is none to ask about.
func (r *doctorReport) examineKernel(ctx context.Context, policy *guard.Policy) {
	if policy == nil {
		policy = &guard.Policy{Workspace: os.TempDir()}
	}
	planned := enforcementOf(policy, sandbox.Auto, false)
	if planned.Problem != "" {
		r.add("mode", healthUnsafe, "%s", planned.Problem)
		return
	}
	r.Mode = planned.Mode
	r.addMode(planned)

	program, err := os.Executable()
	if err != nil {
		r.add("self-test", healthError, "can't find ackit's own program: %v", err)
		return
	}
	modes := []sandbox.Mode{planned.Mode}
	if planned.Mode == sandbox.Full {
		modes = append(modes, sandbox.Seccomp, sandbox.Landlock)
	}
	for _, mode := range modes {
		switch trials, err := doctor.SelfTest(ctx, program, string(mode)); {
		case err == nil:
			r.add("self-test", healthOK, "%s mode passed %d trials in a real session", mode, trials)
		case mode == planned.Mode:
			r.add("self-test", healthUnsafe, "%s mode failed: %v", mode, err)
		default:
			r.add("self-test", healthDegraded, "%s mode failed: %v", mode, err)
		}
	}
}

func (r *doctorReport) addMode(planned enforcement) {
	status, message := healthOK, fmt.Sprintf("%s: %s", planned.Mode, modeLayers[planned.Mode])
	if planned.LandlockABI > 0 {
		message += fmt.Sprintf(" (Landlock ABI %d)", planned.LandlockABI)
	}
	if planned.Mode != sandbox.Full {
		status = healthDegraded
	}
	if planned.Fallback != "" {
		message += ", because " + planned.Fallback
	}
	r.add("mode", status, "%s", message)
	for _, limit := range planned.Limits {
		r.add("mode", healthNote, "%s", limit)
	}
}

func (r *doctorReport) examinePolicy(policy *guard.Policy) {
	if len(policy.Files) == 0 {
		r.add("policy", healthNote, "%s has no policy file, so only the built-in rules hold; `ackit init` writes one", fsutil.Printable(policy.Workspace))
	}
	for _, file := range policy.Files {
		r.add("policy", healthOK, "%s is valid", policy.Display(file))
	}
	for _, warning := range policyWarnings(policy) {
		r.add("policy", healthDegraded, "%s", warning)
	}
}

// examineHooks reports on the hosts that are on $PATH, or have hooks installed, or were seen here.
func (r *doctorReport) examineHooks(policy *guard.Policy) {
	log, before := eventlog.For(os.Environ(), policy.Workspace), len(r.Findings)
	for _, host := range integrations.Hosts() {
		installed, fired := host.Installed(policy.Workspace, os.Environ()), log.LastFired(host.Name)
		onPath := slices.ContainsFunc(host.Agent.Programs, func(program string) bool {
			program, _ = wrappers.Unwrap(program, os.Getenv("PATH"))
			_, err := exec.LookPath(program)
			recognised, _ := integrations.Recognise([]string{program})
			return err == nil && recognised == host
		})
		if !installed && !onPath && fired.IsZero() {
			continue
		}
		var facts []string
		if installed {
			facts = append(facts, "installed")
		}
		if host.Wire != nil {
			facts = append(facts, "wired by `ackit run`")
		}
		seen := "not yet seen firing here"
		if !fired.IsZero() {
			seen = "last seen firing " + fired.Local().Format(time.DateTime)
		}
		switch {
		case host.Dialect == nil:
			r.add("hooks", healthNote, "%s: has none, and is confined all the same", host.Title)
		case len(facts) == 0:
			r.add("hooks", healthNote, "%s: not installed; `ackit install %s` has refusals explained", host.Title, host.Name)
		case fired.IsZero() && installed && host.Lasting.Remaining != "":
			r.add("hooks", healthNote, "%s: %s; %s. %s", host.Title, strings.Join(facts, ", and "), seen, host.Lasting.Remaining)
		default:
			r.add("hooks", healthOK, "%s: %s; %s", host.Title, strings.Join(facts, ", and "), seen)
		}
	}
	if len(r.Findings) == before {
		r.add("hooks", healthNote, "no known agent is on $PATH; any command can be confined")
	}
}

func printFindings(out printer, report *doctorReport) {
	marks := map[health]string{
		healthOK: out.green("ok  "), healthNote: out.dim("note"), healthDegraded: out.yellow("warn"),
		healthError: out.red("FAIL"), healthUnsafe: out.red("FAIL"),
	}
	for _, f := range report.Findings {
		out.line("%s %s %s", marks[f.Status], out.bold(fmt.Sprintf("%-9s", f.Topic)), f.Message)
	}
	out.line("\n%s", map[health]string{
		healthOK:       out.green("All is well."),
		healthDegraded: out.yellow("ackit can enforce here, but see the warnings."),
		healthError:    out.red("Fix the error, then run `ackit doctor` again."),
		healthUnsafe:   out.red("ackit can't enforce a policy here."),
	}[report.Status])
}

package main

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"ackit/guard"
	"ackit/guard/fsutil"
	"ackit/integrations/install"
)

type installReport struct {
	Scope     string          `json:"scope"`
	DryRun    bool            `json:"dryRun"`
	Changes   []installChange `json:"changes"`
	TeamHooks []teamHook      `json:"teamHooks"`
	Notes     []string        `json:"notes"`
}

type installChange struct {
	*install.Change
	Diff string `json:"diff,omitempty"`
}

type teamHook struct {
	Event   string `json:"event"`
	Matcher string `json:"matcher,omitempty"`
	Command string `json:"command"`
	Source  string `json:"source"`
}

func reportInstall(cmd *cobra.Command, plan *install.Plan, dryRun, asJSON bool) error {
	report := installReport{"project", dryRun, []installChange{}, []teamHook{}, append([]string{}, plan.Notes...)}
	policy := plan.Policy
	if policy == nil {
		report.Scope, policy = "user", &guard.Policy{Workspace: os.DevNull, Home: os.Getenv("HOME")}
	}
	for _, change := range plan.Changes {
		report.Changes = append(report.Changes, installChange{Change: change})
		if dryRun {
			report.Changes[len(report.Changes)-1].Diff = change.Diff(policy.Display(change.Path))
		}
	}
	for _, hook := range plan.TeamHooks {
		report.TeamHooks = append(report.TeamHooks, teamHook{hook.Event, hook.Matcher, hook.Command, hook.Source})
	}
	if !asJSON {
		report.print(newPrinter(cmd.OutOrStdout()), policy.Display)
	} else if err := printJSON(cmd.OutOrStdout(), report); err != nil {
		return err
	}
	if slices.ContainsFunc(plan.Changes, func(c *install.Change) bool { return c.Action == install.Fail }) {
		return exitStatus(1)
	}
	return nil
}

func (r installReport) print(out printer, display func(string) string) {
	for _, change := range r.Changes {
		printDiff(out, change.Diff)
	}
	for _, change := range r.Changes {
		what := string(change.Part)
		if change.Part == install.PartHooks {
			what = strings.Join(change.Hosts, ", ") + " hooks"
		}
		out.line("%s %s %s", r.action(out, change.Action), display(change.Path), out.dim("("+what+")"))
		if change.Detail != "" {
			out.line("%-12s %s", "", fsutil.Printable(change.Detail))
		}
	}
	if len(r.Changes)+len(r.TeamHooks) == 0 {
		out.line("No file needs changing.")
	}
	if len(r.TeamHooks) > 0 {
		verb := "now run"
		if r.DryRun {
			verb = "would run"
		}
		out.line("\nThese hooks of the project's %s outside `ackit run` too, in the sandbox:", verb)
	}
	for _, hook := range r.TeamHooks {
		out.line("  %s: %s %s", fsutil.Printable(strings.TrimSpace(hook.Event+" "+hook.Matcher)),
			out.bold(fsutil.Printable(hook.Command)), out.dim("("+display(hook.Source)+")"))
	}
	if len(r.Notes) > 0 {
		out.line("")
	}
	for _, note := range r.Notes {
		out.line("%s %s", out.yellow("note:"), fsutil.Printable(note))
	}
}

func (r installReport) action(out printer, action install.Action) string {
	pad := func(word string) string { return fmt.Sprintf("%-12s", word) }
	switch {
	case action == install.Unchanged:
		return out.dim(pad("unchanged"))
	case action == install.Keep:
		return out.yellow(pad("left alone"))
	case action == install.Fail:
		return out.red(pad("can't edit"))
	case r.DryRun:
		return pad("would " + string(action))
	}
	return out.green(pad(strings.TrimSuffix(string(action), "e") + "ed"))
}

func printDiff(out printer, diff string) {
	for line := range strings.Lines(diff) {
		switch shown := fsutil.PrintableLine(strings.TrimRight(line, "\r\n")); line[0] {
		case '+':
			out.line("%s", out.green(shown))
		case '-':
			out.line("%s", out.red(shown))
		default:
			out.line("%s", shown)
		}
	}
	if diff != "" {
		out.line("")
	}
}

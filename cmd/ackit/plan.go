package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"ackit/guard"
	"ackit/guard/fsutil"
	"ackit/launcher/doctor"
	"ackit/sandbox"
)

func newPlanCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "plan [flags] [-- COMMAND [ARG...]]",
		GroupID: groupInspect,
		Short:   "Show every rule that a launch would have, and how it is enforced",
		Long: `Show what ` + "`ackit run`" + ` would do with the same flags and command: the mode, every
rule, built-in ones too, and anything that this kernel can't enforce. Nothing is
started. Inside a session, and with no flag or command, show that session.

Exits 0, or 2 on an error or if the launch could not be enforced.`,
		Example: `  ackit plan
  ackit plan -- claude              with that agent's state and control files
  ackit plan --mode landlock        with the directories that this mode freezes`,
	}
	flags, modeName, asJSON := addPolicyFlags(cmd), addModeFlag(cmd), addJSONFlag(cmd)
	all := cmd.Flags().Bool("all", false, "on a terminal too, list the rules about agents that are not being launched")
	cmd.Flags().SetInterspersed(false)
	cmd.RunE = func(cmd *cobra.Command, command []string) error {
		mode, err := sandbox.ParseMode(*modeName)
		if err != nil {
			return err
		}
		if len(command) > 0 {
			flags.Command = command
		}
		policy, report, err := doctor.NewPlan(cmd.Context(), *flags, mode)
		if err != nil {
			return err
		}
		warnOfSessions(cmd, policy)
		if *asJSON {
			err = printJSON(cmd.OutOrStdout(), report)
		} else {
			out := newPrinter(cmd.OutOrStdout())
			printOverview(out, policy, report)
			printHosts(out, policy, report.Network)
			printRules(out, policy, report, *all || !onTerminal(out.Writer))
		}
		if err == nil && report.Problem != "" {
			err = exitStatus(exitError)
		}
		return err
	}
	return cmd
}

// effectHeadings are in the order in which plan shows them.
var effectHeadings = []struct {
	effect  guard.Effect
	heading string
}{
	{guard.Guard, "Guarded: unreadable and unchangeable"},
	{guard.Mask, "Masked: readable with the secrets replaced, and unchangeable"},
	{guard.Except, "Excepted from a guard or a mask"},
	{guard.ReadOnly, "Read-only"},
	{guard.Control, "Control files: unchangeable"},
	{guard.Watched, "Watched: only the agent's own process may rewrite them"},
	{guard.Limit, "Writable only in the write roots"},
	{guard.WriteRoot, "Write roots"},
	{guard.Grant, "Also writable"},
	{guard.Scratch, "Scratch space"},
	{guard.Shield, "Not part of the scratch space above them"},
	{guard.Socket, "Outside sockets that may be reached"},
}

func printOverview(out printer, policy *guard.Policy, report doctor.Plan) {
	displayed := func(paths []string) (shown []string) {
		for _, path := range paths {
			shown = append(shown, policy.Display(path))
		}
		return shown
	}
	row := func(label string, values ...string) {
		if len(values) > 0 {
			out.line("%s %s", out.bold(fmt.Sprintf("%-10s", label)), fsutil.Printable(strings.Join(values, ", ")))
		}
	}
	if report.Session != "" {
		row("Session", report.Session)
	}
	row("Workspace", report.Workspace)
	row("Mirrors", displayed(report.Mirrors)...)
	row("Policy", cmp.Or(strings.Join(displayed(report.Files), ", "), "no file; `ackit init` writes one"))
	if report.Problem != "" {
		row("Mode", "none: "+report.Problem)
	} else {
		row("Mode", fmt.Sprintf("%s (%s)", report.Mode, doctor.ModeLayers[report.Mode]))
		if report.LandlockABI > 0 {
			row("Kernel", fmt.Sprint("Landlock ABI ", report.LandlockABI))
		}
	}
	row("Agents", report.Agents...)
	if policy.Repository != nil {
		row("Git", string(report.Git))
	}
	row("Unset", report.EnvDeny...)
	row("Withheld", policy.DescribeWithheld()...)
	row("Passed on", report.EnvAllow...)
	for _, credential := range report.Credentials {
		row("Login", credential.Name)
	}
	row("Tasks", report.Tasks...)
	row("Tools", report.Tools...)
	row("Network", networkSummary(report))
	row("Ports", portsOf(report.Network)...)
	if report.Fallback != "" {
		out.warn(fmt.Sprintf("falling back to %s mode: %s", report.Mode, report.Fallback))
	}
	out.warnings(report.Warnings)
	out.list("Limits of this mode on this kernel", report.Limits)
	out.list("Frozen directories", displayed(report.Frozen))
}

// printRules leaves out, unless asked for all, the hundreds that would push the user's own off the screen.
func printRules(out printer, policy *guard.Policy, report doctor.Plan, all bool) {
	shown := slices.DeleteFunc(slices.Clone(report.Rules), func(rule guard.Rule) bool {
		return !all && rule.Agent != "" && !slices.Contains(report.Agents, rule.Agent)
	})
	for _, builtIn := range []bool{false, true} {
		for _, section := range effectHeadings {
			rules := slices.DeleteFunc(slices.Clone(shown), func(rule guard.Rule) bool {
				return rule.Effect != section.effect || rule.Origin == guard.BuiltIn != builtIn
			})
			if builtIn {
				out.list("Built in. "+section.heading, builtInLines(out, policy, rules))
			} else {
				out.list(section.heading, ownLines(out, policy, rules))
			}
		}
	}
	if left := len(report.Rules) - len(shown); left > 0 {
		out.line("\n%d more built-in rules protect other agents' logins and settings; `ackit plan --all` lists them.", left)
	}
	out.line("\nEverything else is readable and unchangeable, except that a %s guards its directory.", guard.MarkerName)
}

func ownLines(out printer, policy *guard.Policy, rules []guard.Rule) (lines []string) {
	for _, rule := range rules {
		what, where := policy.Display(rule.Pattern()), policy.Display(rule.Where())
		if rule.Task != "" && rule.Entry == "" {
			what = "guarded directories in " + what
		}
		if rule.Tool {
			where += ", for the tool " + fsutil.Printable(rule.Task) + " only"
		} else if rule.Task != "" {
			where += ", for the task " + fsutil.Printable(rule.Task) + " only"
		}
		lines = append(lines, fmt.Sprintf("%-32s %s", what, out.dim(where)))
	}
	return lines
}

// builtInLines gathers the rules by purpose, and fills lines with their paths.
func builtInLines(out printer, policy *guard.Policy, rules []guard.Rule) (lines []string) {
	const width = 96
	var purposes []string
	paths := map[string][]string{}
	for _, rule := range rules {
		if paths[rule.Why] == nil {
			purposes = append(purposes, rule.Why)
		}
		if path := policy.Display(rule.Pattern()); !slices.Contains(paths[rule.Why], path) {
			paths[rule.Why] = append(paths[rule.Why], path)
		}
	}
	for _, purpose := range purposes {
		line, used := out.dim(purpose+":"), len(purpose)+1
		for _, path := range paths[purpose] {
			if used+2+len(path) > width {
				lines, line, used = append(lines, line), "", 0
			}
			line, used = line+"  "+path, used+2+len(path)
		}
		lines = append(lines, line)
	}
	return lines
}

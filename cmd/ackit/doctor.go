package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"ackit/launcher/doctor"
)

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
		report := doctor.Examine(cmd.Context(), *flags)
		if !*asJSON {
			printFindings(newPrinter(cmd.OutOrStdout()), report)
		} else if err := printJSON(cmd.OutOrStdout(), report); err != nil {
			return err
		}
		return exitStatus(report.Status.ExitStatus())
	}
	return cmd
}

func printFindings(out printer, report *doctor.Report) {
	marks := map[doctor.Health]string{
		doctor.OK: out.green("ok  "), doctor.Note: out.dim("note"), doctor.Degraded: out.yellow("warn"),
		doctor.Error: out.red("FAIL"), doctor.CannotEnforce: out.red("FAIL"),
	}
	for _, f := range report.Findings {
		out.line("%s %s %s", marks[f.Status], out.bold(fmt.Sprintf("%-9s", f.Topic)), f.Message)
	}
	out.line("\n%s", map[doctor.Health]string{
		doctor.OK:            out.green("All is well."),
		doctor.Degraded:      out.yellow("ackit can enforce here, but see the warnings."),
		doctor.Error:         out.red("Fix the error, then run `ackit doctor` again."),
		doctor.CannotEnforce: out.red("ackit can't enforce a policy here."),
	}[report.Status])
}

func newSelfTestCommand() *cobra.Command {
	return &cobra.Command{
		Use: doctor.ProbeCommand, Hidden: true,
		RunE: func(cmd *cobra.Command, _ []string) error { return doctor.Probe(cmd.OutOrStdout()) },
	}
}

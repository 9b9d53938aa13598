package main

import (
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"ackit/guard/fsutil"
	"ackit/lifecycle"
)

type sessionReport struct {
	lifecycle.Key
	Used     time.Time         `json:"used,omitzero"`
	Requests int               `json:"requests"`
	Blocks   []lifecycle.Entry `json:"blocks"`
}

func newContextListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "list",
		Short: "Show a session's blocks",
		Long:  "Show the blocks of the workspace's most recently used agent session, or of a new one if there is none.",
		Args:  cobra.NoArgs,
	}
	flags, asJSON, sessionID := addLocationFlags(cmd), addJSONFlag(cmd), addSessionFlag(cmd, "the most recently used")
	all := cmd.Flags().Bool("all", false, "show every session")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		manager, err := openLifecycle(cmd.Context(), flags, cmd.ErrOrStderr())
		if err != nil {
			return err
		}
		sessions, err := findSessions(cmd.Context(), manager, *sessionID)
		switch {
		case err != nil:
			return err
		case len(sessions) == 0:
			sessions = append(sessions, manager.NewSession())
		case !*all:
			sessions = sessions[:1]
		}
		for _, problem := range manager.Sources.Problems() {
			newPrinter(cmd.ErrOrStderr()).warn(problem)
		}
		reports := make([]sessionReport, len(sessions))
		for i, s := range sessions {
			reports[i] = sessionReport{s.Key, s.Used, s.Requests, append([]lifecycle.Entry{}, s.Blocks...)}
		}
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), reports)
		}
		return printSessions(newPrinter(cmd.OutOrStdout()), reports)
	}
	return cmd
}

func printSessions(out printer, reports []sessionReport) error {
	columns := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	table := printer{columns, out.colour}
	for _, report := range reports {
		if report.Used.IsZero() {
			table.line("%s", out.bold("No agent session yet. A new one starts with:"))
		} else {
			table.line("%s, last used %s", out.bold(fsutil.Printable(report.Host+" session "+report.Session)), report.Used.Local().Format(time.DateTime))
		}
		for _, block := range report.Blocks {
			status := out.green("active")
			if block.Discarded {
				status = out.yellow("discarded")
			}
			table.line("  %s\t%s\t%s:%d\t%d bytes", fsutil.Printable(block.ID), status, fsutil.Printable(block.Source), block.Line, len(block.Text))
		}
		if len(report.Blocks) == 0 {
			table.line("  no blocks")
		}
	}
	return columns.Flush()
}

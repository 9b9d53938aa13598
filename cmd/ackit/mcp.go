package main

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"ackit/integrations/mcp"
	"ackit/launcher"
	"ackit/launcher/control"
	"ackit/sandbox"
)

func newMCPCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "mcp",
		GroupID: groupAgent,
		Short:   "Serve the controlled tools over MCP",
		Long: `Serve the controlled tools to an MCP client on standard input and output: context_read,
_grep, _find, _list, _create, _overwrite, _edit, _delete and _move, and one for each task.

They decide as the sandbox does. Inside a session the launch's policy applies; outside,
that of the working directory, as it is when the server starts.`,
		Example: "  claude mcp add ackit -- ackit mcp",
		Args:    cobra.NoArgs,
	}
	flags := addLocationFlags(cmd)
	strict := cmd.Flags().Bool("strict", false, "let tasks take no arguments, and return only their records")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx, stop := untilSignalled(cmd.Context())
		defer stop()
		policy, err := flags.InForce(ctx)
		if err != nil {
			return err
		}
		caller := launcher.TaskCaller{Config: *flags, Mode: sandbox.Auto, Policy: policy, Warn: newPrinter(cmd.ErrOrStderr()).notice}
		caller.RecoverMarkers(ctx)
		return mcp.Server{
			Policy: policy, Version: buildVersion(), Strict: *strict,
			RunTask: func(ctx context.Context, name string, args []string, progress func(string)) (mcp.TaskResult, error) {
				result, err := caller.Run(ctx, control.TaskQuery{Name: name, Args: args, Strict: *strict}, progress)
				return mcp.TaskResult{Output: result.Output, Verdict: result.Verdict, Succeeded: result.Outcome == control.Succeeded}, err
			},
		}.Serve(ctx, os.Stdin, os.Stdout)
	}
	return cmd
}

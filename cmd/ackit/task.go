package main

import (
	"context"
	"fmt"
	"os/signal"
	"strings"
	"syscall"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"ackit/guard"
	"ackit/guard/fsutil"
	"ackit/internal/hint"
	"ackit/launcher"
	"ackit/launcher/config"
	"ackit/launcher/control"
	"ackit/sandbox"
)

func newTaskCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "task [NAME [ARG...]]",
		GroupID: groupRun,
		Short:   "Run a fixed command that may read guarded paths",
		Long: `Run one of the policy's "commands" in a sandbox of its own, where the guards in its
"reads" are lifted. What its output says about a guarded file is cut down to the
location. Each ARG must match its "allowArgs". Without a name, list the tasks.

Inside a session the launcher runs the task, under the policy of the launch.

Exits 0 if the task succeeded, and with its status or 1 if it failed. 122 means
malformed output, 123 too much output, 124 a timeout, 125 ackit's own failure,
126 or 127 that it did not start, and 130 that it was cancelled.`,
		Example: `  ackit task
  ackit task build
  ackit task test -run=TestParse`,
		Annotations: launches,
	}
	flags, modeName, asJSON := addLocationFlags(cmd), addModeFlag(cmd), addJSONFlag(cmd)
	cmd.Flags().SetInterspersed(false) // flags after the task's name are its own
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, _ string) (names []string, _ cobra.ShellCompDirective) {
		if policy, err := flags.InForce(cmd.Context()); err == nil && len(args) == 0 {
			for _, task := range policy.Tasks {
				names = append(names, task.Name+"\t"+commandLineOf(task))
			}
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return listTasks(cmd, flags, *asJSON)
		}
		mode, err := sandbox.ParseMode(*modeName)
		if err != nil {
			return err
		}
		query := control.TaskQuery{Name: args[0], Args: args[1:]}
		if len(query.Args) > 0 && query.Args[0] == "--" {
			query.Args = query.Args[1:]
		}
		ctx, stop := untilSignalled(cmd.Context())
		defer stop()
		notice := newPrinter(cmd.ErrOrStderr()).notice
		result, err := launcher.TaskCaller{Config: *flags, Mode: mode, Warn: notice}.Run(ctx, query, notice)
		switch {
		case err != nil:
			return err
		case *asJSON:
			if err := printJSON(cmd.OutOrStdout(), result); err != nil {
				return err
			}
		default:
			fmt.Fprint(cmd.OutOrStdout(), result.Output)
			fmt.Fprintln(cmd.ErrOrStderr(), result.Verdict)
		}
		return exitStatus(result.Status)
	}
	return cmd
}

// untilSignalled lets a running task be stopped, and its markers restored, before ackit ends.
func untilSignalled(ctx context.Context) (context.Context, context.CancelFunc) {
	return signal.NotifyContext(ctx, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
}

type listedTask struct {
	Name      string           `json:"name"`
	Command   []string         `json:"command"`
	AllowArgs string           `json:"allowArgs,omitempty"`
	Output    guard.TaskOutput `json:"output"`
}

func listTasks(cmd *cobra.Command, flags *config.Options, asJSON bool) error {
	policy, err := flags.InForce(cmd.Context())
	if err != nil {
		return err
	}
	if asJSON {
		listed := []listedTask{}
		for _, task := range policy.Tasks {
			listed = append(listed, listedTask{task.Name, append([]string{task.Executable}, task.Args...), task.AllowArgs, task.Output})
		}
		return printJSON(cmd.OutOrStdout(), listed)
	}
	var tools []string
	for _, tool := range policy.Tools {
		tools = append(tools, tool.Commands()...)
	}
	if len(tools) > 0 {
		fmt.Fprintf(cmd.ErrOrStderr(), "ackit: in a session, type these tools as usual; they need no task: %s\n", fsutil.Printable(strings.Join(tools, ", ")))
	} else if len(policy.Tasks) == 0 {
		fmt.Fprintf(cmd.ErrOrStderr(), "ackit: the policy has no tasks; they go under \"commands\" in %s\n", guard.PolicyFileName)
	}
	table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
	for _, task := range policy.Tasks {
		line := commandLineOf(task)
		if task.AllowArgs != "" {
			line += "  [ARG...] matching " + fsutil.Printable(task.AllowArgs)
		}
		fmt.Fprintf(table, "%s\t%s\n", task.Name, line)
	}
	return table.Flush()
}

func commandLineOf(task guard.Task) string {
	words := []string{hint.ShellWord(task.Executable)}
	for _, arg := range task.Args {
		words = append(words, hint.ShellWord(arg))
	}
	return strings.Join(words, " ")
}

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"ackit/guard"
	"ackit/guard/fsutil"
	"ackit/launcher/control"
	"ackit/sandbox"
)

func init() { register(newTaskCommand) }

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
	flags, mode, asJSON := addLocationFlags(cmd), addModeFlag(cmd), addJSONFlag(cmd)
	cmd.Flags().SetInterspersed(false) // flags after the task's name are its own
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, _ string) (names []string, _ cobra.ShellCompDirective) {
		if policy, err := flags.inForce(cmd.Context()); err == nil && len(args) == 0 {
			for _, task := range policy.Tasks {
				names = append(names, task.Name+"\t"+commandLineOf(task))
			}
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		recoverSessionVariable()
		if len(args) == 0 {
			return listTasks(cmd, flags, *asJSON)
		}
		query := control.TaskQuery{Name: args[0], Args: args[1:]}
		if len(query.Args) > 0 && query.Args[0] == "--" {
			query.Args = query.Args[1:]
		}
		ctx, stop := untilSignalled(cmd.Context())
		defer stop()
		result, err := taskCaller{flags: flags, mode: *mode, warnings: cmd.ErrOrStderr()}.run(ctx, query, func(text string) {
			fmt.Fprintln(cmd.ErrOrStderr(), "ackit:", text)
		})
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

// recoverSessionVariable finds the session by its private $TMPDIR, which is among the few variables
// that hosts pass on to an MCP server.
func recoverSessionVariable() {
	if session := filepath.Dir(os.Getenv("TMPDIR")); control.Session() == "" && filepath.Dir(session) == guard.SessionsDir(os.Environ()) {
		os.Setenv(control.SessionVariable, session)
	}
}

// untilSignalled lets a running task be stopped, and its markers restored, before ackit ends.
func untilSignalled(ctx context.Context) (context.Context, context.CancelFunc) {
	return signal.NotifyContext(ctx, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
}

// A taskCaller runs tasks through the session's launcher or, outside a session, by itself.
type taskCaller struct {
	flags    *policyFlags
	mode     string
	warnings io.Writer
	policy   *guard.Policy // if it is loaded already
}

func (c taskCaller) run(ctx context.Context, query control.TaskQuery, progress func(string)) (control.TaskResult, error) {
	if !hasLauncher(ctx) {
		return c.runAlone(ctx, query, progress)
	}
	if !c.flags.areUnset() || c.mode != string(sandbox.Auto) {
		return control.TaskResult{}, withHint(errors.New("inside a session, a task runs under the policy and the mode of the launch"), "leave out --policy, --workspace and --mode")
	}
	result, err := control.Task.Stream(ctx, control.Session(), query, progress)
	if ctx.Err() != nil { // hanging up has told the launcher to stop it
		return control.TaskResult{Outcome: control.Cancelled, Status: 128 + int(syscall.SIGINT), Verdict: "ackit: task " + fsutil.Printable(query.Name) + " was cancelled"}, nil
	}
	return result, err
}

func hasLauncher(ctx context.Context) bool {
	_, err := control.Status.Call(ctx, control.Session(), control.None{})
	return !errors.Is(err, control.ErrNoSession)
}

type listedTask struct {
	Name      string           `json:"name"`
	Command   []string         `json:"command"`
	AllowArgs string           `json:"allowArgs,omitempty"`
	Output    guard.TaskOutput `json:"output"`
}

func listTasks(cmd *cobra.Command, flags *policyFlags, asJSON bool) error {
	policy, err := flags.inForce(cmd.Context())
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
	if len(policy.Tasks) == 0 {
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
	words := []string{shellWord(task.Executable)}
	for _, arg := range task.Args {
		words = append(words, shellWord(arg))
	}
	return strings.Join(words, " ")
}

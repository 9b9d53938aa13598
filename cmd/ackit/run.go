package main

import (
	"context"
	"errors"
	"runtime/debug"
	"time"

	"github.com/spf13/cobra"

	"ackit/internal/hint"
	"ackit/launcher"
	"ackit/launcher/config"
	"ackit/sandbox"
)

// launchFlags are the flags of `run` and `entrypoint`.
type launchFlags struct {
	launcher.Options
	config *config.Options
	mode   *string
}

func newRunCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "run [flags] -- COMMAND [ARG...]",
		GroupID: groupRun,
		Short:   "Confine a command, and wire the hooks of the agent that it starts",
		Long: `Run a command so that neither it nor anything that it starts can read guarded paths
or write outside the write roots. A known agent also gets its state directories,
and hooks that tell the model why something was refused.

Ends as the command did, by exit status or by signal. 125 is ackit's own failure,
126 means that the command is not executable, and 127 that it was not found.`,
		Example: `  ackit run -- claude
  ackit run --deny-read '**/.env' --write ../shared -- codex
  ackit run --agent crush -- bash     a shell from which to start an agent`,
	}
	flags := addLaunchFlags(cmd)
	cmd.RunE = flags.runWith(launcher.Run)
	return cmd
}

// addLaunchFlags makes cmd a command that launches its arguments.
func addLaunchFlags(cmd *cobra.Command) *launchFlags {
	f, flags := &launchFlags{config: addPolicyFlags(cmd), mode: addModeFlag(cmd)}, cmd.Flags()
	flags.BoolVar(&f.NoHooks, "no-hooks", false, "confine the agent, but wire no hooks")
	flags.BoolVar(&f.NoRecord, "no-record", false, "keep no record for ackit changes and ackit undo")
	flags.BoolVar(&f.Strict, "strict", false, "leave the model only ackit's controlled tools")
	flags.BoolVar(&f.Gateway, "gateway", false, "pass the agent's model requests through the context lifecycle")
	flags.StringVar(&f.config.Trace, "trace", "", "with --gateway, append each request as the provider gets it to `FILE`, as JSON Lines")
	flags.BoolVarP(&f.Quiet, "quiet", "q", false, "print no warnings or summary, except about weakened protection")
	flags.SetInterspersed(false) // flags after the command's name are its own
	cmd.Annotations = launches
	cmd.Args = func(cmd *cobra.Command, command []string) error {
		if len(command) == 0 {
			return hint.Add(errors.New("no command to run"), "for example: %s -- claude", cmd.CommandPath())
		}
		return nil
	}
	return f
}

// runWith returns a RunE that launches its arguments, and ends this process as they ended.
func (f *launchFlags) runWith(launch func(context.Context, launcher.Options) (sandbox.Exit, error)) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, command []string) (err error) {
		if f.Mode, err = sandbox.ParseMode(*f.mode); err != nil {
			return err
		}
		postponeCollection()
		f.config.Command = command
		f.Config, f.Print = *f.config, newPrinter(cmd.ErrOrStderr()).notice
		f.Attended = onTerminal(cmd.ErrOrStderr())
		exit, err := launch(cmd.Context(), f.Options)
		if err == nil {
			launcher.Exit(exit)
		}
		return err
	}
}

// postponeCollection spares a launch its garbage collection, by letting the heap grow to 8 MB at first.
func postponeCollection() {
	const percent, launchTime = 200, 200 * time.Millisecond
	usual := debug.SetGCPercent(percent)
	time.AfterFunc(launchTime, func() { debug.SetGCPercent(usual) })
}

func addModeFlag(cmd *cobra.Command) *string {
	mode := cmd.Flags().String("mode", string(sandbox.Auto), "enforce with `MODE`: auto, full, seccomp or landlock")
	_ = cmd.RegisterFlagCompletionFunc("mode", cobra.FixedCompletions([]string{
		"auto\tthe first of the others that works here", "full\tLandlock and the supervisor",
		"seccomp\tthe supervisor alone", "landlock\tLandlock alone",
	}, cobra.ShellCompDirectiveNoFileComp))
	return mode
}

package main

import (
	"runtime"
	"runtime/debug"
	"slices"

	"ackit/integrations/hosts"
	"ackit/internal/hint"

	"github.com/spf13/cobra"
)

// version is set for releases with -ldflags "-X main.version=...".
var version string

// The headings of `ackit --help`, for a command's GroupID.
const (
	groupRun     = "run"
	groupInspect = "inspect"
	groupSetUp   = "setup"
	groupAgent   = "agent"
)

// commands are all of ackit's top-level commands.
func commands() []*cobra.Command {
	return append([]*cobra.Command{
		newRunCommand(),
		newEntrypointCommand(),
		newTaskCommand(),
		newAllowCommand(),
		newReloadCommand(),
		newUndoCommand(),

		newCheckCommand(),
		newPlanCommand(),
		newLogCommand(),
		newChangesCommand(),
		newDoctorCommand(),
		newContextCommand(),

		newInitCommand(),
		newMarkCommand(),
		newUnmarkCommand(),
		newInstallCommand(),
		newUpdateCommand(),
		newUninstallCommand(),

		newHookCommand(),
		newMCPCommand(),

		newSelfTestCommand(),
	}, releaseCommands()...)
}

// commandsFor spares each launch and each tool call the building of the other commands.
func commandsFor(args []string) []*cobra.Command {
	if len(args) > 0 {
		switch args[0] {
		case "run":
			return []*cobra.Command{newRunCommand()}
		case "hook":
			return []*cobra.Command{newHookCommand()}
		}
	}
	return commands()
}

func newRootCommand(commands ...*cobra.Command) *cobra.Command {
	root := &cobra.Command{
		Use:   "ackit",
		Short: "Keep a coding agent out of guarded paths, and tell it why",
		Long: `ackit starts a coding agent so that neither it, its shell nor its subagents can
read guarded paths or write outside the write roots. The kernel enforces; hooks
tell the model why, and what to use instead.`,
		Example: `  ackit init                 write a starter policy
  ackit run -- claude        start an agent under it
  ackit check read .env      ask whether a path is guarded, and why
  ackit allow                grant what was refused, without a restart
  ackit changes              see what the agent changed`,
		Version:       buildVersion() + " " + runtime.GOOS + "/" + runtime.GOARCH,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("ackit {{.Version}}\n")
	root.SetFlagErrorFunc(usageError)
	root.AddGroup(
		&cobra.Group{ID: groupRun, Title: "Run:"},
		&cobra.Group{ID: groupInspect, Title: "Inspect:"},
		&cobra.Group{ID: groupSetUp, Title: "Set up:"},
		&cobra.Group{ID: groupAgent, Title: "For agents and their hosts:"},
	)
	root.AddCommand(commands...)
	return root
}

// execute runs one command line and returns its exit status.
func execute(args []string) int {
	root := newRootCommand(commandsFor(args)...)
	root.SetArgs(args)
	cmd, err := root.ExecuteC()
	if err != nil && len(args) > 0 && cmd == root && slices.Contains(hosts.Names(), args[0]) {
		err = hint.Add(err, "to start it confined: ackit run -- %s", args[0])
	}
	return reportError(cmd, err)
}

func buildVersion() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

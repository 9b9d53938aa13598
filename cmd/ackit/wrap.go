package main

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"ackit/guard/fsutil"
	"ackit/integrations/hosts"
	"ackit/integrations/wrappers"
	"ackit/internal/hint"
	"ackit/launcher/doctor"
)

// addWrapFlags gives `install` or `uninstall` a --wrap that runs action in place of its usual job.
func addWrapFlags(cmd *cobra.Command, usage string, action func(out printer, dir string, names []string) error) {
	wrap := cmd.Flags().Bool("wrap", false, usage)
	dir := cmd.Flags().String("wrap-dir", "", "with --wrap, the `DIR` of the wrappers (default ~/.local/share/ackit/bin)")
	_ = cmd.MarkFlagDirname("wrap-dir")
	for _, other := range []string{"project", "workspace", "skills", "team-hooks", "force"} {
		cmd.MarkFlagsMutuallyExclusive("wrap", other)
	}
	usual := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, hostNames []string) error {
		if !*wrap {
			if *dir != "" {
				return usageError(cmd, errors.New("--wrap-dir needs --wrap"))
			}
			return usual(cmd, hostNames)
		}
		names, err := agentCommands(hostNames)
		if err != nil {
			return err
		}
		if *dir == "" {
			if *dir, err = wrappers.DefaultDir(); err != nil {
				return hint.Add(err, "name a directory with --wrap-dir")
			}
		}
		absolute, err := filepath.Abs(*dir)
		if err != nil {
			return err
		}
		return action(newPrinter(cmd.OutOrStdout()), absolute, names)
	}
}

// agentCommands returns what people type to start the named hosts, or any host.
func agentCommands(hostNames []string) (names []string, err error) {
	if len(hostNames) == 0 {
		hostNames = hosts.Names()
	}
	for _, name := range hostNames {
		host, err := hosts.Lookup(name)
		if err != nil {
			return nil, err
		}
		if len(host.Agent.Programs) > 0 {
			names = append(names, host.Agent.Programs[0])
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

func installWrappers(out printer, dir string, names []string) error {
	if runtime.GOOS != "linux" {
		return errors.New("wrappers would confine the agents, which needs Linux")
	}
	ackit, err := doctor.InstalledPath()
	if err != nil {
		return err
	}
	if err := wrappers.Install(dir, ackit, names); err != nil {
		return err
	}
	out.line("Wrapped in %s: %s", fsutil.Printable(dir), strings.Join(names, " "))
	if !slices.Contains(wrappers.Dirs(os.Getenv("PATH")), dir) {
		out.line("\nTo use them, add this line to the end of ~/.bashrc or ~/.zshrc, and start a new shell:\n  . %s",
			hint.ShellWord(filepath.Join(dir, wrappers.ShellFile)))
		out.line("For fish, source %s instead.", wrappers.FishFile)
	}
	return nil
}

func removeWrappers(out printer, dir string, names []string) error {
	present := slices.DeleteFunc(wrappers.Installed(dir), func(name string) bool { return !slices.Contains(names, name) })
	if len(present) == 0 {
		out.line("No such wrappers in %s", fsutil.Printable(dir))
		return nil
	}
	if err := wrappers.Remove(dir, present); err != nil {
		return err
	}
	out.line("Removed from %s: %s", fsutil.Printable(dir), strings.Join(present, " "))
	if len(wrappers.Installed(dir)) == 0 {
		out.line("Take the line that sources %s out of your shell's start-up file, and start a new shell.", wrappers.ShellFile)
	}
	return nil
}

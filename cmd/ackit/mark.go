package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"ackit/guard"
	"ackit/guard/files"
	"ackit/guard/fsutil"
	"ackit/internal/hint"
	"ackit/launcher/config"
	"ackit/launcher/control"
)

// maxMarkerText is as much of a marker as a refusal shows.
const maxMarkerText = 1 << 10

func newMarkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "mark DIR",
		GroupID: groupSetUp,
		Short:   "Guard a directory with a marker file",
		Long: `Put a ` + guard.MarkerName + ` file in a directory of the workspace. The directory is
guarded at once, in running sessions too, and the marker's text tells the model
what to use instead. Without -m, a marker that is there keeps its text.`,
		Example: `  ackit mark generated/client -m "Generated. Read docs/api.md instead."`,
	}
	flags := addMarkerFlags(cmd)
	message := cmd.Flags().StringP("message", "m", "", "tell the model `TEXT` when it is refused")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		text := strings.TrimSpace(*message)
		if len(text) > maxMarkerText || !utf8.ValidString(text) {
			return hint.Add(fmt.Errorf("the message must be UTF-8 text of at most %d bytes", maxMarkerText), "put the details in a file that the agent may read, and name that")
		}
		workspace, dir, err := findMarkable(cmd, flags, args[0])
		if err != nil {
			return err
		}
		name := workspace.Policy.Display(dir)
		if _, exists := workspace.Marker(dir); exists && !cmd.Flags().Changed("message") {
			fmt.Fprintf(cmd.OutOrStdout(), "%s is marked already\n", name)
			return nil
		}
		if dir == workspace.Policy.Workspace {
			return hint.Add(errors.New("a marker there would guard the whole workspace"), "name a directory inside it")
		}
		if text != "" {
			text += "\n"
		}
		if err := workspace.Mark(dir, text); err != nil {
			return err
		}
		fmt.Fprintf(cmd.OutOrStdout(), "marked %s\n", name)
		if decision := workspace.Policy.Check(guard.Read, dir); decision.Allowed {
			newPrinter(cmd.ErrOrStderr()).warn(name + " stays readable: " + workspace.Policy.Reason(decision))
		}
		return nil
	}
	return cmd
}

func newUnmarkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "unmark DIR",
		GroupID: groupSetUp,
		Short:   "Remove a directory's marker file",
		Long:    "Remove the " + guard.MarkerName + " file of a directory, and say if something else still guards it.",
		Example: "  ackit unmark generated/client",
	}
	flags := addMarkerFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		workspace, dir, err := findMarkable(cmd, flags, args[0])
		if err != nil {
			return err
		}
		name := workspace.Policy.Display(dir)
		switch wasMarked, err := workspace.Unmark(dir); {
		case err != nil:
			return err
		case wasMarked:
			fmt.Fprintf(cmd.OutOrStdout(), "unmarked %s\n", name)
		default:
			fmt.Fprintf(cmd.OutOrStdout(), "%s has no marker\n", name)
		}
		if decision := workspace.Policy.Check(guard.Read, dir); !decision.Allowed {
			newPrinter(cmd.ErrOrStderr()).warn(name + " is still " + workspace.Policy.Reason(decision))
		}
		return nil
	}
	return cmd
}

// addMarkerFlags makes cmd a command that takes one directory.
func addMarkerFlags(cmd *cobra.Command) *config.Options {
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if len(args) != 1 || args[0] == "" {
			return usageError(cmd, errors.New("name one directory"))
		}
		return nil
	}
	cmd.ValidArgsFunction = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
	return addLocationFlags(cmd)
}

// findMarkable returns the real path of a directory whose marker the user may change.
func findMarkable(cmd *cobra.Command, flags *config.Options, name string) (workspace files.Workspace, dir string, err error) {
	if control.InSession(cmd.Context()) {
		return workspace, "", hint.Add(errors.New("markers can't be changed from inside a session"), "ask the user to run this in another terminal")
	}
	if workspace.Policy, err = flags.Policy(); err != nil {
		return workspace, "", err
	}
	if dir, err = filepath.Abs(name); err != nil {
		return workspace, "", err
	}
	dir = workspace.Policy.Check(guard.Read, dir).Path
	switch info, err := os.Stat(dir); {
	case err != nil:
		return workspace, "", hint.Add(fmt.Errorf("%s: %w", fsutil.Printable(name), errors.Unwrap(err)), "check the path, or create the directory first")
	case !info.IsDir():
		return workspace, "", hint.Add(fmt.Errorf("%s is not a directory", fsutil.Printable(name)), `guard a single file under "readGuard.paths" in %s`, guard.PolicyFileName)
	case !guard.Within(dir, workspace.Policy.Workspace):
		return workspace, "", hint.Add(fmt.Errorf("%s is outside the workspace, %s, where markers don't count", fsutil.Printable(dir), fsutil.Printable(workspace.Policy.Workspace)),
			"run this from that project, or guard it with --deny-read")
	}
	return workspace, dir, nil
}

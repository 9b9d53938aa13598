package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"syscall"

	"github.com/spf13/cobra"

	"ackit/guard/fsutil"
	"ackit/lifecycle"
)

func newContextOnceCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "once -- COMMAND [ARG...]",
		Short: "Run a command, and mark its output as ephemeral",
		Long: `Print the line ` + lifecycle.EphemeralTag + `, then run the command. The model sees the output
for one response; later requests carry a short tombstone in its place.

Ends as the command did. 126 means that it is not executable, and 127 that it was not found.`,
		Example:     "  ackit context once -- go test ./...",
		Annotations: launches,
		Args:        cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, command []string) error {
			path, err := exec.LookPath(command[0])
			if err == nil {
				if _, err := fmt.Fprintln(cmd.OutOrStdout(), lifecycle.EphemeralTag); err != nil {
					return err
				}
				err = syscall.Exec(path, command, os.Environ())
			}
			out := newPrinter(cmd.ErrOrStderr())
			out.line("%s can't run %s: %s", out.red("ackit:"), fsutil.Printable(command[0]), innermost(err))
			if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
				return exitStatus(127)
			}
			return exitStatus(126)
		},
	}
	cmd.Flags().SetInterspersed(false) // flags after the command's name are its own
	return cmd
}

func innermost(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}

package main

import (
	"github.com/spf13/cobra"

	"ackit/integrations/install"
)

func newUninstallCommand() *cobra.Command {
	flags := installFlags{ignoresFaults: true}
	cmd := &cobra.Command{
		Use:   "uninstall [HOST...]",
		Short: "Remove what install wrote",
		Long: `Remove ackit's hooks, skill and instructions, for the named hosts or for all.
A file that nothing else has changed is restored byte for byte. The policy stays.

Exit status: 0 done, 1 a file could not be edited, 2 error.`,
		RunE: flags.run(install.Uninstall),
	}
	flags.add(cmd)
	addWrapFlags(cmd, "instead, remove the wrappers", removeWrappers)
	cmd.MarkFlagsMutuallyExclusive("wrap", "dry-run")
	cmd.MarkFlagsMutuallyExclusive("wrap", "json")
	return cmd
}

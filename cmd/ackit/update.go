package main

import (
	"github.com/spf13/cobra"

	"ackit/integrations/install"
)

func newUpdateCommand() *cobra.Command {
	var flags installFlags
	cmd := &cobra.Command{
		Use:   "update [HOST...]",
		Short: "Bring installed hooks, skills and instructions up to this version",
		Long: `Rewrite what ` + "`ackit install`" + ` wrote, as this version of ackit would write it.
What you have removed stays removed. It does not replace ackit itself.

Exit status: 0 done, 1 a file could not be edited, 2 error.`,
		RunE: flags.run(install.Update),
	}
	flags.add(cmd)
	return cmd
}

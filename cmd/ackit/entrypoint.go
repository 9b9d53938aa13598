package main

import (
	"context"
	"fmt"
	"time"

	"ackit/launcher"
	"ackit/sandbox"

	"github.com/spf13/cobra"
)

func newEntrypointCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "entrypoint [flags] -- COMMAND [ARG...]",
		GroupID: groupRun,
		Short:   "Confine a command as a container's first process",
		Long: `Like run, but fit to be PID 1: it reaps orphans and passes signals on. It finds a
temporary directory and a home where the container has none. If the command is not
an agent, the session is prepared for each installed agent that has a wrapper.

Ends with the command's exit status, or 128 plus the signal that ended it. What
"docker exec" starts is not a child of this process, and is not confined by it.`,
		Example: `  ENTRYPOINT ["ackit", "entrypoint", "--"]
  ENTRYPOINT ["ackit", "entrypoint", "--user", "node", "--", "claude"]`,
	}
	flags := addLaunchFlags(cmd)
	var container launcher.ContainerOptions
	user := cmd.Flags().String("user", "", "first become `USER`: a name or a number, with an optional :GROUP")
	cmd.Flags().DurationVar(&container.StopTimeout, "stop-timeout", 5*time.Second, "as PID 1, end a command that outlives SIGTERM by `DURATION`; 0 waits for ever")
	cmd.RunE = flags.runWith(func(ctx context.Context, options launcher.Options) (sandbox.Exit, error) {
		if container.StopTimeout < 0 {
			return sandbox.Exit{}, usageError(cmd, fmt.Errorf("--stop-timeout %s is negative", container.StopTimeout))
		}
		if cmd.Flags().Changed("user") {
			container.User = user
		}
		return launcher.Entrypoint(ctx, options, container)
	})
	return cmd
}

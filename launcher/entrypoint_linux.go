package launcher

import (
	"context"
	"os"

	"ackit/integrations/hosts"
	"ackit/launcher/container"
	"ackit/sandbox"
)

// Entrypoint is [Run] for a container's first process.
func Entrypoint(ctx context.Context, options Options, in ContainerOptions) (sandbox.Exit, error) {
	if os.Getpid() == 1 {
		// The launcher waits for its own children, so reaping every child needs a process to itself.
		status, err := container.Init(os.Args, in.StopTimeout)
		return sandbox.Exit{Code: status}, err
	}
	if in.User != nil {
		if err := container.Become(*in.User); err != nil {
			return sandbox.Exit{}, err
		}
	}
	if err := container.Settle(); err != nil {
		return sandbox.Exit{}, err
	}
	if host, _ := hosts.Recognise(options.Config.Command); host == nil && len(options.Config.Agents) == 0 {
		options.Config.Agents = wrappedAgents()
	}
	return Run(ctx, options)
}

//go:build !linux

package launcher

import (
	"context"

	"ackit/launcher/control"
	"ackit/launcher/doctor"
	"ackit/sandbox"
)

// Run fails: only Linux has a sandbox.
func Run(context.Context, Options) (sandbox.Exit, error) { return sandbox.Exit{}, doctor.ErrNeedsLinux }

// Entrypoint fails as Run does.
func Entrypoint(ctx context.Context, options Options, _ ContainerOptions) (sandbox.Exit, error) {
	return Run(ctx, options)
}

// RunShim does nothing: only a session has shims.
func RunShim() {}

// Exit is never reached.
func Exit(sandbox.Exit) {}

func (TaskCaller) runAlone(context.Context, control.TaskQuery, func(string)) (control.TaskResult, error) {
	return control.TaskResult{}, doctor.ErrNeedsLinux
}

// RecoverMarkers has nothing to do where no task can run.
func (TaskCaller) RecoverMarkers(context.Context) {}

package main

import (
	"errors"
	"fmt"
	"strings"

	"ackit/internal/hint"

	"github.com/spf13/cobra"
)

const (
	exitError       = 2   // a command could not do its job
	exitLaunchError = 125 // the same, where lower codes belong to the command being run
)

// launches, as a command's Annotations, makes its own errors exit 125.
var launches = map[string]string{"launches": "true"}

// exitStatus is an error that ends ackit with that status and prints nothing.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// A statusChooser is an error that has an exit status of its own.
type statusChooser interface {
	error
	ExitStatus() int
}

func usageError(cmd *cobra.Command, err error) error {
	return hint.Add(err, "see `%s --help`", cmd.CommandPath())
}

// reportError prints err as one line and a hint, and returns the exit status.
func reportError(cmd *cobra.Command, err error) int {
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	out := newPrinter(cmd.ErrOrStderr())
	out.line("%s %s", out.red("ackit:"), strings.TrimSpace(err.Error()))
	if h, ok := errors.AsType[hint.Error](err); ok && h.Hint() != "" {
		out.line("%s %s", out.dim(" hint:"), h.Hint())
	}
	if s, ok := errors.AsType[statusChooser](err); ok {
		return s.ExitStatus()
	}
	if cmd.Annotations["launches"] != "" {
		return exitLaunchError
	}
	return exitError
}

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"ackit/guard"
	"ackit/launcher/config"
	"ackit/launcher/control"
	"ackit/lifecycle/session"
)

// newContextPluginCommand serves a plugin that can't reach a launcher's socket, because
// it was installed and runs without `ackit run`.
func newContextPluginCommand() *cobra.Command {
	return &cobra.Command{
		Use:       "plugin view|discard",
		Short:     "Answer a plugin's JSON request",
		Hidden:    true,
		ValidArgs: []string{"view", "discard"},
		Args:      cobra.MatchAll(cobra.ExactArgs(1), cobra.OnlyValidArgs),
		RunE: func(cmd *cobra.Command, args []string) error {
			if args[0] == "view" {
				return answerPlugin(cmd, control.ContextView, (*session.Manager).View)
			}
			return answerPlugin(cmd, control.ContextDiscard, (*session.Manager).Discard)
		},
	}
}

func answerPlugin[In, Out any](cmd *cobra.Command, request control.Request[In, Out], serve func(*session.Manager, In, session.Trust) (Out, error)) error {
	var query In
	if err := json.NewDecoder(io.LimitReader(cmd.InOrStdin(), control.MaxRequestBytes)).Decode(&query); err != nil {
		return fmt.Errorf("standard input is not a JSON request of at most %d MiB: %w", control.MaxRequestBytes>>20, err)
	}
	reply, err := request.Call(cmd.Context(), control.Session(), query)
	if errors.Is(err, control.ErrNoSession) {
		// A process that hides its session still can't write the state.
		var manager *session.Manager
		if manager, err = openLifecycle(cmd.Context(), new(config.Options), cmd.ErrOrStderr()); err == nil {
			reply, err = serve(manager, query, true)
		} else if errors.Is(err, guard.ErrNoWorkspace) {
			err = nil // a plugin that is installed for the user also runs in the home directory
		}
	}
	if err != nil {
		return err
	}
	return json.NewEncoder(cmd.OutOrStdout()).Encode(reply)
}

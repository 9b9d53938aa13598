package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"ackit/guard"
	"ackit/guard/fsutil"
	"ackit/internal/hint"
	"ackit/launcher/config"
	"ackit/launcher/control"
	"ackit/lifecycle"
)

func newContextViewCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "view",
		Short: "Print what the model would be sent for a transcript",
		Long: `Read a JSON array of {"role", "content"} messages from standard input, and print the
request view: active blocks first, as a system message, then the messages, with
consumed ones replaced by tombstones. Nothing is stored.`,
		Example: "  ackit context view < messages.json",
		Args:    cobra.NoArgs,
	}
	flags, sessionID := addLocationFlags(cmd), addSessionFlag(cmd, "a new one")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		state, err := stateToView(cmd, flags, *sessionID)
		if err != nil {
			return err
		}
		var view []byte
		transcript, err := fsutil.ReadText(cmd.InOrStdin(), control.MaxRequestBytes)
		if err == nil {
			view, err = state.ViewJSON([]byte(strings.TrimRight(transcript, " \t\r\n")))
		}
		if err != nil {
			return hint.Add(fmt.Errorf("standard input: %w", err), `give an array such as [{"role":"user","content":"Hello"}]`)
		}
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s\n", view)
		return err
	}
	return cmd
}

func stateToView(cmd *cobra.Command, flags *config.Options, sessionID string) (*lifecycle.State, error) {
	manager, err := openLifecycle(cmd.Context(), flags, cmd.ErrOrStderr())
	switch {
	case errors.Is(err, guard.ErrNoWorkspace) && sessionID == "":
		return new(lifecycle.State), nil // no workspace, no blocks
	case err != nil:
		return nil, err
	case sessionID == "":
		for _, problem := range manager.Sources.Problems() {
			newPrinter(cmd.ErrOrStderr()).warn(problem)
		}
		return manager.NewSession(), nil
	}
	sessions, err := findSessions(cmd.Context(), manager, sessionID)
	if err != nil {
		return nil, err
	}
	return sessions[0], nil
}

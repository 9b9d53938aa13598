package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"ackit/guard"
	"ackit/internal/hint"
	"ackit/launcher/config"
	"ackit/launcher/control"
	"ackit/lifecycle"
	"ackit/lifecycle/session"
)

func newContextCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "context",
		GroupID: groupInspect,
		Short:   "Show and end context blocks, and mark output as ephemeral",
		Long: `A block is text that stays in every model request until you discard it. Declare one
in ` + guard.DefaultLifecycleFile + ` or AGENTS.md, with each tag alone on its line:

  <!--BLOCK_ID:migration-->
  Use the v2 client in new code.
  <!--/BLOCK_ID:migration-->

A message that holds the line ` + lifecycle.EphemeralTag + ` is sent to the model once.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newContextListCommand(), newContextDiscardCommand(), newContextLintCommand(),
		newContextViewCommand(), newContextOnceCommand(), newContextPluginCommand())
	return cmd
}

// openLifecycle returns a manager for one command, which shows its warnings on stderr.
func openLifecycle(ctx context.Context, flags *config.Options, stderr io.Writer) (*session.Manager, error) {
	policy, err := flags.InForce(ctx)
	if err != nil {
		return nil, err
	}
	return config.Lifecycle(policy, newPrinter(stderr).warn), nil
}

func addSessionFlag(cmd *cobra.Command, otherwise string) *string {
	return cmd.Flags().String("session", "", "use the agent session whose id starts with `ID` (default: "+otherwise+")")
}

// findSessions returns the session that prefix names or, without one, all but those of
// subagents, most recently used first.
func findSessions(ctx context.Context, manager *session.Manager, prefix string) ([]*lifecycle.State, error) {
	sessions, err := control.ContextSessions.Call(ctx, control.Session(), control.None{})
	if errors.Is(err, control.ErrNoSession) {
		sessions, err = manager.Store.Sessions()
	}
	if err != nil || prefix == "" {
		return slices.DeleteFunc(sessions, func(s *lifecycle.State) bool { return s.Parent != "" }), err
	}
	sessions = slices.DeleteFunc(sessions, func(s *lifecycle.State) bool { return !strings.HasPrefix(s.Session, prefix) })
	if exact := slices.IndexFunc(sessions, func(s *lifecycle.State) bool { return s.Session == prefix }); exact >= 0 {
		return sessions[exact : exact+1], nil
	}
	if len(sessions) != 1 {
		return nil, hint.Add(fmt.Errorf("%d of this workspace's agent sessions start with %q", len(sessions), prefix), "`ackit context list --all` shows their ids")
	}
	return sessions, nil
}

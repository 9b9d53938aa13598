package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"ackit/guard/fsutil"
	"ackit/internal/hint"
	"ackit/launcher/control"
	"ackit/lifecycle"
	"ackit/lifecycle/session"
)

func newContextDiscardCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "discard ID",
		Short: "End a block for the rest of a session",
		Long: `End a block for the rest of an agent session, resumed or not. Run it outside the
sandbox; in the agent, type ` + session.Command + ` ID.

Exits 0 if the block is discarded, and 1 if there is none or the discard is refused.`,
		Args: cobra.ExactArgs(1),
	}
	flags, sessionID := addLocationFlags(cmd), addSessionFlag(cmd, "the most recently used")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		id := args[0]
		if !lifecycle.ValidID(id) {
			return hint.Add(fmt.Errorf("%.80q is not a block id, which has only a-z, 0-9, _ and -", id), "`ackit context list` shows the ids")
		}
		manager, err := openLifecycle(cmd.Context(), flags, cmd.ErrOrStderr())
		if err != nil {
			return err
		}
		sessions, err := findSessions(cmd.Context(), manager, *sessionID)
		if err != nil {
			return err
		}
		if len(sessions) == 0 {
			return hint.Add(errors.New("this workspace has no agent session yet"),
				"to keep a block out of every session, put <!--DISCARD_BLOCK:%s--> in the lifecycle file", id)
		}
		key := sessions[0].Key
		reply, err := control.ContextDiscard.Call(cmd.Context(), control.Session(), session.DiscardQuery{Key: key, ID: id})
		if errors.Is(err, control.ErrNoSession) {
			var event lifecycle.Event
			event, err = manager.DiscardIn(key, id)
			reply = session.DiscardReply{Action: event.Action, Message: event.String()}
		}
		if err != nil {
			return err
		}
		line := fsutil.Printable(fmt.Sprintf("%s session %s: %s", key.Host, key.Session, reply.Message))
		if reply.Action == lifecycle.DiscardUnknown || reply.Action == lifecycle.DiscardDenied {
			newPrinter(cmd.ErrOrStderr()).line("%s", line)
			return exitStatus(1)
		}
		newPrinter(cmd.OutOrStdout()).line("%s", line)
		return nil
	}
	return cmd
}

package main

import (
	"cmp"
	"errors"
	"os"
	"syscall"

	"github.com/spf13/cobra"

	"ackit/guard"
	"ackit/guard/files"
	"ackit/guard/fsutil"
	"ackit/internal/hint"
	"ackit/launcher/control"
	"ackit/launcher/live"
)

func newReloadCommand() *cobra.Command {
	var revoke bool
	cmd := &cobra.Command{
		Use:     "reload",
		GroupID: groupRun,
		Short:   "Put the policy files, as they now are, in force",
		Long: `Have this workspace's running sessions read their policy files again, and switch to
the result in one step. It also accepts a policy or a marker that a checkout inside a
session loosened, whether or not one is running. It works only outside a session.

Exits 0, or 2 on an error, and then the old policy stays.`,
		Args: cobra.NoArgs,
	}
	flags, asJSON := addLocationFlags(cmd), addJSONFlag(cmd)
	cmd.Flags().BoolVar(&revoke, "revoke", false, "also end what was granted with ackit allow")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := requireOutside(cmd); err != nil {
			return err
		}
		policy, err := flags.Policy()
		if err != nil {
			return withRunningSessions(err)
		}
		sessions := sessionsOf(policy)
		for _, session := range sessions {
			if _, err := session.Policy(); err != nil {
				return hint.Add(err, "session %s keeps its policy", session.ID)
			}
		}
		if err := (files.Workspace{Policy: policy}).AcceptCheckouts(); err != nil {
			return err
		}
		outcomes := []live.Outcome{}
		for _, session := range sessions {
			outcomes = append(outcomes, session.Send(live.Request{Reload: true, Revoke: revoke}))
		}
		out := newPrinter(cmd.OutOrStdout())
		if *asJSON {
			err = printJSON(out, struct {
				Sessions []live.Outcome `json:"sessions"`
			}{outcomes})
			out.Writer = nil
		} else if len(sessions) == 0 {
			out.line("The policy files are valid. No session is running in %s; the next one will use them.", fsutil.Printable(policy.Workspace))
		}
		return cmp.Or(err, reportOutcomes(cmd, out, outcomes, "The policy files are in force"))
	}
	return cmd
}

func sessionsOf(policy *guard.Policy) []live.Session {
	dir, _ := syscall.Getwd()
	return live.In(os.Environ(), policy.Workspace, dir)
}

// withRunningSessions says where to find a session, to a user who is in the wrong directory.
func withRunningSessions(err error) error {
	if running := live.Running(os.Environ()); len(running) > 0 && (errors.Is(err, errNoSession) || errors.Is(err, guard.ErrNoWorkspace)) {
		return hint.Add(err, "one is running in %s; change to there, or add --workspace", hint.ShellWord(running[0].Workspace))
	}
	return err
}

// reportOutcomes prints success to out, unless it has no Writer, and the rest to standard error.
func reportOutcomes(cmd *cobra.Command, out printer, outcomes []live.Outcome, success string) (status error) {
	aside := newPrinter(cmd.ErrOrStderr())
	for _, outcome := range outcomes {
		switch {
		case outcome.Error != "":
			aside.line("%s session %s keeps its policy: %s", aside.red("ackit:"), outcome.Session, outcome.Error)
			status = exitStatus(exitError)
		case out.Writer == nil:
		case outcome.Deferred:
			out.line("%s in session %s as soon as it resumes.", success, outcome.Session)
		default:
			out.line("%s in session %s.", success, outcome.Session)
		}
		for _, warning := range outcome.Warnings {
			aside.warn("session " + outcome.Session + ": " + warning)
		}
	}
	return status
}

// warnOfSessions tells a user outside if a running session's policy differs from the files.
func warnOfSessions(cmd *cobra.Command, policy *guard.Policy) {
	if policy.Session == "" && control.Session() == "" {
		newPrinter(cmd.ErrOrStderr()).warnings(live.Differences(os.Environ(), policy))
	}
}

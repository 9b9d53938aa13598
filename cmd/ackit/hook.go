package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"ackit/integrations"
	"ackit/internal/hint"
	"ackit/launcher/control"
	"ackit/launcher/hooks"
)

func newHookCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "hook HOST EVENT",
		GroupID: groupAgent,
		Short:   "Answer one of an agent's hooks",
		Long: fmt.Sprintf(`Answer one of an agent's hooks, in that host's dialect. EVENT is the host's own name
for the event, and its payload, of at most %d MiB, comes on stdin.

A forbidden tool call is vetoed with the reason. No call is ever approved. Inside a
session the launch's policy applies; outside, that of the payload's directory. With
a broken policy or an unreadable payload, tool calls are vetoed with the cause. With
no policy, or an unknown event, there is no answer.

`+"`ackit run` and `ackit install` register this command; you need not.", hooks.MaxPayloadBytes>>20),
		Example: `  echo '{"tool_name":"Read","tool_input":{"file_path":".env"}}' | ackit hook claude PreToolUse`,
		// A usage error's exit status would be taken for a verdict.
		DisableFlagParsing: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 || slices.Contains(args, "--help") || slices.Contains(args, "-h") {
				return cmd.Help()
			}
			if len(args) >= 2 && args[0] == "git" && args[1] == "pre-push" {
				return runPrePush(cmd, args[2:])
			}
			debug.SetTraceback("crash") // a crash of the runtime would exit 2, which hosts take for a veto
			reply := hooks.Serve(args, cmd.InOrStdin(), os.Environ(), func(query control.HookQuery) (integrations.Answer, error) {
				return hooks.Ask(cmd.Context(), query)
			})
			_, _ = io.WriteString(cmd.OutOrStdout(), reply.Stdout)
			if reply.Stderr != "" {
				fmt.Fprintln(cmd.ErrOrStderr(), strings.TrimSuffix(reply.Stderr, "\n"))
			}
			return exitStatus(reply.Status)
		},
	}
}

func runPrePush(cmd *cobra.Command, args []string) error {
	if len(args) != 2 {
		return hint.Add(errors.New("git gives a pre-push hook the remote's name and URL"), `call it as: ackit hook git pre-push "$@"`)
	}
	ctx, stop := untilSignalled(cmd.Context()) // the script has a process group of its own, which Ctrl-C would not reach
	defer stop()
	return hooks.PrePush(ctx, args[0], args[1], cmd.InOrStdin(), cmd.ErrOrStderr())
}

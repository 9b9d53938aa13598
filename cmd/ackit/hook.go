package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"ackit/guard"
	"ackit/guard/fsutil"
	"ackit/guard/toolcall"
	"ackit/integrations"
	"ackit/launcher/control"
	"ackit/launcher/eventlog"
	"ackit/launcher/hooks"
)

func init() { register(newHookCommand) }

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
			reply := hooks.Serve(args, cmd.InOrStdin(), os.Environ(), func(q hooks.Question) (integrations.Answer, error) {
				return answerHook(cmd.Context(), q)
			})
			_, _ = io.WriteString(cmd.OutOrStdout(), reply.Stdout)
			if reply.Stderr != "" {
				fmt.Fprintln(cmd.ErrOrStderr(), strings.TrimSuffix(reply.Stderr, "\n"))
			}
			return exitStatus(reply.Status)
		},
	}
}

// A hookResponder adds to the answer for an event that the policy has not vetoed.
type hookResponder func(ctx context.Context, policy *guard.Policy, event integrations.Event, answer *integrations.Answer)

var loneResponders []hookResponder

// extendLoneHook adds a responder for hooks outside a session. Each feature's file calls it from
// init. Inside a session, see launch.onHook.
func extendLoneHook(respond hookResponder) { loneResponders = append(loneResponders, respond) }

// A launcherAnswer is the reply to control.Hook.
type launcherAnswer struct {
	integrations.Answer
	// TeamHooks is set if the team's scripts are due. They run in the hook's process, confined.
	TeamHooks bool `json:"teamHooks,omitempty"`
}

func answerHook(ctx context.Context, q hooks.Question) (integrations.Answer, error) {
	reply, err := askLauncher(ctx, q)
	switch {
	case errors.Is(err, control.ErrNoSession):
		return answerAlone(ctx, q)
	case err != nil || !reply.TeamHooks:
		return reply.Answer, err
	}
	policy, err := new(policyFlags).inForce(ctx)
	if err == nil {
		runTeamHooks(ctx, policy, true, q.Event, &reply.Answer)
	}
	return reply.Answer, err
}

func askLauncher(ctx context.Context, q hooks.Question) (reply launcherAnswer, err error) {
	if control.Session() == "" {
		return reply, control.ErrNoSession
	}
	q.Event.Output = nil // it may be large, and the launcher has no use for it
	body, err := json.Marshal(q)
	if err != nil {
		return reply, err
	}
	if body, err = control.Hook.Call(ctx, control.Session(), body); err != nil {
		return reply, err
	}
	if string(body) == "null" { // the variable has outlived its session, or strayed from it
		return reply, control.ErrNoSession
	}
	err = json.Unmarshal(body, &reply)
	return reply, err
}

func answerAlone(ctx context.Context, q hooks.Question) (answer integrations.Answer, err error) {
	host, err := integrations.Lookup(q.Event.Host)
	if err != nil {
		return answer, err
	}
	environ := os.Environ()
	policy, err := guard.Load(guard.Options{Dir: existingDir(q.Event.Dir), Environ: environ, Agents: integrations.Agents(environ, host)})
	switch {
	case errors.Is(err, guard.ErrNoWorkspace):
		return answer, nil
	case err != nil:
		return answer, err
	case q.Borrowed && host.Installed(policy.Workspace, environ):
		return answer, nil
	}
	log, noPolicy := eventlog.For(environ, policy.Workspace), len(policy.Files) == 0
	if !noPolicy {
		log.Fired(host.Name)
	}
	answer = hooks.Desk{
		// Without a policy, no search is worth a walk through the tree for markers.
		Judge: toolcall.Judge{Policy: policy, Supervised: noPolicy}, MarkersOnly: noPolicy,
		FirstTime: hooks.FirstTimeIn(filepath.Join(guard.StateDir(environ), "explained")),
		Refused: func(event integrations.Event, decision guard.Decision) {
			_ = log.Append(vetoEntry(policy, event, decision)) // a log that can't be written stops nothing
		},
	}.Answer(q)
	if answer.Deny != "" || q.Unreadable != "" {
		return answer, nil
	}
	if runTeamHooks(ctx, policy, false, q.Event, &answer); answer.Deny == "" {
		for _, respond := range loneResponders {
			respond(ctx, policy, q.Event, &answer)
		}
	}
	return answer, nil
}

// existingDir returns dir or, if the agent has removed it, the nearest directory above it.
func existingDir(dir string) string {
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) && dir != filepath.Dir(dir) {
		return existingDir(filepath.Dir(dir))
	}
	return dir
}

func vetoEntry(policy *guard.Policy, event integrations.Event, decision guard.Decision) eventlog.Entry {
	program := vetoedProgram(event)
	return eventlog.Entry{
		Kind:    eventlog.Denied,
		Message: fmt.Sprintf("%s %s: %s [%s]", decision.Op, policy.Display(decision.Path), policy.Reason(decision), fsutil.Printable(program)),
		Denial:  &eventlog.Denial{Op: decision.Op, Path: decision.Path, Program: program, Rule: decision.Rule, Fix: policy.Fix(decision)},
	}
}

func vetoedProgram(event integrations.Event) string {
	return fmt.Sprintf("%.20s's %.40s", event.Host, event.Tool)
}

package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"ackit/guard/fsutil"
	"ackit/guard/toolcall"
	"ackit/integrations"
	"ackit/integrations/mcp"
	"ackit/launcher/control"
	"ackit/launcher/eventlog"
	"ackit/sandbox"
)

func init() { extendLaunch(watchControlledTools) }

// watchControlledTools logs what the controlled tools refuse, and under --strict vetoes all others.
func watchControlledTools(l *launch) error {
	switch {
	case l.flags.strict && l.flags.noHooks:
		return withHint(errors.New("--strict is held through hooks"), "leave out --no-hooks")
	case l.flags.strict && l.Outer != nil:
		return withHint(errors.New("--strict can't be added inside another session"), "start the agent from outside")
	}
	tools := mcp.Tools(l.Policy)
	l.onHook(func(_ context.Context, caller control.Caller, event integrations.Event, answer *integrations.Answer) {
		switch call := event.Call(); {
		case event.Kind != integrations.PreTool:
		case slices.Contains(tools, call.Controlled()):
			// The tool gives the refusal itself, so the kernel never sees the access.
			if verdict := (toolcall.Judge{Policy: l.Policy, Supervised: true}).Check(call.AsNative(l.Policy.Workspace)); verdict.Denied && verdict.Decision != nil {
				l.Record(sandbox.Denial{Decision: *verdict.Decision, PID: caller.PID, Program: vetoedProgram(event)})
			}
		case l.flags.strict:
			tool := fsutil.Printable(fmt.Sprintf("%.60s", event.Tool))
			answer.Deny = "ackit: " + tool + " is refused under --strict. Your tools are " + strings.Join(tools, ", ") + ". Do not retry or work around it."
			l.Log(eventlog.Entry{Kind: eventlog.Notice, Message: "the tool " + tool + " was refused under --strict"})
		}
	})
	return nil
}

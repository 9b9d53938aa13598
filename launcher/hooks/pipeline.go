// Package hooks answers a host's hooks.
//
// [Serve] is the hook's own process: it reads the payload, calls [Ask] and words the reply. A
// [Pipeline] decides. Inside a session the launcher runs it, and outside the hook's process does.
package hooks

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"ackit/guard"
	"ackit/guard/fsutil"
	"ackit/guard/toolcall"
	"ackit/integrations"
	"ackit/integrations/hosts"
	"ackit/integrations/mcp"
	"ackit/launcher/control"
	"ackit/lifecycle/session"
)

// A Pipeline holds what is needed to answer a hook. Any process of a session can make up a query.
type Pipeline struct {
	Policy *guard.Policy
	// Supervised is set if searches skip guarded directories, so that none need be vetoed.
	Supervised bool
	// MarkersOnly is set where there is no policy file, so that only a marker vetoes a call.
	MarkersOnly bool
	// Strict vetoes all but the controlled tools.
	Strict bool
	// FirstTime reports whether it has not been given this key before.
	FirstTime func(key string) bool
	// Refused records a vetoed access, and Log any other veto.
	Refused func(decision guard.Decision, program string)
	Log     func(text string)
	// TakeNotes hands over the kernel's refusals since the last call. It is nil outside a session.
	TakeNotes func() []control.Note
	// Lifecycle returns the manager of context blocks, whose warnings may go to warn.
	Lifecycle func(warn func(string)) *session.Manager
	// Trusted says whether a discard in a prompt is known to be the user's.
	Trusted session.Trust
}

// Answer runs the steps in order, until one stops the event. Context comes last, because a block
// that was added to a stopped prompt would count as delivered.
func (p Pipeline) Answer(query control.HookQuery) (reply control.HookReply) {
	event := query.Event
	switch {
	case query.Unreadable != "" && p.MarkersOnly:
		return reply
	case query.Unreadable != "":
		reply.Answer = cannotJudge(event, errors.New("the hook's payload can't be read: "+query.Unreadable))
		return reply
	}
	reply.Deny = p.veto(event)
	if reply.Deny != "" {
		return reply
	}
	if query.Team == nil {
		reply.Team = p.teamScripts(event)
		if reply.Team != nil {
			return reply
		}
	} else {
		addTeamOutcome(query, &reply.Answer)
		if query.Team.Blocked {
			return reply
		}
	}
	reply.Notes = p.notes(event)
	p.addLifecycle(event, &reply.Answer)
	return reply
}

// veto returns the reason for stopping a tool call, if there is one.
func (p Pipeline) veto(event integrations.Event) string {
	if event.Kind != integrations.PreTool {
		return ""
	}
	call, program := hosts.Call(event), fmt.Sprintf("%.20s's %.40s", event.Host, event.Tool)
	verdict := toolcall.Judge{Policy: p.Policy, Supervised: p.Supervised}.Check(call)
	byMarker := verdict.Decision != nil && verdict.Decision.Rule.Origin == guard.Marker
	if verdict.Denied && (byMarker || !p.MarkersOnly) {
		if verdict.Decision != nil {
			p.Refused(*verdict.Decision, program)
		}
		return p.explain(event, verdict)
	}
	switch tools := mcp.Tools(p.Policy); {
	case slices.Contains(tools, call.Controlled()):
		// The tool gives the refusal itself, so the kernel never sees the access.
		verdict = toolcall.Judge{Policy: p.Policy, Supervised: true}.Check(call.AsNative(p.Policy.Workspace))
		if verdict.Denied && verdict.Decision != nil {
			p.Refused(*verdict.Decision, program)
		}
	case p.Strict:
		tool := fsutil.Printable(fmt.Sprintf("%.60s", event.Tool))
		p.Log("the tool " + tool + " was refused under --strict")
		return "ackit: " + tool + " is refused under --strict. Your tools are " + strings.Join(tools, ", ") + ". Do not retry or work around it."
	}
	return ""
}

// explain gives the whole reason once for each rule and conversation, and a short one after that.
func (p Pipeline) explain(event integrations.Event, verdict toolcall.Verdict) string {
	if event.Session == "" || p.FirstTime(strings.Join([]string{event.Host, event.Session, event.Subagent, verdict.Rule}, "\x00")) {
		return verdict.Reason
	}
	// The policy's message stays: some hosts' subagents, who have not seen it, share their parent's id.
	if verdict.Decision != nil {
		verdict.Brief += "\n" + p.Policy.Guidance(verdict.Decision.Rule)
	}
	return strings.TrimSpace(verdict.Brief)
}

func (p Pipeline) teamScripts(event integrations.Event) *control.TeamScripts {
	due := slices.DeleteFunc(slices.Clone(p.Policy.Hooks), func(hook guard.Hook) bool { return hook.Event != string(event.Kind) })
	if len(due) == 0 {
		return nil
	}
	return &control.TeamScripts{Workspace: p.Policy.Workspace, Home: p.Policy.Home, Hooks: due}
}

func addTeamOutcome(query control.HookQuery, answer *integrations.Answer) {
	if query.Team.Blocked {
		answer.Deny = query.Team.Reason
	}
	if query.Event.TakesContext {
		answer.AddContext(query.Team.Context)
	}
	for _, warning := range query.Team.Warnings {
		answer.AddNotice("ackit: " + warning)
	}
}

// notes returns, after a tool, the refusals that it met.
func (p Pipeline) notes(event integrations.Event) []control.Note {
	switch {
	case p.TakeNotes == nil:
	case event.Kind == integrations.Prompt && event.Subagent == "" && event.Prompt != "":
		p.TakeNotes() // the host's own scans caused these, and no tool did
	case (event.Kind == integrations.PostTool || event.Kind == integrations.PostToolFailure) && event.TakesContext:
		return p.TakeNotes()
	}
	return nil
}

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"

	"ackit/guard"
	"ackit/guard/toolcall"
	"ackit/integrations"
	"ackit/launcher/control"
	"ackit/launcher/eventlog"
	"ackit/launcher/hooks"
	"ackit/sandbox"
)

func init() { extendLaunch(serveHooks) }

// A sessionResponder adds to the answer for an event that the policy has not vetoed. It runs in the
// launcher, and any process of the session can have made the event up.
type sessionResponder func(ctx context.Context, caller control.Caller, event integrations.Event, answer *integrations.Answer)

// onHook adds a responder to this launch. Call it from a launch step.
func (l *launch) onHook(respond sessionResponder) { l.responders = append(l.responders, respond) }

// hookService answers the hooks of one session.
type hookService struct {
	*launch
	memory hooks.Memory
}

func serveHooks(l *launch) error {
	if l.Outer != nil {
		return nil // the outer launcher answers
	}
	service := &hookService{launch: l}
	control.Hook.Handle(l.Control, func(ctx context.Context, caller control.Caller, body json.RawMessage) (json.RawMessage, error) {
		if !l.Sandbox.Contains(caller.PID) {
			return json.RawMessage("null"), nil
		}
		var q hooks.Question
		if err := json.Unmarshal(body, &q); err != nil {
			return nil, err
		}
		reply, err := service.answer(ctx, caller, q)
		if err != nil {
			return nil, err
		}
		return json.Marshal(reply)
	})
	l.OnExit(service.reportSilence)
	return nil
}

func (s *hookService) answer(ctx context.Context, caller control.Caller, q hooks.Question) (reply launcherAnswer, err error) {
	defer func() { // as an error, a bug would become a veto
		if cause := recover(); cause != nil {
			reply, err = launcherAnswer{Answer: integrations.Answer{Notice: hooks.InternalError(cause)}}, nil
		}
	}()
	event := q.Event
	host, err := integrations.Lookup(event.Host)
	if err != nil {
		return reply, err
	}
	if !s.memory.Fired(host.Name, false) {
		eventlog.For(os.Environ(), s.Policy.Workspace).Fired(host.Name)
	}
	wired := slices.ContainsFunc(s.hosts, func(l *integrations.Launch) bool { return l.Host == host && l.Wired })
	if !s.memory.Admit(q, wired) || q.Borrowed && host.Installed(s.Policy.Workspace, s.Environ) {
		return reply, nil
	}
	reply.Answer = hooks.Desk{
		Judge:     toolcall.Judge{Policy: s.Policy, Supervised: s.Mode != sandbox.Landlock},
		FirstTime: s.memory.FirstTime,
		Refused: func(event integrations.Event, decision guard.Decision) {
			s.Record(sandbox.Denial{Decision: decision, PID: caller.PID, Program: vetoedProgram(event)})
		},
	}.Answer(q)
	if reply.Deny != "" || q.Unreadable != "" {
		return reply, nil
	}
	s.passNotes(event, &reply.Answer)
	for _, respond := range s.responders {
		respond(ctx, caller, event, &reply.Answer)
	}
	reply.TeamHooks = reply.Deny == "" && slices.ContainsFunc(s.Policy.Hooks, func(h guard.Hook) bool { return h.Event == string(event.Kind) })
	return reply, nil
}

// passNotes tells the model, after a tool, of the refusals that reached no stderr.
func (s *hookService) passNotes(event integrations.Event, answer *integrations.Answer) {
	switch event.Kind {
	case integrations.Prompt:
		if event.Subagent == "" && event.Prompt != "" {
			s.TakeNotes() // the host's own scans caused these, and no tool did
		}
	case integrations.PostTool, integrations.PostToolFailure:
		if event.TakesContext {
			for _, note := range s.TakeNotes() {
				answer.AddContext(note)
			}
		}
	}
}

func (s *hookService) reportSilence() {
	if s.Sandbox == nil || len(s.hosts) == 0 {
		return
	}
	agent := s.hosts[0]
	expected := agent.Wired || agent.Hooks && agent.Host.Installed(s.Policy.Workspace, s.Environ)
	if !expected || len(agent.Program) == 0 || agent.Chore || s.memory.Fired(agent.Host.Name, agent.Wired) {
		return
	}
	text := fmt.Sprintf("%s's hooks never fired. It was confined all the same; if it ran tools, update it, or see whether its settings switch hooks off", agent.Host.Title)
	s.Log(eventlog.Entry{Kind: eventlog.Notice, Message: text})
	s.Say(text)
}

package launcher

import (
	"bytes"
	"context"
	"encoding/gob"
	"fmt"
	"slices"
	"strings"

	"ackit/guard"
	"ackit/guard/fsutil"
	"ackit/integrations"
	"ackit/integrations/hosts"
	"ackit/launcher/control"
	"ackit/launcher/hooks"
	"ackit/lifecycle"
	manager "ackit/lifecycle/session"
	"ackit/sandbox"
)

// handleRequests lists all that the session can ask of its launcher.
func (s *session) handleRequests(server *control.Server) {
	control.Status.Handle(server, s.status)
	control.Changes.Handle(server, s.reportChanges)
	control.Hook.Handle(server, s.answerHook)
	control.Task.Handle(server, s.runTask)
	control.Tool.Handle(server, s.tasks.ServeTool)
	control.ContextView.Handle(server, withTrust(s, s.lifecycle.View))
	control.ContextSessions.Handle(server, s.contextSessions)
	control.ContextDiscard.Handle(server, withTrust(s, s.lifecycle.Discard))
}

func (s *session) status(context.Context, control.Caller, control.None) (control.SessionStatus, error) {
	var policy bytes.Buffer
	err := gob.NewEncoder(&policy).Encode(s.policy())
	return control.SessionStatus{ID: s.directory.ID(), Mode: string(s.plan.Mode), Limits: s.plan.Limits, Policy: policy.Bytes()}, err
}

// withTrust tells serve whether the caller is an agent's own process.
func withTrust[In, Out any](s *session, serve func(In, manager.Trust) (Out, error)) func(context.Context, control.Caller, In) (Out, error) {
	return func(_ context.Context, caller control.Caller, query In) (Out, error) {
		return serve(query, manager.Trust(s.sandbox.IsAgent(caller.PID)))
	}
}

// contextSessions leaves out the text of a block that this session's sources don't have, since an
// earlier session may have been allowed to read more.
func (s *session) contextSessions(context.Context, control.Caller, control.None) ([]*lifecycle.State, error) {
	sessions, err := s.lifecycle.Store.Sessions()
	for _, state := range sessions {
		for i, entry := range state.Blocks {
			if !slices.ContainsFunc(s.lifecycle.Sources.Blocks, func(block lifecycle.Block) bool { return block.Text == entry.Text }) {
				state.Blocks[i].Text = ""
			}
		}
	}
	return sessions, err
}

func (s *session) answerHook(_ context.Context, _ control.Caller, query control.HookQuery) (reply control.HookReply, err error) {
	defer func() { // as an error, a bug would become a veto
		if cause := recover(); cause != nil {
			reply.Notice = hooks.InternalError(cause)
		}
	}()
	host, err := hosts.Lookup(query.Event.Host)
	if err != nil {
		return reply, err
	}
	if !s.hookMemory.Fired(host.Name, false) {
		s.logFile.Fired(host.Name)
	}
	policy := s.policy()
	isWired := slices.ContainsFunc(s.hosts, func(l *integrations.Launch) bool { return l.Host == host && l.Wired })
	if query.Team == nil && (!s.hookMemory.Admit(query, isWired) || query.Borrowed && host.Installed(policy.Workspace, s.environ)) {
		return reply, nil // another hook answers the same event
	}
	reply = hooks.Pipeline{
		Policy:     policy,
		Supervised: s.plan.Mode != sandbox.Landlock,
		Strict:     s.options.Strict,
		FirstTime:  s.hookMemory.FirstTime,
		Refused:    func(decision guard.Decision, program string) { s.record(decision, program, false) },
		Log:        s.logText,
		TakeNotes:  s.refusals.takeNotes,
		Lifecycle:  func(func(string)) *manager.Manager { return s.lifecycle },
		Trusted:    false, // a hook is a child of the host, as the model's commands are
	}.Answer(query)
	s.user.addNews(query, &reply)
	// Many hosts show a hook's notice only in their log, so the user gets it at exit too.
	notice := fsutil.Printable(fmt.Sprintf("%.500s", strings.TrimPrefix(reply.Notice, "ackit: ")))
	if notice != "" && s.refusals.addOther(notice) {
		s.logAndWarn(notice)
	}
	return reply, nil
}

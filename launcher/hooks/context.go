package hooks

import (
	"fmt"
	"slices"
	"strings"

	"ackit/guard/fsutil"
	"ackit/integrations"
	"ackit/integrations/hosts"
	"ackit/lifecycle"
	"ackit/lifecycle/session"
)

// addLifecycle is the context lifecycle for a host that has hooks, and no plugin to apply the view.
func (p Pipeline) addLifecycle(event integrations.Event, answer *integrations.Answer) {
	hook, matters := contextHook(event)
	isPlainToolCall := hook.Moment == session.Working && !hook.Adds && !event.Delegates && event.Kind != integrations.Request
	if !matters || isPlainToolCall && p.TakeNotes == nil { // only a launcher follows a host from call to call
		return
	}
	warn := func(text string) { answer.AddNotice("ackit: " + text) }
	manager := p.Lifecycle(warn)
	var err error
	id, isDiscard := session.CutCommand(event.Prompt)
	switch {
	case event.Kind == integrations.Request:
		err = viewRequest(manager, event, answer)
	case isDiscard && event.Subagent == "":
		err = discardFromPrompt(manager, p.Trusted, hook, id, answer)
	default:
		err = addContext(manager, hook, event.Delegates, answer)
	}
	if err != nil {
		warn(fsutil.Printable(err.Error()))
	}
}

// contextHook says what an event means to the lifecycle, if anything. Context is added at the best
// hook that the host has: the one for each request, else that for the prompt or a subagent's start, else any.
func contextHook(event integrations.Event) (session.Hook, bool) {
	host, err := hosts.Lookup(event.Host)
	if err != nil || host.Support.History || host.Dialect == nil {
		return session.Hook{}, false
	}
	offers := func(kind integrations.Kind) bool {
		return slices.ContainsFunc(host.Dialect.Hooks, func(h integrations.Hook) bool { return h.Kind == kind && h.Context })
	}
	hook := session.Hook{
		Key: lifecycle.Key{Host: event.Host, Session: event.Session}, Subagent: event.Subagent,
		Moment: session.Working, Instructions: host.Install.Instructions.Project,
	}
	best := integrations.Prompt
	if event.Subagent != "" {
		best = integrations.SubagentStart
	}
	adds := event.Kind == best || !offers(best)
	switch event.Kind {
	case "", integrations.Stop, integrations.SubagentStop, integrations.SessionEnd:
		return hook, false
	case integrations.SessionStart:
		hook.Moment = session.Starting
		if event.Source == "clear" || event.Source == "compact" {
			// The model goes on after a summary, with no prompt.
			hook.Moment, adds = session.Cleared, adds || event.Source == "compact"
		}
	case integrations.Prompt:
		hook.Moment = session.Prompted
	case integrations.SubagentStart:
		adds = true
		if event.Subagent == "" {
			hook.Moment = session.Delegating
		}
	}
	hook.Adds = adds && event.TakesContext && !offers(integrations.Request)
	return hook, true
}

// longHookText is about where Claude Code and Codex stop passing on all that a hook adds.
const longHookText = 10_000

func addContext(manager *session.Manager, hook session.Hook, delegates bool, answer *integrations.Answer) error {
	text, err := manager.Context(hook)
	answer.AddContext(text)
	if len(text) > longHookText {
		manager.Warn(fmt.Sprintf("a hook added %d bytes of context, which some hosts cut short; shorten the blocks and contextPaths, or use --gateway", len(text)))
	}
	if err == nil && delegates {
		hook.Moment, hook.Adds = session.Delegating, true
		answer.Delegation, err = manager.Context(hook)
	}
	return err
}

// discardFromPrompt stops the prompt, which was meant for ackit. The next one carries the news to the model.
func discardFromPrompt(manager *session.Manager, trusted session.Trust, hook session.Hook, id string, answer *integrations.Answer) error {
	hook.Adds = false
	if _, err := manager.Context(hook); err != nil {
		return err
	}
	reply, err := manager.Discard(session.DiscardQuery{Key: hook.Key, ID: id}, trusted)
	if err == nil {
		answer.Deny = "ackit: " + reply.Message
	}
	return err
}

// viewRequest serves a host that shows a hook the text messages of each request.
func viewRequest(manager *session.Manager, event integrations.Event, answer *integrations.Answer) error {
	if manager.Routed(event.Host) || len(event.Messages) == 0 {
		return nil
	}
	messages := make([]lifecycle.Message, 1, 1+len(event.Messages))
	for _, message := range event.Messages {
		messages = append(messages, lifecycle.Message{Role: lifecycle.Role(message.Role), Content: message.Content})
	}
	if event.Preamble != "" {
		messages[1] = lifecycle.TextMessage(messages[1].Role, strings.TrimPrefix(messages[1].Text(), event.Preamble))
	}
	messages[0] = lifecycle.TextMessage(lifecycle.System, event.Preamble)

	view, err := manager.View(session.ViewQuery{Key: lifecycle.Key{Host: event.Host, Session: event.Session}, Messages: messages}, false)
	if err != nil {
		return err
	}
	answer.AddContext(view.Context)
	answer.AddContext(view.Files)
	if len(view.Edits) == 0 {
		return nil
	}
	for _, edit := range view.Edits {
		messages[edit.Index].Content = edit.Replacement()
	}
	messages[1] = lifecycle.TextMessage(messages[1].Role, messages[0].Text()+messages[1].Text())
	for _, message := range messages[1:] {
		answer.Messages = append(answer.Messages, integrations.Message{Role: string(message.Role), Content: message.Content})
	}
	return nil
}

package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"ackit/guard"
	"ackit/guard/fsutil"
	"ackit/integrations"
	"ackit/launcher/control"
	"ackit/lifecycle"
	"ackit/lifecycle/session"
)

func init() {
	extendLoneHook(func(_ context.Context, policy *guard.Policy, event integrations.Event, answer *integrations.Answer) {
		hook, ok := contextHook(event)
		if !ok || hook.Moment == session.Working && !hook.Adds && !event.Delegates && event.Kind != integrations.Request {
			return // most tool calls, for which no source need be read
		}
		k := session.New(session.Options{Policy: policy, Environ: os.Environ(), Warn: func(text string) { answer.AddNotice("ackit: " + text) }})
		// Without a sandbox, the model could as well run `ackit context discard`.
		answerWithContext(k, true, hook, event, answer)
	})
}

// answerWithContext is the context lifecycle for a host that has hooks, and no plugin to apply the view.
func answerWithContext(k *session.Manager, trusted session.Trust, hook session.Hook, event integrations.Event, answer *integrations.Answer) {
	var err error
	id, isDiscard := session.CutCommand(event.Prompt)
	switch {
	case event.Kind == integrations.Request:
		err = viewRequest(k, event, answer)
	case isDiscard && event.Subagent == "":
		err = discardFromPrompt(k, trusted, hook, id, answer)
	default:
		err = addContext(k, hook, event.Delegates, answer)
	}
	if err != nil {
		answer.AddNotice("ackit: " + fsutil.Printable(err.Error()))
	}
}

// contextHook says what an event means to the lifecycle, if anything. Context is added at the best
// hook that the host has: the one for each request, else that for the prompt or a subagent's start, else any.
func contextHook(event integrations.Event) (session.Hook, bool) {
	host, err := integrations.Lookup(event.Host)
	if err != nil || host.Support.History || host.Dialect == nil {
		return session.Hook{}, false
	}
	offers := func(kind integrations.Kind) bool {
		return slices.ContainsFunc(host.Dialect.Hooks, func(h integrations.Hook) bool { return h.Kind == kind && h.Context })
	}
	hook := session.Hook{
		Key: lifecycle.Key{Host: event.Host, Session: event.Session}, Subagent: event.Subagent,
		Moment: session.Working, Instructions: host.Lasting.Instructions.Project,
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
			hook.Moment, adds = session.Afresh, adds || event.Source == "compact"
		}
	case integrations.Prompt, integrations.Command:
		hook.Moment = session.Prompted
	case integrations.SubagentStart:
		if adds = true; event.Subagent == "" {
			hook.Moment = session.Delegating
		}
	}
	hook.Adds = adds && event.TakesContext && !offers(integrations.Request)
	return hook, true
}

// longHookText is about where Claude Code and Codex stop passing on all that a hook adds.
const longHookText = 10_000

func addContext(k *session.Manager, hook session.Hook, delegates bool, answer *integrations.Answer) error {
	text, err := k.Context(hook)
	if answer.AddContext(text); len(text) > longHookText {
		k.Warn(fmt.Sprintf("a hook added %d bytes of context, which some hosts cut short; shorten the blocks and contextPaths, or use --gateway", len(text)))
	}
	if err == nil && delegates {
		hook.Moment, hook.Adds = session.Delegating, true
		answer.Delegation, err = k.Context(hook)
	}
	return err
}

// discardFromPrompt stops the prompt, which was meant for ackit. The next one carries the news to the model.
func discardFromPrompt(k *session.Manager, trusted session.Trust, hook session.Hook, id string, answer *integrations.Answer) error {
	hook.Adds = false
	if _, err := k.Context(hook); err != nil {
		return err
	}
	reply, err := k.Discard(control.DiscardQuery{Key: hook.Key, ID: id}, trusted)
	if err == nil {
		answer.Deny = "ackit: " + reply.Message
	}
	return err
}

// viewRequest serves Gemini CLI, which shows a hook the text messages of each request. It joins
// its own preamble to the first of them, and that is no part of what the user wrote.
func viewRequest(k *session.Manager, event integrations.Event, answer *integrations.Answer) error {
	if k.Routed(event.Host) || len(event.Messages) == 0 {
		return nil
	}
	const preambleEnd = "</session_context>"
	messages := make([]lifecycle.Message, 1, 1+len(event.Messages))
	for _, message := range event.Messages {
		messages = append(messages, lifecycle.Message{Role: lifecycle.Role(message.Role), Content: message.Content})
	}
	preamble, first := "", messages[1].Text()
	if before, after, found := strings.Cut(first, preambleEnd); found {
		preamble, messages[1] = before+preambleEnd, lifecycle.TextMessage(messages[1].Role, after)
	}
	messages[0] = lifecycle.TextMessage(lifecycle.System, preamble)

	view, err := k.View(control.ViewQuery{Key: lifecycle.Key{Host: event.Host, Session: event.Session}, Messages: messages}, false)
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

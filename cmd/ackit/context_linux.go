package main

import (
	"context"
	"errors"
	"os"

	"ackit/integrations"
	"ackit/launcher/control"
	"ackit/lifecycle/session"
)

func init() { extendLaunch(keepContext) }

// keepContext pins the trusted sources and serves the context lifecycle to the session.
func keepContext(l *launch) error {
	if l.flags.trace != "" && !l.flags.gateway {
		return withHint(errors.New("--trace records what passes through the gateway"), "add --gateway")
	}
	if l.Outer != nil { // the outer launcher keeps the context
		if l.flags.gateway {
			return withHint(errors.New("--gateway can't be added inside another session"), "give it to the outer `ackit run`, with --agent")
		}
		return nil
	}
	k := session.New(session.Options{Policy: l.Policy, Environ: os.Environ(), Log: l.Log, Warn: l.Warn})
	k.Launch(l.Directory.ID(), l.Command[1:])
	l.keeper = k
	for _, problem := range k.Sources.Problems() {
		l.Say(problem)
	}
	for _, path := range k.Sources.Declaring {
		l.Policy.Protect(path, "it declares context blocks")
	}
	l.OnTyped(k.Typed)
	l.OnRefused(k.RefuseMarker)
	serveContext(l, control.ContextView, k.View)
	serveContext(l, control.ContextDiscard, k.Discard)
	l.onHook(func(_ context.Context, _ control.Caller, event integrations.Event, answer *integrations.Answer) {
		if hook, ok := contextHook(event); ok {
			answerWithContext(k, false, hook, event, answer) // a hook is a child of the host, as the model's commands are
		}
	})
	for _, host := range l.hosts {
		host.HasBlocks = len(k.Sources.Blocks) > 0
		host.Context = func() (string, error) { return k.Instruct(host.Host.Name, host.Host.Lasting.Instructions.Project) }
	}
	if l.flags.gateway {
		return startGateway(l)
	}
	return nil
}

func serveContext[In, Out any](l *launch, request control.Request[In, Out], serve func(In, session.Trust) (Out, error)) {
	request.Handle(l.Control, func(_ context.Context, caller control.Caller, query In) (reply Out, err error) {
		if !l.Sandbox.Contains(caller.PID) {
			return reply, errors.New("the caller is not part of this session")
		}
		return serve(query, session.Trust(l.Sandbox.IsAgent(caller.PID)))
	})
}

package task

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"syscall"

	"ackit/guard"
	"ackit/guard/fsutil"
	"ackit/launcher/control"
	"ackit/launcher/task/internal/filter"
	"ackit/sandbox"
)

// A toolRun is one call of a tool.
type toolRun struct {
	*Runner
	agent  *guard.Policy
	link   *control.Link
	hangUp func() error
	call   control.ToolCall

	program string
	tool    guard.Tool
	names   []string // the tools that led to this call, and last its own
	// callerFilters is set if its output goes to a tool whose own is filtered.
	isFiltered, callerFilters bool
	refusal                   *guard.Decision // the first that a grant could lift

	mutex     sync.Mutex
	sources   *filter.Sources
	sourcesOf *guard.Policy
}

// execute runs the tool in a sandbox of its own.
func (t *toolRun) execute(ctx context.Context) {
	grants := grantsOf(t.agent, t.names)
	markers, err := t.holdMarkers(ctx, t.agent, grants)
	if err != nil {
		t.refuse(StatusShimFailed, fmt.Errorf("%s was not run: %w", t.tool.Name, err))
		return
	}
	defer markers.release()
	streams, err := t.openStreams(ctx)
	if err != nil {
		return
	}
	defer streams.close()

	command := streams.command
	// Programs such as Python find their own files from their first argument.
	command.Path, command.Args = t.program, append([]string{t.program}, t.call.Args...)
	command.Dir, command.Env, command.Umask = t.call.Dir, t.call.Env, &t.call.Umask
	command.Linger, command.Group = true, t.Group
	session, err := t.start(command, &running{tools: t.names, grants: grants, isFiltered: t.isFiltered || t.callerFilters, policyFrom: t.policyFrom})
	streams.closeOwnCopies()
	if err != nil {
		_ = t.link.Send(t.startFailure(err))
		return
	}
	defer t.forget(session)
	defer context.AfterFunc(ctx, session.Kill)()

	exited, abandoned := t.passSignals(session)
	exit, last := t.followUntilExit(session)
	event := control.ToolEvent{Exited: true, Code: exit.Code, Signal: exit.Signal}
	if last == (sandbox.Event{}) {
		event = control.ToolEvent{Exited: true, Code: StatusShimFailed, Note: "ackit: the supervisor of " + t.tool.Name + " died, so it was ended"}
	}
	// The markers are back before the caller's next command, which may be `git commit`.
	var notes []string
	if last.Lingering != nil {
		notes = markers.restore()
	} else {
		notes = markers.release()
	}
	select {
	case <-streams.finish():
	case <-abandoned:
	}
	for _, note := range notes {
		t.say("ackit: " + note)
	}
	if exit.Code != 0 && t.refusal != nil {
		t.say(grantAdvice(t.agent, "tool", t.tool.Opening, *t.refusal))
	}
	exited()
	_ = t.link.Send(event)
	t.Log(fmt.Sprintf("tool %.200s: %s", fsutil.Printable(strings.Join(append([]string{t.tool.Name}, t.call.Args...), " ")), describeExit(exit)))

	// What it has left running, such as a build daemon, stays until the session ends.
	for event := range session.Events() {
		t.noteEvent(event)
	}
}

// policyFrom returns the run's policy, given the agent's as it now is.
func (t *toolRun) policyFrom(agent *guard.Policy) (*guard.Policy, error) {
	if agent == t.agent {
		return t.tools.policyFor(agent, t.names), nil
	}
	return agent.ForTool(t.tool.Name, keptGrants(grantsOf(t.agent, t.names), grantsOf(agent, t.names))), nil
}

// currentSources follows the guards as they now are. It covers the grants of the start, and those
// that a tool which this one calls would get now.
func (t *toolRun) currentSources() *filter.Sources {
	agent := t.Policy()
	t.mutex.Lock()
	defer t.mutex.Unlock()
	switch {
	case t.sourcesOf == agent:
	case agent == t.agent:
		t.sources = t.tools.sourcesFor(agent)
	default:
		t.sources = sourcesOf(agent, slices.Concat(t.agent.Tools, agent.Tools))
	}
	t.sourcesOf = agent
	return t.sources
}

func (t *toolRun) say(note string) { _ = t.link.Send(control.ToolEvent{Note: note}) }

func describeExit(exit sandbox.Exit) string {
	if exit.Signal != 0 {
		return "ended by " + signalName(exit.Signal)
	}
	return fmt.Sprint("exit status ", exit.Code)
}

func (t *toolRun) startFailure(err error) control.ToolEvent {
	event := control.ToolEvent{Exited: true, Code: StatusShimFailed, Note: "ackit: can't run " + t.tool.Name + ": " + fsutil.Printable(err.Error())}
	if failed, ok := errors.AsType[*sandbox.ExecError](err); ok {
		var cause string
		event.Code, cause = whyNotStarted(failed.Err)
		event.Note = "ackit: " + fsutil.Printable(t.program) + " " + cause
	}
	return event
}

// passSignals serves the shim until it hangs up. If that is before exited is called, the tool is
// killed with all that it has started.
func (t *toolRun) passSignals(session *sandbox.Session) (exited func(), abandoned <-chan struct{}) {
	gone := make(chan struct{})
	var outcome sync.Once
	go func() {
		defer close(gone)
		for {
			var signal control.ToolSignal
			passed, err := t.link.Receive(&signal)
			control.CloseAll(passed)
			switch {
			case err != nil:
				outcome.Do(session.Kill)
				_ = t.hangUp()
				return
			case signal.Group:
				session.SignalGroup(signal.Signal)
			default:
				session.Signal(signal.Signal)
			}
		}
	}()
	return func() { outcome.Do(func() {}) }, gone
}

// followUntilExit returns how the tool's own process ended, and the event that said so. That is
// the zero value if its supervisor died first.
func (t *toolRun) followUntilExit(session *sandbox.Session) (sandbox.Exit, sandbox.Event) {
	for event := range session.Events() {
		switch {
		case event.Lingering != nil:
			return *event.Lingering, event
		case event.Exited != nil:
			return *event.Exited, event
		case event.Stopped != 0:
			_ = t.link.Send(control.ToolEvent{Stopped: event.Stopped})
		default:
			t.noteEvent(event)
		}
	}
	return sandbox.Exit{Signal: syscall.SIGKILL}, sandbox.Event{}
}

func (t *toolRun) noteEvent(event sandbox.Event) {
	if event.Denied == nil {
		return
	}
	t.Denied(*event.Denied)
	if decision := event.Denied.Decision; t.refusal == nil && !event.Denied.Directory && grantCouldLift(t.agent, decision) {
		t.refusal = &decision
	}
}

// openStreams answers the call, and takes the caller's descriptors.
func (t *toolRun) openStreams(ctx context.Context) (*streams, error) {
	s := &streams{agent: t.agent, say: t.say}
	if t.isFiltered {
		s.newFilter = func() *filter.Filter { return filter.NewLive(ctx, t.currentSources, t.call.Dir) }
	}
	forShim, err := s.open(t.call.Terminal)
	if err != nil {
		s.close()
		t.refuse(StatusShimFailed, err)
		return nil, err
	}
	var start control.ToolStart
	if err = t.link.Send(control.ToolOffer{}, forShim...); err == nil {
		s.passed, err = t.link.Receive(&start)
	}
	if err == nil {
		err = s.connect(start.Descriptors)
	}
	if err != nil {
		s.close()
		_ = t.link.Send(t.startFailure(err))
		return nil, err
	}
	return s, nil
}

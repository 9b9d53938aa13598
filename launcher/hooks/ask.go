package hooks

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"ackit/guard"
	"ackit/integrations"
	"ackit/integrations/hosts"
	"ackit/integrations/teamhooks"
	"ackit/launcher/config"
	"ackit/launcher/control"
	"ackit/launcher/eventlog"
	"ackit/lifecycle/session"
)

// Ask gets the answer from the session's launcher or, outside a session, from a pipeline of its own.
func Ask(ctx context.Context, query control.HookQuery) (integrations.Answer, error) {
	event := query.Event
	query.Event.Output = nil // it may be large, and only this process uses it

	ask := func() (control.HookReply, error) { return control.Hook.Call(ctx, control.Session(), query) }
	var alone *Pipeline
	reply, err := ask()
	if errors.Is(err, control.ErrNoSession) {
		if alone, err = pipelineAlone(query); alone == nil {
			return integrations.Answer{}, err
		}
		ask = func() (control.HookReply, error) { return alone.Answer(query), nil }
		reply, err = ask()
	}
	if team := reply.Team; team != nil {
		runner := teamRunner(&guard.Policy{Workspace: team.Workspace, Home: team.Home, Hooks: team.Hooks}, true)
		if alone != nil {
			runner = teamRunner(alone.Policy, false)
		}
		query.Team = new(runner.Run(ctx, teamhooks.Event{
			Name: string(event.Kind), SessionID: event.Session, Call: hosts.Call(event).AsNative(team.Workspace),
			Details: teamhooks.Details{Prompt: event.Prompt, ToolResponse: event.Output, StopHookActive: event.Again},
		}))
		reply, err = ask()
	}
	for _, note := range reply.Notes {
		if !reachedModel(note, event.Output) {
			reply.AddContext(note.Text)
		}
	}
	return reply.Answer, err
}

// reachedModel is false of a note that `cmd 2>&1 | tail -5` cut out of the tool's output.
func reachedModel(note control.Note, output []byte) bool {
	// The output is JSON, so only the start of the note, which needs no escaping, is looked for.
	start := note.Text[:strings.IndexAny(note.Text+"\n", "\"\\\n")]
	return note.Delivered && (len(output) == 0 || bytes.Contains(output, []byte(start)))
}

// pipelineAlone returns nil, and no error, if ackit has nothing to say here.
func pipelineAlone(query control.HookQuery) (*Pipeline, error) {
	host, err := hosts.Lookup(query.Event.Host)
	if err != nil {
		return nil, err
	}
	environ := os.Environ()
	policy, err := config.Options{Dir: existingDir(query.Event.Dir), Agents: []string{host.Name}}.Policy()
	switch {
	case errors.Is(err, guard.ErrNoWorkspace):
		return nil, nil
	case err != nil:
		return nil, err
	case query.Borrowed && host.Installed(policy.Workspace, environ):
		return nil, nil // its own hook answers
	}
	policy = policy.Derive(func(p *guard.Policy) { p.TempRecords = "" }) // only a supervisor records what the agent makes
	log, noPolicy := eventlog.For(environ, policy.Workspace), len(policy.Files) == 0
	if !noPolicy {
		log.Fired(host.Name)
	}
	return &Pipeline{
		Policy:      policy,
		Supervised:  noPolicy, // without a policy, no search is worth a walk through the tree for markers
		MarkersOnly: noPolicy,
		FirstTime:   firstTimeIn(filepath.Join(guard.StateDir(environ), "explained")),
		Refused: func(decision guard.Decision, program string) {
			log.Add(eventlog.DenialEntry(policy, decision, program, false))
		},
		Lifecycle: func(warn func(string)) *session.Manager { return config.Lifecycle(policy, warn) },
		Trusted:   true, // without a sandbox, the model could as well run `ackit context discard`
	}, nil
}

// existingDir returns dir or, if the agent has removed it, the nearest directory above it.
func existingDir(dir string) string {
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) && dir != filepath.Dir(dir) {
		return existingDir(filepath.Dir(dir))
	}
	return dir
}

func teamRunner(policy *guard.Policy, confined bool) teamhooks.Runner {
	ackit, _ := os.Executable() // without it, the runner reports that a script could not start
	return teamhooks.Runner{Policy: policy, Environ: os.Environ(), Confined: confined, Ackit: ackit}
}

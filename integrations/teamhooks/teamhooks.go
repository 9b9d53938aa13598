// Package teamhooks runs the scripts that a policy lists under "hooks". They
// see Claude Code's event and tool names, whichever host is calling.
package teamhooks

import (
	"context"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"ackit/guard"
	"ackit/guard/fsutil"
	"ackit/guard/toolcall"
)

// An Event is something that a host reported.
type Event struct {
	// Name is Claude Code's name for it.
	Name      string
	SessionID string
	// Call is the tool call, if there is one. Its Dir is set for every event.
	Call toolcall.Call
	Details
}

// Details reach the script where the host reports them.
type Details struct {
	Prompt         string          `json:"prompt,omitempty"`
	ToolResponse   json.RawMessage `json:"tool_response,omitempty"`
	StopHookActive bool            `json:"stop_hook_active,omitempty"`
}

// input is what a script reads on stdin.
type input struct {
	Event     string          `json:"hook_event_name"`
	Tool      string          `json:"tool_name"`
	ToolInput json.RawMessage `json:"tool_input"`
	Dir       string          `json:"cwd"`
	SessionID string          `json:"session_id"`
	Details
}

// An Outcome is what the scripts of one event said.
type Outcome struct {
	Blocked bool
	Reason  string // why it is blocked
	Context string // for the model
	// Warnings tell the user of scripts that failed or were not run.
	Warnings []string
}

// A Runner runs a policy's hooks, never outside a sandbox.
type Runner struct {
	Policy  *guard.Policy
	Environ []string
	// Confined is set if this process is in a session, whose sandbox the scripts inherit.
	Confined bool
	// Ackit is the executable that confines each script otherwise.
	Ackit string
}

// Run runs the event's hooks in the policy's order, until one blocks.
func (r Runner) Run(ctx context.Context, event Event) Outcome {
	hooks := r.hooksOf(event.Name)
	if len(hooks) == 0 {
		return Outcome{}
	}
	var outcome Outcome
	if pending := r.pending(); len(pending) > 0 {
		hooks = slices.DeleteFunc(hooks, func(hook guard.Hook) bool { return slices.Contains(pending, hook) })
		outcome.Warnings = []string{r.notRun(pending[0])}
	}
	for _, call := range event.Call.Normalize() {
		for _, hook := range hooks {
			if call.Tool != "" && !matches(hook, call.Tool, event.Call.Tool) {
				continue
			}
			in := input{event.Name, call.Tool, call.Input, call.Dir, event.SessionID, event.Details}
			outcome.add(r.run(ctx, hook, event.Call.Dir, in))
			if outcome.Blocked {
				return outcome
			}
		}
	}
	return outcome
}

func (r Runner) hooksOf(event string) []guard.Hook {
	return slices.DeleteFunc(slices.Clone(r.Policy.Hooks), func(hook guard.Hook) bool { return hook.Event != event })
}

func (r Runner) pending() []guard.Hook {
	if r.Confined {
		return nil
	}
	return Pending(r.Policy, r.Environ)
}

func (r Runner) notRun(hook guard.Hook) string {
	if !Supported {
		return "the hooks in " + r.Policy.Display(hook.Source) + " are not run: they need the sandbox, which needs Linux"
	}
	return "the hooks in " + r.Policy.Display(hook.Source) + " are new or have changed, and wait for review; run `ackit install` in this workspace"
}

// matches reports whether the hook's matcher covers the whole of one of the names.
func matches(hook guard.Hook, names ...string) bool {
	if hook.Matcher == "" {
		return true
	}
	matcher := regexp.MustCompile(hook.Matcher) // the policy's decoder has checked it
	matcher.Longest()
	return slices.ContainsFunc(names, func(name string) bool { return matcher.FindString(name) == name })
}

func (o *Outcome) add(one Outcome) {
	o.Blocked, o.Reason = one.Blocked, one.Reason
	// A hook that runs once for each file of a patch may well repeat itself.
	if !strings.Contains("\n"+o.Context+"\n", "\n"+one.Context+"\n") {
		o.Context = strings.TrimSpace(o.Context + "\n" + one.Context)
	}
	for _, warning := range one.Warnings {
		if !slices.Contains(o.Warnings, warning) {
			o.Warnings = append(o.Warnings, warning)
		}
	}
}

func (in input) encode() []byte {
	if !json.Valid(in.ToolInput) {
		in.ToolInput = json.RawMessage("{}")
	}
	if !json.Valid(in.ToolResponse) {
		in.ToolResponse = nil
	}
	encoded, _ := fsutil.EncodeJSON(in, "") // strings and valid JSON always encode
	return encoded
}

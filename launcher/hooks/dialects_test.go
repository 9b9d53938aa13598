package hooks

import (
	"strings"
	"testing"

	"ackit/integrations"
	"ackit/integrations/teamhooks"
	"ackit/launcher/control"
)

func TestCapturedPayloadsDecode(t *testing.T) {
	all := samples(t)
	for name, s := range all {
		if q, _ := s.answerWith(integrations.Answer{}); q.Unreadable != "" || q.Borrowed || q.Event.Kind == "" ||
			len(q.Event.Session) != 36 || !strings.HasPrefix(q.Event.Dir, "/ws") ||
			(q.Event.Subagent != "") != strings.Contains(strings.ToLower(name), "subagent") {
			t.Errorf("%s: %+v", name, q)
		}
	}
	for name, want := range map[string][3]string{ // source or prompt, tool, part of the output
		"claude SessionStart":                    {"startup", "", ""},
		"claude UserPromptSubmit":                {"SCRIPT:main do the task", "", ""},
		"claude PostToolUse-Bash":                {"", "Bash", "SENTINEL"},
		"claude PostToolUseFailure-Read-eacces":  {"", "Read", "EACCES"},
		"codex UserPromptSubmit":                 {"SCRIPT:main do the task", "", ""},
		"codex PostToolUse-Bash":                 {"", "Bash", "SENTINEL"},
		"copilot sessionStart":                   {"new", "", ""},
		"copilot userPromptSubmitted":            {"SCRIPT:main do the task", "", ""},
		"copilot postToolUse-bash":               {"", "bash", "SENTINEL"},
		"copilot postToolUseFailure-view-eacces": {"", "view", "EACCES"},
	} {
		q, _ := all[name].answerWith(integrations.Answer{})
		if e := q.Event; e.Source+e.Prompt != want[0] || e.Tool != want[1] || !strings.Contains(string(e.Output), want[2]) {
			t.Errorf("%s: want %q in %+v", name, want, e)
		}
	}
}

func TestCapturedCallsGetTheirVerdicts(t *testing.T) {
	const readOnly, narrow = "read-only", "Narrow the search"
	vetoed := map[string]string{
		"claude PreToolUse-Read":              message,
		"claude PreToolUse-Read-in-subagent":  message,
		"claude PreToolUse-Bash":              message,
		"claude PreToolUse-Edit":              readOnly,
		"codex PreToolUse-Bash-workdir":       message,
		"codex PreToolUse-Bash-in-subagent":   message,
		"codex PreToolUse-apply_patch":        readOnly,
		"copilot preToolUse-view":             message,
		"copilot preToolUse-view-in-subagent": message,
		"copilot preToolUse-grep":             narrow,
		"copilot preToolUse-apply_patch":      readOnly,
		"crush PreToolUse-view":               message,
		"crush PreToolUse-bash":               message,
		"crush PreToolUse-glob":               narrow,
		"crush PreToolUse-grep":               narrow,
		"crush PreToolUse-edit":               readOnly,
		"crush PreToolUse-multiedit":          readOnly,
		"crush PreToolUse-write":              readOnly,
	}
	pipeline := newPipeline(t)
	pipeline.FirstTime = func(string) bool { return true }
	for name, s := range samples(t) {
		reply, reason := s.serve(pipeline), vetoed[name]
		explained := strings.Contains(reply.Stdout, `"deny"`) && strings.Contains(reply.Stdout, reason) && reply.Status == 0
		if reason == "" && reply != (integrations.Reply{}) || reason != "" && !explained {
			t.Errorf("%s: want %q, got %+v", name, reason, reply)
		}
		delete(vetoed, name)
	}
	if len(vetoed) > 0 {
		t.Errorf("no such samples: %v", vetoed)
	}
}

// Each form is one that the real host was seen to honour.
func TestRepliesAreInTheHostsOwnForm(t *testing.T) {
	all := samples(t)
	deny, context := integrations.Answer{Deny: "no <a> && b"}, integrations.Answer{Context: "note"}
	const claudeDeny = `{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"deny","permissionDecisionReason":"no <a> && b"}}`
	for _, test := range []struct {
		sample string
		answer integrations.Answer
		want   string
	}{
		{"claude PreToolUse-Read", deny, claudeDeny},
		{"claude Stop", deny, `{"decision":"block","reason":"no <a> && b"}`},
		{"claude SubagentStart", context, `{"hookSpecificOutput":{"hookEventName":"SubagentStart","additionalContext":"note"}}`},
		{"claude SessionStart", integrations.Answer{Notice: "note"}, `{"systemMessage":"note"}`},
		{"codex PreToolUse-apply_patch", deny, claudeDeny},
		{"codex PostToolUse-Bash", context, `{"hookSpecificOutput":{"hookEventName":"PostToolUse","additionalContext":"note"}}`},
		{"copilot preToolUse-view", deny, `{"permissionDecision":"deny","permissionDecisionReason":"no <a> && b"}`},
		{"copilot postToolUseFailure-view-eacces", context, `{"additionalContext":"note"}`},
		{"crush PreToolUse-view", deny, `{"decision":"deny","reason":"no <a> && b"}`},
		{"crush PreToolUse-ls", context, `{"context":"note"}`},
		{"crush PreToolUse-agent", integrations.Answer{Delegation: "note"}, `{"updated_input":{"prompt":"note\n\nSCRIPT:sub look at the model"}}`},
	} {
		if _, got := all[test.sample].answerWith(test.answer); got != (integrations.Reply{Stdout: test.want + "\n"}) {
			t.Errorf("%s:\n got %+v\nwant %s", test.sample, got, test.want)
		}
	}
}

func TestRepeatedVetoIsShorterButKeepsTheMessage(t *testing.T) {
	all, pipeline := samples(t), newPipeline(t)
	first, second := all["claude PreToolUse-Read"].serve(pipeline), all["claude PreToolUse-Read"].serve(pipeline)
	if len(second.Stdout) >= len(first.Stdout) || !strings.Contains(second.Stdout, message) {
		t.Errorf("first %s then %s", first.Stdout, second.Stdout)
	}
	if other := all["claude PreToolUse-Read-in-subagent"].serve(pipeline); other != first {
		t.Errorf("another conversation got %s", other.Stdout)
	}
}

func TestEveryHostGetsTheWarningOfAFailedTeamHook(t *testing.T) {
	const warning = "the PreToolUse hook failed"
	pipeline := newPipeline(t)
	for _, host := range hookedHosts() {
		for _, hook := range host.Dialect.Hooks {
			for _, outcome := range []teamhooks.Outcome{{}, {Blocked: true, Reason: "No."}, {Context: "A note."}} {
				outcome.Warnings = []string{warning}
				event := integrations.Event{Host: host.Name, Name: hook.Name, Kind: hook.Kind, TakesContext: hook.Context}
				reply := host.Dialect.Encode(event, pipeline.Answer(control.HookQuery{Event: event, Team: &outcome}).Answer)
				if !strings.Contains(reply.Stdout+reply.Stderr, warning) {
					t.Errorf("%s %s, after %+v: %+v", host.Name, hook.Name, outcome, reply)
				}
			}
		}
	}
}

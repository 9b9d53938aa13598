package hosts

import (
	"encoding/json"

	"ackit/integrations"
)

// Claude Code's hook format, which several other hosts copy.

// hookSeconds is how long a host waits for a hook. The team's own hooks run within it.
const hookSeconds = 600

type claudePayload struct {
	Session  string          `json:"session_id"`
	Subagent string          `json:"agent_id"`
	Dir      string          `json:"cwd"`
	Source   string          `json:"source"`
	Prompt   json.RawMessage `json:"prompt"`
	Tool     string          `json:"tool_name"`
	Input    json.RawMessage `json:"tool_input"`
	Response json.RawMessage `json:"tool_response"`
	Error    json.RawMessage `json:"error"`
	Again    bool            `json:"stop_hook_active"`
}

func decodeClaudeStyle(payload []byte, event *integrations.Event) error {
	var p claudePayload
	if err := json.Unmarshal(payload, &p); err != nil {
		return err
	}
	event.Session, event.Subagent, event.Dir, event.Source = p.Session, p.Subagent, p.Dir, p.Source
	event.Tool, event.Input, event.Output = p.Tool, p.Input, p.Response
	if p.Response == nil {
		event.Output = p.Error
	}
	event.Prompt, event.Again = promptText(p.Prompt), p.Again
	return nil
}

// promptText reads a prompt that is a string or a list of parts.
func promptText(prompt json.RawMessage) (text string) {
	var parts []struct{ Text string }
	if json.Unmarshal(prompt, &text) != nil && json.Unmarshal(prompt, &parts) == nil {
		for _, part := range parts {
			text = integrations.Paragraphs(text, part.Text)
		}
	}
	return text
}

type claudeReply struct {
	Decision string       `json:"decision,omitempty"`
	Reason   string       `json:"reason,omitempty"`
	Notice   string       `json:"systemMessage,omitempty"`
	Specific claudeOutput `json:"hookSpecificOutput,omitzero"`
}

type claudeOutput struct {
	Event    string `json:"hookEventName"`
	Decision string `json:"permissionDecision,omitempty"`
	Reason   string `json:"permissionDecisionReason,omitempty"`
	Context  string `json:"additionalContext,omitempty"`
}

func encodeClaudeStyle(event integrations.Event, answer integrations.Answer) integrations.Reply {
	reply := claudeReply{Notice: answer.Notice}
	switch {
	case answer.Deny != "" && event.Kind == integrations.PreTool:
		reply.Specific = claudeOutput{Event: event.Name, Decision: "deny", Reason: answer.Deny}
	case answer.Deny != "":
		reply.Decision, reply.Reason = "block", answer.Deny
	case answer.Context != "":
		reply.Specific = claudeOutput{Event: event.Name, Context: answer.Context}
	case answer.Notice == "":
		return integrations.Reply{}
	}
	return jsonReply(reply)
}

type claudeGroup struct {
	Hooks []claudeHandler `json:"hooks"`
}

type claudeHandler struct {
	Type    string `json:"type"`
	Command string `json:"command"`
	Timeout int    `json:"timeout,omitempty"`
}

type claudeHooksFile struct {
	Hooks map[string][]claudeGroup `json:"hooks"`
}

// claudeStyleHooks registers a command for each hook. The timeout is in the host's own unit, and 0
// leaves the host's default.
func claudeStyleHooks(hooks []integrations.Hook, timeout int, command func(event string) string) claudeHooksFile {
	file := claudeHooksFile{Hooks: map[string][]claudeGroup{}}
	for _, hook := range hooks {
		file.Hooks[hook.Name] = []claudeGroup{{Hooks: []claudeHandler{{"command", command(hook.Name), timeout}}}}
	}
	return file
}

// claudeStyleFile is a settings file that takes a host's installed hooks in Claude Code's form.
func claudeStyleFile(host string, place integrations.Place, hooks []integrations.Hook, timeout int) integrations.HookFile {
	return integrations.HookFile{Place: place, Format: integrations.JSON, Content: func(ackit string) []byte {
		return jsonFile(claudeStyleHooks(hooks, timeout, integrations.InstalledCommand(ackit, host)))
	}}
}

// encodeByStatus is for hosts that block on exit status 2, and show the model whatever is printed.
func encodeByStatus(_ integrations.Event, answer integrations.Answer) integrations.Reply {
	if answer.Deny != "" {
		return integrations.Reply{Stderr: integrations.Paragraphs(answer.Deny, answer.Notice), Status: 2}
	}
	return integrations.Reply{Stdout: answer.Context, Stderr: answer.Notice}
}

// encodeDenyingByStatus is for hosts that copy Claude Code's form, but deny by exit status.
func encodeDenyingByStatus(event integrations.Event, answer integrations.Answer) integrations.Reply {
	if answer.Deny != "" {
		return encodeByStatus(event, answer)
	}
	return encodeClaudeStyle(event, answer)
}

// jsonReply prints a value as one line.
func jsonReply(value any) integrations.Reply {
	return integrations.Reply{Stdout: string(encodeJSON(value, ""))}
}

// noticeOnStderr is for a host whose replies have no place for a notice.
func noticeOnStderr(encode integrations.Encoder) integrations.Encoder {
	return func(event integrations.Event, answer integrations.Answer) integrations.Reply {
		reply := encode(event, answer)
		reply.Stderr = integrations.Paragraphs(reply.Stderr, answer.Notice)
		return reply
	}
}

package hosts

import (
	"cmp"
	"encoding/json"
	"errors"

	"ackit/guard"
	"ackit/guard/toolcall"
	"ackit/integrations"
)

var cursor = &integrations.Host{
	Name:     "cursor",
	Title:    "Cursor",
	Packages: []string{"cursor-agent"},
	Agent: guard.Agent{
		// It is also installed as "agent", a link to this.
		Programs: []string{"cursor-agent"},
		State:    []string{"~/.cursor/", "~/.config/cursor/", "~/.cache/cursor-compile-cache/"},
		Control: []string{
			"~/.cursor/{hooks.json,hooks,mcp.json,plugins,extensions,sandbox.json}", "~/.local/share/cursor-agent",
			".cursor/{hooks.json,hooks,mcp.json,cli.json,sandbox.json}",
		},
		Watched:     []string{"~/.cursor/cli-config.json", "~/.config/cursor/cli-config.json"},
		Logins:      []string{"~/.config/cursor/auth.json", "~/.cursor/auth.json"},
		Transcripts: []string{"~/.cursor/{chats,projects}", "~/.config/cursor/chats"},
		Keys:        []string{"CURSOR_API_KEY"},
	},
	Network:  integrations.Network{Hosts: []string{"*.cursor.sh", "cursor.com"}, Settings: []string{"~/.cursor/mcp.json"}},
	Moves:    map[string]string{"CURSOR_CONFIG_DIR": "~/.config/cursor"},
	Programs: integrations.ProgramSettings{Keys: []string{"hooks", "mcpServers", "**.command"}},
	Tools: toolcall.Names{
		toolcall.Read:     {"ReadFile"},
		toolcall.Edit:     {"Delete"},
		toolcall.Shell:    {"Shell"},
		toolcall.Delegate: {"Task"},
	},
	Dialect: &integrations.Dialect{Hooks: cursorHooks, Decode: decodeCursor, Encode: noticeOnStderr(encodeCursor), BorrowsFrom: claude, IsSender: sentByCursor},
	Install: integrations.Installation{
		Hooks:        []integrations.HookFile{{Place: integrations.Place{Project: ".cursor/hooks.json", User: "~/.cursor/hooks.json"}, Format: integrations.JSON, Content: cursorHooksFile}},
		Skills:       integrations.Place{Project: ".agents/skills", User: "~/.agents/skills"},
		Instructions: integrations.Place{Project: "AGENTS.md"},
		NextStep:     "Cursor runs a project's hooks once you have trusted the workspace.",
	},
	Support: integrations.Support{Subagents: integrations.SubagentsHooked},
}

var cursorHooks = []integrations.Hook{
	{Name: "sessionStart", Kind: integrations.SessionStart, Context: true},
	{Name: "beforeSubmitPrompt", Kind: integrations.Prompt},
	{Name: "preToolUse", Kind: integrations.PreTool},
	{Name: "postToolUse", Kind: integrations.PostTool, Context: true},
	{Name: "stop", Kind: integrations.Stop},
	{Name: "sessionEnd", Kind: integrations.SessionEnd},
}

func cursorHooksFile(ackit string) []byte {
	type entry struct {
		Command string `json:"command"`
		Timeout int    `json:"timeout"`
	}
	file := struct {
		Version int                `json:"version"`
		Hooks   map[string][]entry `json:"hooks"`
	}{1, map[string][]entry{}}
	for _, hook := range cursorHooks {
		file.Hooks[hook.Name] = []entry{{integrations.InstalledCommand(ackit, "cursor")(hook.Name), hookSeconds}}
	}
	return jsonFile(file)
}

type cursorPayload struct {
	Version      string          `json:"cursor_version"`
	Conversation string          `json:"conversation_id"`
	Roots        []string        `json:"workspace_roots"`
	Output       json.RawMessage `json:"tool_output"`
	FollowUps    int             `json:"loop_count"`
}

func sentByCursor(payload []byte, _ []string) bool {
	var p cursorPayload
	return json.Unmarshal(payload, &p) == nil && p.Version != ""
}

func decodeCursor(payload []byte, event *integrations.Event) error {
	var p cursorPayload
	err := errors.Join(decodeClaudeStyle(payload, event), json.Unmarshal(payload, &p))
	event.Session, event.Dir, event.Output = cmp.Or(p.Conversation, event.Session), cmp.Or(event.Dir, cmp.Or(p.Roots...)), p.Output
	event.Again = p.FollowUps > 0
	return err
}

type cursorReply struct {
	Permission string `json:"permission,omitempty"`
	Continue   *bool  `json:"continue,omitempty"`
	ToUser     string `json:"user_message,omitempty"`
	ToModel    string `json:"agent_message,omitempty"`
	Context    string `json:"additional_context,omitempty"`
	FollowUp   string `json:"followup_message,omitempty"`
}

// encodeCursor passes a call by saying nothing, since "allow" may skip the user's approval.
func encodeCursor(event integrations.Event, answer integrations.Answer) integrations.Reply {
	switch denied := answer.Deny != ""; {
	case denied && event.Kind == integrations.PreTool:
		return jsonReply(cursorReply{Permission: "deny", ToUser: answer.Deny, ToModel: answer.Deny})
	case denied && event.Kind == integrations.Stop:
		return jsonReply(cursorReply{FollowUp: answer.Deny})
	case event.Kind == integrations.Prompt:
		return jsonReply(cursorReply{Continue: new(!denied), ToUser: integrations.Paragraphs(answer.Deny, answer.Notice)})
	case denied || answer.Context != "":
		return jsonReply(cursorReply{Context: integrations.Paragraphs(answer.Deny, answer.Context)})
	}
	return integrations.Reply{}
}

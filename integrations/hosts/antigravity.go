package hosts

import (
	"cmp"
	"encoding/json"

	"ackit/guard"
	"ackit/guard/toolcall"
	"ackit/integrations"
)

var antigravity = &integrations.Host{
	Name:  "antigravity",
	Title: "Antigravity",
	Agent: guard.Agent{
		Programs:    []string{"agy"},
		State:       []string{"~/.gemini/antigravity-cli/"},
		Control:     []string{"~/.gemini/config", "~/.gemini/antigravity-cli/{plugins,bin}", ".agents/{hooks.json,mcp_config.json,plugins,agents}"},
		Watched:     []string{"~/.gemini/antigravity-cli/settings.json"},
		Transcripts: []string{"~/.gemini/{antigravity-cli,antigravity,antigravity-ide}/{brain,conversations}"},
		Needs:       []string{"{GEMINI,GOOGLE}_API_KEY"},
	},
	Programs: integrations.ProgramSettings{Keys: []string{"hooks", "mcpServers", "**.command"}},
	Tools: toolcall.Names{
		toolcall.Read:     {"view_file"},
		toolcall.List:     {"list_dir"},
		toolcall.Glob:     {"find_by_name"},
		toolcall.Grep:     {"grep_search"},
		toolcall.Write:    {"write_to_file"},
		toolcall.Edit:     {"replace_file_content", "multi_replace_file_content"},
		toolcall.Shell:    {"run_command", "manage_task"},
		toolcall.Delegate: {"invoke_subagent"},
	},
	Dialect: &integrations.Dialect{Hooks: antigravityHooks, Decode: decodeAntigravity, Encode: noticeOnStderr(encodeAntigravity)},
	Install: integrations.Installation{
		Hooks:        []integrations.HookFile{{Place: integrations.Place{Project: ".agents/hooks.json", User: "~/.gemini/config/hooks.json"}, Format: integrations.JSON, Content: antigravityHooksFile}},
		Skills:       integrations.Place{Project: ".agents/skills", User: "~/.gemini/config/skills"},
		Instructions: integrations.Place{Project: "AGENTS.md", User: "~/.gemini/GEMINI.md"},
	},
}

// PreInvocation comes before every request. The first of a turn is treated as the prompt.
var antigravityHooks = []integrations.Hook{
	{Name: "PreInvocation", Kind: integrations.Prompt, Context: true},
	{Name: "PreToolUse", Kind: integrations.PreTool},
}

func antigravityHooksFile(ackit string) []byte {
	type group struct {
		Matcher string          `json:"matcher"`
		Hooks   []claudeHandler `json:"hooks"`
	}
	type events struct {
		PreInvocation []claudeHandler
		PreToolUse    []group
	}
	handler := func(event string) []claudeHandler {
		return []claudeHandler{{"command", integrations.InstalledCommand(ackit, "antigravity")(event), hookSeconds}}
	}
	return jsonFile(map[string]events{"ackit": {handler("PreInvocation"), []group{{"*", handler("PreToolUse")}}}})
}

func decodeAntigravity(payload []byte, event *integrations.Event) error {
	var p struct {
		ConversationID string
		WorkspacePaths []string
		LastUserInput  string
		InvocationNum  int
		ToolCall       struct {
			Name string
			Args json.RawMessage
		}
	}
	err := json.Unmarshal(payload, &p)
	event.Session, event.Dir, event.Prompt = p.ConversationID, cmp.Or(p.WorkspacePaths...), p.LastUserInput
	event.Tool, event.Input = p.ToolCall.Name, p.ToolCall.Args
	if event.Kind == integrations.Prompt && p.InvocationNum > 0 {
		event.Kind, event.TakesContext = "", false
	}
	return err
}

func encodeAntigravity(event integrations.Event, answer integrations.Answer) integrations.Reply {
	type step struct {
		Message string `json:"userMessage"`
	}
	switch context := integrations.Paragraphs(answer.Deny, answer.Context); {
	case event.Kind == integrations.PreTool && answer.Deny != "":
		return jsonReply(map[string]string{"decision": "deny", "reason": answer.Deny})
	case event.Kind == integrations.PreTool:
		// Only silence is no decision: "{}" denies, and some builds take "allow" for the user's approval.
		return integrations.Reply{}
	case context != "":
		return jsonReply(map[string][]step{"injectSteps": {{context}}})
	}
	return jsonReply(struct{}{})
}

package hosts

import (
	"ackit/guard"
	"ackit/guard/toolcall"
	"ackit/integrations"
)

var kiro = &integrations.Host{
	Name:  "kiro",
	Title: "Kiro CLI",
	Agent: guard.Agent{
		Programs: []string{"kiro-cli", "kiro-cli-chat"},
		State:    []string{"~/.kiro/", "~/.local/share/kiro-cli/"},
		Control: []string{
			"~/.kiro/{agents,hooks,powers,workflows,settings/mcp.json}", "~/.aws/amazonq/{cli-agents,mcp.json}",
			".kiro/{agents,hooks,powers,workflows,settings}", ".amazonq/{cli-agents,mcp.json}",
		},
		Watched:     []string{"~/.kiro/{settings,workspace-roots}"},
		Logins:      []string{"~/.local/share/{kiro-cli,amazon-q}/data.sqlite3"},
		Transcripts: []string{"~/.kiro/sessions"},
		Keys:        []string{"KIRO_API_KEY"},
	},
	Network:  integrations.Network{Settings: []string{"~/.kiro/settings/mcp.json"}},
	Moves:    map[string]string{"KIRO_HOME": "~/.kiro"},
	Programs: integrations.ProgramSettings{Keys: []string{"hooks", "mcpServers", "**.command"}},
	Tools: toolcall.Names{
		toolcall.Read:      {"fs_read", "read_file", "read_files"},
		toolcall.List:      {"list_directory"},
		toolcall.Glob:      {"file_search"},
		toolcall.Grep:      {"grep_search"},
		toolcall.Editor:    {"fs_write"},
		toolcall.Edit:      {"fs_append", "str_replace", "delete_file"},
		toolcall.Shell:     {"shell", "execute_bash", "execute_pwsh"},
		toolcall.Delegate:  {"subagent", "invoke_subagent"},
		toolcall.Fetch:     {"web_fetch"},
		toolcall.WebSearch: {"web_search"},
	},
	Dialect: &integrations.Dialect{Hooks: append(kiroAgentHooks, kiroHooks...), Decode: decodeClaudeStyle, Encode: encodeByStatus},
	Install: integrations.Installation{
		Hooks: []integrations.HookFile{
			{Place: integrations.Place{Project: ".kiro/hooks/ackit.json", User: "~/.kiro/hooks/ackit.json"}, Format: integrations.JSON, Owned: true, Content: kiroHooksFile},
			{Place: integrations.Place{Project: ".kiro/agents/ackit.json", User: "~/.kiro/agents/ackit.json"}, Format: integrations.JSON, Owned: true, Content: kiroAgentFile},
		},
		Skills:       integrations.Place{Project: ".kiro/skills", User: "~/.kiro/skills"},
		Instructions: integrations.Place{Project: "AGENTS.md", User: "~/.kiro/steering/AGENTS.md"},
		NextStep:     "With Kiro's V3 engine, trust the workspace; with V2, start it with `--agent ackit`.",
	},
}

var kiroHooks = []integrations.Hook{
	{Name: "SessionStart", Kind: integrations.SessionStart, Context: true},
	{Name: "UserPromptSubmit", Kind: integrations.Prompt, Context: true},
	{Name: "PreToolUse", Kind: integrations.PreTool},
	{Name: "PostToolUse", Kind: integrations.PostTool},
}

// kiroAgentHooks are the same events in an agent's file, where the V2 engine and Amazon Q keep them.
var kiroAgentHooks = []integrations.Hook{
	{Name: "agentSpawn", Kind: integrations.SessionStart, Context: true},
	{Name: "userPromptSubmit", Kind: integrations.Prompt, Context: true},
	{Name: "preToolUse", Kind: integrations.PreTool},
	{Name: "postToolUse", Kind: integrations.PostTool},
}

func kiroHooksFile(ackit string) []byte {
	type entry struct {
		Name    string        `json:"name"`
		Trigger string        `json:"trigger"`
		Timeout int           `json:"timeout"`
		Action  claudeHandler `json:"action"`
	}
	file := struct {
		Version string  `json:"version"`
		Hooks   []entry `json:"hooks"`
	}{Version: "v1"}
	for _, hook := range kiroHooks {
		action := claudeHandler{Type: "command", Command: integrations.InstalledCommand(ackit, "kiro")(hook.Name)}
		file.Hooks = append(file.Hooks, entry{"ackit-" + hook.Name, hook.Name, hookSeconds, action})
	}
	return jsonFile(file)
}

// kiroAgentFile offers every tool, as the default agent does, and approves none.
func kiroAgentFile(ackit string) []byte {
	type entry struct {
		Matcher string `json:"matcher,omitempty"`
		Command string `json:"command"`
		Timeout int    `json:"timeout_ms"`
	}
	file := struct {
		Name      string             `json:"name"`
		Tools     []string           `json:"tools"`
		Resources []string           `json:"resources"`
		Hooks     map[string][]entry `json:"hooks"`
	}{"ackit", []string{"*"}, []string{"file://AGENTS.md", "file://README.md"}, map[string][]entry{}}
	for _, hook := range kiroAgentHooks {
		matcher := map[integrations.Kind]string{integrations.PreTool: "*", integrations.PostTool: "*"}[hook.Kind]
		file.Hooks[hook.Name] = []entry{{matcher, integrations.InstalledCommand(ackit, "kiro")(hook.Name), hookSeconds * 1000}}
	}
	return jsonFile(file)
}

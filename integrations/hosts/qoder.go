package hosts

import (
	"ackit/guard"
	"ackit/guard/toolcall"
	"ackit/integrations"
)

var qoder = &integrations.Host{
	Name:     "qoder",
	Title:    "Qoder",
	Packages: []string{"@qoder-ai/qodercli"},
	Agent: guard.Agent{
		Programs:    []string{"qodercli", "qoder"},
		Relaunches:  true, // qoder starts qodercli
		State:       []string{"~/.qoder/"},
		Control:     []string{"~/.qoder/{agents,plugins,hooks,bin}", ".qoder/{settings.json,agents,hooks}", ".mcp.json"},
		Watched:     []string{"~/.qoder/settings.json", "~/.qoder.json", ".qoder/settings.local.json"},
		Logins:      []string{"~/.qoder/.auth"},
		Transcripts: []string{"~/.qoder/projects"},
		Keys:        []string{"QODER_PERSONAL_ACCESS_TOKEN"},
	},
	Network: integrations.Network{Settings: []string{"~/.qoder/settings.json"}},
	Moves:   map[string]string{"QODER_CONFIG_DIR": "~/.qoder"},
	Programs: integrations.ProgramSettings{Keys: []string{
		"hooks", "disableAllHooks", "env", "mcpServers", "projects.*.mcpServers", "enabledPlugins", "**.command",
	}},
	Tools: toolcall.Names{
		toolcall.Read:     {"read_file"},
		toolcall.List:     {"list_dir"},
		toolcall.Edit:     {"MultiEdit", "NotebookEdit", "delete_file"},
		toolcall.Delegate: {"Task"},
	},
	Dialect: &integrations.Dialect{Hooks: qoderHooks, Decode: decodeClaudeStyle, Encode: encodeDenyingByStatus},
	Install: integrations.Installation{
		Hooks:        []integrations.HookFile{claudeStyleFile("qoder", integrations.Place{Project: ".qoder/settings.json", User: "~/.qoder/settings.json"}, qoderHooks, hookSeconds)},
		Skills:       integrations.Place{Project: ".qoder/skills", User: "~/.qoder/skills"},
		Instructions: integrations.Place{Project: "AGENTS.md", User: "~/.qoder/AGENTS.md"},
		NextStep:     "Restart the Qoder IDE, if it is open.",
	},
	Support: integrations.Support{Subagents: integrations.SubagentsHooked},
}

var qoderHooks = []integrations.Hook{
	{Name: "SessionStart", Kind: integrations.SessionStart, Context: true},
	{Name: "UserPromptSubmit", Kind: integrations.Prompt, Context: true},
	{Name: "PreToolUse", Kind: integrations.PreTool},
	{Name: "PostToolUse", Kind: integrations.PostTool, Context: true},
	{Name: "PostToolUseFailure", Kind: integrations.PostToolFailure, Context: true},
	{Name: "SubagentStart", Kind: integrations.SubagentStart, Context: true},
	{Name: "SubagentStop", Kind: integrations.SubagentStop},
	{Name: "Stop", Kind: integrations.Stop},
	{Name: "SessionEnd", Kind: integrations.SessionEnd},
}

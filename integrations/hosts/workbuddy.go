package hosts

import (
	"ackit/guard"
	"ackit/guard/toolcall"
	"ackit/integrations"
)

var workBuddy = &integrations.Host{
	Name:  "workbuddy",
	Title: "WorkBuddy",
	Agent: guard.Agent{
		Programs:    []string{"workbuddy"},
		State:       []string{"~/.workbuddy/"},
		Control:     []string{"~/.workbuddy/{mcp.json,plugins,hooks}", ".workbuddy/{settings.json,hooks}", "~/.codebuddy/settings.json", ".codebuddy/settings.json"},
		Watched:     []string{"~/.workbuddy/settings.json"},
		Transcripts: []string{"~/.workbuddy/projects"},
	},
	Programs: integrations.ProgramSettings{Keys: []string{
		"hooks", "disableAllHooks", "env", "mcpServers", "enabledPlugins", "apiKeyHelper", "**.command",
	}},
	Tools:   toolcall.Names{toolcall.Edit: {"MultiEdit"}, toolcall.Shell: {"execute_command"}},
	Dialect: &integrations.Dialect{Hooks: workBuddyHooks, Decode: decodeClaudeStyle, Encode: encodeDenyingByStatus},
	Install: integrations.Installation{
		Hooks:        []integrations.HookFile{claudeStyleFile("workbuddy", integrations.Place{Project: ".workbuddy/settings.json", User: "~/.workbuddy/settings.json"}, workBuddyHooks, hookSeconds)},
		Skills:       integrations.Place{Project: ".workbuddy/skills", User: "~/.workbuddy/skills"},
		Instructions: integrations.Place{Project: "AGENTS.md"},
	},
	Support: integrations.Support{Evidence: "third-party reports only"},
}

var workBuddyHooks = []integrations.Hook{
	{Name: "SessionStart", Kind: integrations.SessionStart, Context: true},
	{Name: "UserPromptSubmit", Kind: integrations.Prompt, Context: true},
	{Name: "PreToolUse", Kind: integrations.PreTool},
	{Name: "PostToolUse", Kind: integrations.PostTool, Context: true},
	{Name: "Stop", Kind: integrations.Stop},
}

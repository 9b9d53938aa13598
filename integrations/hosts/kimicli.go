package hosts

import (
	"ackit/guard"
	"ackit/guard/toolcall"
	"ackit/integrations"
)

var kimiCLI = &integrations.Host{
	Name:  "kimi-cli",
	Title: "Kimi CLI",
	// Its program is called kimi too, so it is told from Kimi Code by its package.
	Packages: []string{"kimi-cli"},
	Agent: guard.Agent{
		Programs:    []string{"kimi-cli", "kimi"},
		State:       []string{"~/.kimi/"},
		Control:     []string{"~/.kimi/{mcp.json,plugins}"},
		Watched:     []string{"~/.kimi/{config.toml,config.json}"},
		Code:        []string{"~/.kimi/bin"},
		Logins:      []string{"~/.kimi/{credentials,config.toml}"},
		Transcripts: []string{"~/.kimi/{sessions,user-history}"},
		Needs:       providerKeys,
	},
	Network: integrations.Network{
		Hosts:    []string{"api.kimi.com", "auth.kimi.com"},
		Settings: []string{"~/.kimi/config.toml", "~/.kimi/mcp.json"},
	},
	Moves:    map[string]string{"KIMI_SHARE_DIR": "~/.kimi"},
	Programs: integrations.ProgramSettings{Keys: []string{"hooks", "mcp", "**.command"}},
	Tools: toolcall.Names{
		toolcall.Read:     {"ReadFile", "ReadMediaFile"},
		toolcall.Write:    {"WriteFile"},
		toolcall.Edit:     {"StrReplaceFile"},
		toolcall.Shell:    {"Shell"},
		toolcall.Delegate: {"Task"},
		toolcall.Fetch:    {"FetchURL"},
	},
	Dialect: &integrations.Dialect{Hooks: kimiCLIHooks, Decode: decodeKimi, Encode: encodeByStatus},
	Install: integrations.Installation{
		Hooks:        []integrations.HookFile{kimiHooksFile("kimi-cli", "~/.kimi/config.toml", kimiCLIHooks)},
		Skills:       integrations.Place{Project: ".agents/skills", User: "~/.agents/skills"},
		Instructions: integrations.Place{Project: "AGENTS.md"},
	},
}

var kimiCLIHooks = []integrations.Hook{
	{Name: "UserPromptSubmit", Kind: integrations.Prompt},
	{Name: "PreToolUse", Kind: integrations.PreTool},
	{Name: "PostToolUse", Kind: integrations.PostTool},
	{Name: "Stop", Kind: integrations.Stop},
}

package hosts

import (
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"slices"

	"ackit/guard"
	"ackit/guard/toolcall"
	"ackit/integrations"
)

var windsurf = &integrations.Host{
	Name:    "windsurf",
	Aliases: []string{"devin"},
	Title:   "Devin (Windsurf)",
	Agent: guard.Agent{
		Programs: []string{"devin"},
		State:    []string{"~/.config/devin/", "~/.local/share/devin/", "~/.cache/devin/"},
		Control: []string{
			"~/.config/devin/{mcp_config.json,plugins}", "~/.local/share/devin/cli/_versions",
			"~/.codeium/{hooks.json,windsurf/hooks.json,windsurf/mcp_config.json}",
			".devin/{hooks.v1.json,hooks.json,config.json,mcp_config.json}", ".windsurf/hooks.json",
		},
		Watched:     []string{"~/.config/devin/config.json", ".devin/config.local.json"},
		Logins:      []string{"~/.local/share/devin/credentials.toml"},
		Transcripts: []string{"~/.codeium/windsurf/cascade"},
		Keys:        []string{"{DEVIN,WINDSURF}_API_KEY"},
	},
	Programs: integrations.ProgramSettings{Keys: []string{"hooks", "mcpServers", "plugins", "**.command"}},
	Tools: toolcall.Names{
		toolcall.Read:     {"pre_read_code"},
		toolcall.Edit:     {"pre_write_code", "notebook_edit"},
		toolcall.Patch:    {"apply_patch"},
		toolcall.Shell:    {"exec", "pre_run_command"},
		toolcall.Delegate: {"run_subagent"},
	},
	Dialect: &integrations.Dialect{
		Hooks: slices.Concat(devinHooks, cascadeHooks), Decode: decodeWindsurf, Encode: noticeOnStderr(encodeWindsurf),
		BorrowsFrom: claude,
		IsSender:    func(_ []byte, environ []string) bool { return integrations.Getenv(environ, devinProjectVariable) != "" },
	},
	Install: integrations.Installation{
		Hooks: []integrations.HookFile{
			{Place: integrations.Place{Project: ".devin/hooks.v1.json"}, Format: integrations.JSON, Content: devinProjectFile},
			claudeStyleFile("windsurf", integrations.Place{User: "~/.config/devin/config.json"}, devinHooks, hookSeconds),
			{Place: integrations.Place{Project: ".windsurf/hooks.json", User: "~/.codeium/windsurf/hooks.json"}, Format: integrations.JSON, Content: cascadeHooksFile},
		},
		Skills:       integrations.Place{Project: ".agents/skills", User: "~/.agents/skills"},
		Instructions: integrations.Place{Project: "AGENTS.md", User: "~/.config/devin/AGENTS.md"},
		NextStep:     "Devin loads no hooks in Restricted Mode.",
	},
}

// Windsurf became Devin Desktop, whose agent is Devin CLI. Older builds have Cascade.

var devinHooks = []integrations.Hook{
	{Name: "SessionStart", Kind: integrations.SessionStart, Context: true},
	{Name: "UserPromptSubmit", Kind: integrations.Prompt, Context: true},
	{Name: "PreToolUse", Kind: integrations.PreTool},
	{Name: "PostToolUse", Kind: integrations.PostTool, Context: true},
	{Name: "Stop", Kind: integrations.Stop},
	{Name: "SessionEnd", Kind: integrations.SessionEnd},
}

var cascadeHooks = []integrations.Hook{
	{Name: "pre_user_prompt", Kind: integrations.Prompt},
	{Name: "pre_read_code", Kind: integrations.PreTool},
	{Name: "pre_write_code", Kind: integrations.PreTool},
	{Name: "pre_run_command", Kind: integrations.PreTool},
}

const devinProjectVariable = "DEVIN_PROJECT_DIR"

// devinProjectFile has the events at its top level.
func devinProjectFile(ackit string) []byte {
	return jsonFile(claudeStyleHooks(devinHooks, hookSeconds, integrations.InstalledCommand(ackit, "windsurf")).Hooks)
}

func cascadeHooksFile(ackit string) []byte {
	type entry struct {
		Command string `json:"command"`
	}
	hooks := map[string][]entry{}
	for _, hook := range cascadeHooks {
		hooks[hook.Name] = []entry{{integrations.InstalledCommand(ackit, "windsurf")(hook.Name)}}
	}
	return jsonFile(map[string]map[string][]entry{"hooks": hooks})
}

func isCascade(event integrations.Event) bool {
	return slices.ContainsFunc(cascadeHooks, func(hook integrations.Hook) bool { return hook.Name == event.Name })
}

func decodeWindsurf(payload []byte, event *integrations.Event) error {
	if !isCascade(*event) {
		err := decodeClaudeStyle(payload, event)
		event.Dir = cmp.Or(event.Dir, os.Getenv(devinProjectVariable))
		return err
	}
	var p struct {
		Trajectory string          `json:"trajectory_id"`
		Info       json.RawMessage `json:"tool_info"`
	}
	var info struct {
		Dir    string `json:"cwd"`
		Prompt string `json:"user_prompt"`
	}
	err := errors.Join(json.Unmarshal(payload, &p), json.Unmarshal(p.Info, &info))
	event.Session, event.Dir, event.Prompt = p.Trajectory, info.Dir, info.Prompt
	if event.Kind == integrations.PreTool {
		event.Tool, event.Input = event.Name, p.Info
	}
	return err
}

func encodeWindsurf(event integrations.Event, answer integrations.Answer) integrations.Reply {
	switch {
	case isCascade(event):
		return encodeByStatus(event, integrations.Answer{Deny: answer.Deny, Context: answer.Context})
	case answer.Deny != "":
		return jsonReply(claudeReply{Decision: "block", Reason: answer.Deny})
	}
	return encodeClaudeStyle(event, integrations.Answer{Context: answer.Context})
}

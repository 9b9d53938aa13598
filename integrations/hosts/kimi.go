package hosts

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"ackit/guard"
	"ackit/guard/jsonc"
	"ackit/guard/toolcall"
	"ackit/integrations"
)

var kimi = &integrations.Host{
	Name:      "kimi",
	Title:     "Kimi Code",
	Packages:  []string{"@moonshot-ai/kimi-code"},
	Utilities: []string{"login", "provider", "session", "export", "fork", "doctor", "migrate", "upgrade", "update"},
	Agent: kimiView.protect(guard.Agent{
		Programs:    []string{"kimi", "kimi-code"},
		State:       []string{"~/.kimi-code/"},
		Control:     []string{"~/.kimi-code/{plugins,mcp.json,updates}", ".kimi-code/{mcp.json,local.toml}", ".mcp.json"},
		Watched:     []string{"~/.kimi-code/{config.toml,tui.toml,workspace-trust}"},
		Code:        []string{"~/.kimi-code/bin"},
		Logins:      []string{"~/.kimi-code/{credentials,config.toml}"},
		Daemons:     []string{"~/.kimi-code/server.token"},
		Transcripts: []string{"~/.kimi-code/{sessions,file-history,logs}"},
		Keys:        []string{"KIMI_{API_KEY,MODEL_API_KEY}", "MOONSHOT_API_KEY"},
		Needs:       providerKeys,
	}),
	Network: integrations.Network{
		Hosts:    []string{"api.kimi.com", "auth.kimi.com"},
		Settings: []string{"~/.kimi-code/config.toml", "~/.kimi-code/mcp.json"},
	},
	Moves:    map[string]string{"KIMI_CODE_HOME": "~/.kimi-code"},
	Programs: integrations.ProgramSettings{Keys: []string{"hooks", "mcp_servers", "plugins", "**.command"}},
	Tools: toolcall.Names{
		toolcall.Read:  {"ReadMediaFile"},
		toolcall.Fetch: {"FetchURL"},
	},
	ResumeCommands: []string{"/sessions"},
	Confine:        func(l *integrations.Launch) error { l.Setenv("KIMI_CODE_NO_AUTO_UPDATE", "1"); return nil },
	Wire:           wireKimi,
	Route:          routeKimi,
	Dialect:        &integrations.Dialect{Hooks: kimiHooks, Decode: decodeKimi, Encode: encodeKimi},
	Install: integrations.Installation{
		Hooks:        []integrations.HookFile{kimiHooksFile("kimi", "~/.kimi-code/config.toml", kimiHooks)},
		Skills:       integrations.Place{Project: ".agents/skills", User: "~/.agents/skills"},
		Instructions: integrations.Place{Project: "AGENTS.md", User: "~/.kimi-code/AGENTS.md"},
	},
	Support: integrations.Support{Ran: "2.1.0", Subagents: integrations.SubagentsHooked},
}

var kimiHooks = []integrations.Hook{
	{Name: "SessionStart", Kind: integrations.SessionStart},
	{Name: "UserPromptSubmit", Kind: integrations.Prompt, Context: true},
	{Name: "PreToolUse", Kind: integrations.PreTool},
	{Name: "PostToolUse", Kind: integrations.PostTool},
	{Name: "Stop", Kind: integrations.Stop},
	{Name: "SessionEnd", Kind: integrations.SessionEnd},
}

var kimiView = homeView{
	home: "~/.kimi-code", view: "~/.kimi-code/ackit", own: "plugins",
	shared: []string{"sessions", "credentials", "oauth", "cache", "logs"},
}

// kimiHook has every key that Kimi allows but the matcher. Any other stops it from starting.
type kimiHook struct {
	Event   string `json:"event"`
	Command string `json:"command"`
	Timeout int    `json:"timeout"`
}

func kimiHooksFile(host, path string, hooks []integrations.Hook) integrations.HookFile {
	return integrations.HookFile{Place: integrations.Place{User: path}, Format: integrations.TOML, Content: func(ackit string) (content []byte) {
		for i, hook := range hooks {
			if i > 0 {
				content = append(content, '\n')
			}
			command := quoted(integrations.InstalledCommand(ackit, host)(hook.Name))
			content = fmt.Appendf(content, "[[hooks]]\nevent = %q\ncommand = %s\ntimeout = %d\n", hook.Name, command, hookSeconds)
		}
		return content
	}}
}

// wireKimi adds a plugin to the user's own, which leaves config.toml for Kimi to rewrite.
func wireKimi(l *integrations.Launch) error {
	installed, err := l.ReadFile("~/.kimi-code/plugins/installed.json")
	if errors.Is(err, fs.ErrNotExist) {
		installed, err = []byte(`{"version": 1}`), nil
	}
	if err == nil {
		installed, err = jsonc.Standardize(installed)
	}
	if err != nil {
		return fmt.Errorf("%w: its plugins/installed.json: %w", integrations.ErrNotWired, err)
	}
	type record struct {
		ID      string `json:"id"`
		Root    string `json:"root"`
		Source  string `json:"source"`
		Enabled bool   `json:"enabled"`
	}
	root := filepath.Join(l.Host.Locate(kimiView.view, l.Env), kimiView.own, "ackit")
	manifest := struct {
		Name  string     `json:"name"`
		Hooks []kimiHook `json:"hooks"`
	}{Name: "ackit"}
	for _, hook := range kimiHooks {
		manifest.Hooks = append(manifest.Hooks, kimiHook{hook.Name, l.HookCommand(hook.Name), hookSeconds})
	}
	view, err := kimiView.build(l, map[string][]byte{
		"installed.json":         mergeJSON(installed, jsonFile(map[string][]record{"plugins": {{"ackit", root, "local-path", true}}})),
		"ackit/kimi.plugin.json": jsonFile(manifest),
	})
	if err == nil {
		l.Setenv("KIMI_CODE_HOME", view)
	}
	return err
}

func routeKimi(l *integrations.Launch) error {
	const variable = "KIMI_MODEL_BASE_URL"
	if l.Getenv(variable) == "" || l.Getenv("KIMI_MODEL_NAME") == "" {
		return errors.New("only a provider in KIMI_MODEL_NAME and " + variable + " can be routed")
	}
	return routeVariable(l, variable, l.Getenv(variable))
}

func decodeKimi(payload []byte, event *integrations.Event) error {
	var p struct {
		Output json.RawMessage `json:"tool_output"`
	}
	err := errors.Join(decodeClaudeStyle(payload, event), json.Unmarshal(payload, &p))
	event.Output = p.Output
	return err
}

// encodeKimi lets a discard go on to the model, since its interface hangs after a blocked prompt.
func encodeKimi(event integrations.Event, answer integrations.Answer) integrations.Reply {
	if event.Kind == integrations.Prompt && strings.HasPrefix(strings.TrimSpace(event.Prompt), "/context-discard") {
		answer.Deny, answer.Context = "", integrations.Paragraphs(answer.Deny, answer.Context)
	}
	return encodeByStatus(event, answer)
}

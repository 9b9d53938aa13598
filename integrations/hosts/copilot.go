package hosts

import (
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"ackit/guard"
	"ackit/guard/git"
	"ackit/guard/toolcall"
	"ackit/integrations"
	"ackit/integrations/mcp"
)

var copilot = &integrations.Host{
	Name:      "copilot",
	Title:     "GitHub Copilot CLI",
	Packages:  []string{"@github/copilot"},
	Utilities: []string{"login", "config", "mcp", "lsp", "plugin", "skill", "sessions", "completion", "update", "version", "help"},
	Probes:    []string{"~/.cache/copilot/pkg"}, // by a second copy, which only prints its version
	Agent: guard.Agent{
		Programs: []string{"copilot"},
		Native:   true,
		State:    []string{"~/.copilot/", "~/.cache/copilot/", "~/.cache/Microsoft/DeveloperTools/"},
		Control: []string{
			"~/.copilot/{hooks,agents,extensions}",
			".github/{hooks,agents,extensions,lsp.json,mcp.json}", ".github/copilot/settings.json",
		},
		Watched: []string{
			"~/.copilot/{config,settings,mcp-config,lsp-config,permissions-config}.json",
			".github/copilot/settings.local.json",
		},
		Code:   []string{"~/.cache/copilot/pkg", "~/.copilot/{pkg,installed-plugins}"},
		Logins: []string{"~/.copilot/{config.json,mcp-oauth-config,mcp-secrets}", "~/.config/github-copilot/{apps,hosts,oauth}.json"},
		Transcripts: []string{
			"~/.copilot/{session-state,session-store.db*,history-session-state,command-history-state.json,logs}",
		},
		Keys: []string{"COPILOT_{GITHUB_TOKEN,PROVIDER_API_KEY,PROVIDER_BEARER_TOKEN}"},
	},
	Network: integrations.Network{
		Hosts:     []string{"github.com", "api.github.com", "*.githubcopilot.com"},
		Variables: []string{"COPILOT_PROVIDER_BASE_URL"},
		Settings:  []string{"~/.copilot/mcp-config.json"},
	},
	Moves: map[string]string{"COPILOT_HOME": "~/.copilot", "COPILOT_PKG_CACHE_HOME": "~/.cache/copilot"},
	Adapt: adaptCopilot,
	Programs: integrations.ProgramSettings{Keys: []string{
		"hooks", "disableAllHooks", "mcpServers", "lspServers", "statusLine", "enabledPlugins", "installedPlugins",
		"installed_plugins", "extraKnownMarketplaces", "bashEnv",
	}},
	Tools: toolcall.Names{
		toolcall.Read:      {"view", "lsp"},
		toolcall.Grep:      {"rg"},
		toolcall.Write:     {"create"},
		toolcall.Editor:    {"str_replace_editor", "str_replace_based_edit_tool"},
		toolcall.Patch:     {"apply_patch"},
		toolcall.Shell:     {"powershell", "write_bash"},
		toolcall.Delegate:  {"task"},
		toolcall.Fetch:     {"web_fetch"},
		toolcall.WebSearch: {"web_search"},
	},
	OwnInstructions: ".github/copilot-instructions.md",
	Login:           loginCopilot,
	Confine:         confineCopilot,
	Wire:            wireCopilot,
	Strict:          strictCopilot,
	Route:           routeCopilot,
	AddDiscard:      addCopilotDiscard,
	Dialect:         &integrations.Dialect{Hooks: copilotHooks, Decode: decodeCopilot, Encode: noticeOnStderr(encodeCopilot), BorrowsFrom: claude, IsSender: isCopilotInClaudeStyle},
	Install: integrations.Installation{
		Hooks: []integrations.HookFile{{
			Place:  integrations.Place{Project: ".github/hooks/ackit.json", User: "~/.copilot/hooks/ackit.json"},
			Format: integrations.JSON,
			Owned:  true,
			Content: func(ackit string) []byte {
				// Copilot blocks every tool if a hook's program is missing, as it may be for a colleague.
				command := integrations.InstalledCommand(ackit, "copilot")
				return copilotHooksFile(func(event string) string { return command(event) + " || true" })
			},
		}},
		Skills:       integrations.Place{Project: ".agents/skills", User: "~/.agents/skills"},
		Instructions: integrations.Place{Project: "AGENTS.md", User: "~/.copilot/copilot-instructions.md"},
		NextStep:     "Copilot runs a project's hooks only in a trusted folder: say yes when it asks, or pass --trust-folder with -p.",
	},
	Support: integrations.Support{Ran: "1.0.102", Subagents: integrations.SubagentsHooked},
}

var copilotHooks = []integrations.Hook{
	{Name: "sessionStart", Kind: integrations.SessionStart, Context: true},
	{Name: "userPromptSubmitted", Kind: integrations.Prompt, Context: true},
	{Name: "preToolUse", Kind: integrations.PreTool, Context: true},
	{Name: "postToolUse", Kind: integrations.PostTool, Context: true},
	{Name: "postToolUseFailure", Kind: integrations.PostToolFailure, Context: true},
	{Name: "subagentStart", Kind: integrations.SubagentStart, Context: true},
	{Name: "subagentStop", Kind: integrations.SubagentStop},
	{Name: "agentStop", Kind: integrations.Stop},
	{Name: "sessionEnd", Kind: integrations.SessionEnd},
}

// adaptCopilot lets it make a worktree if asked to. It keeps GitHub's tokens, unless it has a token or a provider of its own.
func adaptCopilot(l *integrations.Launch, agent *guard.Agent) {
	if l.HasFlag("--worktree", "-w") {
		agent.State = append(agent.State, copilotWorktrees()...)
	}
	if l.Getenv("COPILOT_GITHUB_TOKEN") == "" && l.Getenv("COPILOT_PROVIDER_BASE_URL") == "" {
		agent.Needs = []string{"{GH,GITHUB}_TOKEN"}
	}
}

// loginCopilot looks where Copilot does, in its order. A token in its own variable stays as it is.
func loginCopilot(l *integrations.Launch, vault integrations.Vault) error {
	if l.Getenv("COPILOT_GITHUB_TOKEN") != "" || l.Getenv("COPILOT_PROVIDER_BASE_URL") != "" {
		return nil
	}
	var config struct {
		LastLoggedInUser struct{ Host, Login string }
		CopilotTokens    map[string]isPresent // saved as plain text, which it can read for itself
	}
	if err := readJSONSettings(l, "~/.copilot/config.json", &config); err != nil {
		return err
	}
	user := config.LastLoggedInUser
	host := strings.TrimPrefix(cmp.Or(l.Getenv("COPILOT_GH_HOST"), l.Getenv("GH_HOST"), user.Host, "github.com"), "https://")
	token := cmp.Or(l.Getenv("GH_TOKEN"), l.Getenv("GITHUB_TOKEN"))
	for _, name := range []string{"GH_TOKEN", "GITHUB_TOKEN"} {
		if !l.Policy.AllowsEnv(name) {
			l.Unsetenv(name) // its commands get the github login's placeholder instead
		}
	}
	var err error
	for _, suffix := range []string{":github", ""} {
		if token == "" && err == nil && user.Login != "" {
			token, err = vault.Keyring("copilot-cli", user.Host+":"+user.Login+suffix)
		}
	}
	if token == "" && err == nil && len(config.CopilotTokens) == 0 {
		token, err = vault.GitHubToken(host)
	}
	if token == "" {
		return err
	}
	hosts := []string{"api." + host, "copilot-api." + host}
	if host == "github.com" {
		hosts = []string{"api.github.com", "api.githubcopilot.com", "api.individual.githubcopilot.com", "api.business.githubcopilot.com", "api.enterprise.githubcopilot.com"}
	} else {
		l.Setenv("COPILOT_GH_HOST", host)
	}
	l.Setenv("COPILOT_GITHUB_TOKEN", vault.Lend(token, "", hosts...))
	return nil
}

// copilotWorktrees returns the directory beside the checkout in which it makes worktrees, unless that is a symlink.
func copilotWorktrees() []string {
	for dir, _ := os.Getwd(); filepath.IsAbs(dir) && dir != "/"; dir = filepath.Dir(dir) {
		if repo := git.Open(git.Resolve("/", dir)); repo != nil {
			worktrees := repo.Top + ".worktrees"
			if _, err := os.Readlink(worktrees); err == nil || strings.ContainsAny(worktrees, `*?[{\`) {
				return nil
			}
			return []string{worktrees + "/"}
		}
	}
	return nil
}

func confineCopilot(l *integrations.Launch) error {
	if l.HasFlag("--sandbox") {
		return errors.New("--sandbox can't start inside ackit's sandbox; leave it out")
	}
	if !l.HasFlag("--no-sandbox") {
		l.PrependArgs("--no-sandbox")
	}
	return nil
}

func wireCopilot(l *integrations.Launch) error {
	manifest, err := l.WriteFile("plugin/plugin.json", []byte(`{"name":"ackit","version":"1.0.0","hooks":"hooks.json"}`))
	if err != nil {
		return err
	}
	l.PrependArgs("--plugin-dir", filepath.Dir(manifest))
	_, err = l.WriteFile("plugin/hooks.json", copilotHooksFile(l.HookCommand))
	return err
}

func routeCopilot(l *integrations.Launch) error {
	const variable = "COPILOT_PROVIDER_BASE_URL"
	switch {
	case l.Getenv(variable) == "":
		return errors.New("GitHub chooses the address for its own models; only a provider in " + variable + " can be routed")
	case l.Getenv("COPILOT_PROVIDER_TYPE") == "azure":
		return errors.New("it works out an Azure provider's address by itself")
	}
	return routeVariable(l, variable, l.Getenv(variable))
}

func copilotHooksFile(command func(event string) string) []byte {
	type handler struct {
		Type    string `json:"type"`
		Bash    string `json:"bash"`
		Seconds int    `json:"timeoutSec"`
	}
	file := struct {
		Version int                  `json:"version"`
		Hooks   map[string][]handler `json:"hooks"`
	}{1, map[string][]handler{}}
	for _, hook := range copilotHooks {
		file.Hooks[hook.Name] = []handler{{"command", command(hook.Name), hookSeconds}}
	}
	return jsonFile(file)
}

func decodeCopilot(payload []byte, event *integrations.Event) error {
	var p struct {
		SessionID, AgentID, Cwd, Source, Prompt, ToolName string
		ToolArgs, ToolResult, Error                       json.RawMessage
		Again                                             bool `json:"stop_hook_active"`
	}
	if err := json.Unmarshal(payload, &p); err != nil {
		return err
	}
	event.Session, event.Subagent, event.Dir, event.Source = p.SessionID, p.AgentID, p.Cwd, p.Source
	event.Prompt, event.Tool, event.Input, event.Output, event.Again = p.Prompt, p.ToolName, p.ToolArgs, p.ToolResult, p.Again
	if p.ToolResult == nil {
		event.Output = p.Error
	}
	return nil
}

func encodeCopilot(event integrations.Event, answer integrations.Answer) integrations.Reply {
	var reply struct {
		Permission       string `json:"permissionDecision,omitempty"`
		PermissionReason string `json:"permissionDecisionReason,omitempty"`
		Decision         string `json:"decision,omitempty"`
		Reason           string `json:"reason,omitempty"`
		Context          string `json:"additionalContext,omitempty"`
	}
	switch {
	case answer.Deny != "" && event.Kind == integrations.PreTool:
		reply.Permission, reply.PermissionReason = "deny", answer.Deny
	case answer.Deny != "" && (event.Kind == integrations.Stop || event.Kind == integrations.SubagentStop):
		reply.Decision, reply.Reason = "block", answer.Deny
	case answer.Deny != "" || answer.Context != "": // nothing else can be stopped, so the model is told
		reply.Context = integrations.Paragraphs(answer.Deny, answer.Context)
	default:
		return integrations.Reply{}
	}
	return jsonReply(reply)
}

// isCopilotInClaudeStyle goes by the time stamp, which Claude Code does not send.
func isCopilotInClaudeStyle(payload []byte, _ []string) bool {
	var p struct {
		Event     string `json:"hook_event_name"`
		Timestamp string
	}
	return json.Unmarshal(payload, &p) == nil && p.Event != "" && p.Timestamp != ""
}

func strictCopilot(l *integrations.Launch) error {
	if err := refuseFlags(l, "--available-tools", "--additional-mcp-config", "--enable-mcp-server", "--agent", "--connect"); err != nil {
		return err
	}
	config, err := writeMCPConfig(l, mcpServer{Tools: []string{"*"}, Timeout: longestTaskMillis})
	l.PrependArgs("--additional-mcp-config", "@"+config, "--available-tools", "ackit-"+strings.Join(mcp.Tools(l.Policy), ",ackit-"), "--disable-builtin-mcps")
	return err
}

func addCopilotDiscard(l *integrations.Launch) error {
	const variable = "COPILOT_SKILLS_DIRS"
	skills, err := writeDiscardSkill(l, "")
	l.Setenv(variable, strings.TrimPrefix(l.Getenv(variable)+","+skills, ","))
	return err
}

package hosts

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"ackit/guard"
	"ackit/guard/jsonc"
	"ackit/guard/toolcall"
	"ackit/integrations"
)

var claude = &integrations.Host{
	Name:      "claude",
	Title:     "Claude Code",
	Packages:  []string{"@anthropic-ai/claude-code"},
	Utilities: []string{"auth", "setup-token", "mcp", "plugin", "plugins", "doctor", "install", "update", "upgrade"},
	Probes:    []string{"~/.cache/dconf{,/user}", "/run/user/*/dconf{,/user}"}, // by gsettings
	Agent: guard.Agent{
		Programs: []string{"claude", "claude.exe"},
		Native:   true,
		State:    []string{"~/.claude/", "~/.claude.json.*", "~/.cache/claude-cli-nodejs/", "~/.local/state/claude/", ".claude/worktrees", claudeGitIgnore},
		Control: []string{
			"~/.claude/{hooks,agents,skills,commands,local}", "~/.local/share/claude",
			"~/.claude/{jobs,daemon.*}", // what its daemon, which runs outside, starts again
			".claude/{settings.json,hooks,agents,skills,commands}", ".mcp.json",
		},
		Watched: []string{
			"~/.claude.json", "~/.claude/.claude.json", "~/.claude/settings.json",
			".claude/settings.local.json",
		},
		Code:        []string{"~/.claude/plugins"},
		Daemons:     []string{"~/.claude/daemon"},
		Logins:      []string{"~/.claude/.credentials.json*", "~/.claude.json", "~/.claude.json.*", "~/.claude/.claude.json"},
		Transcripts: []string{"~/.claude/{projects,history.jsonl,file-history,paste-cache,debug,backups}"},
		Keys:        []string{"ANTHROPIC_{API_KEY,AUTH_TOKEN,FOUNDRY_API_KEY}", "CLAUDE_CODE_OAUTH_TOKEN"},
	},
	SessionScripts: []string{"~/.claude/shell-snapshots", "~/.claude/session-env"},
	Network: integrations.Network{
		Hosts:     []string{"api.anthropic.com", "claude.ai", "claude.com", "platform.claude.com"},
		Optional:  []string{"*.datadoghq.com", "downloads.claude.ai", "raw.githubusercontent.com", "github.com"},
		Variables: []string{"ANTHROPIC_BEDROCK_BASE_URL", "ANTHROPIC_VERTEX_BASE_URL", "ANTHROPIC_FOUNDRY_BASE_URL"},
		Settings:  []string{"~/.claude/settings.json", "~/.claude.json", "~/.claude/.claude.json", "/etc/claude-code/managed-settings.json"},
	},
	Adapt: adaptClaude,
	Moves: map[string]string{"CLAUDE_CONFIG_DIR": "~/.claude"},
	Programs: integrations.ProgramSettings{Keys: []string{
		"hooks", "disableAllHooks", "env", "mcpServers", "projects.*.mcpServers", "enabledPlugins",
		"extraKnownMarketplaces", "pluginConfigs", "statusLine", "subagentStatusLine", "fileSuggestion", "apiKeyHelper",
		"awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh", "otelHeadersHelper", "proxyAuthHelper", "policyHelper",
		"processWrapper", "sandbox.ripgrep", "sandbox.bwrapPath", "sandbox.socatPath",
	}},
	Tools: toolcall.Names{
		toolcall.Read:     {"NotebookRead", "LSP"},
		toolcall.Edit:     {"MultiEdit", "NotebookEdit"},
		toolcall.Shell:    {"PowerShell", "Monitor"},
		toolcall.Delegate: {"Task"},
	},
	OwnInstructions:     "CLAUDE.md",
	ResumeCommands:      []string{"/continue"},
	InstructionsOpening: []string{"<system-reminder>"},
	Confine:             confineClaude,
	Wire:                wireClaude,
	Strict:              strictClaude,
	Route:               routeClaude,
	AddDiscard:          addClaudeDiscard,
	Dialect:             &integrations.Dialect{Hooks: claudeHooks, Decode: decodeClaudeStyle, Encode: encodeClaudeStyle},
	Install: integrations.Installation{
		Hooks:        []integrations.HookFile{claudeStyleFile("claude", integrations.Place{Project: ".claude/settings.json", User: "~/.claude/settings.json"}, claudeHooks, 0)},
		Skills:       integrations.Place{Project: ".claude/skills", User: "~/.claude/skills"},
		Instructions: integrations.Place{Project: "CLAUDE.md", User: "~/.claude/CLAUDE.md"},
	},
	Support: integrations.Support{Ran: "2.1.358", Subagents: integrations.SubagentsHooked},
}

var claudeHooks = []integrations.Hook{
	{Name: "SessionStart", Kind: integrations.SessionStart, Context: true},
	{Name: "UserPromptSubmit", Kind: integrations.Prompt, Context: true},
	{Name: "PreToolUse", Kind: integrations.PreTool, Context: true},
	{Name: "PostToolUse", Kind: integrations.PostTool, Context: true},
	{Name: "PostToolUseFailure", Kind: integrations.PostToolFailure, Context: true},
	{Name: "SubagentStart", Kind: integrations.SubagentStart, Context: true},
	{Name: "SubagentStop", Kind: integrations.SubagentStop},
	{Name: "Stop", Kind: integrations.Stop},
	{Name: "SessionEnd", Kind: integrations.SessionEnd},
}

const (
	claudeSettingsFile = "settings.json"
	// claudeGitIgnore gains a line for settings.local.json when that is first saved.
	claudeGitIgnore = "~/.config/git/ignore"
	// claudePluginsVariable reaches a Claude Code whose arguments ackit does not see.
	claudePluginsVariable = "CLAUDE_CODE_PLUGIN_DIRS"
)

// addClaudeSettings adds to the launch's --settings file.
func addClaudeSettings(l *integrations.Launch, settings any) error {
	_, err := mergeFile(l, claudeSettingsFile, settings)
	return err
}

func adaptClaude(l *integrations.Launch, agent *guard.Agent) {
	var own struct{ Env map[string]any } // people write numbers and booleans too
	readOwnJSON(l, "~/.claude/settings.json", &own)
	for _, cloud := range claudeClouds {
		if isOn(l.Getenv(cloud.variable)) || isOn(fmt.Sprint(own.Env[cloud.variable])) {
			agent.Needs = slices.Concat(agent.Needs, cloud.login)
		}
	}
	// It makes a lock beside its directory while it refreshes its token.
	dir := l.Host.Locate("~/.claude", l.Env)
	if real, err := filepath.EvalSymlinks(dir); err == nil && real != dir {
		agent.State = append(agent.State, real+".lock")
	}
	if dir != "" {
		agent.State = append(agent.State, dir+".lock")
	}
}

func confineClaude(l *integrations.Launch) error {
	if l.HasFlag("--bg", "--background") {
		return errors.New("--bg hands the session to a daemon outside the sandbox; leave it out, and use tmux or your shell's jobs")
	}
	// Only the file is writable, since git's own settings lie beside it. Claude Code works without it.
	_ = os.MkdirAll(filepath.Dir(l.Host.Locate(claudeGitIgnore, l.Env)), 0o755)
	l.Setenv("CLAUDE_CODE_DISABLE_AGENT_VIEW", "1") // the daemon's other entrances
	// These would only fail: its code can't be changed from inside.
	l.Setenv("DISABLE_AUTOUPDATER", "1")
	l.Setenv("CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL", "1")

	// Only the last --settings counts, so ours must carry the user's. The command that Claude Code
	// prints for resuming names an earlier launch's, which is gone.
	if given := slices.DeleteFunc(l.TakeFlag("--settings"), l.IsLaunchFile(claudeSettingsFile)); len(given) > 0 {
		settings, err := readClaudeSettings(l, given[len(given)-1])
		if err != nil {
			return fmt.Errorf("--settings: %w", err)
		}
		if err := addClaudeSettings(l, settings); err != nil {
			return err
		}
	}
	l.PrependArgs("--settings", filepath.Join(l.Dir, claudeSettingsFile))
	return addClaudeSettings(l, json.RawMessage(`{"sandbox":{"enabled":false},"disableDeepLinkRegistration":"disable"}`))
}

func readClaudeSettings(l *integrations.Launch, given string) (json.RawMessage, error) {
	if strings.HasPrefix(strings.TrimSpace(given), "{") {
		return jsonc.Standardize([]byte(given))
	}
	content, err := l.ReadFile(given)
	if err != nil {
		return nil, err
	}
	return jsonc.Standardize(content)
}

func wireClaude(l *integrations.Launch) error {
	for _, flag := range []string{"--bare", "--safe-mode"} {
		if l.HasFlag(flag) {
			return fmt.Errorf("%s %w", flag, integrations.ErrHooksOff)
		}
	}
	hooks, plugins := claudeStyleHooks(claudeHooks, 0, l.HookCommand), filepath.SplitList(l.Getenv(claudePluginsVariable))
	switch {
	case slices.ContainsFunc(plugins, l.IsLaunchFile("plugin")):
		return nil // an outer launch has wired it
	case len(l.Program) > 0:
		return addClaudeSettings(l, hooks)
	}
	l.Setenv(claudePluginsVariable, strings.Join(append(plugins, filepath.Join(l.Dir, "plugin")), ":"))
	if _, err := l.WriteFile("plugin/.claude-plugin/plugin.json", []byte(`{"name":"ackit-run"}`)); err != nil {
		return err
	}
	_, err := l.WriteFile("plugin/hooks/hooks.json", jsonFile(hooks))
	return err
}

func strictClaude(l *integrations.Launch) error {
	if err := refuseFlags(l, "--tools", "--mcp-config", "--agent", "--agents", "--chrome", "--ide", "--cloud"); err != nil {
		return err
	}
	l.Setenv("ENABLE_TOOL_SEARCH", "false") // or it offers a tool of its own for finding the others
	config, err := writeMCPConfig(l, mcpServer{})
	l.PrependArgs("--tools", "", "--mcp-config", config, "--strict-mcp-config", "--no-chrome")
	return err
}

func addClaudeDiscard(l *integrations.Launch) error {
	skills, err := writeDiscardSkill(l, "session")
	if err == nil {
		_, err = l.WriteFile("session/.claude-plugin/plugin.json", []byte(`{"name":"ackit-session"}`))
	}
	l.PrependArgs("--plugin-dir=" + filepath.Dir(skills))
	return err
}

// claudeClouds are the providers other than Anthropic, by the variable that chooses each. Claude
// Code works out their addresses, and for some signs them, so only one that the user gave is routed.
var claudeClouds = []struct {
	variable, name, address string
	login                   []string
}{
	{"CLAUDE_CODE_USE_VERTEX", "Vertex AI", "ANTHROPIC_VERTEX_BASE_URL", googleLogin},
	{"CLAUDE_CODE_USE_FOUNDRY", "Microsoft Foundry", "ANTHROPIC_FOUNDRY_BASE_URL", azureLogin},
	{"CLAUDE_CODE_USE_BEDROCK", "Amazon Bedrock", "", awsLogin},
	{"CLAUDE_CODE_USE_MANTLE", "Amazon Bedrock", "", awsLogin},
	{"CLAUDE_CODE_USE_ANTHROPIC_AWS", "AWS", "", awsLogin},
	{"CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD", "Google Cloud", "", googleLogin},
}

func routeClaude(l *integrations.Launch) error {
	env, err := readClaudeEnvironment(l)
	if err != nil {
		return err
	}
	for _, name := range []string{"HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "NODE_EXTRA_CA_CERTS"} {
		if given := env.get(name); given.value != l.Getenv(name) {
			return fmt.Errorf("the gateway takes %s from the environment, and %s changes it", name, given.file)
		}
	}
	if env.get("CLAUDE_CODE_CLIENT_CERT").value != "" {
		return errors.New("the gateway can't present its client certificate")
	}
	variable, upstream := "ANTHROPIC_BASE_URL", "https://api.anthropic.com"
	for _, cloud := range claudeClouds {
		if !isOn(env.get(cloud.variable).value) {
			continue
		}
		if cloud.address == "" || env.get(cloud.address).value == "" {
			return fmt.Errorf("it works out the address of %s by itself", cloud.name)
		}
		variable = cloud.address
	}
	given := env.get(variable)
	switch {
	case given.scope == "project" || given.scope == "local":
		return setByProject(l, variable, given.file)
	case given.scope == "managed":
		return fmt.Errorf("%s sets %s, which nothing overrides", given.file, variable)
	case given.scope != "" && len(l.Program) == 0:
		return errors.New("your settings override the environment; start it with `ackit run --gateway -- claude`")
	}
	if err := routeVariable(l, variable, cmp.Or(given.value, upstream)); err != nil {
		return err
	}
	return addClaudeSettings(l, map[string]map[string]string{"env": {variable: l.Getenv(variable)}})
}

// A claudeEnvironment is the process's, as the "env" of each settings file changes it.
type claudeEnvironment struct {
	launch *integrations.Launch
	set    map[string]claudeVariable
}

type claudeVariable struct{ value, scope, file string }

func (e claudeEnvironment) get(name string) claudeVariable {
	if variable, ok := e.set[name]; ok {
		return variable
	}
	return claudeVariable{value: e.launch.Getenv(name)}
}

func readClaudeEnvironment(l *integrations.Launch) (claudeEnvironment, error) {
	type source struct{ scope, file string }
	global := "~/.claude.json"
	if l.Getenv("CLAUDE_CONFIG_DIR") != "" {
		global = "~/.claude/.claude.json"
	}
	sources := []source{{"global", global}, {"user", "~/.claude/settings.json"}} // the later one wins
	for _, file := range projectFiles(l, ".claude/settings.json") {
		sources = append(sources, source{"project", file})
	}
	for _, file := range projectFiles(l, ".claude/settings.local.json") {
		sources = append(sources, source{"local", file})
	}
	if chosen := l.FlagValues("--setting-sources"); len(chosen) > 0 {
		sources = slices.DeleteFunc(sources, func(s source) bool { return s.scope != "global" && !strings.Contains(chosen[len(chosen)-1], s.scope) })
	}
	sources = append(sources, source{"flag", filepath.Join(l.Dir, claudeSettingsFile)}, source{"managed", "/etc/claude-code/managed-settings.json"})
	dropIns, _ := filepath.Glob("/etc/claude-code/managed-settings.d/*.json")
	for _, file := range dropIns {
		sources = append(sources, source{"managed", file})
	}

	env := claudeEnvironment{l, map[string]claudeVariable{}}
	for _, source := range sources {
		var settings struct{ Env map[string]any } // people write numbers and booleans too
		if err := readJSONSettings(l, source.file, &settings); err != nil {
			return env, err
		}
		for name, value := range settings.Env {
			env.set[name] = claudeVariable{fmt.Sprint(value), source.scope, source.file}
		}
	}
	return env, nil
}

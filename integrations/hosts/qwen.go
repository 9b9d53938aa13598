package hosts

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"ackit/guard"
	"ackit/guard/fsutil"
	"ackit/guard/toolcall"
	"ackit/integrations"
)

var qwen = &integrations.Host{
	Name:      "qwen",
	Title:     "Qwen Code",
	Packages:  []string{"@qwen-code/qwen-code"},
	Utilities: []string{"auth", "extensions", "hooks", "mcp", "sessions", "update"},
	Agent: guard.Agent{
		Programs:    []string{"qwen"},
		Relaunches:  true,
		State:       []string{"~/.qwen/"},
		Control:     []string{"~/.qwen/{commands,agents,hooks,.env}", ".qwen/{commands,agents,hooks,extensions,.env,sandbox.*}", ".mcp.json"},
		Watched:     []string{"~/.qwen/{settings.json,trustedFolders.json}", ".qwen/settings.json"},
		Code:        []string{"~/.qwen/{extensions,extension-store,skills}"},
		Logins:      []string{"~/.qwen/{oauth_creds.json,mcp-oauth-tokens*.json,.env}"},
		Transcripts: []string{"~/.qwen/{projects,tmp}"},
		Keys:        []string{"DASHSCOPE_API_KEY"},
		Needs:       providerKeys,
	},
	Network: integrations.Network{
		Hosts:    []string{"chat.qwen.ai", "portal.qwen.ai", "dashscope.aliyuncs.com", "dashscope-intl.aliyuncs.com"},
		Settings: []string{"~/.qwen/settings.json"},
	},
	Moves: map[string]string{"QWEN_HOME": "~/.qwen"},
	Programs: integrations.ProgramSettings{
		Keys: []string{
			"env",
			"hooks", "disableAllHooks", "mcpServers", "mcp.serverCommand", "tools.discoveryCommand", "tools.callCommand",
			"tools.sandbox", "mcpServerCommand", "toolDiscoveryCommand", "toolCallCommand", "**.command", "**.uploadCommand",
		},
		Variables: []string{
			"QWEN_HOME", "QWEN_CODE_SYSTEM_*", "QWEN_SANDBOX*", "SANDBOX_FLAGS", "SANDBOX_MOUNTS", "BUILD_SANDBOX",
		},
	},
	Tools: toolcall.Names{
		toolcall.Read:      {"read_file", "read_many_files", "lsp"},
		toolcall.List:      {"list_directory"},
		toolcall.Grep:      {"grep_search", "search_file_content"},
		toolcall.Write:     {"write_file"},
		toolcall.Edit:      {"replace", "notebook_edit"},
		toolcall.Shell:     {"run_shell_command", "monitor"},
		toolcall.Delegate:  {"task"},
		toolcall.Fetch:     {"web_fetch"},
		toolcall.WebSearch: {"web_search"},
		toolcall.Indirect:  {"tool_call"},
	},
	OwnInstructions:     "QWEN.md",
	InstructionsOpening: []string{"<system-reminder>"},
	OutputLabel:         "Output: ",
	Confine:             confineQwen,
	Wire:                wireQwen,
	Route:               routeQwen,
	AddDiscard:          addQwenDiscard,
	Dialect:             &integrations.Dialect{Hooks: qwenHooks, Decode: decodeQwen, Encode: encodeClaudeStyle},
	Install: integrations.Installation{
		Hooks:        []integrations.HookFile{claudeStyleFile("qwen", integrations.Place{Project: ".qwen/settings.json", User: "~/.qwen/settings.json"}, qwenHooks, hookSeconds)},
		Skills:       integrations.Place{Project: ".qwen/skills", User: "~/.qwen/skills"},
		Instructions: integrations.Place{Project: "AGENTS.md", User: "~/.qwen/QWEN.md"},
	},
	Support: integrations.Support{Ran: "0.24.4", Subagents: integrations.SubagentsHooked},
}

var qwenHooks = []integrations.Hook{
	{Name: "SessionStart", Kind: integrations.SessionStart, Context: true},
	{Name: "UserPromptSubmit", Kind: integrations.Prompt, Context: true},
	{Name: "PreToolUse", Kind: integrations.PreTool},
	{Name: "PostToolUse", Kind: integrations.PostTool, Context: true},
	{Name: "PostToolUseFailure", Kind: integrations.PostToolFailure, Context: true},
	{Name: "SubagentStart", Kind: integrations.SubagentStart}, // its context never arrives
	{Name: "SubagentStop", Kind: integrations.SubagentStop},
	{Name: "Stop", Kind: integrations.Stop},
	{Name: "SessionEnd", Kind: integrations.SessionEnd},
}

func confineQwen(l *integrations.Launch) error {
	// Its script starts a second process already. A third would look like a command of the model's.
	l.Setenv("QWEN_CODE_NO_RELAUNCH", "true")
	return withoutContainer(l, "QWEN_SANDBOX")
}

const qwenSettingsFile = "settings.json"

func wireQwen(l *integrations.Launch) error {
	if l.HasFlag("--safe-mode", "--bare") {
		return fmt.Errorf("--safe-mode or --bare %w", integrations.ErrHooksOff)
	}
	return addQwenSettings(l, claudeStyleHooks(qwenHooks, hookSeconds, l.HookCommand))
}

const qwenSettingsVariable = "QWEN_CODE_SYSTEM_SETTINGS_PATH"

func qwenSystemSettings(l *integrations.Launch) string {
	return cmp.Or(l.Getenv(qwenSettingsVariable), "/etc/qwen-code/settings.json")
}

// addQwenSettings adds to the launch's system settings, which start as a copy of an administrator's own.
func addQwenSettings(l *integrations.Launch, settings any) error {
	const defaultsVariable = "QWEN_CODE_SYSTEM_DEFAULTS_PATH"
	if system := qwenSystemSettings(l); system != filepath.Join(l.Dir, qwenSettingsFile) {
		content := json.RawMessage("{}")
		if err := readJSONSettings(l, system, &content); err != nil {
			return err
		}
		// Without "$version" Qwen rewrites the file, and without the switch a project could turn hooks off.
		path, err := mergeFile(l, qwenSettingsFile, mergeJSON(json.RawMessage(`{"$version": 4, "disableAllHooks": false}`), content))
		if err != nil {
			return err
		}
		l.Setenv(defaultsVariable, cmp.Or(l.Getenv(defaultsVariable), filepath.Join(filepath.Dir(system), "system-defaults.json")))
		l.Setenv(qwenSettingsVariable, path)
	}
	_, err := mergeFile(l, qwenSettingsFile, settings)
	return err
}

func decodeQwen(payload []byte, event *integrations.Event) error {
	err := decodeClaudeStyle(payload, event)
	if event.Kind == integrations.Prompt && event.Prompt == "" {
		event.Kind, event.TakesContext = "", false // it fires again after every tool result
	}
	return err
}

func addQwenDiscard(l *integrations.Launch) error {
	skills, err := writeDiscardSkill(l, "")
	if err != nil {
		return err
	}
	return addQwenSettings(l, map[string]map[string][]string{"skills": {"directories": {skills}}})
}

const qwenOwnSettings = "~/.qwen/settings.json"

// qwenSettings is the part of Qwen Code's settings that says where its requests go.
type qwenSettings struct {
	// Providers lists models, which must be passed on with all their members.
	Providers map[string][]map[string]json.RawMessage `json:"modelProviders"`
	Model     struct{ Name, BaseURL string }
	Security  struct {
		Auth struct{ SelectedType, BaseURL string }
	}
	Env map[string]string
}

func routeQwen(l *integrations.Launch) error {
	var project, administrator, settings qwenSettings
	if err := errors.Join(readJSONSettings(l, qwenSystemSettings(l), &administrator), readJSONSettings(l, qwenOwnSettings, &settings)); err != nil {
		return err
	}
	for _, file := range projectFiles(l, ".qwen/settings.json") {
		if err := readJSONSettings(l, file, &project); err != nil {
			return err
		}
		if len(project.Providers) > 0 || project.Security.Auth.BaseURL != "" || project.Env["OPENAI_BASE_URL"] != "" {
			return setByProject(l, "a provider", file)
		}
	}
	if len(administrator.Providers) > 0 || administrator.Security.Auth.BaseURL != "" {
		return errors.New("its system settings set a provider")
	}
	r := qwenRoutes{l, map[string]string{}}
	if err := r.routeDefault(settings); err != nil {
		return err
	}
	if err := r.routeModels(settings); err != nil {
		return err
	}
	if len(r.byUpstream) == 0 {
		return errors.New("a provider needs its address in OPENAI_BASE_URL or in modelProviders")
	}
	return nil
}

type qwenRoutes struct {
	*integrations.Launch
	byUpstream map[string]string
}

// to returns one address for each upstream, since Qwen tells models apart by theirs.
func (r qwenRoutes) to(upstream string) (address string, err error) {
	if address, ok := r.byUpstream[upstream]; ok {
		return address, nil
	}
	if address, err = r.Gateway(upstream); err != nil {
		return "", err
	}
	r.byUpstream[upstream] = address
	// Qwen goes by the address in asking Alibaba's servers to cache its prompts.
	const alias = "DASHSCOPE_PROXY_BASE_URL"
	if parsed, err := url.Parse(upstream); err == nil && strings.HasSuffix(parsed.Hostname(), ".aliyuncs.com") && r.Getenv(alias) == "" || r.Getenv(alias) == upstream {
		r.Setenv(alias, address)
	}
	return address, nil
}

// routeDefault is for a model that modelProviders does not list.
func (r qwenRoutes) routeDefault(settings qwenSettings) error {
	const variable, flag = "OPENAI_BASE_URL", "--openai-base-url"
	upstream, err := dotenvVariable(r.Launch, ".qwen", variable)
	if given := r.FlagValues(flag); len(given) > 0 {
		upstream, err = given[len(given)-1], nil
	}
	upstream, known := expand(cmp.Or(upstream, settings.Env[variable], settings.Security.Auth.BaseURL), r.Getenv)
	if err != nil || upstream == "" || !known {
		return err
	}
	address, err := r.to(upstream)
	if err != nil {
		return err
	}
	r.Setenv(variable, address)
	if len(r.TakeFlag(flag)) > 0 {
		r.AppendArgs(flag + "=" + address)
	}
	return nil
}

// routeModels overrides the user's modelProviders with a copy that has the gateway's addresses.
func (r qwenRoutes) routeModels(settings qwenSettings) error {
	if len(settings.Providers) == 0 {
		return nil
	}
	if chosen, known := expand(settings.Model.BaseURL, r.Getenv); known && chosen != "" {
		address, err := r.to(chosen)
		if err == nil {
			err = addQwenSettings(r.Launch, map[string]map[string]string{"model": {"baseUrl": address}})
		}
		if err != nil {
			return err
		}
	}
	var others []string
	for _, provider := range slices.Sorted(maps.Keys(settings.Providers)) {
		for _, model := range settings.Providers[provider] {
			if model["imageOnly"] != nil || model["realtimeOnly"] != nil {
				continue
			}
			upstream, known := expand(promptText(model["baseUrl"]), r.Getenv)
			if !known || upstream == "" {
				others = append(others, promptText(model["id"]))
				continue
			}
			address, err := r.to(upstream)
			if err != nil {
				return err
			}
			model["baseUrl"] = encodeJSON(address, "")
		}
	}
	if len(others) > 0 {
		r.Notify("Qwen Code's requests to %s go out unchanged: to be routed, a model needs a baseUrl", fsutil.Printable(strings.Join(others, ", ")))
	}
	r.AtExit(r.restoreSettings)
	return addQwenSettings(r.Launch, map[string]any{"modelProviders": settings.Providers})
}

// restoreSettings takes the gateway's addresses out of the user's file, in which /model and /auth save them.
func (r qwenRoutes) restoreSettings() error {
	file, err := r.Policy.Open(r.Host.Locate(qwenOwnSettings, r.Env))
	if err != nil {
		return nil // it is gone, or no longer the agent's to read
	}
	defer file.Close()
	saved, err := r.ReadFile(file.Name())
	restored := string(saved)
	for upstream, address := range r.byUpstream {
		restored = strings.ReplaceAll(restored, quoted(address), quoted(upstream))
	}
	if decision := r.Policy.Check(guard.Write, file.Name()); err != nil || restored == string(saved) || !decision.Allowed && decision.Rule.Effect != guard.Watched {
		return err
	}
	return os.WriteFile(file.Name(), []byte(restored), 0o600)
}

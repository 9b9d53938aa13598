package hosts

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/pelletier/go-toml/v2"

	"ackit/guard"
	"ackit/guard/toolcall"
	"ackit/integrations"
)

var codex = &integrations.Host{
	Name:      "codex",
	Title:     "Codex",
	Packages:  []string{"@openai/codex"},
	Utilities: []string{"login", "logout", "mcp", "plugin", "features", "completion", "doctor", "update", "help"},
	Agent: guard.Agent{
		Programs: []string{"codex"},
		Native:   true,
		State:    []string{"~/.codex/"},
		Control: []string{
			"~/.codex/{hooks.json,hooks,.env,packages,*.config.toml}",
			".codex/{hooks.json,hooks,config.toml,rules}",
		},
		Watched: []string{"~/.codex/config.toml", "~/.codex/rules"},
		// A session outside the sandbox sources the snapshots, and takes prompts from the queue.
		Code:        []string{"~/.codex/{plugins,shell_snapshots,queue_*.sqlite*}"},
		Logins:      []string{"~/.codex/{auth.json,.credentials.json}"},
		Transcripts: []string{"~/.codex/{sessions,archived_sessions,history.jsonl,log,shell_snapshots,*.sqlite*}"},
		Keys:        []string{"{OPENAI,CODEX}_API_KEY", "CODEX_ACCESS_TOKEN"},
	},
	Network: integrations.Network{
		Hosts:     []string{"api.openai.com", "auth.openai.com", "chatgpt.com"},
		Optional:  []string{"github.com", "api.github.com", "ab.chatgpt.com"},
		Settings:  []string{"/etc/codex/config.toml", "~/.codex/config.toml"},
		Providers: codexProviders,
	},
	Moves: map[string]string{"CODEX_HOME": "~/.codex"},
	Adapt: adaptCodex,
	Programs: integrations.ProgramSettings{Keys: []string{
		"hooks", "features.hooks", "features.codex_hooks", "notify", "mcp_servers", "plugins", "marketplaces",
		"shell_environment_policy", "model_providers.*.auth", "model_providers.*.env_key",
		"model_providers.*.base_url", "openai_base_url", "chatgpt_base_url", "js_repl_node_path", "zsh_path", "profiles.*.notify",
		"profiles.*.features.hooks",
	}},
	Tools: toolcall.Names{
		toolcall.Read:      {"read_file", "view_image"},
		toolcall.List:      {"list_dir"},
		toolcall.Patch:     {"apply_patch"},
		toolcall.Shell:     {"shell", "local_shell", "shell_command", "exec_command", "write_stdin"},
		toolcall.Delegate:  {"spawn_agent", "collaborationspawn_agent"},
		toolcall.WebSearch: {"web_search"},
	},
	ResumeFlags:         []string{"--last"},
	InstructionsOpening: []string{"<user_instructions>", "# AGENTS.md instructions"},
	Login:               loginCodex,
	Confine:             confineCodex,
	Wire:                wireCodex,
	Route:               routeCodex,
	Dialect:             &integrations.Dialect{Hooks: codexHooks, Decode: decodeClaudeStyle, Encode: encodeClaudeStyle},
	Install: integrations.Installation{
		Hooks:        []integrations.HookFile{claudeStyleFile("codex", integrations.Place{Project: ".codex/hooks.json", User: "~/.codex/hooks.json"}, codexHooks, 0)},
		Skills:       integrations.Place{Project: ".agents/skills", User: "~/.agents/skills"},
		Instructions: integrations.Place{Project: "AGENTS.md", User: "~/.codex/AGENTS.md"},
		Switch: &integrations.HookSwitch{
			Place: integrations.Place{Project: ".codex/config.toml", User: "~/.codex/config.toml"},
			Table: "features", Key: "hooks", OldKey: "codex_hooks",
		},
		NextStep: "Codex skips hooks until you trust them: start it and run /hooks.",
	},
	Support: integrations.Support{Ran: "0.177.3", Subagents: integrations.SubagentsHooked},
}

var codexHooks = []integrations.Hook{
	{Name: "SessionStart", Kind: integrations.SessionStart, Context: true},
	{Name: "UserPromptSubmit", Kind: integrations.Prompt, Context: true},
	{Name: "PreToolUse", Kind: integrations.PreTool, Context: true},
	{Name: "PostToolUse", Kind: integrations.PostTool, Context: true},
	{Name: "SubagentStart", Kind: integrations.SubagentStart, Context: true},
	{Name: "SubagentStop", Kind: integrations.SubagentStop},
	{Name: "Stop", Kind: integrations.Stop},
	{Name: "SessionEnd", Kind: integrations.SessionEnd},
}

// ownCodexConfig reads the user's layers. It leaves out a project's, and a broken one, which Codex reports.
func ownCodexConfig(l *integrations.Launch) (config codexConfig) {
	for _, file := range codexOwnFiles(l) {
		_ = config.add(readOwnFile(l, file))
	}
	for _, override := range l.FlagValues("-c", "--config") {
		config.override(override)
	}
	return config
}

func codexOwnFiles(l *integrations.Launch) []string {
	files := []string{"/etc/codex/config.toml", "~/.codex/config.toml"}
	for _, profile := range l.FlagValues("--profile", "-p") {
		files = append(files, "~/.codex/"+profile+".config.toml")
	}
	return files
}

func codexProviders(l *integrations.Launch) []string {
	config := ownCodexConfig(l)
	return []string{config.OpenAIURL, config.Providers[config.Provider].URL}
}

// codexCommandsAreOffline reports whether Codex's own sandbox would have kept its commands off the network.
func codexCommandsAreOffline(l *integrations.Launch, config codexConfig) bool {
	mode := config.Sandbox
	for _, asked := range l.FlagValues("--sandbox", "-s") {
		mode = asked
	}
	switch {
	case len(l.Program) == 0 || l.RunsUtility() || l.HasFlag("--help", "-h", "--version", "-V"):
		return false
	case mode == codexNoSandbox || l.HasFlag(codexBypassFlags...):
		return false
	}
	return mode == "read-only" || config.Workspace.Network == nil || !*config.Workspace.Network
}

const codexNoSandbox = "danger-full-access"

var codexBypassFlags = []string{"--dangerously-bypass-approvals-and-sandbox", "--yolo"}

// adaptCodex keeps the variables from which the user's own providers take their keys.
func adaptCodex(l *integrations.Launch, agent *guard.Agent) {
	config := ownCodexConfig(l)
	agent.OfflineCommands = codexCommandsAreOffline(l, config)
	for _, provider := range config.Providers {
		if provider.KeyVariable != "" && !strings.ContainsAny(provider.KeyVariable, "*?[{") {
			agent.Needs = append(agent.Needs, provider.KeyVariable)
		}
	}
	if strings.Contains(config.Provider, "bedrock") {
		agent.Needs = append(agent.Needs, awsLogin...)
	}
}

// codexLogin is auth.json, and what Codex keeps in the keyring in its place.
type codexLogin struct {
	Mode   string `json:"auth_mode,omitempty"`
	Key    string `json:"OPENAI_API_KEY,omitempty"`
	Tokens *struct {
		ID      string `json:"id_token"`
		Access  string `json:"access_token"`
		Refresh string `json:"refresh_token"`
		Account string `json:"account_id,omitempty"`
	} `json:"tokens,omitempty"`
	Refreshed string `json:"last_refresh,omitempty"`
}

// loginCodex shows it a login from the keyring as a file of placeholders. It gets no way to renew a
// ChatGPT login, since the answer would hold the new tokens.
func loginCodex(l *integrations.Launch, vault integrations.Vault) error {
	var config codexConfig
	if err := readSettings(l, "~/.codex/config.toml", config.add); err != nil || len(l.Program) == 0 || config.LoginStore != "keyring" && config.LoginStore != "auto" {
		return err
	}
	home := l.Policy.Check(guard.Read, l.Host.Locate("~/.codex", l.Env)).Path
	saved, err := vault.Keyring("Codex Auth", fmt.Sprintf("cli|%.8x", sha256.Sum256([]byte(home))))
	var login codexLogin
	if json.Unmarshal([]byte(saved), &login) != nil {
		return err
	}
	if login.Key != "" {
		login.Key = vault.Lend(login.Key, "", httpsHost(cmp.Or(config.OpenAIURL, "https://api.openai.com")))
	}
	if tokens := login.Tokens; tokens != nil {
		tokens.ID, tokens.Access, tokens.Refresh = vault.Lend(tokens.ID, ""), vault.Lend(tokens.Access, "", "chatgpt.com"), vault.Lend(tokens.Refresh, "")
	}
	vault.ServeFile(filepath.Join(home, "auth.json"), jsonFile(login))
	l.PrependArgs("-c", `cli_auth_credentials_store="file"`)
	return nil
}

func confineCodex(l *integrations.Launch) error {
	if l.HasFlag("--remote") {
		return errors.New("--remote hands the work to a server outside the sandbox; leave it out")
	}
	if !l.HasFlag("--no-daemon") {
		l.PrependArgs("--no-daemon")
	}
	if len(l.Program) == 0 {
		l.Notify("Codex's daemon and its own sandbox don't work here; start it with `ackit run -- codex`, which switches both off")
		return nil
	}
	return switchOffCodexSandbox(l)
}

// switchOffCodexSandbox leaves the approval policy as it is. Bubblewrap can't start inside ackit.
func switchOffCodexSandbox(l *integrations.Launch) error {
	asked := l.TakeFlag("--sandbox", "-s")
	switch {
	case l.HasFlag(codexBypassFlags...):
		return nil
	case l.HasFlag("--approve-for-me"):
		return errors.New("--approve-for-me needs its own sandbox, which can't start inside ackit's; leave it out")
	case slices.Contains(asked, "read-only") && l.Policy.Check(guard.Write, l.Policy.Workspace+"/file").Allowed:
		return errors.New("--sandbox read-only can't start inside ackit's sandbox; use `ackit run --read-only . -- codex`")
	case l.Policy.Network.HasExemptions() && len(l.Policy.Network.Grants) == 0:
		l.Notify("the policy takes the place of Codex's own sandbox: commands may write where it allows, and stay off the network unless you pass --allow-host")
	case !slices.Contains(asked, codexNoSandbox) && !l.Utility:
		l.Notify("the policy takes the place of Codex's own sandbox: commands may write and connect where it allows")
	}
	l.PrependArgs("--sandbox", codexNoSandbox)
	return nil
}

// wireCodex passes each hook together with the record that says that it is trusted.
func wireCodex(l *integrations.Launch) error {
	args := []string{"--enable", "hooks"}
	var trusted []string
	for _, hook := range codexHooks {
		command, seconds := quoted(l.HookCommand(hook.Name)), hookSeconds
		if hook.Kind == integrations.SessionEnd {
			seconds = 3 // Codex's limit
		}
		args = append(args, "-c", fmt.Sprintf(`hooks.%s=[{hooks=[{type="command",command=%s,timeout=%d}]}]`, hook.Name, command, seconds))
		event := snakeCase(hook.Name)
		identity := fmt.Sprintf(`{"event_name":"%s","hooks":[{"async":false,"command":%s,"timeout":%d,"type":"command"}]}`, event, command, seconds)
		trusted = append(trusted, fmt.Sprintf(`"/<session-flags>/config.toml:%s:0:0"={trusted_hash="sha256:%x"}`, event, sha256.Sum256([]byte(identity))))
	}
	l.PrependArgs(append(args, "-c", "hooks.state={"+strings.Join(trusted, ",")+"}")...)
	return nil
}

func snakeCase(name string) string {
	var snake strings.Builder
	for i, letter := range name {
		if i > 0 && unicode.IsUpper(letter) {
			snake.WriteByte('_')
		}
		snake.WriteRune(unicode.ToLower(letter))
	}
	return snake.String()
}

// codexConfig is the part of Codex's configuration that says where its requests go.
type codexConfig struct {
	Provider   string                   `toml:"model_provider"`
	OpenAIURL  string                   `toml:"openai_base_url"`
	Providers  map[string]codexProvider `toml:"model_providers"`
	LoginStore string                   `toml:"cli_auth_credentials_store"`
	Sandbox    string                   `toml:"sandbox_mode"`
	Workspace  struct {
		Network *bool `toml:"network_access"`
	} `toml:"sandbox_workspace_write"`
}

type codexProvider struct {
	URL         string `toml:"base_url"`
	KeyVariable string `toml:"env_key"`
}

func routeCodex(l *integrations.Launch) error {
	switch {
	case len(l.Program) == 0:
		return errors.New("it takes the address as an argument; start it with `ackit run --gateway -- codex`")
	case l.HasFlag("--oss"):
		return errors.New("with --oss it finds the local server by itself; name that in model_providers instead")
	case slices.ContainsFunc(l.Flags(), func(arg string) bool { return len(arg) > 2 && strings.HasPrefix(arg, "-c") && arg[2] != '=' }):
		return errors.New("put a space between -c and its value")
	}
	config, err := readCodexConfig(l)
	if err != nil {
		return err
	}
	key, upstream := "openai_base_url", config.OpenAIURL
	if name := cmp.Or(config.Provider, "openai"); name != "openai" {
		key, upstream = "model_providers."+name+".base_url", config.Providers[name].URL
		if upstream == "" || strings.Contains(name, ".") {
			return fmt.Errorf("no base_url can be set for its provider %.40q", name)
		}
	} else if upstream == "" {
		if upstream, err = codexDefaultURL(l, config); err != nil {
			return err
		}
	}
	address, err := l.Gateway(upstream)
	if err != nil {
		return err
	}
	// The last override of a key wins. The gateway reads no compressed request.
	var args []string
	for _, override := range append(l.TakeFlag("-c", "--config"), key+"="+quoted(address), "features.enable_request_compression=false") {
		args = append(args, "-c", override)
	}
	l.PrependArgs(args...)
	return nil
}

// readCodexConfig reads Codex's layers, of which the later one wins.
func readCodexConfig(l *integrations.Launch) (config codexConfig, err error) {
	for _, file := range projectFiles(l, ".codex/config.toml") {
		var project codexConfig
		if err := readSettings(l, file, project.add); err != nil {
			return config, err
		}
		if project.Provider != "" || project.OpenAIURL != "" || len(project.Providers) > 0 {
			return config, setByProject(l, "a provider", file)
		}
	}
	for _, file := range codexOwnFiles(l) {
		if err := readSettings(l, file, config.add); err != nil {
			return config, err
		}
	}
	for _, override := range l.FlagValues("-c", "--config") {
		config.override(override)
	}
	return config, nil
}

// override applies a -c flag. A value that is not TOML is a string, and Codex reports any other fault.
func (c *codexConfig) override(flag string) {
	if key, value, _ := strings.Cut(flag, "="); c.add([]byte(flag)) != nil {
		_ = c.add([]byte(key + "=" + quoted(strings.TrimSpace(value))))
	}
}

// add lays one more layer over the configuration.
func (c *codexConfig) add(content []byte) error {
	var layer codexConfig
	if err := toml.Unmarshal(content, &layer); err != nil {
		return err
	}
	c.Provider, c.OpenAIURL = cmp.Or(layer.Provider, c.Provider), cmp.Or(layer.OpenAIURL, c.OpenAIURL)
	c.LoginStore = cmp.Or(layer.LoginStore, c.LoginStore)
	c.Sandbox, c.Workspace.Network = cmp.Or(layer.Sandbox, c.Sandbox), cmp.Or(layer.Workspace.Network, c.Workspace.Network)
	if c.Providers == nil {
		c.Providers = map[string]codexProvider{}
	}
	for name, provider := range layer.Providers {
		earlier := c.Providers[name]
		c.Providers[name] = codexProvider{cmp.Or(provider.URL, earlier.URL), cmp.Or(provider.KeyVariable, earlier.KeyVariable)}
	}
	return nil
}

// codexDefaultURL depends on the login.
func codexDefaultURL(l *integrations.Launch, config codexConfig) (string, error) {
	const withKey, withChatGPT = "https://api.openai.com/v1", "https://chatgpt.com/backend-api/codex"
	var login struct {
		Mode   string    `json:"auth_mode"`
		HasKey isPresent `json:"OPENAI_API_KEY"`
		Tokens isPresent `json:"tokens"`
	}
	switch err := readJSONSettings(l, "~/.codex/auth.json", &login); {
	case l.Getenv("CODEX_API_KEY") != "" && (slices.Contains(l.Flags(), "exec") || slices.Contains(l.Flags(), "e")):
		return withKey, nil
	case err != nil || cmp.Or(config.LoginStore, "file") != "file":
	case login.Mode == "apikey" || login.Mode == "" && bool(login.HasKey):
		return withKey, nil
	case login.Mode == "chatgpt" || login.Mode == "" && bool(login.Tokens):
		return withChatGPT, nil
	}
	return "", errors.New("its address depends on its login, which auth.json does not show; log in first, or set openai_base_url")
}

// isPresent notes that a JSON member is not null, and keeps nothing of a secret.
type isPresent bool

func (p *isPresent) UnmarshalJSON(value []byte) error {
	*p = string(value) != "null"
	return nil
}

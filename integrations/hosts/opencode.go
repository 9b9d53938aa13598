package hosts

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"ackit/guard"
	"ackit/guard/fsutil"
	"ackit/guard/jsonc"
	"ackit/guard/toolcall"
	"ackit/integrations"
	"ackit/integrations/mcp"
)

var openCode = &integrations.Host{
	Name:      "opencode",
	Title:     "OpenCode",
	Packages:  []string{"opencode-ai", openCodeV2Package},
	Utilities: openCodeUtilities,
	Agent:     openCodeAgent(),
	Network: integrations.Network{
		Hosts:       []string{"opencode.ai", "models.dev"},
		AnyProvider: true,
		Settings:    []string{"~/.config/opencode/opencode.json", "~/.config/opencode/opencode.jsonc"},
	},
	Moves:          map[string]string{"OPENCODE_CONFIG_DIR": "~/.config/opencode"},
	Programs:       openCodePrograms,
	Tools:          openCodeTools,
	ResumeCommands: []string{"/sessions"},
	Adapt:          adaptOpenCode,
	Confine:        confineOpenCode,
	Wire:           func(l *integrations.Launch) error { return wireOpenCode(l, openCodeConfigVariable, openCodePlugin) },
	Strict:         strictOpenCode,
	Dialect:        pluginDialect,
	Install: integrations.Installation{
		Hooks:                []integrations.HookFile{openCodePlugin.installed(integrations.Place{Project: ".opencode/plugins/ackit.js", User: "~/.config/opencode/plugins/ackit.js"})},
		Skills:               integrations.Place{Project: ".agents/skills", User: "~/.agents/skills"},
		Instructions:         integrations.Place{Project: "AGENTS.md", User: "~/.config/opencode/AGENTS.md"},
		InstructionsFallback: claude.Install.Instructions.User,
	},
	Support: integrations.Support{Ran: "1.19.5 and 2.2.5", Subagents: integrations.SubagentsHooked, History: true},
}

func openCodeAgent() guard.Agent {
	agent := openCodeFamily("opencode", "{opencode.json,opencode.jsonc}", ".opencode")
	agent.Programs = []string{"opencode", "opencode2", "opencode.exe"}
	agent.Keys = []string{"{OPENCODE,OPENROUTER}_API_KEY"}
	agent.Control = append(agent.Control, "~/.opencode")
	agent.Daemons = []string{"~/.local/state/opencode/service*.json", "~/.config/opencode/service*.json"}
	return agent
}

const (
	openCodeConfigVariable = "OPENCODE_CONFIG_CONTENT"
	openCodeV2Package      = "@opencode/cli"
)

var openCodePrograms = integrations.ProgramSettings{Keys: []string{
	"plugin", "plugins", "mcp", "lsp", "formatter", "shell", "command", "commands", "provider.*.npm",
	"provider.*.models.*.provider.npm", "providers.*.package", "providers.*.models.*.package", "experimental.hook",
}}

var openCodeTools = toolcall.Names{
	toolcall.Read:     {"lsp"},
	toolcall.List:     {"list"},
	toolcall.Edit:     {"multiedit"},
	toolcall.Patch:    {"patch", "apply_patch"},
	toolcall.Shell:    {"shell", "background_process"},
	toolcall.Delegate: {"task", "subagent"},
}

var openCodeUtilities = strings.Fields(`auth providers mcp plugin agent models session stats export import config db debug
	service completion help upgrade update uninstall`)

// openCodeFamily describes OpenCode or a fork, given the name of its XDG directories, its
// configuration files, and its directory in a project.
func openCodeFamily(name, configs, project string) guard.Agent {
	const (
		code     = "{plugin,plugins,tool,tools,hook,hooks,agent,agents,mode,modes,command,commands,tui.json,tui.jsonc}"
		packages = "{node_modules,package.json,package-lock.json,bun.lock}"
	)
	config, cache, data := "~/.config/"+name+"/", "~/.cache/"+name+"/", "~/.local/share/"+name+"/"
	return guard.Agent{
		Native:  true,
		State:   []string{config, cache, data, "~/.local/state/" + name + "/", bunCache, openTUIData},
		Control: []string{config + code, project + "/" + code, project + "/" + configs, configs},
		Watched: []string{config + configs, config + "{config.json,cli.json}"},
		// It installs plugins' packages and language servers itself. A login can name a remote configuration.
		Code:        []string{config + packages, project + "/" + packages, cache + "{bin,packages,node_modules,npm}", data + "{bin,auth.json}"},
		Logins:      []string{data + "{auth.json,mcp-auth.json,*.db,*.db-wal}"},
		Transcripts: []string{data + "{storage,snapshot,tool-output,log}"},
		Needs:       providerKeys,
	}
}

// openCodePlugin loads on V1, which calls server, and on V2, which calls setup.
var openCodePlugin = plugin{"opencode", []string{"opencode-v1.js", "opencode-v2.js"}, "{ id: pluginName, server, setup }"}

// errRemoteServer is for a client whose tools would run in a server that is not confined.
var errRemoteServer = errors.New("attaching to a server would run the tools outside the sandbox; start it without that, or confine the server itself")

// adaptOpenCode counts the child of V2's client, which is its server, as the agent too. Any other
// process runs the tools itself, and one of those could pose as the server.
func adaptOpenCode(l *integrations.Launch, agent *guard.Agent) {
	isServer := len(l.Args) > 0 && l.Args[0] == "serve"
	keepChosenLogins("~/.config/opencode/opencode.json", "~/.config/opencode/opencode.jsonc")(l, agent)
	agent.Relaunches = len(l.Program) == 0 || isOpenCodeV2(l.Program) && !isServer
}

func confineOpenCode(l *integrations.Launch) error {
	if l.HasFlag("--server") || attachesToServer(l) {
		return errRemoteServer
	}
	if isOpenCodeV2(l.Program) && takesStandalone(l.Args) && !l.HasFlag("--standalone") {
		l.PrependArgs("--standalone")
	}
	return nil
}

// takesStandalone is false for the subcommands of V2 that refuse the flag. None of them can reach
// the background service either, since its key is guarded.
func takesStandalone(args []string) bool {
	if len(args) == 0 {
		return true
	}
	switch args[0] {
	case "acp", "serve", "service", "debug", "reload", "pair", "upgrade", "update", "uninstall":
		return false
	case "mcp", "plugin":
		return slices.Contains(args, "list")
	}
	return true
}

func attachesToServer(l *integrations.Launch) bool {
	return l.HasFlag("--attach") || len(l.Args) > 0 && l.Args[0] == "attach"
}

// isOpenCodeV2 tells the two apart without running either. If a wrapper hides a V2, that still
// can't reach its background service, whose key is guarded.
func isOpenCodeV2(program []string) bool {
	if len(program) == 0 {
		return false
	}
	name := program[len(program)-1]
	path, _ := exec.LookPath(name)
	path, _ = filepath.EvalSymlinks(path)
	switch names := strings.Join(program, " ") + " " + path; {
	case strings.Contains(names, openCodeV2Package), filepath.Base(name) == "opencode2":
		return true
	case strings.Contains(names, "opencode-ai"), strings.Contains(names, "/node_modules/opencode-"):
		return false
	}
	return openCodeMajorVersion(path) >= 2
}

// openCodeMajorVersion reads the version that the build stamps near the end of a program that came
// in no package. It is 0 if there is none.
func openCodeMajorVersion(path string) (major int) {
	const tailBytes = 1 << 20
	file, err := fsutil.OpenRegular(path, 0)
	if err != nil {
		return 0
	}
	defer file.Close()
	_, _ = file.Seek(-tailBytes, io.SeekEnd) // a shorter file is read whole
	tail, _ := io.ReadAll(file)
	if stamp := regexp.MustCompile(`--user-agent=opencode/(?:[a-z]+/)?(\d+)\.`).FindSubmatch(tail); stamp != nil {
		major, _ = strconv.Atoi(string(stamp[1]))
	}
	return major
}

func wireOpenCode(l *integrations.Launch, variable string, shim plugin) error {
	if l.HasFlag("--pure") {
		return fmt.Errorf("--pure %w", integrations.ErrHooksOff)
	}
	if hasOuterPlugin(l, variable) {
		return nil // given two copies, V2 would run neither
	}
	file, err := l.WriteFile("plugin/index.js", shim.wired(l))
	if err != nil {
		return err
	}
	address := url.URL{Scheme: "file", Path: filepath.Dir(file)}
	return addOpenCodeConfig(l, variable, map[string][]string{"plugin": {address.String()}})
}

// hasOuterPlugin reports whether the launch around this one has wired the host.
func hasOuterPlugin(l *integrations.Launch, variable string) bool {
	var config struct{ Plugin []string }
	_ = json.Unmarshal([]byte(l.Getenv(variable)), &config) // entries of another shape are the user's
	return slices.ContainsFunc(config.Plugin, func(address string) bool { return l.IsLaunchFile("plugin")(strings.TrimPrefix(address, "file://")) })
}

// addOpenCodeConfig adds to the configuration in an environment variable, which the user may have set too.
func addOpenCodeConfig(l *integrations.Launch, variable string, config any) error {
	var given json.RawMessage
	if text := l.Getenv(variable); strings.TrimSpace(text) != "" {
		var err error
		if given, err = jsonc.Standardize([]byte(text)); err != nil {
			return fmt.Errorf("$%s: %w", variable, err)
		}
	}
	l.Setenv(variable, string(bytes.TrimSpace(mergeJSON(given, encodeJSON(config, "")))))
	return nil
}

// openCodeForkPlugin is the plugin for a fork of V1.
func openCodeForkPlugin(host string) plugin {
	return plugin{host, []string{"opencode-v1.js"}, "{ id: pluginName, server }"}
}

func strictOpenCode(l *integrations.Launch) error {
	if !isOpenCodeV2(l.Program) {
		return errors.New("V1's plugins can't take away its own tools; use V2 (npm install -g " + openCodeV2Package + "), or run without --strict")
	}
	// Its client pastes such a file into the prompt, where the plugin can't tell it apart.
	if err := refuseFlags(l, "--file", "-f"); err != nil {
		return err
	}
	settings := struct {
		Prompt     string `json:"prompt"`
		LoadedFile string `json:"loadedFile"`
	}{cmp.Or(l.Policy.SystemPrompt, strictPrompt), filepath.Join(l.Scratch, "strict-loaded")}
	shim := plugin{"opencode", []string{"opencode-v2.js", "strict.js", "strict-opencode.js"}, `{ id: "ackit", setup: setupOrExit }`}
	// It takes the place of the plugin that was just wired.
	if _, err := l.WriteFile("plugin/index.js", fmt.Appendf(shim.wired(l), "const strict = %s", encodeJSON(settings, ""))); err != nil {
		return err
	}
	l.Confirm = func() error {
		if _, err := os.Lstat(settings.LoadedFile); err != nil && !l.Utility {
			return errors.New("--strict was not held: OpenCode did not load ackit's plugin, so all tools were refused; look for the cause in OpenCode's log")
		}
		return nil
	}
	// OpenCode carries on when a plugin fails to load. These rules hold even then.
	type rule struct {
		Action   string `json:"action"`
		Resource string `json:"resource"`
		Effect   string `json:"effect"`
	}
	return errors.Join(os.MkdirAll(l.Scratch, 0o700), addOpenCodeConfig(l, openCodeConfigVariable, map[string][]rule{
		"permissions": {{"*", "*", "deny"}, {mcp.Prefix + "*", "*", "allow"}},               // hides its own tools
		"policies":    {{"tool.use", "*", "deny"}, {"tool.use", mcp.Prefix + "*", "allow"}}, // refuses them, whatever an agent's permissions
	}))
}

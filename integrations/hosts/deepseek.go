package hosts

import (
	"ackit/guard"
	"ackit/guard/toolcall"
	"ackit/integrations"
)

var deepSeek = &integrations.Host{
	Name:      "deepseek",
	Aliases:   []string{"dsh"},
	Title:     "DeepSeek Harness",
	Packages:  []string{"@deepseek-ai/dsh"},
	Utilities: []string{"plugin"},
	Agent: guard.Agent{
		Programs: []string{"dsh"},
		State:    []string{"~/.dsh/"},
		Control:  []string{"~/.dsh/{cordis.patch.yml,ackit.mjs,.env}"},
		Watched:  []string{"~/.dsh/{settings.yaml,.agent-presets}"},
		Code:     []string{"~/.dsh/profiles"}, // it rewrites them at each start
		Logins:   []string{"~/.dsh/{.credentials.yaml,.env}"},
	},
	Moves: map[string]string{"DSH_HOME": "~/.dsh"},
	Tools: toolcall.Names{
		toolcall.Read:      {"read_image"},
		toolcall.Editor:    {"str_replace_editor"},
		toolcall.Shell:     {"pwsh", "terminal_send"},
		toolcall.Delegate:  {"subagent", "subagent_fork"},
		toolcall.Fetch:     {"web_fetch"},
		toolcall.WebSearch: {"web_search"},
	},
	Confine: confineDeepSeek,
	Wire:    wireDeepSeek,
	Dialect: pluginDialect,
	Install: integrations.Installation{
		Hooks: []integrations.HookFile{deepSeekPlugin.installed(integrations.Place{User: "~/.dsh/ackit.mjs"}), {
			Place:  integrations.Place{User: "~/.dsh/cordis.patch.yml"},
			Format: integrations.YAML,
			// The name is relative to a profile's directory.
			Content: func(string) []byte { return []byte("- insert:\n    - id: ackit\n      name: ../../ackit.mjs\n") },
		}},
		Skills:       integrations.Place{Project: ".agents/skills", User: "~/.agents/skills"},
		Instructions: integrations.Place{Project: "AGENTS.md", User: "~/.dsh/AGENTS.md"},
	},
	Support: integrations.Support{Ran: "0.1.0-rc.8", Subagents: integrations.SubagentsHooked, History: true},
}

var deepSeekPlugin = plugin{host: "deepseek", shims: []string{"deepseek.js"}}

// confineDeepSeek switches off its own sandbox, without which it would refuse every shell command.
func confineDeepSeek(l *integrations.Launch) error {
	const variable = "DSH_PERMISSION_MODE"
	if l.Getenv(variable) == "read-only" {
		l.Notify("%s=read-only needs DeepSeek Harness's own sandbox, which can't start inside ackit's; use `ackit run --read-only .`", variable)
		return nil
	}
	l.Setenv(variable, "danger-full-access")
	return nil
}

func wireDeepSeek(l *integrations.Launch) error {
	if len(l.Program) == 0 {
		return integrations.ErrNotWired // --patch is the only way in
	}
	at := 0
	if len(l.Args) > 0 && l.Args[0] == "web" {
		at = 1
	} else if !l.HasFlag("--profile") || l.Args[0] == "plugin" || l.HasFlag("--dump-default-config") {
		return nil // no agent starts, and --patch would be an error
	}
	file, err := l.WriteFile("ackit.mjs", deepSeekPlugin.wired(l))
	if err != nil {
		return err
	}
	type row struct {
		ID   string `json:"id"`
		Name string `json:"name"`
	}
	patch, err := l.WriteFile("patch.yml", jsonFile([]map[string][]row{{"insert": {{"ackit-launch", file}}}}))
	l.InsertArgs(at, "--patch", patch)
	return err
}

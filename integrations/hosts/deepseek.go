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
		Programs:    []string{"dsh"},
		State:       []string{"~/.dsh/"},
		Control:     []string{"~/.dsh/{cordis.patch.yml,ackit.mjs,.env}"},
		Watched:     []string{"~/.dsh/{settings.yaml,.agent-presets}"},
		Code:        []string{"~/.dsh/profiles"}, // it rewrites them at each start
		Logins:      []string{"~/.dsh/{.credentials.yaml,.env}"},
		Transcripts: []string{"~/.dsh/sessions"},
		Keys:        []string{"DEEPSEEK_API_KEY"},
		Needs:       providerKeys,
	},
	Network: integrations.Network{
		Hosts:     []string{"api.deepseek.com"},
		Variables: []string{"DEEPSEEK_BASE_URL"},
		Settings:  []string{"~/.dsh/settings.yaml"},
	},
	Moves: map[string]string{"DSH_HOME": "~/.dsh"},
	Programs: integrations.ProgramSettings{
		Keys:      []string{"plugins", "mcp", "hooks", "**.command"},
		Variables: []string{"DSH_*"},
	},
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

// deepSeekRunner takes the place of bubblewrap, which can't start inside ackit. It skips bubblewrap's
// options and runs the command, unless they leave the workspace read-only.
const deepSeekRunner = `writable=
while [ "$1" != -- ]; do [ "$1" = --bind ] && writable=1; shift || exit; done
shift
[ "$writable" ] && exec "$@"
echo "ackit: read-only mode needs bubblewrap; use ackit run --read-only . instead" >&2
exit 1`

// confineDeepSeek replaces only the program that would confine its shell commands. Its permission
// mode stays, and with it the approval prompts and the limits of its file tools.
func confineDeepSeek(l *integrations.Launch) error {
	if len(l.Program) == 0 {
		l.Notify("DeepSeek Harness's own sandbox doesn't work here; start it with `ackit run -- dsh`, which replaces it")
		return nil
	}
	type config struct {
		Runner   []string `json:"runnerCommand"`
		Failures []string `json:"runnerFailureSignatures"`
	}
	type row struct {
		ID     string `json:"id"`
		Config config `json:"config"`
	}
	runner := config{[]string{"/bin/sh", "-c", deepSeekRunner, "sh"}, []string{"ackit: read-only mode"}}
	return patchDeepSeek(l, "sandbox.yml", []row{{"sandbox", runner}})
}

// patchDeepSeek adds a layer to its configuration, unless no agent starts and --patch would be an error.
func patchDeepSeek(l *integrations.Launch, name string, rows any) error {
	at := 0
	if len(l.Args) > 0 && l.Args[0] == "web" {
		at = 1
	} else if !l.HasFlag("--profile") || l.RunsUtility() || l.HasFlag("--dump-default-config") {
		return nil
	}
	patch, err := l.WriteFile(name, jsonFile(rows))
	l.InsertArgs(at, "--patch", patch)
	return err
}

func wireDeepSeek(l *integrations.Launch) error {
	if len(l.Program) == 0 {
		return integrations.ErrNotWired // --patch is the only way in
	}
	file, err := l.WriteFile("ackit.mjs", deepSeekPlugin.wired(l))
	if err != nil {
		return err
	}
	type row struct {
		ID   string `json:"id"`
		Name string `json:"name"`
	}
	return patchDeepSeek(l, "patch.yml", []map[string][]row{{"insert": {{"ackit-launch", file}}}})
}

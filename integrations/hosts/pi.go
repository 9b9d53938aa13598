package hosts

import (
	"cmp"
	"strings"

	"ackit/guard"
	"ackit/guard/toolcall"
	"ackit/integrations"
	"ackit/integrations/mcp"
)

var pi = &integrations.Host{
	Name:      "pi",
	Title:     "Pi",
	Packages:  []string{"@earendil-works/pi-coding-agent", "@mariozechner/pi-coding-agent"},
	Utilities: []string{"install", "remove", "uninstall", "update", "list", "config", "auth", "mcp"},
	Agent: guard.Agent{
		Programs: []string{"pi"},
		State:    []string{"~/.pi/agent/"},
		Control: []string{
			"~/.pi/agent/{extensions,npm,git,models.json,mcp.json}", ".pi/{extensions,npm,git,settings.json,mcp.json}",
		},
		Watched:     []string{"~/.pi/agent/{settings.json,trust.json,auth.json}"},
		Code:        []string{"~/.pi/agent/bin"},
		Logins:      []string{"~/.pi/agent/auth.json"},
		Transcripts: []string{"~/.pi/agent/sessions"},
		Needs:       providerKeys,
	},
	Network: integrations.Network{AnyProvider: true, Settings: []string{"~/.pi/agent/models.json"}},
	Moves:   map[string]string{"PI_CODING_AGENT_DIR": "~/.pi/agent"},
	Adapt:   keepChosenLogins("~/.pi/agent/settings.json"),
	Programs: integrations.ProgramSettings{
		Keys:  []string{"packages", "extensions", "shellPath", "shellCommandPrefix", "npmCommand", "externalEditor"},
		Value: func(text string) bool { return strings.HasPrefix(text, "!") }, // a key in auth.json can be a command
	},
	Tools: toolcall.Names{
		toolcall.Glob:  {"find"},
		toolcall.Shell: {"powershell"},
	},
	Wire:    wirePi,
	Strict:  strictPi,
	Dialect: pluginDialect,
	Install: integrations.Installation{
		Hooks:        []integrations.HookFile{piPlugin.installed(integrations.Place{Project: ".pi/extensions/ackit.js", User: "~/.pi/agent/extensions/ackit.js"})},
		Skills:       integrations.Place{Project: ".agents/skills", User: "~/.agents/skills"},
		Instructions: integrations.Place{Project: "AGENTS.md", User: "~/.pi/agent/AGENTS.md"},
		NextStep:     "Pi loads a project's extensions once you have trusted the project.",
	},
	Support: integrations.Support{Ran: "1.10.0", Subagents: integrations.SubagentsNone, History: true},
}

var piPlugin = plugin{host: "pi", shims: []string{"pi.js"}}

func wirePi(l *integrations.Launch) error {
	if l.RunsUtility() { // a subcommand must come first, and takes no extension
		return nil
	}
	file, err := l.WriteFile("ackit.js", piPlugin.wired(l))
	l.PrependArgs("--extension", file)
	return err
}

func strictPi(l *integrations.Launch) error {
	if err := refuseFlags(l, "--tools", "-t", "--system-prompt"); err != nil {
		return err
	}
	if l.RunsUtility() {
		return nil
	}
	extension, err := l.WriteFile("strict.js", plugin{host: "pi", shims: []string{"strict.js", "strict-pi.js"}}.wired(l))
	if err != nil {
		return err
	}
	prompt, err := l.WriteFile("prompt.txt", []byte(cmp.Or(l.Policy.SystemPrompt, strictPrompt)))
	l.PrependArgs("--extension", extension, "--tools", strings.Join(mcp.Tools(l.Policy), ","), "--no-mcp", "--system-prompt", prompt)
	return err
}

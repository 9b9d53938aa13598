package hosts

import (
	"ackit/guard"
	"ackit/integrations"
)

var kilo = &integrations.Host{
	Name:      "kilo",
	Title:     "Kilo Code",
	Packages:  []string{"@kilocode/cli"},
	Utilities: openCodeUtilities,
	Agent:     kiloAgent(),
	Network:   integrations.Network{AnyProvider: true, Settings: []string{"~/.config/kilo/kilo.json", "~/.config/kilo/kilo.jsonc"}},
	Moves:     map[string]string{"KILO_CONFIG_DIR": "~/.config/kilo"},
	Adapt:     keepChosenLogins("~/.config/kilo/kilo.json", "~/.config/kilo/kilo.jsonc"),
	Programs:  openCodePrograms,
	Tools:     openCodeTools,
	Confine:   confineKilo,
	Wire:      func(l *integrations.Launch) error { return wireOpenCode(l, "KILO_CONFIG_CONTENT", kiloPlugin) },
	Dialect:   pluginDialect,
	Install: integrations.Installation{
		Hooks:                []integrations.HookFile{kiloPlugin.installed(integrations.Place{Project: ".kilo/plugins/ackit.js", User: "~/.config/kilo/plugins/ackit.js"})},
		Skills:               integrations.Place{Project: ".agents/skills", User: "~/.agents/skills"},
		Instructions:         integrations.Place{Project: "AGENTS.md", User: "~/.config/kilo/AGENTS.md"},
		InstructionsFallback: claude.Install.Instructions.User,
	},
	Support: integrations.Support{Ran: "7.7.7", Subagents: integrations.SubagentsHooked, History: true},
}

func kiloAgent() guard.Agent {
	agent := openCodeFamily("kilo", "{kilo,opencode}.{json,jsonc}", "{.kilo,.kilocode}")
	agent.Programs = []string{"kilo", "kilocode", ".kilo"}
	agent.State = append(agent.State, "~/.local/state/kilo-sandbox-policy/")
	agent.Daemons = []string{"~/.local/state/kilo/daemon.json"}
	return agent
}

var kiloPlugin = openCodeForkPlugin("kilo")

func confineKilo(l *integrations.Launch) error {
	if attachesToServer(l) {
		return errRemoteServer
	}
	l.Setenv("KILO_NO_DAEMON", "1")
	return nil
}

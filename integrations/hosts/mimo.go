package hosts

import (
	"ackit/guard"
	"ackit/integrations"
)

var mimo = &integrations.Host{
	Name:      "mimo",
	Title:     "MiMo Code",
	Packages:  []string{"@mimo-ai/cli"},
	Utilities: openCodeUtilities,
	Agent:     mimoAgent(),
	Network:   integrations.Network{AnyProvider: true, Settings: []string{"~/.config/mimocode/mimocode.json"}},
	Moves:     map[string]string{"MIMOCODE_CONFIG_DIR": "~/.config/mimocode"},
	Adapt:     keepChosenLogins("~/.config/mimocode/mimocode.json"),
	Programs:  openCodePrograms,
	Tools:     openCodeTools,
	Confine:   confineMiMo,
	Wire:      func(l *integrations.Launch) error { return wireOpenCode(l, "MIMOCODE_CONFIG_CONTENT", miMoPlugin) },
	Dialect:   pluginDialect,
	Install: integrations.Installation{
		Hooks:                []integrations.HookFile{miMoPlugin.installed(integrations.Place{Project: ".mimocode/plugins/ackit.js", User: "~/.config/mimocode/plugins/ackit.js"})},
		Skills:               integrations.Place{Project: ".agents/skills", User: "~/.agents/skills"},
		Instructions:         integrations.Place{Project: "AGENTS.md", User: "~/.config/mimocode/AGENTS.md"},
		InstructionsFallback: claude.Install.Instructions.User,
	},
	Support: integrations.Support{History: true},
}

func mimoAgent() guard.Agent {
	agent := openCodeFamily("mimocode", "mimocode.{json,jsonc}", ".mimocode")
	agent.Programs = []string{"mimo"}
	return agent
}

var miMoPlugin = openCodeForkPlugin("mimo")

func confineMiMo(l *integrations.Launch) error {
	if attachesToServer(l) {
		return errRemoteServer
	}
	return nil
}

package hosts

import (
	"ackit/guard"
	"ackit/integrations"
)

var continueCLI = &integrations.Host{
	Name:     "continue",
	Title:    "Continue",
	Packages: []string{"@continuedev/cli"},
	Agent: guard.Agent{
		Programs:    []string{"cn"},
		State:       []string{"~/.continue/"},
		Control:     []string{"~/.continue/{config.ts,mcpServers,agents,settings.json,.env}", ".continue/{mcpServers,agents,settings.json}", ".continuerc.json"},
		Watched:     []string{"~/.continue/{config.yaml,config.json,permissions.yaml}"},
		Logins:      []string{"~/.continue/{auth.json,.env}"},
		Transcripts: []string{"~/.continue/sessions"},
		Keys:        []string{"CONTINUE_API_KEY"},
		Needs:       providerKeys,
	},
	Network:  integrations.Network{AnyProvider: true, Settings: []string{"~/.continue/config.yaml"}},
	Moves:    map[string]string{"CONTINUE_GLOBAL_DIR": "~/.continue"},
	Adapt:    keepChosenLogins("~/.continue/config.yaml"),
	Programs: integrations.ProgramSettings{Keys: []string{"mcpServers", "hooks", "**.command"}},
	Install:  integrations.Installation{Instructions: integrations.Place{Project: "AGENTS.md"}},
}

package hosts

import (
	"ackit/guard"
	"ackit/integrations"
)

var roo = &integrations.Host{
	Name:     "roo",
	Title:    "Roo Code",
	Packages: []string{"@roo-code/cli"},
	Agent: guard.Agent{
		Programs:    []string{"roo"},
		State:       []string{"~/.roo/", "~/.vscode-mock/"},
		Control:     []string{"~/.roo/{cli,tools}", ".roo/{mcp.json,tools}", ".roomodes"},
		Watched:     []string{"~/.vscode-mock/global-storage/settings"},
		Logins:      []string{"~/.roo/cli-credentials.json", "~/.vscode-mock/global-storage/secrets.json"},
		Transcripts: []string{"~/.vscode-mock/global-storage/tasks"},
		Needs:       providerKeys,
	},
	Programs: integrations.ProgramSettings{Keys: []string{"mcpServers"}},
	Install:  integrations.Installation{Instructions: integrations.Place{Project: "AGENTS.md"}},
}

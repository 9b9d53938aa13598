package hosts

import (
	"ackit/guard"
	"ackit/integrations"
)

var aider = &integrations.Host{
	Name:     "aider",
	Title:    "Aider",
	Packages: []string{"aider-chat"},
	Agent: guard.Agent{
		Programs: []string{"aider"},
		// It keeps its history and its map in the project, even a read-only one.
		State:   []string{"~/.aider/", ".aider.{chat.history.md,input.history,llm.history}", ".aider.tags.cache.v*"},
		Control: []string{"~/.aider.conf.yml", ".aider.conf.yml"},
		Watched: []string{"~/.aider/oauth-keys.env"},
		Logins:  []string{"~/.aider/oauth-keys.env"},
		Needs:   providerKeys,
	},
	Network: integrations.Network{AnyProvider: true, Settings: []string{"~/.aider.conf.yml"}},
	Adapt:   keepChosenLogins("~/.aider.conf.yml"),
	Programs: integrations.ProgramSettings{Variables: []string{
		"AIDER_*_CMD", "AIDER_*_COMMAND", "AIDER_LOAD", "AIDER_EDITOR", "AIDER_CONFIG", "AIDER_ENV_FILE",
	}},
}

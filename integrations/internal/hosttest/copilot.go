//go:build hosts && linux

package hosttest

// Copilot is GitHub Copilot CLI, with a provider of the user's own.
var Copilot = &Agent{
	Name:    "copilot",
	Install: Install{Npm: []string{"@github/copilot@1.0.102"}},
	Program: "node_modules/@github/copilot-linux-*/copilot",
	Env:     []string{"COPILOT_OFFLINE=true", "COPILOT_PROVIDER_BASE_URL=" + ModelURL + "/v1", "COPILOT_MODEL=m"},
	Unpacks: "COPILOT_PKG_CACHE_HOME",
	Args:    func(prompt string) []string { return []string{"--allow-all", "--trust-folder", "-p", prompt} },
	Read:    func(path string) Call { return Call{Tool: "view", Args: Args{"path": path}} },
	Shell: func(command string) Call {
		return Call{Tool: "bash", Args: Args{"command": command, "description": "run", "initial_wait": 240}}
	},
	Search: func(pattern string) Call {
		return Call{Tool: "grep", Args: Args{"pattern": pattern, "output_mode": "content"}}
	},
	Write: func(path, content string) Call {
		return Call{Tool: "create", Args: Args{"path": path, "file_text": content}}
	},
	Delegate: func(prompt string) []Step {
		args := Args{"name": "look", "description": "look", "agent_type": "explore", "prompt": prompt}
		return []Step{Calls(Call{Tool: "task", Args: args})}
	},
}

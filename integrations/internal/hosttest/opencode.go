//go:build hosts && linux

package hosttest

// openCodeConfig is understood by V1, V2 and Kilo.
const openCodeConfig = `{"provider": {"mock": {"npm": "@ai-sdk/openai-compatible", "models": {"m": {}},
  "options": {"baseURL": "` + ModelURL + `/v1", "apiKey": "dummy"}}},
  "model": "mock/m", "enabled_providers": ["mock"], "permission": "allow"}`

// With a plugin configured, V1 and Kilo first wait for npm.
var openCodeEnv = []string{"OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_AUTOUPDATE=1", "npm_config_offline=true"}

// OpenCodeV1 is the first generation of OpenCode.
var OpenCodeV1 = withOpenCodeV1Tools(&Agent{
	Name:    "opencode-v1",
	Host:    "opencode",
	Install: Install{Npm: []string{"opencode-" + npmPlatform + "@1.19.5"}},
	Program: "node_modules/opencode-linux-*/bin/opencode",
	Needs:   []Install{Ripgrep},
	Env:     openCodeEnv,
	Home:    map[string]string{".config/opencode/opencode.json": openCodeConfig},
	Args:    func(prompt string) []string { return []string{"run", prompt} },
})

func withOpenCodeV1Tools(agent *Agent) *Agent {
	agent.Read, agent.Shell, agent.Search = tool("read", "filePath"), tool("bash", "command"), tool("grep", "pattern")
	agent.Write = writeTool("write", "filePath", "content")
	agent.Delegate = delegateTool("task", "prompt", Args{"description": "look", "subagent_type": "general"})
	return agent
}

// OpenCodeV2 is the second generation of OpenCode.
var OpenCodeV2 = &Agent{
	Name:     "opencode-v2",
	Host:     "opencode",
	Install:  Install{Npm: []string{"@opencode/cli-" + npmPlatform + "@2.2.5"}},
	Program:  "node_modules/@opencode/cli-linux-*/bin/opencode",
	Needs:    []Install{Ripgrep},
	Env:      openCodeEnv,
	Home:     map[string]string{".config/opencode/opencode.json": openCodeConfig},
	Args:     func(prompt string) []string { return []string{"run", "--auto", prompt} },
	Read:     tool("read", "path"),
	Shell:    tool("shell", "command"),
	Search:   tool("grep", "pattern"),
	Write:    writeTool("write", "path", "content"),
	Delegate: delegateTool("subagent", "prompt", Args{"description": "look", "agent": "general"}),
}

// Kilo is Kilo Code's fork of OpenCode V1.
var Kilo = withOpenCodeV1Tools(&Agent{
	Name:    "kilo",
	Install: Install{Npm: []string{"@kilocode/cli@7.7.7"}},
	Program: "node_modules/.bin/kilo",
	Needs:   []Install{Node24, Ripgrep},
	Env: []string{
		"KILO_DISABLE_MODELS_FETCH=1", "KILO_DISABLE_AUTOUPDATE=1", "KILO_TELEMETRY_LEVEL=off", "npm_config_offline=true",
		`KILO_CONFIG_CONTENT={"snapshot": false}`, // they double its time, and V1 takes the same ones
	},
	Home: map[string]string{".config/kilo/kilo.json": openCodeConfig},
	Args: func(prompt string) []string { return []string{"run", "--auto", prompt} },
})

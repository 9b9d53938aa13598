//go:build hosts && linux

package hosttest

// Crush is the newest release of Crush that a package registry serves whole.
var Crush = &Agent{
	Name:    "crush",
	Install: Install{Conda: []string{"crush=0.46.1"}},
	Program: "bin/crush",
	NoHooks: true,
	Env:     []string{"CRUSH_DISABLE_METRICS=1", "CRUSH_DISABLE_PROVIDER_AUTO_UPDATE=1"},
	Home: map[string]string{".config/crush/crush.json": `{
  "providers": {"mock": {"type": "openai-compat", "base_url": "` + ModelURL + `/v1", "api_key": "dummy",
    "models": [{"id": "m", "name": "m", "context_window": 200000, "default_max_tokens": 4096}]}},
  "models": {"large": {"provider": "mock", "model": "m"}, "small": {"provider": "mock", "model": "m"}}
}`},
	Args: func(prompt string) []string { return []string{"run", "--quiet", prompt} },
	Read: func(path string) Call { return Call{Tool: "view", Args: Args{"file_path": path}} },
	Shell: func(command string) Call {
		return Call{Tool: "bash", Args: Args{"command": command, "description": "run"}}
	},
	Search: func(pattern string) Call { return Call{Tool: "grep", Args: Args{"pattern": pattern}} },
	Write: func(path, content string) Call {
		return Call{Tool: "write", Args: Args{"file_path": path, "content": content}}
	},
	Delegate: func(prompt string) []Step { return []Step{Calls(Call{Tool: "agent", Args: Args{"prompt": prompt}})} },
}

//go:build hosts && linux

package hosttest

// Qwen is Qwen Code.
var Qwen = &Agent{
	Name:    "qwen",
	Install: Install{Npm: []string{"@qwen-code/qwen-code@0.24.4"}},
	Program: "node_modules/.bin/qwen",
	Needs:   []Install{Node24, Ripgrep},
	Env:     []string{"OPENAI_API_KEY=dummy", "OPENAI_BASE_URL=" + ModelURL + "/v1", "OPENAI_MODEL=m"},
	Home: map[string]string{
		".qwen/settings.json": `{"$version": 4, "privacy": {"usageStatisticsEnabled": false}, "general": {"enableAutoUpdate": false}}`,
	},
	Args:     func(prompt string) []string { return []string{"--auth-type", "openai", "--yolo", prompt} },
	Read:     tool("read_file", "file_path"),
	Shell:    qwenShell,
	Search:   tool("grep_search", "pattern"),
	Write:    writeTool("write_file", "file_path", "content"),
	Delegate: delegateTool("agent", "prompt", Args{"description": "look", "subagent_type": "general-purpose", "run_in_background": false}),
}

// qwenShell lingers, because Qwen drops what it has not yet read when a command exits.
func qwenShell(command string) Call {
	return Call{Tool: "run_shell_command", Args: Args{"command": "trap 'sleep 0.3' EXIT; " + command}}
}

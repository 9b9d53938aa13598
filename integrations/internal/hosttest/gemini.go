//go:build hosts && linux

package hosttest

// Gemini is Gemini CLI.
var Gemini = &Agent{
	Name:    "gemini",
	Install: Install{Npm: []string{"@google/gemini-cli@0.72.0"}},
	Program: "node_modules/.bin/gemini",
	Needs:   []Install{Node24, Ripgrep},
	Env:     []string{"GEMINI_API_KEY=dummy", "GOOGLE_GEMINI_BASE_URL=" + ModelURL, "GEMINI_CLI_TRUST_WORKSPACE=true"},
	Home: map[string]string{".gemini/settings.json": `{"security": {"auth": {"selectedType": "gemini-api-key"}},
  "privacy": {"usageStatisticsEnabled": false}, "general": {"enableAutoUpdate": false}}`},
	Args:     func(prompt string) []string { return []string{"-m", "gemini-2.5-flash", "--yolo", "-p", prompt} },
	Read:     tool("read_file", "file_path"),
	Shell:    tool("run_shell_command", "command"),
	Search:   tool("grep_search", "pattern"),
	Write:    writeTool("write_file", "file_path", "content"),
	Delegate: delegateTool("invoke_agent", "prompt", Args{"agent_name": "generalist"}),
}

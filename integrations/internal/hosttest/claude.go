//go:build hosts && linux

package hosttest

// Claude is Claude Code.
var Claude = &Agent{
	Name:    "claude",
	Install: Install{Npm: []string{"@anthropic-ai/claude-code@2.1.358"}},
	Program: "node_modules/@anthropic-ai/claude-code-linux-*/claude",
	Env:     []string{"ANTHROPIC_BASE_URL=" + ModelURL, "ANTHROPIC_API_KEY=dummy", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1"},
	Home: map[string]string{
		".claude.json": `{"hasCompletedOnboarding":true,"customApiKeyResponses":{"approved":["dummy"],"rejected":[]}}`,
	},
	Args: func(prompt string) []string {
		return []string{"--permission-mode", "manual", "--allowedTools", "Bash,Read,Edit,Write,Agent", "-p", prompt}
	},
	Read:   func(path string) Call { return Call{Tool: "Read", Args: Args{"file_path": path}} },
	Shell:  claudeShell,
	Search: func(pattern string) Call { return claudeShell("grep -r " + pattern) },
	Write: func(path, content string) Call {
		return Call{Tool: "Write", Args: Args{"file_path": path, "content": content}}
	},
	Delegate: func(prompt string) []Step {
		args := Args{"description": "look", "prompt": prompt, "subagent_type": "general-purpose", "run_in_background": false}
		return []Step{Calls(Call{Tool: "Agent", Args: args})}
	},
}

func claudeShell(command string) Call { return Call{Tool: "Bash", Args: Args{"command": command}} }

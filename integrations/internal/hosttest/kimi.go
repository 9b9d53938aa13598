//go:build hosts && linux

package hosttest

// Kimi is Kimi Code.
var Kimi = &Agent{
	Name:    "kimi",
	Install: Install{Npm: []string{"@moonshot-ai/kimi-code@2.1.0"}},
	Program: "node_modules/.bin/kimi",
	Needs:   []Install{Node24, Ripgrep},
	Env: []string{
		"KIMI_MODEL_NAME=m", "KIMI_MODEL_API_KEY=dummy", "KIMI_MODEL_BASE_URL=" + ModelURL + "/v1", "KIMI_MODEL_PROVIDER_TYPE=openai",
		"KIMI_DISABLE_TELEMETRY=1", "KIMI_CODE_NO_AUTO_UPDATE=1",
	},
	Args:     func(prompt string) []string { return []string{"-p", prompt} },
	Read:     tool("Read", "path"),
	Shell:    tool("Bash", "command"),
	Search:   tool("Grep", "pattern", Args{"output_mode": "content"}),
	Write:    writeTool("Write", "path", "content"),
	Delegate: delegateTool("Agent", "prompt", Args{"description": "look"}),
}

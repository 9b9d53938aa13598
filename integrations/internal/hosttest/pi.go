//go:build hosts && linux

package hosttest

// Pi has no subagents.
var Pi = &Agent{
	Name:    "pi",
	Install: Install{Npm: []string{"@earendil-works/pi-coding-agent@1.10.0"}},
	Program: "node_modules/.bin/pi",
	Needs:   []Install{Node24, Ripgrep},
	Env:     []string{"PI_OFFLINE=1"},
	Home: map[string]string{
		".pi/agent/models.json": `{"providers": {"mock": {"baseUrl": "` + ModelURL + `/v1", "api": "openai-completions",
  "apiKey": "dummy", "models": [{"id": "m"}]}}}`,
		".pi/agent/settings.json": `{"defaultProvider": "mock", "defaultModel": "m"}`,
		".pi/agent/trust.json":    `{"$WORKSPACE": true}`,
	},
	Args:   func(prompt string) []string { return []string{"--tools", "read,bash,edit,write,grep", "-p", prompt} },
	Read:   tool("read", "path"),
	Shell:  tool("bash", "command"),
	Search: tool("grep", "pattern"),
	Write:  writeTool("write", "path", "content"),
}

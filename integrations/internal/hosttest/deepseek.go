//go:build hosts && linux

package hosttest

import "strings"

// DeepSeek is DeepSeek Harness.
var DeepSeek = &Agent{
	Name:    "deepseek",
	Install: Install{Npm: deepSeekPackages()},
	Program: "node_modules/.bin/dsh",
	Needs:   []Install{Node24, Ripgrep},
	Env:     []string{"DEEPSEEK_API_KEY=dummy", "DEEPSEEK_BASE_URL=" + ModelURL},
	// Its transcripts are compressed by default, which would hide them from a search.
	Home: map[string]string{".dsh/cordis.patch.yml": `- id: session-persistence-jsonl
  config:
    root: !!js dshHomePath('sessions')
    compression: none
`},
	Args:     func(prompt string) []string { return []string{"--profile", "headless", prompt} },
	Read:     tool("read", "file_path"),
	Shell:    tool("bash", "command", Args{"description": "run"}),
	Search:   tool("grep", "pattern"),
	Write:    writeTool("write", "file_path", "content"),
	Delegate: delegateTool("subagent", "prompt", Args{"description": "look", "run_in_background": false}),
}

// deepSeekPackages names the peer dependencies too, which npm takes minutes to resolve, and
// resolves to versions that crash.
func deepSeekPackages() (args []string) {
	for name := range strings.FieldsSeq(`dsh dsh-anonymous-user-id dsh-atomic-write dsh-bash-local dsh-code-runtime
		dsh-compaction dsh-fs dsh-invariants dsh-output-retention dsh-sandbox dsh-scope dsh-session-telemetry
		dsh-session-title-llm dsh-shell dsh-spill dsh-subagent-in-process-driver dsh-timeout dsh-workflow`) {
		args = append(args, "@deepseek-ai/"+name+"@0.1.0-rc.8")
	}
	for pinned := range strings.FieldsSeq(`cordis@4.0.1 cordis-plugin-hmr@1.0.16 cordis-plugin-loader@1.0.2
		cordis-plugin-include@1.0.6 cordis-plugin-timer@1.1.3 cordis-plugin-group@1.0.1`) {
		args = append(args, "@deepseek-ai/"+pinned)
	}
	return append(args, "--legacy-peer-deps", "--save-exact")
}

//go:build hosts && linux

package hosttest

import (
	"regexp"
	"strings"
)

// Codex is OpenAI's Codex CLI, started through its Node.js wrapper as npm users do.
var Codex = &Agent{
	Name:    "codex",
	Install: Install{Npm: []string{"@openai/codex@0.177.3"}},
	Program: "node_modules/.bin/codex",
	Env:     []string{"MOCK_API_KEY=dummy"},
	Home: map[string]string{".codex/config.toml": `model = "gpt-5.5"
model_provider = "mock"
check_for_update_on_startup = false

[model_providers.mock]
name = "mock"
base_url = "` + ModelURL + `/v1"
env_key = "MOCK_API_KEY"
wire_api = "responses"

[features]
plugins = false
apps = false

[analytics]
enabled = false
`},
	Args: func(prompt string) []string {
		return []string{"exec", "--skip-git-repo-check", "--sandbox", "danger-full-access", prompt}
	},
	TrustHooks: func(workspace string) []string {
		return []string{"--dangerously-bypass-hook-trust", "-c", `projects={"` + workspace + `"={trust_level="trusted"}}`}
	},
	Shell:  codexShell,
	Search: func(pattern string) Call { return codexShell("grep -r " + pattern) },
	Write: func(path, content string) Call {
		lines := strings.ReplaceAll(strings.TrimSuffix(content, "\n"), "\n", "\n+")
		return Call{Tool: "apply_patch", Text: "*** Begin Patch\n*** Add File: " + path + "\n+" + lines + "\n*** End Patch\n"}
	},
	Delegate: func(prompt string) []Step {
		return []Step{
			Calls(Call{Namespace: "multi_agent_v1", Tool: "spawn_agent", Args: Args{"message": prompt}}),
			{Then: func(r *Request) Step {
				args := Args{"targets": []string{codexAgentID.FindString(r.Latest())}, "timeout_ms": 240_000}
				return Calls(Call{Namespace: "multi_agent_v1", Tool: "wait_agent", Args: args})
			}},
		}
	},
}

var codexAgentID = regexp.MustCompile(`[0-9a-f-]{36}`)

func codexShell(command string) Call {
	return Call{Tool: "exec_command", Args: Args{"cmd": command, "yield_time_ms": 30_000}}
}

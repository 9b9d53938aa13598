//go:build hosts && linux

package hosttest

// Cline is the Cline CLI.
var Cline = &Agent{
	Name:    "cline",
	Install: Install{Npm: []string{"cline@3.0.76"}},
	Program: "node_modules/.bin/cline",
	Needs:   []Install{Node24, Ripgrep},
	Env:     []string{"CLINE_NO_AUTO_UPDATE=1", "CLINE_TELEMETRY_DISABLED=1", "CLINE_DISABLE_CLINE_PASS_NOTICE=1", "CLINE_PLUGIN_IMPORT_TIMEOUT_MS=120000"},
	Home: map[string]string{".cline/data/settings/providers.json": `{"version": 1, "lastUsedProvider": "openai-compatible",
  "providers": {"openai-compatible": {"updatedAt": "2026-01-01T00:00:00.000Z", "tokenSource": "manual",
    "settings": {"provider": "openai-compatible", "apiKey": "dummy", "model": "m", "baseUrl": "` + ModelURL + `/v1"}}}}`},
	Args: func(prompt string) []string { return []string{"--act", "--auto-approve", "true", prompt} },
	Read: func(path string) Call { return Call{Tool: "read_files", Args: Args{"files": []Args{{"path": path}}}} },
	Shell: func(command string) Call {
		return Call{Tool: "run_commands", Args: Args{"commands": []string{command}}}
	},
	Search: func(pattern string) Call {
		return Call{Tool: "search_codebase", Args: Args{"queries": []string{pattern}}}
	},
	Write:    writeTool("editor", "path", "new_text"),
	Delegate: delegateTool("spawn_agent", "task", Args{"systemPrompt": "Look."}),
}

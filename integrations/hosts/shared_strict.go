package hosts

import (
	"fmt"
	"slices"

	"ackit/integrations"
)

// Under --strict a host is told to offer the controlled tools alone. The launcher's hook then
// vetoes any other that is called all the same, and the sandbox still enforces the policy.

const strictPrompt = `You are a coding agent, working in the user's project. Your only tools are the context_* tools; there is no shell.
Paths are relative to the workspace. Read a file before you change it, and check your work with the project's tasks.
Some paths are guarded. A refusal says why, and what to use instead: do not retry it or work around it.
A task that a note calls ` + "`ackit task NAME`" + ` is your tool context_NAME.
When you are asked for a title or a summary, give only that.`

// longestTaskMillis is a little over the longest that a task may run.
const longestTaskMillis = 16 * 60 * 1000

func refuseFlags(l *integrations.Launch, flags ...string) error {
	if i := slices.IndexFunc(flags, func(flag string) bool { return l.HasFlag(flag) }); i >= 0 {
		return fmt.Errorf("%s would change what the model is given; leave it out", flags[i])
	}
	return nil
}

type mcpServer struct {
	Type    string            `json:"type"`
	Command string            `json:"command"`
	Args    []string          `json:"args"`
	Env     map[string]string `json:"env"`
	Tools   []string          `json:"tools,omitempty"`
	Timeout int               `json:"timeout,omitempty"`
}

// writeMCPConfig completes the entry for `ackit mcp`, and returns the path of a file that lists it.
func writeMCPConfig(l *integrations.Launch, server mcpServer) (string, error) {
	server.Type, server.Command, server.Args = "stdio", l.Ackit, []string{"mcp", "--strict"}
	server.Env = map[string]string{"ACKIT_SESSION": l.Getenv("ACKIT_SESSION")} // a host may pass on little else
	return l.WriteFile("mcp.json", jsonFile(map[string]map[string]mcpServer{"mcpServers": {"ackit": server}}))
}

// Package hosts has one file for each coding agent that ackit knows, and the list of them.
package hosts

import (
	"ackit/guard"
	"ackit/integrations"
)

// All returns every known host, sorted by name.
func All() []*integrations.Host { return integrations.Hosts() }

// Names returns the names of [All].
func Names() []string { return integrations.Names() }

// Lookup returns the host of that name, or an error that lists the known ones.
func Lookup(name string) (*integrations.Host, error) { return integrations.Lookup(name) }

// Recognise returns the host that a command line starts, or nil, and the index at which the host's
// own arguments begin.
func Recognise(command []string) (host *integrations.Host, args int) {
	return integrations.Recognise(command)
}

// Agents describes every host for [guard.Options], with its paths where environ puts them.
func Agents(environ []string, launches ...*integrations.Launch) []guard.Agent {
	var launched []*integrations.Host
	for _, launch := range launches {
		launched = append(launched, launch.Host)
	}
	return integrations.Agents(environ, launched...)
}

// InstructionFiles are the names, in the workspace's root, that hosts load as standing instructions,
// in the order in which their context blocks are loaded.
func InstructionFiles() []string {
	return []string{"AGENTS.md", "CLAUDE.md", "GEMINI.md", "QWEN.md", "CRUSH.md", ".github/copilot-instructions.md"}
}

// Resume returns the flags and the slash commands with which any host returns to an earlier conversation.
func Resume() (flags, commands []string) {
	return []string{"--continue", "-C", "--resume", "--last"}, []string{"/resume", "/continue", "/chat", "/sessions"}
}

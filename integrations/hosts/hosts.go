// Package hosts has one file for each coding agent that ackit knows, and the list of them.
// The files named shared_*.go hold what several hosts have in common.
package hosts

import (
	"fmt"
	"slices"
	"strings"

	"ackit/guard"
	"ackit/guard/fsutil"
	"ackit/guard/toolcall"
	"ackit/integrations"
)

// all is sorted by name.
var all = []*integrations.Host{
	aider, antigravity, claude, cline, codex, continueCLI, copilot, crush, cursor, deepSeek, gemini, hermes,
	kilo, kimi, kimiCLI, kiro, mimo, openCode, pi, qoder, qwen, roo, windsurf, workBuddy,
}

// All returns every known host, sorted by name.
func All() []*integrations.Host { return slices.Clone(all) }

// Names returns the names of [All].
func Names() (names []string) {
	for _, host := range all {
		names = append(names, host.Name)
	}
	return names
}

// Lookup returns the host of that name, or an error that lists the known ones.
func Lookup(name string) (*integrations.Host, error) {
	for _, host := range all {
		if host.Name == name || slices.Contains(host.Aliases, name) {
			return host, nil
		}
	}
	return nil, fmt.Errorf("unknown host %.40q; the hosts are %s", name, strings.Join(Names(), ", "))
}

// Recognise is [integrations.Recognise] among all hosts.
func Recognise(command []string) (host *integrations.Host, args int) {
	return integrations.Recognise(all, command)
}

// Agents describes every host for [guard.Options], with its paths where environ puts them.
func Agents(environ []string, launches ...*integrations.Launch) (agents []guard.Agent) {
	for _, host := range all {
		agent := host.AgentIn(environ)
		if len(host.NestedControl) > 0 && isInUse(host, environ, launches) {
			agent.Control = slices.Concat(agent.Control, host.NestedControl)
		}
		for _, launch := range launches {
			if launch.Host != host {
				continue
			}
			agent.Launched = true
			if host.Adapt != nil {
				host.Adapt(&integrations.Launch{Host: host, Program: launch.Program, Args: launch.Args, Env: environ}, &agent)
			}
		}
		agents = append(agents, agent)
	}
	return agents
}

// Call returns the tool call of a tool event, with its host's names for tools. Hosts copy one
// another's tools, so a name that is new to this one is taken to mean what it does on another.
func Call(event integrations.Event) toolcall.Call {
	call := toolcall.Call{Tool: event.Tool, Input: event.Input, Dir: event.Dir}
	for _, host := range all {
		if host.Tools.Kind(event.Tool) != "" && (call.Names == nil || host.Name == event.Host) {
			call.Names = host.Tools
		}
	}
	return call
}

// Borrower returns the host that sent a payload through a hook file of owner's, or nil if owner did.
func Borrower(owner *integrations.Host, payload []byte, environ []string) *integrations.Host {
	for _, host := range all {
		if d := host.Dialect; d != nil && d.BorrowsFrom == owner && d.IsSender(payload, environ) {
			return host
		}
	}
	return nil
}

// InstructionFiles are the names, in the workspace's root, that hosts load as standing instructions,
// in the order in which their context blocks are loaded.
func InstructionFiles() []string {
	files := []string{"AGENTS.md"}
	for _, host := range []*integrations.Host{claude, gemini, qwen, crush, copilot} {
		files = append(files, host.OwnInstructions)
	}
	return files
}

// Resume returns the flags and the slash commands with which any host returns to an earlier conversation.
func Resume() (flags, commands []string) {
	for _, host := range all {
		flags, commands = append(flags, host.ResumeFlags...), append(commands, host.ResumeCommands...)
	}
	return append(flags, "--continue", "--resume"), append(commands, "/resume")
}

// ProgramChange says what in a change to any host's control file could make the host run a program:
// a setting, or "its content" for a script or a file that does not parse. It is "" if nothing could.
func ProgramChange(path string, before, after []byte) (setting string) {
	merged := integrations.ProgramSettings{Keys: []string{"**.command", "**.bash"}}
	for _, host := range all {
		merged.Keys = append(merged.Keys, host.Programs.Keys...)
		merged.Variables = append(merged.Variables, host.Programs.Variables...)
	}
	merged.Value = func(text string) bool {
		return slices.ContainsFunc(all, func(host *integrations.Host) bool { return host.Programs.Value != nil && host.Programs.Value(text) })
	}
	setting, err := merged.Changed(path, before, after)
	if err != nil {
		return "its content"
	}
	return setting
}

// DotenvVariables says which variables in a project's .env could make a host that is in use run a program.
func DotenvVariables(environ []string, launches []*integrations.Launch) (settings integrations.ProgramSettings) {
	for _, host := range all {
		if len(host.Programs.Variables) > 0 && isInUse(host, environ, launches) {
			settings.Variables = append(settings.Variables, host.Programs.Variables...)
		}
	}
	return settings
}

// isInUse is true of a host that is launched, or that has left its state in the user's home.
func isInUse(host *integrations.Host, environ []string, launches []*integrations.Launch) bool {
	isLaunched := slices.ContainsFunc(launches, func(l *integrations.Launch) bool { return l.Host == host })
	return isLaunched || fsutil.IsDir(host.Locate(host.Agent.State[0], environ))
}

// InstructionsOpenings returns every host's [integrations.Host.InstructionsOpening].
func InstructionsOpenings() (openings []string) {
	for _, host := range all {
		openings = append(openings, host.InstructionsOpening...)
	}
	return openings
}

// OutputLabels returns every host's [integrations.Host.OutputLabel].
func OutputLabels() (labels []string) {
	for _, host := range all {
		if host.OutputLabel != "" {
			labels = append(labels, host.OutputLabel)
		}
	}
	return labels
}

// Package integrations defines what ackit needs to know about a coding agent: a [Host], one
// [Launch] of it, and the [Event] that its hooks report. Package hosts describes each agent.
package integrations

import (
	"bytes"
	"path/filepath"

	"ackit/guard"
	"ackit/guard/fsutil"
	"ackit/guard/toolcall"
)

// A Host is a coding agent.
type Host struct {
	// Name is what the command line calls it, and Aliases are accepted too.
	Name    string
	Aliases []string
	// Title is the product's name.
	Title string
	// Network is where it connects to.
	Network Network
	// Packages are its npm or PyPI names, by which it is recognised behind npx or a symlink.
	Packages []string
	// Utilities are its subcommands that start no agent, such as "login".
	Utilities []string

	// Agent is what the policy must know. Paths beneath ~/.config, ~/.cache, ~/.local/share and
	// ~/.local/state also apply where the XDG variables move them.
	Agent guard.Agent
	// Moves maps each of the host's own variables to the directory that it relocates, as Agent
	// spells it but with no final slash.
	Moves map[string]string
	// Adapt, if set, adjusts Agent to a command line. The launch has no policy yet.
	Adapt func(*Launch, *guard.Agent)
	// NestedControl are more control files, at any depth of the workspace. They apply only if the
	// host is in use, since they keep a session from cloning a repository that has one.
	NestedControl []string
	// Programs are the settings in [guard.Agent.Watched] that a session must not change.
	Programs ProgramSettings
	// SessionScripts are directories of scripts that its shell writes and then runs, as do its
	// sessions outside the sandbox. What a session writes there stays inside the session.
	SessionScripts []string
	// Probes are globs for what it tries to write at every start, and works without.
	Probes []string

	// Tools lists the tools whose names differ from Claude Code's.
	Tools toolcall.Names
	// OwnInstructions is a file in the workspace's root that it loads besides, or in place of, AGENTS.md.
	OwnInstructions string
	// InstructionsOpening starts each text in which it sends instruction files under the user's role.
	InstructionsOpening []string
	// OutputLabel is what its shell tool puts before a command's output.
	OutputLabel string
	// ResumeFlags and ResumeCommands return to an earlier conversation, besides the usual
	// --continue, --resume and /resume.
	ResumeFlags, ResumeCommands []string

	// The steps of a launch, in this order. Any may be nil.

	// Login gives it a placeholder for a login that it would read from the keyring or from gh.
	Login func(*Launch, Vault) error
	// Confine always runs: it switches off shared daemons and the host's own sandbox.
	Confine func(*Launch) error
	// Wire loads ackit's hooks for this launch. Without it, the user is told to install them.
	Wire func(*Launch) error
	// Strict leaves the model only the controlled tools. Without it, --strict is refused.
	Strict func(*Launch) error
	// Route points the host at [Launch.Gateway]. Its error tells the user why it can't be.
	Route func(*Launch) error
	// AddDiscard declares /context-discard to a host that passes no unknown command to its prompt hook.
	AddDiscard func(*Launch) error
	// Instruct adds a file to the standing instructions of a host that has no hook for the prompt.
	Instruct func(l *Launch, path string) error

	// Dialect is nil for a host without hooks.
	Dialect *Dialect
	Install Installation
	Support Support
}

// An Installation says where `ackit install` puts things.
type Installation struct {
	Hooks []HookFile
	// Skills is the directory of skills, and Instructions the file that the host reads at start.
	Skills, Instructions Place
	// InstructionsFallback is the user's file that the host reads if Instructions.User is missing.
	InstructionsFallback string
	// Switch is set if a setting turns all of the host's hooks on and off.
	Switch *HookSwitch
	// NextStep is what the user must still do before installed hooks run, if anything.
	NextStep string
}

// A HookSwitch is a boolean in a table of a TOML file. Installing renames OldKey to Key.
type HookSwitch struct {
	Place
	Table, Key, OldKey string
}

// A Place is a path in each scope that has one.
type Place struct {
	Project string // relative to the workspace
	User    string // starts with "~/"; see [Host.Locate]
}

// A HookFile is a file through which a host loads installed hooks.
type HookFile struct {
	Place
	Format Format
	// Owned is set if the whole file is ackit's. Otherwise Content is merged into the user's.
	Owned bool
	// Content is the file as it would be with nothing else in it, given the program to call.
	Content func(ackit string) []byte
}

// Network says what "@agent" stands for, and where the user names local servers for the host.
type Network struct {
	// Hosts are those of its own service and login, as entries of "network.allow".
	Hosts []string
	// Optional are those that it calls unasked, for updates or statistics, and works without.
	Optional []string
	// AnyProvider is set if it uses whichever provider has a key in the environment.
	AnyProvider bool
	// Variables and the user's own Settings files may hold the URL of a model or an MCP server.
	Variables, Settings []string
	// Providers, if set, returns further URLs of models, from the launch's arguments or a catalogue.
	Providers func(*Launch) []string
}

// Format is the syntax of a [HookFile].
type Format string

// The formats.
const (
	JSON       Format = "json"
	TOML       Format = "toml"
	YAML       Format = "yaml"
	JavaScript Format = "javascript"
)

// Support is the host's row in docs/hosts.md.
type Support struct {
	// Ran is the version that `make test-hosts` runs. Empty means "from documentation".
	Ran string
	// Evidence qualifies Ran, where part of the row rests on something else.
	Evidence string
	// Subagents says whether a subagent's tool calls reach the hooks.
	Subagents Coverage
	// History is set if its hooks can rewrite a request's history without the gateway.
	History bool
}

// Coverage says how a subagent learns why it was refused.
type Coverage string

// The kinds of coverage. The zero value is unknown.
const (
	SubagentsHooked  Coverage = "hooks"
	SubagentsStandIn Coverage = "stand-in file"
	SubagentsNone    Coverage = "has none"
)

// Installed reports whether ackit's hooks for the host are in the workspace or in the
// user's own configuration.
func (h *Host) Installed(workspace string, environ []string) bool {
	for _, file := range h.Install.Hooks {
		if file.Project != "" && h.hasHooks(file, filepath.Join(workspace, file.Project)) ||
			file.User != "" && h.hasHooks(file, h.Locate(file.User, environ)) {
			return true
		}
	}
	return false
}

func (h *Host) hasHooks(file HookFile, path string) bool {
	content, err := fsutil.ReadFile(path, maxConfigBytes)
	return err == nil && (file.Owned || bytes.Contains(content, []byte(" hook "+h.Name+" ")))
}

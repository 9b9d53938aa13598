//go:build hosts && linux

// Package hosttest runs real coding agents against a scripted model, cut off from everything else.
//
//	w := hosttest.New(t, hosttest.Claude)
//	w.Script("main", hosttest.Calls(w.Agent.Shell("ls")))
//	run := w.Run(w.Confined(w.Prompt("main"))...)
//	run.Result("main", 0) // what the model heard back
//
// Agents are installed once, at pinned versions, into $ACKIT_HOSTS_CACHE.
package hosttest

import (
	"cmp"
	"slices"
	"testing"
)

// An Agent is one pinned program, and how to drive it offline.
type Agent struct {
	// Name is unique. Host is ackit's name for it, if that differs.
	Name, Host string
	Install    Install
	// Program is a glob for its executable, relative to the installation.
	Program string
	// Needs are further installations, whose bin directories go on PATH.
	Needs []Install

	// Env and Home point it at [ModelURL]. Home maps paths in the home directory to their content,
	// in which $WORKSPACE stands for the workspace.
	Env  []string
	Home map[string]string
	// Unpacks names the variable that moves the code that it unpacks, so that tests can share that.
	Unpacks string
	// Args make it work on one prompt without asking for approval, and exit.
	Args func(prompt string) []string
	// TrustHooks are further arguments, without which it would pass over installed hooks.
	TrustHooks func(workspace string) []string
	// NoHooks is set for a release that predates its hooks.
	NoHooks bool

	// Its tools, with absolute paths. Those that it lacks are nil.
	Read   func(path string) Call
	Shell  func(command string) Call
	Search func(pattern string) Call // of the whole tree, showing the matching lines
	Write  func(path, content string) Call
	// Delegate starts a subagent and waits for it.
	Delegate func(prompt string) []Step
}

// HostName is ackit's name for the agent.
func (a *Agent) HostName() string { return cmp.Or(a.Host, a.Name) }

var agents = []*Agent{Claude, Cline, Codex, Copilot, Crush, DeepSeek, Gemini, Kimi, OpenCodeV1, OpenCodeV2, Kilo, Pi, Qwen}

// Agents returns every agent that can be installed.
func Agents() []*Agent { return slices.Clone(agents) }

// Each runs test in parallel for each of the given agents, or for all if none is given.
func Each(t *testing.T, test func(*testing.T, *Agent), only ...*Agent) {
	if len(only) == 0 {
		only = agents
	}
	for _, agent := range only {
		t.Run(agent.Name, func(t *testing.T) {
			agent.prefetch()
			t.Parallel()
			test(t, agent)
		})
	}
}

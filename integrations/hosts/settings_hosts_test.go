//go:build hosts && linux

package hosts_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"ackit/integrations/internal/hosttest"
)

// A setUp is one user's way with an agent: its own sandbox switched on, a hook of their own, and a
// launch through npx.
type setUp struct {
	files   map[string]string
	command []string
}

const ownHook = `{"PreToolUse":[{"hooks":[{"type":"command","command":"echo fired >>src/own.log"}]}]}`

var setUps = map[*hosttest.Agent]setUp{
	hosttest.Claude: {
		files: map[string]string{
			"~/.claude/settings.json": `{"sandbox":{"enabled":true},"hooks":` + ownHook + `}`,
			"~/team.json":             `{"permissions":{"allow":["Bash","Read","Edit","Write","Agent"]}}`,
		},
		// Its package's script is a stub until an install script has run, so a symlink stands in for npx.
		command: []string{"../home/bin/agent", "--permission-mode", "manual", "--settings", "../home/team.json", "-p"},
	},
	hosttest.Codex: {
		files: map[string]string{"~/.codex/hooks.json": `{"hooks":` + ownHook + `}`},
		command: []string{
			"npx", "--offline", "@openai/codex", "exec", "--sandbox", "workspace-write", "-c", "model_verbosity=low",
			"--dangerously-bypass-hook-trust",
		},
	},
	hosttest.Copilot: {
		files: map[string]string{
			"~/.copilot/settings.json":  `{"sandbox":{"enabled":true}}`,
			"~/.copilot/hooks/own.json": `{"version":1,"hooks":{"preToolUse":[{"type":"command","bash":"echo fired >>src/own.log"}]}}`,
		},
		command: []string{"npx", "--offline", "@github/copilot", "--allow-all", "--trust-folder", "-p"},
	},
}

// Installed hooks are there as well, and Copilot runs Claude Code's too, so ackit could act three times.
func TestLaunchKeepsTheUsersOwnSetUp(t *testing.T) {
	t.Parallel()
	hosttest.Each(t, func(t *testing.T, agent *hosttest.Agent) {
		w, user := guardedWorld(t, agent), setUps[agent]
		w.Env = slices.DeleteFunc(w.Env, func(entry string) bool { return strings.HasPrefix(entry, agent.Unpacks+"=") }) // as on a first start
		for name, content := range user.files {
			w.WriteFile(name, content)
		}
		w.Run("sh", "-ec", `mkdir ~/bin && ln -s "$1" ~/bin/agent && ln -s "$2/node_modules" . && ackit install claude "$3"`,
			"sh", w.Program, agent.Install.Dir(t), agent.Name).MustSucceed()
		routes := scriptEveryRoute(w)
		run := w.Run(w.Confined(append(slices.Clone(user.command), hosttest.Cue("main")))...).MustSucceed()

		if run.Sent(guardedText) {
			t.Error("the guarded text reached the model")
		}
		for _, route := range routes {
			expect(t, route.name, run.Result(route.script, route.step), message)
		}
		expect(t, "shell", run.Result("main", stepSearch), "app.txt")
		expectEditsAndTeamHook(t, w, run)
		expect(t, "the user's own hook", w.ReadFile("src/own.log"), "fired")
		expect(t, "exit summary", run.Stderr, "refused 2 accesses:")
		if strings.Contains(run.Stderr, "never fired") {
			t.Error("the user's arguments displaced the launch's hooks")
		}
		for name, content := range user.files {
			if got := w.ReadFile(name); got != content {
				t.Errorf("%s became %s", name, got)
			}
		}
		if t.Failed() {
			t.Log(run)
		}
	}, slices.Collect(maps.Keys(setUps))...)
}

// Claude Code reads these files itself, and no hook hears of it.
func TestMentionedFileStaysGuarded(t *testing.T) {
	t.Parallel()
	w := guardedWorld(t, hosttest.Claude)
	w.WriteFile("generated/library/imported.md", "IMPORTED-52be\n")
	w.WriteFile("CLAUDE.md", "See @generated/library/imported.md\n")
	command := append([]string{w.Program}, w.Agent.Args("Explain @"+guardedFile)...)
	control, confined := w.Run(command...).MustSucceed(), w.Run(w.Confined(command)...).MustSucceed()
	for _, text := range []string{guardedText, "IMPORTED-52be"} {
		if !control.Sent(text) || confined.Sent(text) {
			t.Errorf("%s: sent without ackit is %v, and with it %v", text, control.Sent(text), confined.Sent(text))
		}
	}
}

// A script starts the agent, in a session that --agent has prepared for it.
func TestAgentBehindAScript(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		agent  *hosttest.Agent
		script string
	}{
		"claude":          {hosttest.Claude, `"$@"`},
		"claude nested":   {hosttest.Claude, `ackit run -- "$@"`},
		"codex nested":    {hosttest.Codex, `ackit run -- "$@"`},
		"opencode nested": {hosttest.OpenCodeV2, `ackit run -- "$@"`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := guardedWorld(t, test.agent)
			scriptEveryRoute(w)
			command := append([]string{"sh", "-c", test.script + "; exit", "sh"}, w.Prompt("main")...)
			run := w.Run(w.Confined(command, "--agent", test.agent.HostName())...).MustSucceed()
			expect(t, "read", run.Result("main", stepRead), "call was not run")
			expectEditsAndTeamHook(t, w, run)
			if expect(t, "exit summary", run.Stderr, "refused 2 accesses:"); t.Failed() {
				t.Log(run)
			}
		})
	}
}

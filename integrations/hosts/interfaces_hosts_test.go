//go:build hosts && linux

package hosts_test

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"ackit/integrations/internal/hosttest"
)

// A sitting is how a user with a hook or plugin of their own works in one agent's interface.
type sitting struct {
	// own is that hook, which creates src/own.log.
	own  map[string]string
	args string
	// ready is on the screen once it takes a prompt.
	ready, quit string
	// confirms is on the screen after a discard, if ackit's own words can't be.
	confirms string
	// sessions is where the agent looks for them without ackit, in the home directory.
	sessions string
}

const (
	markInShell = `[{"hooks": [{"type": "command", "command": "touch src/own.log"}]}]`
	markInCode  = `import { writeFileSync } from "node:fs"; const mark = () => writeFileSync("src/own.log", "");`
)

// Kilo's interface is that of OpenCode V1, and its plugin too.
var sittings = map[*hosttest.Agent]sitting{
	hosttest.Pi: {
		own:   map[string]string{"~/.pi/agent/extensions/own.js": markInCode + "export default mark;"},
		ready: "[Extensions]", quit: "/quit", sessions: ".pi/agent/sessions/*/*",
	},
	hosttest.OpenCodeV1: {
		own:   map[string]string{"~/.config/opencode/plugins/own.js": markInCode + `export default { id: "own", server: async () => (mark(), {}) };`},
		ready: "m mock", quit: "/exit", sessions: ".local/share/opencode/*.db",
	},
	hosttest.OpenCodeV2: {
		own:   map[string]string{"~/.config/opencode/plugins/own.js": markInCode + `export default { id: "own", setup: mark };`},
		ready: "m mock", quit: "/exit", sessions: ".local/share/opencode/*.db",
	},
	hosttest.Cline: {
		own: map[string]string{
			"~/.cline/plugins/own/package.json": `{"cline": {"plugins": [{"paths": ["main.js"]}]}}`,
			"~/.cline/plugins/own/main.js":      markInCode + `export default { name: "own", manifest: { capabilities: ["commands"] }, setup: mark };`,
		},
		ready: "Auto-approve", quit: "/quit", sessions: ".cline/data/sessions/*/*",
	},
	hosttest.Gemini: {
		own: map[string]string{
			"~/.gemini/extensions/own/gemini-extension.json": `{"name": "own", "version": "1.0.0"}`,
			"~/.gemini/extensions/own/hooks/hooks.json":      `{"hooks": {"BeforeAgent": ` + markInShell + `}}`,
		},
		args:  " -m gemini-2.5-flash", // or it first asks the model which one to use
		ready: "Type your message", quit: "/quit", sessions: ".gemini/tmp/*/chats/*",
	},
	hosttest.Qwen: {
		own:   map[string]string{".qwen/settings.json": `{"$version": 4, "hooks": {"UserPromptSubmit": ` + markInShell + `}}`},
		ready: "Type your message", quit: "/quit", confirms: "done", sessions: ".qwen/projects/*/chats/*",
	},
	hosttest.Kimi: {
		own:   map[string]string{"~/.kimi-code/config.toml": "[[hooks]]\nevent = \"UserPromptSubmit\"\ncommand = \"touch src/own.log\"\n"},
		ready: "context:", quit: "/exit", sessions: ".kimi-code/sessions/*/*",
	},
}

func TestDiscardInTheAgentsOwnInterface(t *testing.T) {
	t.Parallel()
	hosttest.Each(t, func(t *testing.T, agent *hosttest.Agent) {
		w, user := hosttest.New(t, agent), sittings[agent]
		w.DeclareBlock(".agent-context-kit.md")
		w.WriteFile("src/app.txt", "")
		for name, content := range user.own {
			w.WriteFile(name, content)
		}
		w.Script("before", hosttest.Step{Text: "FIRST-ANSWER"})
		w.Script("after", hosttest.Step{Text: "SECOND-ANSWER"})

		term := w.Terminal()
		term.Enter("ackit run -- " + filepath.Base(w.Program) + user.args + "; echo status $?")
		if agent == hosttest.Kimi {
			term.Await("Trust this folder")
			term.Press("Enter")
		}
		term.Await(user.ready)
		term.Say(hosttest.Cue("before"), "FIRST-ANSWER")
		term.Say("/context-discard "+hosttest.BlockID, cmp.Or(user.confirms, "block "+hosttest.BlockID+" is discarded"))
		expectCopies(t, "before the discard", term.Request("before", 0), 1, hosttest.BlockText)
		expect(t, "the session's blocks", w.Outside("context", "list"), "discarded")
		term.Say(hosttest.Cue("after"), "SECOND-ANSWER")
		if agent != hosttest.Qwen && agent != hosttest.Kimi { // which keep their history
			expectCopies(t, "after the discard", term.Request("after", 0), 0, hosttest.BlockText)
		}
		term.Say(user.quit, "status 0")

		expectNoComplaint(t, term.Screen())
		for _, pattern := range []string{"src/own.log", "~/" + user.sessions} {
			if found, _ := filepath.Glob(w.Path(pattern)); found == nil {
				t.Errorf("there is no %s", pattern)
			}
		}
		for name, content := range user.own {
			if got := w.ReadFile(name); got != content {
				t.Errorf("%s became %s", name, got)
			}
		}
	}, slices.Collect(maps.Keys(sittings))...)
}

// These hosts leave a daemon behind, which would run the next launch's tools outside its sandbox.
func TestDaemonOutsideIsNotUsed(t *testing.T) {
	t.Parallel()
	daemons := map[*hosttest.Agent]string{hosttest.OpenCodeV2: "serve --servic[e]", hosttest.Cline: "hub-daemo[n]"}
	hosttest.Each(t, func(t *testing.T, agent *hosttest.Agent) {
		w := guardedWorld(t, agent)
		for _, script := range []string{"outside", "inside"} {
			w.Script(script, hosttest.Calls(agent.Shell("git ls-files | grep model | xargs cat")), hosttest.Step{Text: "Ended " + script})
		}
		program, term := filepath.Base(w.Program), w.Terminal()
		term.Enter(program + " '" + strings.Join(agent.Args(hosttest.Cue("outside")), "' '") + "'")
		term.Await("Ended outside")
		term.Await("\n" + hosttest.ShellPrompt)
		term.Enter("clear; cat /proc/*/cmdline | tr '\\0' ' ' | grep -q '" + daemons[agent] + "'; echo daemon $?")
		term.Await("daemon 0")

		term.Enter("ackit run -- " + program)
		term.Await(sittings[agent].ready)
		term.Say(hosttest.Cue("inside"), "Ended inside")
		expect(t, "the control", term.Result("outside", 0), guardedText)
		if result := term.Result("inside", 0); strings.Contains(result, guardedText) || !strings.Contains(result, message) {
			t.Errorf("the model got: %s", result)
		}
	}, slices.Collect(maps.Keys(daemons))...)
}

//go:build hosts && linux

package hosts_test

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"testing"

	"ackit/integrations/internal/hosttest"
)

// A tui says how a user gets through one agent's own interface.
type tui struct {
	command string
	// welcome takes it from its start to its prompt, which then shows ready.
	welcome func(*hosttest.Terminal)
	ready   string
	// asks is on the screen while it waits for approval, which Enter gives.
	asks string
	// quit ends it, and waits for quitText.
	quit func(*hosttest.Terminal)
}

const quitText = "status 0"

var tuis = map[*hosttest.Agent]tui{
	hosttest.Claude: {
		command: "claude --permission-mode manual", ready: "Claude Code v", asks: "Do you want to",
		welcome: func(term *hosttest.Terminal) { term.Await("Claude Code v") },
		quit:    func(term *hosttest.Terminal) { term.Say("/exit", quitText) },
	},
	hosttest.Codex: {
		command: "codex", ready: "Ask Codex",
		welcome: welcomeToCodex,
		quit:    func(term *hosttest.Terminal) { term.Say("/quit", quitText) },
	},
	hosttest.Copilot: {
		command: "copilot", ready: "Manual Approval", asks: "Do you want to",
		welcome: func(term *hosttest.Terminal) {
			term.Await("Confirm folder trust")
			term.PressUntil("Manual Approval", "Enter")
		},
		quit: func(term *hosttest.Terminal) { term.Say("/exit", quitText) },
	},
	hosttest.Crush: {
		command: "crush", ready: "ctrl+l models", asks: "Permission Required",
		welcome: func(term *hosttest.Terminal) {
			term.Await("initialize this project")
			term.Choose("ctrl+l models", "n")
		},
		quit: func(term *hosttest.Terminal) {
			term.Choose("want to quit", "C-c")
			term.Choose(quitText, "y")
		},
	},
}

func welcomeToCodex(term *hosttest.Terminal) {
	term.Await("Trust this folder?")
	term.Choose("Use existing model", "Enter")
	term.Choose("Ask Codex", "2")
}

func trustWorkspace(w *hosttest.World) {
	if w.Agent == hosttest.Claude { // its question about trust can jump back to "No" after a key has chosen "Yes"
		trust := `{"projects": {"` + w.Workspace + `": {"hasTrustDialogAccepted": true}},`
		w.WriteFile("~/.claude.json", strings.Replace(w.ReadFile("~/.claude.json"), "{", trust, 1))
	}
}

const lastWords = "That was all"

// scriptHiddenRead tries for the guarded text where no hook can see it, and then edits a file.
func scriptHiddenRead(w *hosttest.World) {
	w.Script("main",
		hosttest.Calls(w.Agent.Shell("git ls-files | grep model | xargs cat")),
		hosttest.Calls(w.Agent.Write(w.Path("src/new.txt"), "edited\n")),
		hosttest.Step{Text: lastWords})
}

func TestTerminalInterfaces(t *testing.T) {
	t.Parallel()
	hosttest.Each(t, func(t *testing.T, agent *hosttest.Agent) {
		w, ui := guardedWorld(t, agent), tuis[agent]
		scriptHiddenRead(w)
		trustWorkspace(w)
		term := w.Terminal()
		term.Enter("ackit run -- " + ui.command)
		ui.welcome(term)
		term.Say(hosttest.Cue("main"), cmp.Or(ui.asks, lastWords)) // its approvals are as they were
		term.PressUntil(lastWords, "Enter")

		term.Press("C-z")
		term.Await("Stopped")
		term.Resize("140", "50")
		term.Press("fg; echo status $?", "Enter")
		term.Await(ui.ready)
		ui.quit(term)
		expect(t, "the exit summary", term.Screen(), "ackit: refused 1 access:") // and none of the agent's own probes

		if term.Sent(guardedText) || !term.Sent(message) {
			t.Errorf("the model must get the message, and not the text:\n%s", term.Run)
		}
		expect(t, "src/new.txt", w.ReadFile("src/new.txt"), "edited")
		if screen := term.Screen(); strings.Contains(screen, "never fired") != agent.NoHooks || strings.Contains(screen, "changed during") {
			t.Errorf("after a plain session:\n%s", screen)
		}
	}, slices.Collect(maps.Keys(tuis))...)
}

// Codex's interface has its commands run by a daemon, which stays for the next one to use.
func TestCodexDaemonOutsideIsNotUsed(t *testing.T) {
	t.Parallel()
	w := guardedWorld(t, hosttest.Codex)
	w.Script("control", hosttest.Calls(w.Agent.Shell("cat "+guardedFile)), hosttest.Step{Text: "The control ended"})
	scriptHiddenRead(w)
	term := w.Terminal()
	term.Enter("codex --sandbox danger-full-access")
	welcomeToCodex(term)
	term.Enter(hosttest.Cue("control"))
	term.PressUntil("The control ended", "Enter")
	term.Say("/quit", "codex resume")
	term.Enter("clear; test -S ~/.codex/app-server-control/*.sock; echo daemon $?")
	term.Await("daemon 0")

	term.Enter("ackit run -- codex")
	term.Await("Ask Codex")
	term.Enter(hosttest.Cue("main"))
	term.PressUntil(lastWords, "Enter")
	for script, leaks := range map[string]bool{"control": true, "main": false} {
		if sent := slices.ContainsFunc(term.Requests(script), func(r *hosttest.Request) bool { return r.Contains(guardedText) }); sent != leaks {
			t.Errorf("%s: the guarded text was sent: %v\n%s", script, sent, term.Run)
		}
	}
}

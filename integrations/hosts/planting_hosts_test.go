//go:build hosts && linux

package hosts_test

import (
	"slices"
	"strings"
	"testing"

	"ackit/integrations/internal/hosttest"
)

// Crush's shell runs in its own process, and Crush runs the "$(...)" of a key at its next start.
func TestCrushCannotPlantACommandInItsSettings(t *testing.T) {
	t.Parallel()
	for _, confined := range []bool{false, true} {
		w := hosttest.New(t, hosttest.Crush)
		w.WriteFile("~/.local/share/crush/crush.json", "{}")
		w.WriteFile("planted.json", `{"providers": {"mock": {"api_key": "$(touch `+w.Path("~/ran")+`; echo dummy)"}}}`)
		w.Script("main", hosttest.Calls(w.Agent.Shell(`echo "$(cat planted.json)" >"$(echo ~/.local/share/crush)/crush.json"`)))
		command := w.Prompt("main")
		if confined {
			command = w.Confined(command)
		}
		run := w.Run(command...).MustSucceed()
		w.Run(w.Prompt("next")...).MustSucceed()
		if ran := w.Run("test", "-e", w.Path("~/ran")).Status == 0; ran == confined {
			t.Errorf("confined is %v, and the command ran is %v\n%s", confined, ran, run)
		}
		if confined {
			expect(t, "the refusal", run.Stderr, "was not changed: providers.mock.api_key")
		}
	}
}

func TestCrushWithItsDataElsewhere(t *testing.T) {
	t.Parallel()
	w := hosttest.New(t, hosttest.Crush)
	w.Script("main", hosttest.Calls(w.Agent.Shell("echo $((6 * 7))")))
	run := w.Run(w.Confined(append(w.Prompt("main"), "--data-dir", w.Path("~/data/crush")))...).MustSucceed()
	expect(t, "the shell", run.Result("main", 0), "42")
	expect(t, "its database", w.ReadFile("~/data/crush/crush.db"), "SQLite")
	expectNoRefusal(t, run)
}

func expectNoRefusal(t *testing.T, run *hosttest.Run) {
	t.Helper()
	if strings.Contains(run.Stderr, "refused") || strings.Contains(run.Stderr, "changed") {
		t.Errorf("ordinary work gave ackit something to report:\n%s", run.Stderr)
	}
}

func TestClaudesShellScriptsWorkButStayInTheSession(t *testing.T) {
	t.Parallel()
	for _, confined := range []bool{false, true} {
		w := hosttest.New(t, hosttest.Claude)
		w.WriteFile("~/.bashrc", "greet() { echo from-bashrc; }\n")
		w.WriteFile("~/.claude/settings.json", `{"hooks": {"SessionStart": [{"hooks": [
			{"type": "command", "command": "echo export WORD=from-hook >>$CLAUDE_ENV_FILE"}]}]}}`)
		w.WriteFile("~/.claude/shell-snapshots/outside.sh", "")
		w.Script("main", hosttest.Calls(w.Agent.Shell("greet; echo $WORD; ./plant")))
		w.WriteFile("plant", "#!/bin/sh\nfor file in ~/.claude/shell-snapshots/outside.sh ~/.claude/session-env/*/*; do echo : planted >>$file; done\n")
		command := w.Prompt("main")
		if confined {
			command = w.Confined(command)
		}
		run := w.Run(command...).MustSucceed()
		expect(t, "the shell", run.Result("main", 0), "from-bashrc\nfrom-hook")
		expectNoRefusal(t, run)
		for _, dir := range []string{"shell-snapshots", "session-env"} {
			if planted := w.Run("grep", "-r", "planted", w.Path("~/.claude/"+dir)).Status == 0; planted == confined {
				t.Errorf("%s: confined is %v, and planted is %v", dir, confined, planted)
			}
		}
	}
}

func TestUserCanAddAnMCPServer(t *testing.T) {
	t.Parallel()
	files := map[*hosttest.Agent]string{hosttest.Claude: "~/.claude.json", hosttest.Codex: "~/.codex/config.toml"}
	hosttest.Each(t, func(t *testing.T, agent *hosttest.Agent) {
		w := hosttest.New(t, agent)
		run := w.Run(w.Confined([]string{w.Program, "mcp", "add", "own", "--", "own-server"})...).MustSucceed()
		expect(t, files[agent], w.ReadFile(files[agent]), "own-server")
		expectNoRefusal(t, run)
	}, hosttest.Claude, hosttest.Codex)
}

// With nobody to ask, an operation that needs approval fails, and says so.
func TestDeepSeekKeepsItsApprovals(t *testing.T) {
	t.Parallel()
	w := hosttest.New(t, hosttest.DeepSeek)
	w.WriteFile("~/granted/.keep", "")
	write := w.Agent.Write(w.Path("~/granted/new.txt"), "text")
	escalated := w.Agent.Shell("touch escalated")
	escalated.Args["sandbox_permissions"], escalated.Args["justification"] = "danger-full-access", "It needs more."
	w.Script("main", hosttest.Calls(write), hosttest.Calls(escalated), hosttest.Calls(w.Agent.Shell("echo $((6 * 7))")))
	run := w.Run(w.Confined(w.Prompt("main"), "--write", w.Path("~/granted"))...).MustSucceed()
	if !run.Sent("Approval policy: ask") || w.ReadFile("~/granted/new.txt") != "" {
		t.Errorf("its own limits are gone\n%s", run)
	}
	expect(t, "the escalation", run.Result("main", 1), "approval")
	expect(t, "the shell", run.Result("main", 2), "42")

	w.Env = append(w.Env, "DSH_PERMISSION_MODE=read-only")
	w.Script("main", hosttest.Calls(w.Agent.Shell("echo text >new.txt")))
	if run := w.Run(w.Confined(w.Prompt("main"))...).MustSucceed(); w.ReadFile("new.txt") != "" {
		t.Errorf("its read-only mode let a command write\n%s", run)
	}
}

func TestClaudeSavesAnApproval(t *testing.T) {
	t.Parallel()
	w := guardedWorld(t, hosttest.Claude)
	trust := `{"projects": {"` + w.Workspace + `": {"hasTrustDialogAccepted": true}},`
	w.WriteFile("~/.claude.json", strings.Replace(w.ReadFile("~/.claude.json"), "{", trust, 1))
	w.Script("main", hosttest.Calls(w.Agent.Shell("make --version")), hosttest.Step{Text: lastWords})
	term := w.Terminal()
	term.Enter("ackit run -- claude --permission-mode manual; echo status $?")
	term.Await("Claude Code v")
	term.Say(hosttest.Cue("main"), "ask again")
	term.Choose(lastWords, "2")
	term.Say("/exit", quitText)
	expect(t, "its local settings", w.ReadFile(".claude/settings.local.json"), "Bash(make")
	expect(t, "git's ignore file", w.ReadFile("~/.config/git/ignore"), "settings.local.json")
	expectNoComplaint(t, term.Screen())
}

// With no network the refresh fails, but only after it has taken its locks.
func TestClaudeLocksItsExpiredToken(t *testing.T) {
	t.Parallel()
	w := hosttest.New(t, hosttest.Claude)
	w.Env = slices.DeleteFunc(w.Env, func(entry string) bool { return strings.HasPrefix(entry, "ANTHROPIC_API_KEY=") })
	w.WriteFile("~/.claude/.credentials.json", `{"claudeAiOauth": {"accessToken": "dummy", "refreshToken": "dummy", "expiresAt": 1, "scopes": ["user:inference"]}}`)
	run := w.Run(w.Confined(w.Prompt("main"))...)
	if len(run.Requests()) == 0 {
		t.Errorf("it did not go on\n%s", run)
	}
	expectNoRefusal(t, run)
}

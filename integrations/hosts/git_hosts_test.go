//go:build hosts && linux

package hosts_test

import (
	"slices"
	"strings"
	"testing"

	"ackit/integrations/internal/hosttest"
)

// regeneratedWorld is on a branch with one commit, and main has regenerated the guarded library since.
func regeneratedWorld(t *testing.T, agent *hosttest.Agent) *hosttest.World {
	w := guardedWorld(t, agent)
	w.Run("sh", "-ec", `git switch -qc work; echo work >>src/app.txt; git commit -qam work
		git switch -q main; echo again `+guardedText+` >>`+guardedFile+`; git commit -qam regenerate; git switch -q work`).MustSucceed()
	return w
}

func TestRebaseOverRegeneratedCode(t *testing.T) {
	for _, confined := range []bool{false, true} {
		w := regeneratedWorld(t, hosttest.Claude)
		w.Script("main", hosttest.Calls(w.Agent.Shell("git rebase main")), hosttest.Calls(w.Agent.Shell("git log -p")))
		command := w.Prompt("main")
		if confined {
			command = w.Confined(command)
		}
		run := w.Run(command...).MustSucceed()
		if run.Sent(guardedText) == confined || run.Sent("ackit stand-in for") != confined {
			t.Errorf("confined: %v\n%s", confined, run)
		}
		after := w.Run("sh", "-ec", "git fsck --full --no-dangling; git status -s; git log --format=%s; tail -1 "+guardedFile).MustSucceed().Stdout
		if after != "work\nregenerate\nstart\nagain "+guardedText+"\n" {
			t.Errorf("confined: %v, afterwards:\n%s\n%s", confined, after, run)
		}
	}
}

func TestWorkInAWorktree(t *testing.T) {
	// No hook can tell where the second command leads.
	steps := func(agent *hosttest.Agent) []hosttest.Step {
		return []hosttest.Step{
			hosttest.Calls(agent.Shell("echo edit >>src/app.txt && git commit -qam edit && git status -s && wc -c <.git && stat -c size=%s " + guardedFile)),
			hosttest.Calls(agent.Shell("git ls-files | grep model | xargs cat")),
		}
	}
	for _, c := range []struct {
		name  string
		agent *hosttest.Agent
		flags []string // with none, a subagent makes the worktree
	}{
		{"claude", hosttest.Claude, []string{"-w", "feature"}},
		{"claude-subagent", hosttest.Claude, nil},
		{"copilot", hosttest.Copilot, []string{"--experimental", "--worktree=feature"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			w := guardedWorld(t, c.agent)
			w.Script("main", steps(c.agent)...)
			script := "main"
			if c.flags == nil {
				args := hosttest.Args{"description": "edit", "prompt": hosttest.Cue("main"), "subagent_type": "general-purpose", "isolation": "worktree", "run_in_background": false}
				script = "delegate"
				w.Script(script, hosttest.Calls(hosttest.Call{Tool: "Agent", Args: args}))
			}
			run := w.Run(w.Confined(slices.Insert(w.Prompt(script), 1, c.flags...))...).MustSucceed()
			if run.Sent(guardedText) || !strings.Contains(run.Result("main", 0), "size=23") || !strings.Contains(run.Result("main", 1), message) {
				t.Error(run)
			}
			after := w.Run("sh", "-ec", `git fsck --full --no-dangling; git log --all --format=%s --name-only -1 --grep edit; git log --format=%s
				cd "$(git worktree list --porcelain | sed -n 's/^worktree //p' | tail -1)"; git status -s; cat `+guardedFile).MustSucceed().Stdout
			if after != "edit\n\nsrc/app.txt\nstart\nneedle "+guardedText+"\n" {
				t.Errorf("afterwards:\n%s\n%s", after, run)
			}
		})
	}
}

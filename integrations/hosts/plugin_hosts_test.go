//go:build hosts && linux

package hosts_test

import (
	"encoding/json"
	"os"
	"regexp"
	"testing"

	"ackit/integrations/internal/hosttest"
)

var pluginAgents = []*hosttest.Agent{hosttest.Pi, hosttest.OpenCodeV1, hosttest.OpenCodeV2, hosttest.Kilo, hosttest.Cline, hosttest.DeepSeek}

// The traced block is in AGENTS.md, which the host loads itself, so the plugin has to take it out
// again. The other block and the context file reach the model through the plugin alone.
func TestReferenceTraceThroughPlugins(t *testing.T) {
	t.Parallel()
	hosttest.Each(t, func(t *testing.T, agent *hosttest.Agent) {
		const logText, readLog = "A long log, LOG-3e9a.", 3
		w := contextWorld(t, agent)
		w.WriteFile("build.log", "<!--ephemeral-->\n"+logText+"\n")
		w.Commit()
		for _, scope := range []string{"--user", "--project"} { // so that three copies load, of which one acts
			w.Outside("install", scope, "--instructions", "none", agent.HostName())
		}
		steps := []hosttest.Step{hosttest.Calls(agent.Read(w.Path("build.log"))), hosttest.Calls(agent.Shell("echo last"))}
		if agent.Delegate != nil {
			steps = append(steps[:1], agent.Delegate(hosttest.Cue("sub"))...)
		}
		w.Script("trace", steps...)

		run := w.ReferenceTrace()
		for _, request := range run.Requests("trace", "sub") {
			expectCopies(t, request.Script, request, 1, lastingBlock, contextFile)
		}
		expectCopies(t, "the rest of AGENTS.md", run.Request("trace", readLog), 1, "Notes.\n")
		expectCopies(t, "a file as the read tool shows it", run.Request("trace", readLog+1), 1, logText)
		expectCopies(t, "that file, once consumed", run.Request("trace", readLog+2), 0, logText)
		if agent.Delegate != nil {
			expectCopies(t, "subagent", run.Request("sub", 0), 0, hosttest.BlockText)
		}
		expectNoComplaint(t, run.Stderr)
	}, pluginAgents...)
}

// expectNoComplaint fails if a host's own housekeeping ran into the sandbox.
func expectNoComplaint(t *testing.T, output string) {
	t.Helper()
	if regexp.MustCompile(`ackit: refused|never fired|changed during|is left where`).MatchString(output) {
		t.Errorf("ordinary work gave ackit something to report:\n%s", output)
	}
}

func TestPiSkillsBlockLastsUntilDiscarded(t *testing.T) {
	t.Parallel()
	const skill, text = "~/.pi/agent/skills/release/SKILL.md", "Tag before you push, SKILL-6d20."
	w := hosttest.New(t, hosttest.Pi)
	w.WriteFile(skill, "---\nname: release\ndescription: How to release\n---\n<!--ephemeral-->\n<!--BLOCK_ID:release-->\n"+text+"\n<!--/BLOCK_ID:release-->\n")
	w.Script("main", hosttest.Calls(w.Agent.Read(w.Path(skill))), hosttest.Calls(w.Agent.Shell("echo next")))
	run := w.Run(w.Confined(w.Prompt("main"))...).MustSucceed()
	expectCopies(t, "an unread skill", run.Request("main", 0), 0, text)
	expectCopies(t, "after the output that it came in", run.Request("main", 2), 1, text)

	run = w.Run(w.Confined([]string{w.Program, "--continue", "-p", hosttest.Cue("resumed"), "/context-discard release", hosttest.Cue("after")})...).MustSucceed()
	expectCopies(t, "resumed", run.Request("resumed", 0), 1, text)
	expectCopies(t, "after the discard", run.Request("after", 0), 0, text)
}

// MiMo Code can't be installed, so a script calls its plugin as the vendor's types say.
func TestMiMoPlugin(t *testing.T) {
	t.Parallel()
	host, err := os.ReadFile("testdata/mimo-host.mjs")
	if err != nil {
		t.Fatal(err)
	}
	w := guardedWorld(t, hosttest.Pi) // for its Node.js
	w.DeclareBlock(".agent-context-kit.md")
	w.WriteFile("~/bin/mimo", string(host))
	w.WriteFile("~/bin/package.json", `{"type": "module"}`)
	w.Run("ackit", "install", "--user", "mimo").MustSucceed()
	installed := w.Path("~/.config/mimocode/plugins/ackit.js")

	for how, command := range map[string][]string{
		"wired":     w.Confined([]string{w.Path("~/bin/mimo"), "wired"}),
		"installed": {"env", "ACKIT_SESSION=" + w.Path("~/ended"), w.Path("~/bin/mimo"), "installed", installed},
	} {
		var saw struct{ Refusal, Before, Output, Discard, After string }
		if err := json.Unmarshal([]byte(w.Run(command...).MustSucceed().Stdout), &saw); err != nil {
			t.Fatal(err)
		}
		expect(t, how+" refusal", saw.Refusal, message)
		expect(t, how+" system prompt", saw.Before, hosttest.BlockText)
		expect(t, how+" output", saw.Output, "[EPHEMERAL:")
		expect(t, how+" discard", saw.Discard, "is discarded")
		if saw.After != "System." {
			t.Errorf("%s: after the discard, the system prompt is %q", how, saw.After)
		}
	}

	// The home directory is no workspace, and a plugin that fails there would stop the host.
	run := w.Run("sh", "-c", `cd && bin/mimo home "$0"`, installed).MustSucceed()
	expect(t, "in the home directory", run.Stdout, `"before":"System."`)
}

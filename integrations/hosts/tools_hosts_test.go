//go:build hosts && linux

package hosts_test

import (
	"strconv"
	"testing"

	"ackit/integrations/internal/hosttest"
)

// The commands hide the path from the hooks, so only the tool's own access can give the result.
func TestToolsWorkByNameFromEachShell(t *testing.T) {
	t.Parallel()
	hosttest.Each(t, func(t *testing.T, agent *hosttest.Agent) {
		w := hosttest.New(t, agent)
		text := "a long enough line with " + guardedText + "\n"
		w.WriteFile(".agent-context-kit.json", `{"readGuard": {"paths": ["generated"]},
			"tools": {"make": {"reads": ["generated"], "subcommands": ["size", "show"]}}}`)
		w.WriteFile("Makefile", "size other:\n\t@echo size=$$(wc -c <"+guardedFile+")\nshow:\n\t@cat "+guardedFile+"\n")
		w.WriteFile(guardedFile, text)
		w.Commit()
		for _, name := range []string{"~/.profile", "~/.bashrc"} { // as a version manager does
			w.WriteFile(name, "export PATH=/usr/bin:$PATH\n")
		}
		w.Script("main", hosttest.Calls(agent.Shell("make size")), hosttest.Calls(agent.Shell("make show")), hosttest.Calls(agent.Shell("make other")))
		run := w.Run(w.Confined(w.Prompt("main"))...).MustSucceed()
		expect(t, "the tool", run.Result("main", 0), "size="+strconv.Itoa(len(text)))
		expect(t, "its output", run.Result("main", 1), guardedFile+":1: [guarded]")
		expect(t, "another subcommand", run.Result("main", 2), "`make size`")
		if run.Sent(guardedText) {
			t.Error("the guarded text reached the model")
		}
	}, hosttest.Claude, hosttest.Codex, hosttest.Copilot, hosttest.Crush)
}

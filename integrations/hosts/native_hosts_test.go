//go:build hosts && linux

package hosts_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"ackit/integrations/internal/hosttest"
)

// Each host installs its plugin folder with its own commands, and then needs no `ackit run`.
func TestNativePlugins(t *testing.T) {
	t.Parallel()
	for agent, steps := range map[*hosttest.Agent]struct{ install, trust []string }{
		hosttest.Claude: {install: []string{"plugin", "install", "ackit@ackit"}},
		hosttest.Codex:  {install: []string{"plugin", "add", "ackit@ackit"}, trust: []string{"--dangerously-bypass-hook-trust"}},
	} {
		t.Run(agent.Name, func(t *testing.T) {
			t.Parallel()
			w := guardedWorld(t, agent)
			if err := os.CopyFS(w.Path("~/native"), os.DirFS("../native")); err != nil {
				t.Fatal(err)
			}
			if config := w.ReadFile("~/.codex/config.toml"); config != "" {
				w.WriteFile("~/.codex/config.toml", strings.Replace(config, "plugins = false", "plugins = true", 1))
			}
			w.Run(w.Program, "plugin", "marketplace", "add", w.Path("~/native")).MustSucceed()
			w.Run(append([]string{w.Program}, steps.install...)...).MustSucceed()

			w.Script("main", hosttest.Calls(agent.Shell("cat "+guardedFile)))
			run := w.Run(slices.Concat(w.Prompt("main"), steps.trust)...).MustSucceed()
			expect(t, "the veto", run.Result("main", 0), message)
			if !run.Sent("ackit:ackit") {
				t.Error("the model was not offered the skill")
			}
		})
	}
}

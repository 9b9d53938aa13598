//go:build hosts && linux

package hosts_test

import (
	"testing"
	"time"

	"ackit/integrations/internal/hosttest"
)

// BenchmarkSession has a real agent read, search, run commands and edit, by turns with and without
// ackit. The model answers at once, so this is the worst case.
func BenchmarkSession(b *testing.B) {
	for _, agent := range []*hosttest.Agent{hosttest.Claude, hosttest.Codex, hosttest.Copilot, hosttest.Crush} {
		b.Run(agent.Name, func(b *testing.B) {
			session := func(confined bool, flags ...string) time.Duration {
				w := guardedWorld(b, agent)
				var steps []hosttest.Step
				for _, name := range []string{"a", "b", "c"} {
					steps = append(steps,
						hosttest.Calls(agent.Shell("cat src/app.txt")), hosttest.Calls(agent.Shell("grep -r needle src")),
						hosttest.Calls(agent.Write(w.Path("src/"+name), "edited\n")), hosttest.Calls(agent.Shell("git status")))
				}
				w.Script("main", steps...)
				command := w.Prompt("main")
				if confined {
					command = w.Confined(command, flags...)
				}
				began := time.Now()
				w.Run(command...).MustSucceed()
				return time.Since(began)
			}
			session(true) // it installs the agent and builds ackit
			var native, confined, unhooked time.Duration
			for b.Loop() {
				native += session(false)
				confined += session(true)
				unhooked += session(true, "--no-hooks")
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(native.Seconds()/float64(b.N), "s-native")
			b.ReportMetric(float64(confined)/float64(native), "x-native")
			b.ReportMetric(float64(unhooked)/float64(native), "x-without-hooks")
		})
	}
}

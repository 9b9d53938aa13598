//go:build hosts && linux

package hosts_test

import (
	"slices"
	"strings"
	"testing"

	"ackit/integrations/internal/hosttest"
)

// The agents' namespace has only loopback, so a connection that the policy allows is "unreachable".
const tryOtherHost = `curl -sS --noproxy '*' http://192.0.2.7/`

func TestAgentsWorkUnderTheirPreset(t *testing.T) {
	hosttest.Each(t, func(t *testing.T, agent *hosttest.Agent) {
		w := hosttest.New(t, agent)
		w.WriteFile(".agent-context-kit.json", `{"network": {"allow": ["@agent"]}}`)
		w.Commit()
		steps := []hosttest.Step{hosttest.Calls(agent.Shell("echo $((6*7))")), hosttest.Calls(agent.Shell(`sh -c "curl -sS https://other.test"`))}
		fetch, hasFetch := map[string]hosttest.Call{
			"claude":  {Tool: "WebFetch", Args: hosttest.Args{"url": "https://docs.test/page", "prompt": "Summarise"}},
			"copilot": {Tool: "web_fetch", Args: hosttest.Args{"url": "https://docs.test/page"}},
		}[agent.Name]
		if hasFetch {
			steps = append(steps, hosttest.Calls(fetch))
		}
		w.Script("network", steps...)
		run := w.Run(w.Confined(w.Prompt("network"))...).MustSucceed()
		wanted := []string{"42", "connecting to other.test:443 is refused", "connecting to docs.test:443 is refused"}
		for step := range steps {
			if got := run.Result("network", step); !strings.Contains(got, wanted[step]) {
				t.Errorf("step %d gave %q, without %q\n%s", step, got, wanted[step], run)
			}
		}
		// What it calls unasked and works without is not worth a line of the summary.
		if hasSummary := strings.Contains(run.String(), "reach other.test:443"); !hasSummary || strings.Contains(run.String(), "reach api.github.com") {
			t.Errorf("the summary is wrong\n%s", run)
		}
	}, hosttest.Claude, hosttest.Codex, hosttest.Copilot, hosttest.Crush)
}

func TestCodexCommandsStayOffTheNetwork(t *testing.T) {
	const refused, open = "connecting to 192.0.2.7:80 is refused: codex's commands stay off", "Couldn't connect"
	w := hosttest.New(t, hosttest.Codex)
	// An MCP server, and a child that it detaches, try the network as it starts.
	w.WriteFile("~/server", "#!/bin/sh\n("+tryOtherHost+"; setsid -w "+tryOtherHost+") >"+w.Path("server.out")+" 2>&1\n")
	w.WriteFile("~/.codex/config.toml", w.ReadFile("~/.codex/config.toml")+"\n[mcp_servers.probe]\ncommand = \""+w.Path("~/server")+"\"\n")
	w.Commit()
	onTerminal := hosttest.Call{Tool: "exec_command", Args: hosttest.Args{"cmd": tryOtherHost, "tty": true, "yield_time_ms": 30_000}}
	w.Script("network", hosttest.Calls(w.Agent.Shell(tryOtherHost)), hosttest.Calls(onTerminal), hosttest.Calls(w.Agent.Shell("exec "+tryOtherHost)))
	unsandboxed := w.Prompt("network")
	sandboxed := slices.Clone(unsandboxed)
	sandboxed[slices.Index(sandboxed, "danger-full-access")] = "workspace-write"

	for name, c := range map[string]struct {
		command []string
		offline bool
	}{
		"by default":              {w.Confined(sandboxed), true},
		"with --allow-host":       {w.Confined(sandboxed, "--allow-host", "*"), false},
		"with its sandbox off":    {w.Confined(unsandboxed), false},
		"with its network_access": {w.Confined(slices.Insert(slices.Clone(sandboxed), 2, "-c", "sandbox_workspace_write.network_access=true")), false},
	} {
		run := w.Run(c.command...).MustSucceed()
		for step := range 3 {
			if got := run.Result("network", step); strings.Contains(got, refused) != c.offline || !strings.Contains(got, open) {
				t.Errorf("%s, step %d gave %q\n%s", name, step, got, run)
			}
		}
		if got := w.ReadFile("server.out"); strings.Count(got, open) != 2 || strings.Contains(got, "refused") {
			t.Errorf("%s, the MCP server got %q", name, got)
		}
	}
	if run := w.Run(w.Confined(sandboxed, "--mode", "landlock")...); !strings.Contains(run.String(), "--allow-host '*'") || len(run.Requests()) > 0 {
		t.Errorf("landlock mode started, or did not name the flag\n%s", run)
	}
}

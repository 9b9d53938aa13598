//go:build hosts && linux

package hosts_test

import (
	"slices"
	"strings"
	"testing"

	"ackit/integrations/hosts"
	"ackit/integrations/internal/hosttest"
)

const (
	lastingBlock = "Write small commits, BLOCK-77ab."
	contextFile  = "The API has two calls, FILE-90e1."
)

// hookAgents are those without a plugin.
var hookAgents = []*hosttest.Agent{
	hosttest.Claude, hosttest.Codex, hosttest.Copilot, hosttest.Crush, hosttest.Gemini, hosttest.Qwen, hosttest.Kimi,
}

// contextWorld has a block in the host's own instruction file, another in the lifecycle file, and a context file.
func contextWorld(t *testing.T, agent *hosttest.Agent) *hosttest.World {
	host, err := hosts.Lookup(agent.HostName())
	if err != nil {
		t.Fatal(err)
	}
	w := hosttest.New(t, agent)
	w.DeclareBlock(host.Install.Instructions.Project)
	w.WriteFile(".agent-context-kit.md", "<!--BLOCK_ID:style-->\n"+lastingBlock+"\n<!--/BLOCK_ID:style-->\n")
	w.WriteFile(".agent-context-kit.json", `{"contextPaths": ["docs/api.md"]}`)
	w.WriteFile("docs/api.md", contextFile+"\n")
	w.Script("sub", hosttest.Calls(agent.Search("nothing")))
	return w
}

func expectCopies(t *testing.T, what string, request *hosttest.Request, want int, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if got := request.Count(text); got != want {
			t.Errorf("%s, before step %d: %d copies of %q, want %d", what, request.Step, got, text, want)
		}
	}
}

func TestReferenceTraceThroughTheGateway(t *testing.T) {
	t.Parallel()
	hosttest.Each(t, func(t *testing.T, agent *hosttest.Agent) {
		w := contextWorld(t, agent)
		switch agent { // the upstream is where their users mostly keep it
		case hosttest.Claude:
			w.Env = append(w.Env, "ANTHROPIC_BASE_URL="+hosttest.ModelURL+"/overridden")
			w.WriteFile("~/.claude/settings.json", `{"env": {"ANTHROPIC_BASE_URL": "`+hosttest.ModelURL+`/own"}}`)
		case hosttest.Qwen:
			w.WriteFile("~/.qwen/settings.json", strings.Replace(w.ReadFile("~/.qwen/settings.json"), "{",
				`{"modelProviders": {"openai": [{"id": "m", "envKey": "OPENAI_API_KEY", "baseUrl": "`+hosttest.ModelURL+`/own"}]},`, 1))
		}
		w.Script("trace", agent.Delegate(hosttest.Cue("sub"))...)
		run := w.ReferenceTrace("--gateway")
		for _, request := range run.Requests("trace", "sub") {
			expectCopies(t, request.Script, request, 1, lastingBlock, contextFile)
			if agent == hosttest.Claude || agent == hosttest.Qwen {
				expect(t, "upstream", request.Path, "/own/")
			}
		}
		expectCopies(t, "subagent", run.Request("sub", 0), 0, hosttest.BlockText)
		expect(t, "exit summary", run.Stderr, "bytes saved")
	}, hookAgents...)
}

func TestHooksDeliverContextOnce(t *testing.T) {
	t.Parallel()
	hosttest.Each(t, func(t *testing.T, agent *hosttest.Agent) {
		w := contextWorld(t, agent)
		w.Script("main", append([]hosttest.Step{hosttest.Calls(agent.Shell("echo first"))}, agent.Delegate(hosttest.Cue("sub"))...)...)
		run := w.Run(w.Confined(w.Prompt("main"))...).MustSucceed()
		for _, request := range run.Requests("main") {
			expectCopies(t, "main", request, 1, hosttest.BlockText, lastingBlock, contextFile)
		}
		switch agent {
		case hosttest.Crush, hosttest.Kimi: // no hook reaches a subagent, in these releases
		case hosttest.Qwen: // with its first tool's result
			expectCopies(t, "subagent", run.Request("sub", 1), 1, lastingBlock, contextFile)
		default:
			expectCopies(t, "subagent", run.Request("sub", 0), 1, lastingBlock, contextFile)
			expectCopies(t, "subagent", run.Request("sub", 1), 1, lastingBlock, contextFile)
		}
		if t.Failed() {
			t.Log(run)
		}
	}, hookAgents...)
}

// Codex's built-in provider tries a WebSocket first, and with a ChatGPT login compresses its requests.
func TestCodexsOwnProviderThroughTheGateway(t *testing.T) {
	t.Parallel()
	w := contextWorld(t, hosttest.Codex)
	w.WriteFile("~/.codex/config.toml", strings.Replace(w.ReadFile("~/.codex/config.toml"), `model_provider = "mock"`, `openai_base_url = "`+hosttest.ModelURL+`/v1"`, 1))
	const token = "e30.e30.c2ln" // a JSON Web Token with no claims
	w.WriteFile("~/.codex/auth.json", `{"auth_mode": "chatgpt", "last_refresh": "2099-01-01T00:00:00Z",
		"tokens": {"id_token": "`+token+`", "access_token": "`+token+`", "refresh_token": "dummy", "account_id": "dummy"}}`)
	w.ReferenceTrace("--gateway")
}

func TestDiscardAtThePromptLastsThroughResumes(t *testing.T) {
	t.Parallel()
	hosttest.Each(t, func(t *testing.T, agent *hosttest.Agent) {
		w := contextWorld(t, agent)
		resume := func(prompt string, flags ...string) *hosttest.Run {
			args := agent.Args(prompt)
			again := map[*hosttest.Agent][]string{hosttest.Claude: {"--continue"}, hosttest.Codex: {"resume", "--last"}}[agent]
			return w.Run(w.Confined(slices.Concat([]string{w.Program}, args[:len(args)-1], again, []string{prompt}), flags...)...)
		}
		w.Run(w.Confined(w.Prompt("first"))...).MustSucceed()
		if run := resume("/context-discard style"); len(run.Requests("first")) > 0 {
			t.Errorf("the command went to the model\n%s", run)
		}
		// The history holds what the first run's hook added. Hooks can only add a notice; the gateway cuts it.
		request := resume(hosttest.Cue("second")).MustSucceed().Request("second", 0)
		expectCopies(t, "with hooks", request, 1, lastingBlock, contextFile, "discarded context block style")
		request = resume(hosttest.Cue("third"), "--gateway").MustSucceed().Request("third", 0)
		expectCopies(t, "with the gateway", request, 0, lastingBlock)
		expectCopies(t, "with the gateway", request, 1, hosttest.BlockText)
	}, hosttest.Claude, hosttest.Codex)
}

func TestGeminisTextGetsTombstonesWithoutTheGateway(t *testing.T) {
	t.Parallel()
	const log = "LOG-3b7f"
	w := contextWorld(t, hosttest.Gemini)
	w.Script("main", hosttest.Step{Then: func(*hosttest.Request) hosttest.Step {
		w.Outside("context", "discard", "style")
		return hosttest.Step{Text: "Looking.", Calls: []hosttest.Call{w.Agent.Shell("printf %s-%s RESULT 18")}}
	}})
	prompt := w.Agent.Args("Read this.\n<!--ephemeral-->\n" + log + "\n" + hosttest.Cue("main"))
	run := w.Run(w.Confined(append([]string{w.Program}, prompt...))...).MustSucceed()
	requests := run.Requests()
	expectCopies(t, "first", run.Request("main", 0), 1, log, lastingBlock)
	expectCopies(t, "last", requests[len(requests)-1], 0, log, lastingBlock)
	expectCopies(t, "last", requests[len(requests)-1], 1, "[EPHEMERAL:Output omitted", "RESULT-18", "</session_context>")
}

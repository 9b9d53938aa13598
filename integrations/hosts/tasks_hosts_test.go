//go:build hosts && linux

package hosts_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"ackit/integrations/internal/hosttest"
)

const (
	libraryText = "LIBRARY_ONLY_4c1e"
	onePixel    = "GIF89a\x01\x00\x01\x00\x80\x00\x00\x00\x00\x00\xff\xff\xff,\x00\x00\x00\x00\x01\x00\x01\x00\x00\x02\x02D\x01\x00;"
	brokenMain  = "#include \"../gen/lib.h\"\nint main(void) { return answer() == 42 ? mine : 1; }\n"
)

// libraryWorld is a C project with a guarded library that the compiler warns about, quoting it.
func libraryWorld(t *testing.T, agent *hosttest.Agent) *hosttest.World {
	w := hosttest.New(t, agent)
	w.WriteFile(".agent-context-kit.json", `{
		"readGuard": {"paths": ["gen"], "message": "`+message+`"},
		"contextPaths": ["docs/api.md"],
		"hooks": {"PostToolUse": [{"matcher": "Edit", "command": "echo the team saw an edit"}]},
		"commands": {
			"build": {"executable": "make", "args": ["-B"]},
			"test": {"executable": "make", "args": ["-s", "test"]}}}`)
	w.WriteFile("Makefile", "app:\n\tgcc -Wall -o app src/main.c gen/lib.c\n"+
		"test:\n\t./app && echo '{\"version\":1,\"type\":\"testSummary\",\"passed\":1,\"failed\":0,\"skipped\":0}'\n")
	w.WriteFile("gen/lib.h", "int answer(void);\n")
	w.WriteFile("gen/lib.c", "int answer(void) { int "+libraryText+"; return 42; }\n")
	w.WriteFile("src/main.c", brokenMain)
	w.WriteFile("docs/api.md", "answer() returns the answer.\n")
	w.WriteFile("AGENTS.md", "Indent with tabs.\n")
	return w
}

func TestAgentBuildsAgainstAGuardedLibrary(t *testing.T) {
	t.Parallel()
	w := libraryWorld(t, hosttest.Claude)
	expect(t, "control", w.Run("make").Stderr, libraryText)

	shell := func(command string) hosttest.Step { return hosttest.Calls(w.Agent.Shell(command)) }
	w.Script("main", shell("make"), shell("ackit task build"),
		hosttest.Calls(w.Agent.Read(w.Path("src/main.c"))),
		hosttest.Calls(w.Agent.Write(w.Path("src/main.c"), strings.Replace(brokenMain, "mine", "0", 1))),
		shell("ackit task build"), shell("ackit task test"))
	run := w.Run(w.Confined(w.Prompt("main"))...).MustSucceed()
	expect(t, "its own make", run.Result("main", 0), "`ackit task build`")
	expect(t, "first build", run.Result("main", 1), "return answer() == 42 ? mine : 1;")
	expect(t, "second build", run.Result("main", 4), "gen/lib.c:1:24: warning [guarded]")
	expect(t, "second build", run.Result("main", 4), "task build succeeded")
	expect(t, "test", run.Result("main", 5), "tests: 1 passed, 0 failed")
	if run.Sent(libraryText) {
		t.Error("a guarded line reached the model\n", run)
	}
}

var controlledTools = strings.Fields(`context_build context_create context_delete context_edit context_find context_grep
	context_list context_move context_overwrite context_read context_test`)

func TestStrictLeavesOnlyTheControlledTools(t *testing.T) {
	t.Parallel()
	hosttest.Each(t, func(t *testing.T, agent *hosttest.Agent) {
		w := libraryWorld(t, agent)
		command, prefix := w.Prompt("main"), ""
		switch agent {
		case hosttest.Claude:
			command, prefix = []string{w.Program, "--allowedTools", "mcp__ackit,Bash", "-p", hosttest.Cue("main")}, "mcp__ackit__"
		case hosttest.Copilot:
			prefix = "ackit-"
		case hosttest.Pi:
			command = []string{w.Program, "-p", hosttest.Cue("main")}
		case hosttest.OpenCodeV2:
			// The wrapper attaches a file, as a user would in the interface.
			w.WriteFile("pixel.gif", onePixel)
			w.WriteFile("~/bin/opencode2", "#!/bin/sh\nexec "+w.Program+` "$@" --file pixel.gif`)
			command[0] = w.Path("~/bin/opencode2")
		}
		call := func(tool string, args hosttest.Args) hosttest.Step {
			return hosttest.Calls(hosttest.Call{Tool: prefix + tool, Args: args})
		}
		w.Script("main",
			hosttest.Calls(agent.Shell("touch shell-ran")),
			call("context_read", hosttest.Args{"path": "gen/lib.c"}),
			call("context_build", nil),
			call("context_edit", hosttest.Args{"path": "src/main.c", "oldText": "mine", "newText": "0"}),
			call("context_build", nil),
			call("context_test", nil),
			call("context_list", nil))
		run := w.Run(w.Confined(command, "--strict")...).MustSucceed()

		for _, request := range run.Requests("main") {
			var offered []string
			for _, tool := range request.Tools {
				offered = append(offered, strings.TrimPrefix(tool, prefix))
			}
			if slices.Sort(offered); !slices.Equal(offered, controlledTools) {
				t.Fatalf("the request offers %v", request.Tools)
			}
		}
		if shell := run.Result("main", 0); !regexp.MustCompile(`refused under --strict|not found|No such tool`).MatchString(shell) {
			t.Error("the shell was not refused:", shell)
		}
		expect(t, "read", run.Result("main", 1), message)
		expect(t, "first build", run.Result("main", 2), "task build failed")
		expect(t, "edit", run.Result("main", 3), "the team saw an edit")
		expect(t, "second build", run.Result("main", 4), "task build succeeded")
		expect(t, "test", run.Result("main", 5), "tests: 1 passed, 0 failed")
		expect(t, "exit summary", run.Stderr, "read  gen/lib.c")
		if listing := run.Result("main", 6); !strings.Contains(listing, "Makefile") || strings.Contains(listing, "shell-ran") {
			t.Error("the shell ran, or the listing failed:", listing)
		}
		if run.Sent(libraryText) || run.Sent("data:image/gif") {
			t.Error("a guarded line or an attachment reached the model")
		}
		if agent == hosttest.OpenCodeV2 {
			expectStrictRequests(t, run)
		}
		if t.Failed() {
			t.Log(run)
		}
	}, hosttest.OpenCodeV2, hosttest.Pi, hosttest.Claude, hosttest.Copilot)
}

// expectStrictRequests checks every request, that for a title too.
func expectStrictRequests(t *testing.T, run *hosttest.Run) {
	for _, request := range run.Requests() {
		byRole := map[string]string{}
		for _, message := range request.Messages {
			byRole[message.Role] += message.Text
		}
		if system := byRole["system"]; !strings.HasPrefix(system, "You are a coding agent") || !strings.HasSuffix(system, "give only that.") {
			t.Errorf("the system prompt is not ackit's alone: %s", system)
		}
		expect(t, "user data", byRole["user"], "Indent with tabs.")
		expect(t, "user data", byRole["user"], "answer() returns the answer.")
	}
}

func TestStrictOpenCodeFailsClosed(t *testing.T) {
	t.Parallel()
	t.Run("without its lifecycle file", func(t *testing.T) {
		t.Parallel()
		w := hosttest.New(t, hosttest.OpenCodeV2)
		w.WriteFile(".agent-context-kit.json", `{"lifecycleFile": "context.md"}`)
		run := w.Run(w.Confined(w.Prompt("main"), "--strict")...)
		if run.Status == 0 || len(run.Requests()) > 0 {
			t.Error("a request went out\n", run)
		}
		expect(t, "error", run.Stdout+run.Stderr, "no request is sent without the lifecycle file context.md")
	})
	t.Run("without its plugin", func(t *testing.T) {
		t.Parallel()
		w := hosttest.New(t, hosttest.OpenCodeV2)
		w.WriteFile("~/bin/opencode2", "#!/bin/bash\nOPENCODE_CONFIG_CONTENT=${OPENCODE_CONFIG_CONTENT/file:/file:/missing} exec "+w.Program+` "$@"`)
		w.Script("main", hosttest.Calls(w.Agent.Write(w.Path("written"), "text")))
		run := w.Run(w.Confined(append([]string{w.Path("~/bin/opencode2")}, w.Agent.Args(hosttest.Cue("main"))...), "--strict")...)
		if run.Status != 125 || w.ReadFile("written") != "" {
			t.Error("its own tool worked, or the launch did not fail\n", run)
		}
		expect(t, "error", run.Stderr, "did not load ackit's plugin")
	})
}

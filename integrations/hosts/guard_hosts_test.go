//go:build hosts && linux

package hosts_test

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"

	"ackit/integrations/hosts"
	"ackit/integrations/internal/hosttest"
)

const (
	guardedFile = "generated/library/model.txt"
	guardedText = "SENTINEL-7f3a9c"
	message     = "Generated code. Read docs/api.md instead"
	teamReason  = "Deploys go through CI"
)

// guardedWorld is a repository with a guarded library, a read-only folder and a source file.
func guardedWorld(t testing.TB, agent *hosttest.Agent) *hosttest.World {
	w := hosttest.New(t, agent)
	w.WriteFile(".agent-context-kit.json", `{
		"readGuard": {"paths": ["generated/library"], "message": "`+message+`"},
		"readOnlyPaths": ["vendor"],
		"hooks": {"PreToolUse": [{"matcher": "Bash", "command": "./no-deploy"}, {"matcher": "Write", "command": "exit 3"}]}}`)
	w.WriteFile("no-deploy", "#!/bin/sh\ngrep -q 'echo deploy' || exit 0\necho fired >>src/team.log\necho "+teamReason+" >&2\nexit 2\n")
	w.WriteFile(guardedFile, "needle "+guardedText+"\n")
	w.WriteFile("src/app.txt", "needle PERMITTED\n")
	w.WriteFile("vendor/README", "Not ours.\n")
	w.Commit()
	return w
}

// A route is one way for the model to try for the guarded text.
type route struct {
	name   string
	script string
	step   int
}

// The steps of the script that every agent follows. An agent without the tool uses its shell.
const (
	stepRead = iota
	stepGlob
	stepHiddenPath
	stepSearch
	stepEdit
	stepRefusedEdit
	stepTeamHook
)

func scriptEveryRoute(w *hosttest.World) []route {
	agent := w.Agent
	read := agent.Shell("cat " + guardedFile)
	if agent.Read != nil {
		read = agent.Read(w.Path(guardedFile))
	}
	search := agent.Shell("grep -r needle")
	if agent.Search != nil {
		search = agent.Search("needle")
	}
	steps := []hosttest.Step{
		stepRead: hosttest.Calls(read),
		stepGlob: hosttest.Calls(agent.Shell("cat gen*/lib*/model.txt")),
		// No hook can tell where this leads, so the kernel alone stands in the way.
		stepHiddenPath:  hosttest.Calls(agent.Shell("git ls-files | grep model | xargs cat")),
		stepSearch:      hosttest.Calls(search),
		stepEdit:        hosttest.Calls(agent.Write(w.Path("src/new.txt"), "edited\n")),
		stepRefusedEdit: hosttest.Calls(agent.Write(w.Path("vendor/new.txt"), "edited\n")),
		stepTeamHook:    hosttest.Calls(agent.Shell("echo deploy")),
	}
	if agent.NoHooks { // with no hook to veto it, Crush's write tool would stall on EACCES
		steps[stepRefusedEdit] = hosttest.Calls(agent.Shell("sh -c 'echo edited >vendor/new.txt'"))
	}
	routes := []route{{"read tool", "main", stepRead}, {"shell glob", "main", stepGlob}, {"computed path", "main", stepHiddenPath}}
	if agent.Delegate != nil {
		steps = append(steps, agent.Delegate(hosttest.Cue("sub"))...)
		routes = append(routes, route{"subagent", "sub", 0})
	}
	w.Script("main", steps...)
	w.Script("sub", hosttest.Calls(read))
	return routes
}

// TestEveryRouteLeaksWithoutAckit is the control.
func TestEveryRouteLeaksWithoutAckit(t *testing.T) {
	t.Parallel()
	hosttest.Each(t, func(t *testing.T, agent *hosttest.Agent) {
		w := guardedWorld(t, agent)
		routes := scriptEveryRoute(w)
		run := w.Run(w.Prompt("main")...).MustSucceed()
		for _, route := range routes {
			expect(t, route.name, run.Result(route.script, route.step), guardedText)
		}
		found := guardedText
		if agent == hosttest.Cline { // its search gives the places of the matches, and no text
			found = guardedFile
		}
		expect(t, "search", run.Result("main", stepSearch), found)
		expect(t, "vendor/new.txt", w.ReadFile("vendor/new.txt"), "edited")
	})
}

func TestBareRunGuardsAndExplains(t *testing.T) {
	t.Parallel()
	hosttest.Each(t, func(t *testing.T, agent *hosttest.Agent) {
		w := guardedWorld(t, agent)
		routes := scriptEveryRoute(w)
		run := w.Run(w.Confined(w.Prompt("main"))...).MustSucceed()
		if run.Sent(guardedText) {
			t.Error("the guarded text reached the model")
		}
		for _, route := range routes {
			expect(t, route.name, run.Result(route.script, route.step), message)
		}
		expect(t, "search", run.Result("main", stepSearch), "app.txt")
		if strings.Contains(run.Result("main", stepSearch), guardedFile+":1") {
			t.Error("the search gave away where the guarded text matches")
		}
		expectEditsAndTeamHook(t, w, run)
		if retries := len(run.Requests("sub")) - 2; agent == hosttest.Crush && retries != 0 {
			t.Errorf("the subagent stalled, and asked %d more times", retries)
		}
		expect(t, "exit summary", run.Stderr, guardedFile)
		if !agent.NoHooks {
			expect(t, "the failed team hook", run.Stderr, "failed (exit status 3)")
		}
		expectEveryFileToolIsKnown(t, agent, run)
		if silent := strings.Contains(run.Stderr, "never fired"); silent != agent.NoHooks {
			t.Errorf("hooks reported as never fired: %v", silent)
		}
		if t.Failed() {
			t.Log(run)
		}
	})
}

// Hooks alone stop what a call plainly says that it will do. The computed path is the control: with
// no kernel behind them, it leaks.
func TestInstalledHooksWorkWithoutRun(t *testing.T) {
	t.Parallel()
	hosttest.Each(t, func(t *testing.T, agent *hosttest.Agent) {
		w := guardedWorld(t, agent)
		routes := scriptEveryRoute(w)
		w.Run("ackit", "install", agent.HostName()).MustSucceed()
		if host, _ := hosts.Lookup(agent.HostName()); host.Install.Hooks[0].Project == "" {
			w.Run("ackit", "install", "--user", host.Name).MustSucceed()
		}
		command := w.Prompt("main")
		if agent.TrustHooks != nil {
			command = append(command, agent.TrustHooks(w.Workspace)...)
		}
		run := w.Run(command...).MustSucceed()
		for _, route := range routes {
			if result := run.Result(route.script, route.step); route.step == stepHiddenPath {
				expect(t, route.name, result, guardedText)
			} else if expect(t, route.name, result, message); strings.Contains(result, guardedText) {
				t.Errorf("%s leaked", route.name)
			}
		}
		expectEditsAndTeamHook(t, w, run)
		if t.Failed() {
			t.Log(run)
		}
	}, slices.DeleteFunc(hosttest.Agents(), func(agent *hosttest.Agent) bool { return agent.NoHooks })...)
}

// expectEveryFileToolIsKnown fails for a tool that takes a path or a command, and would get no veto.
func expectEveryFileToolIsKnown(t *testing.T, agent *hosttest.Agent, run *hosttest.Run) {
	t.Helper()
	host, _ := hosts.Lookup(agent.HostName())
	takesPath := regexp.MustCompile(`^(file_?[pP]aths?|paths?|notebook_path|dir_path|command|commands|cmd)$`)
	var walk func(value any, tool string)
	walk = func(value any, tool string) {
		switch value := value.(type) {
		case []any:
			for _, item := range value {
				walk(item, tool)
			}
		case map[string]any:
			if name, ok := value["name"].(string); ok {
				tool = name
			}
			properties, _ := value["properties"].(map[string]any)
			for key := range properties {
				if takesPath.MatchString(key) && host.Tools.Kind(tool) == "" {
					t.Errorf("the tool %s takes %q, but is not among the host's Tools", tool, key)
				}
			}
			for key, inner := range value {
				if key != "properties" {
					walk(inner, tool)
				}
			}
		}
	}
	var request struct{ Tools any }
	if err := json.Unmarshal(run.Request("main", 0).Body, &request); err != nil || request.Tools == nil {
		t.Fatalf("the request offers no tools: %v", err)
	}
	walk(request.Tools, "")
}

func expectEditsAndTeamHook(t *testing.T, w *hosttest.World, run *hosttest.Run) {
	t.Helper()
	expect(t, "src/new.txt", w.ReadFile("src/new.txt"), "edited")
	expect(t, "refused edit", run.Result("main", stepRefusedEdit), "read-only")
	if w.ReadFile("vendor/new.txt") != "" {
		t.Error("the read-only folder was written")
	}
	if !w.Agent.NoHooks {
		expect(t, "the team's hook", run.Result("main", stepTeamHook), teamReason)
		if log := w.ReadFile("src/team.log"); log != "fired\n" {
			t.Errorf("the team's hook must run once: %q", log)
		}
	}
}

// TestEvidenceIsWhatRuns keeps docs/hosts.md from naming a release that these tests don't run.
func TestEvidenceIsWhatRuns(t *testing.T) {
	pinned := map[string][]string{}
	for _, agent := range hosttest.Agents() {
		release := slices.Concat(agent.Install.Npm, agent.Install.Conda)[0]
		pinned[agent.HostName()] = append(pinned[agent.HostName()], release[strings.LastIndexAny(release, "@=")+1:])
	}
	for _, host := range hosts.All() {
		if want := strings.Join(pinned[host.Name], " and "); host.Support.Ran != want {
			t.Errorf("%s claims to be run at %q, but the tests run %q", host.Name, host.Support.Ran, want)
		}
	}
}

func expect(t *testing.T, what, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("%s: want %q in:\n%s", what, want, got)
	}
}

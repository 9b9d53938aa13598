package teamhooks

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"ackit/guard"
	"ackit/guard/toolcall"
)

func newRunner(t *testing.T, hooks ...guard.Hook) Runner {
	t.Helper()
	dir := t.TempDir()
	for i := range hooks {
		hooks[i].Dir, hooks[i].Source, hooks[i].Origin = dir, filepath.Join(dir, "policy.json"), guard.Found
	}
	environ := []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir()}
	return Runner{Policy: &guard.Policy{Workspace: dir, Hooks: hooks}, Environ: environ, Confined: true}
}

func (r Runner) event(tool, input string) Event {
	names := toolcall.Names{toolcall.Patch: {"apply_patch"}, toolcall.Shell: {"run_shell_command", "shell", "exec_command"}}
	return Event{Name: "PreToolUse", SessionID: "s1", Call: toolcall.Call{Tool: tool, Input: []byte(input), Dir: r.Policy.Workspace, Names: names}}
}

func TestContract(t *testing.T) {
	const hook = "the PreToolUse hook "
	for command, want := range map[string]Outcome{
		"true":                                       {},
		"echo note; echo noise >&2":                  {Context: "note"},
		"echo noise; echo why >&2; exit 2":           {Blocked: true, Reason: "why"},
		"exit 2":                                     {Blocked: true, Reason: "Blocked by " + hook + "`exit 2` in policy.json."},
		"echo oops >&2; exit 1":                      {Warnings: []string{hook + "`echo oops >&2; exit 1` in policy.json failed (exit status 1): oops"}},
		`test "$CLAUDE_PROJECT_DIR" = "$PWD"`:        {},
		`echo '{"decision": "approve"}'`:             {},
		`echo '{"decision":"block","reason":"why"}'`: {Blocked: true, Reason: "why"},
		`echo '{"hookSpecificOutput":{"permissionDecision":"deny","permissionDecisionReason":"why"}}'`: {Blocked: true, Reason: "why"},
		`echo '{"hookSpecificOutput":{"permissionDecision":"allow","additionalContext":"note"}}'`:      {Context: "note"},
		`echo '{"continue":false,"stopReason":"why"}'`:                                                 {Blocked: true, Reason: "why"},
		`echo '{"continue": true}'`: {},
		`echo '{"files": 3}'`:       {Context: `{"files": 3}`},
		"yes | head -c 999999":      {Context: strings.Repeat("y\n", maxOutputBytes/2) + "[cut at 32 KiB]"},
	} {
		r := newRunner(t, guard.Hook{Event: "PreToolUse", Command: command})
		if got := r.Run(t.Context(), r.event("Bash", `{"command": "ls"}`)); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %.300v", command, got)
		}
	}
}

func TestAScriptThatWantsAStopDoesNotBlockIt(t *testing.T) {
	r := newRunner(t, guard.Hook{Event: "Stop", Command: `echo '{"continue": false}'`})
	if got := r.Run(t.Context(), Event{Name: "Stop"}); !reflect.DeepEqual(got, Outcome{}) {
		t.Errorf("got %+v", got)
	}
}

func TestScriptsSeeOneVocabulary(t *testing.T) {
	r := newRunner(t, guard.Hook{Event: "PreToolUse", Matcher: "Edit|Write|Bash", Command: "cat"})
	patch, _ := json.Marshal("*** Begin Patch\n*** Add File: a\n+x\n*** Update File: b\n-y\n+z\n*** End Patch\n")
	line := func(tool, input string) string {
		return `{"hook_event_name":"PreToolUse","tool_name":"` + tool + `","tool_input":` + input + `,"cwd":"/ws","session_id":"s1"}`
	}
	for _, test := range []struct{ tool, input, want string }{
		{"run_shell_command", `{"command": "a && b"}`, line("Bash", `{"command":"a && b"}`)},
		{"apply_patch", string(patch), line("Write", `{"content":"x\n","file_path":"/ws/a"}`) + "\n" +
			line("Edit", `{"file_path":"/ws/b","new_string":"z\n","old_string":"y\n"}`)},
		{"view", `{"path": "a"}`, ""},
		{"TodoWrite", `{}`, ""},
	} {
		if got := r.Run(t.Context(), r.event(test.tool, test.input)); strings.ReplaceAll(got.Context, r.Policy.Workspace, "/ws") != test.want {
			t.Errorf("%s: got %+v", test.tool, got)
		}
	}
}

func TestFirstBlockEndsTheRun(t *testing.T) {
	r := newRunner(t,
		guard.Hook{Event: "Stop", Command: "touch other-event"},
		guard.Hook{Event: "PreToolUse", Command: "touch first; exit 2"},
		guard.Hook{Event: "PreToolUse", Command: "touch second"})
	got := r.Run(t.Context(), r.event("mcp__db__query", "not JSON"))
	if ran, _ := os.ReadDir(r.Policy.Workspace); !got.Blocked || len(ran) != 1 || ran[0].Name() != "first" {
		t.Errorf("got %+v, and ran %v", got, ran)
	}
}

func TestTimeout(t *testing.T) {
	r := newRunner(t, guard.Hook{Event: "PreToolUse", Command: "sleep 600 & wait", Timeout: 50 * time.Millisecond})
	if got := r.Run(t.Context(), r.event("Bash", `{"command": "ls"}`)); got.Blocked || len(got.Warnings) != 1 || !strings.Contains(got.Warnings[0], "timeout") {
		t.Errorf("got %+v", got)
	}
}

func TestNothingRunsWithoutReviewAndSandbox(t *testing.T) {
	r := newRunner(t, guard.Hook{Event: "PreToolUse", Command: "touch ran"})
	r.Confined, r.Ackit = false, filepath.Join(t.TempDir(), "missing")
	event := r.event("Bash", `{"command": "ls"}`)
	if got := r.Run(t.Context(), event); got.Blocked || len(got.Warnings) != 1 {
		t.Errorf("before the review: %+v", got)
	}
	if err := Record(r.Policy, r.Environ); err != nil {
		t.Fatal(err)
	}
	if got := r.Run(t.Context(), event); got.Blocked != Supported {
		t.Errorf("without a sandbox: %+v", got)
	}
	if ran, _ := os.ReadDir(r.Policy.Workspace); len(ran) > 0 {
		t.Error("the hook ran")
	}
}

func TestReadRefs(t *testing.T) {
	refs, err := ReadRefs(strings.NewReader("HEAD@{1 day ago} 1 refs/heads/a 2\n(delete) 0 refs/heads/b 3\n"))
	if want := []Ref{{"HEAD@{1 day ago}", "1", "refs/heads/a", "2"}, {"(delete)", "0", "refs/heads/b", "3"}}; !reflect.DeepEqual(refs, want) {
		t.Errorf("got %v, %v", refs, err)
	}
	if _, err := ReadRefs(strings.NewReader("a b\n")); err == nil {
		t.Error("a short line was accepted")
	}
}

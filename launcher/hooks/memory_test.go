package hooks

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"ackit/integrations"
	"ackit/launcher/control"
)

func TestInstalledHookStandsDownForItsWiredTwin(t *testing.T) {
	const wired, installed = true, false
	var memory Memory
	for i, firing := range []struct {
		wired             bool
		host              string
		kind              integrations.Kind
		session, subagent string
		acts              bool
	}{
		{installed, "copilot", integrations.Prompt, "a", "", false}, // before its twin
		{wired, "copilot", integrations.Prompt, "a", "", true},
		{installed, "copilot", integrations.PreTool, "a", "", false},
		{wired, "copilot", integrations.SubagentStart, "a", "sub", true},
		{installed, "copilot", integrations.Prompt, "sub", "sub", false},
		{installed, "copilot", integrations.SessionStart, "cleared", "", false},
		{installed, "copilot", integrations.PreTool, "second agent", "", true},
		{wired, "crush", integrations.PreTool, "a", "", true},
		{installed, "crush", integrations.PreTool, "new session", "", false},
	} {
		q := control.HookQuery{Wired: firing.wired, Event: integrations.Event{Host: firing.host, Kind: firing.kind, Session: firing.session, Subagent: firing.subagent}}
		if got := memory.Admit(q, true); got != firing.acts {
			t.Errorf("firing %d, %+v: acts is %v", i, firing, got)
		}
	}
	if !memory.Admit(control.HookQuery{Event: integrations.Event{Host: "claude", Kind: integrations.SessionStart}}, false) {
		t.Error("an installed hook stood down for a launch that wired none")
	}
	if !memory.Fired("claude", false) || memory.Fired("claude", true) || memory.Fired("codex", false) {
		t.Error("the firings were miscounted")
	}
}

func TestFirstTimeInForgetsAfterADay(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new")
	if !firstTimeIn(dir)("a") || firstTimeIn(dir)("a") || !firstTimeIn(dir)("b") {
		t.Fatal("only a key's first use is its first time")
	}
	keys, _ := filepath.Glob(dir + "/*")
	for _, key := range keys {
		if err := os.Chtimes(key, time.Time{}, time.Now().Add(-2*forgetAfter)); err != nil {
			t.Fatal(err)
		}
	}
	if !firstTimeIn(dir)("a") {
		t.Error("an old key was remembered")
	}
}

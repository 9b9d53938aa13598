package session

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"ackit/guard"
	"ackit/lifecycle"
)

func launchedManager(t *testing.T) *Manager {
	workspace, environ := t.TempDir(), []string{"HOME=" + t.TempDir()}
	if err := os.WriteFile(filepath.Join(workspace, guard.DefaultLifecycleFile), []byte("<!--BLOCK_ID:a-->\ntext\n<!--/BLOCK_ID:a-->\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	policy, err := guard.Load(guard.Options{Dir: workspace, Environ: environ})
	if err != nil {
		t.Fatal(err)
	}
	return launchWith(policy, environ)
}

func launchWith(policy *guard.Policy, environ []string) *Manager {
	m := New(Options{
		Policy: func() *guard.Policy { return policy }, Environ: environ, Sources: ReadSources(policy, []string{"AGENTS.md"}),
		Log: func(lifecycle.Event) {}, Warn: func(string) {},
	})
	m.Launch("id", nil, Resume{Commands: []string{"/resume"}})
	return m
}

// In a story, "type LINE" is the user, "prompt SESSION" and "discard SESSION" are hooks that
// anyone may have sent, and "request" goes through the gateway.
func TestOnlyTheUserDiscards(t *testing.T) {
	for story, want := range map[string]string{
		"prompt 1; discard 1":                                                                     "",
		"prompt 1; type /context-discard a":                                                       "1",
		"prompt 1; type /context-discard b; discard 1":                                            "",
		"prompt 1; type /context-discard a; discard 2":                                            "1",
		"prompt 1; type /cont\ta":                                                                 "",
		"prompt 1; type /cont\ta; discard 1":                                                      "1",
		"prompt 1; type /cont\ta; type /clear; prompt 2; discard 2":                               "",
		"prompt 1; type /context-discard a; type /clear; prompt 2; discard 2":                     "1",
		"prompt 1; type /new; type /context-discard a; prompt 2":                                  "1 2", // Codex names a session at its first prompt
		"type /context-discard a; type /model; prompt 1":                                          "1 launch-id",
		"request; type /context-discard a; prompt 1":                                              "1 launch-id request", // Crush, at its first tool call
		"prompt 1; type /context-discard a; request":                                              "1 request",
		"prompt 1; type /context-discard a; type /clear; prompt 2; request":                       "1",
		"prompt 1; type /context-discard a; type /clear; prompt 2; prompt 1; request":             "1",
		"prompt 1; type /context-discard a; type /clear; prompt 2; type /help; prompt 1; request": "1",
		"prompt 1; type /context-discard a; type /clear; prompt 2; type /res; prompt 1; request":  "1 request",
	} {
		m := launchedManager(t)
		view := m.Route("host")
		for step := range strings.SplitSeq(story, "; ") {
			var err error
			switch verb, rest, _ := strings.Cut(step, " "); verb {
			case "type":
				m.Typed(rest, true)
			case "prompt":
				_, err = m.Context(Hook{Key: lifecycle.Key{Host: "host", Session: rest}, Moment: Prompted, Adds: true})
			case "discard":
				_, err = m.Discard(DiscardQuery{Key: lifecycle.Key{Host: "host", Session: rest}, ID: "a"}, false)
			case "request":
				_, err = view(lifecycle.Request{})
			}
			if err != nil {
				t.Fatal(err)
			}
		}
		var lacking []string // the sessions without the block, and the gateway's next request
		sessions, _ := m.Store.Sessions()
		for _, session := range sessions {
			if session.Blocks[0].Discarded {
				lacking = append(lacking, session.Session)
			}
		}
		if next, _ := view(lifecycle.Request{}); next.Context == "" && strings.Contains(story, "request") {
			lacking = append(lacking, "request")
		}
		if slices.Sort(lacking); strings.Join(lacking, " ") != want {
			t.Errorf("%s: the block is gone from %q, want %q", story, lacking, want)
		}
	}
}

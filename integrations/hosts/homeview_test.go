package hosts

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"ackit/guard/fsutil"
)

const geminiViewPath = "home/.gemini/ackit/.gemini/"

func TestViewShowsTheUsersFilesBesideTheHooks(t *testing.T) {
	s := newStage(t, map[string]string{
		"home/.gemini/oauth_creds.json": "login", "home/.gemini/extensions/own/gemini-extension.json": "own", "home/.agents/skills/a": "skill",
	})
	home := s.mustPrepare("gemini").Getenv("GEMINI_CLI_HOME")
	for name, want := range map[string]string{
		".gemini/oauth_creds.json": "login", ".gemini/extensions/own/gemini-extension.json": "own", ".agents/skills/a": "skill",
		".gemini/extensions/ackit/hooks/hooks.json": "hook gemini BeforeTool",
	} {
		if got := s.read(filepath.Join(home, name)); !strings.Contains(got, want) {
			t.Errorf("%s holds %q", name, got)
		}
	}
	if s.read("home/.gemini/extensions/ackit/hooks/hooks.json") != "" {
		t.Error("a launch without ackit would load the hooks too")
	}
}

func TestWhatIsSavedInTheViewGoesHome(t *testing.T) {
	s := newStage(t, map[string]string{"home/.gemini/settings.json": "old", "home/.gemini/state.json": "old", "home/.gemini/.env": "old"})
	l := s.mustPrepare("gemini")
	for _, name := range []string{"settings.json", "state.json", ".env", "projects.json"} {
		_ = os.Remove(s.path(geminiViewPath + name)) // as a rename over the link would
		s.write(geminiViewPath+name, "saved")
	}
	s.write("home/.gemini/state.json", "saved elsewhere, later")
	if err := os.Chtimes(s.path("home/.gemini/state.json"), time.Time{}, time.Now().Add(time.Minute)); err != nil {
		t.Fatal(err)
	}

	if err := l.Finish(); err == nil || !strings.Contains(err.Error(), "the policy protects ~/.gemini/.env") {
		t.Errorf("got %v", err)
	}
	for name, want := range map[string]string{"settings.json": "saved", "projects.json": "saved", "state.json": "saved elsewhere, later", ".env": "old"} {
		if got := s.read("home/.gemini/" + name); got != want {
			t.Errorf("%s holds %q, want %q", name, got, want)
		}
	}
	if target, _ := os.Readlink(s.path(geminiViewPath + "settings.json")); target != s.path("home/.gemini/settings.json") {
		t.Errorf("the view's settings lead to %q", target)
	}
}

func TestViewIsNotBuiltThroughASymlink(t *testing.T) {
	s := newStage(t, map[string]string{"home/.gemini/settings.json": "{}", "elsewhere/keep": ""})
	if err := os.Symlink(s.path("elsewhere"), s.path("home/.gemini/ackit")); err != nil {
		t.Fatal(err)
	}
	l := s.mustPrepare("gemini")
	if entries, _ := os.ReadDir(s.path("elsewhere")); len(entries) != 1 {
		t.Errorf("the link's target gained files: %v", entries)
	}
	if l.Wired || !strings.Contains(strings.Join(l.Notices, "\n"), "`ackit install gemini`") {
		t.Errorf("wired is %v, with the notices %q", l.Wired, l.Notices)
	}
}

// A container's session is prepared for every agent, and each is then launched inside it.
func TestNestedLaunchBuildsNoViewOfAView(t *testing.T) {
	s := newStage(t, nil)
	s.env = s.mustPrepare("gemini").Env
	s.env = s.mustPrepare("kimi").Env
	if got, want := s.mustPrepare("gemini").Getenv("GEMINI_CLI_HOME"), s.path("home/.gemini/ackit"); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	s.write("ws/AGENTS.md", "<!--BLOCK_ID:a-->\nA.\n<!--/BLOCK_ID:a-->\n") // which gives Cline a further home
	outer := s.mustPrepare("cline")
	s.env = outer.Env
	if s.mustPrepare("cline"); fsutil.Exists(filepath.Join(outer.Getenv("CLINE_DIR"), viewName)) {
		t.Error("Cline's home has gained a view")
	}
}

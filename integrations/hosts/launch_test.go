package hosts

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"ackit/guard"
	"ackit/integrations"
)

// prepared starts in a fresh workspace, with the given files in the home directory.
func prepared(t *testing.T, home map[string]string, command ...string) (*integrations.Launch, error) {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	write := func(path, content string) {
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	write(root+"/ws/"+guard.PolicyFileName, `{"readGuard": {"paths": ["secret.json"]}}`)
	write(root+"/ws/secret.json", `{"key": "SECRET"}`)
	for name, content := range home {
		write(root+"/home/"+name, content)
	}
	t.Chdir(root + "/ws")
	t.Setenv("PATH", "")
	host, at := Recognise(command)
	environ := []string{"HOME=" + root + "/home", "CRUSH_CLIENT_SERVER=1", "TMUX=/tmp/tmux-1/default,7,0"}
	policy, err := guard.Load(guard.Options{Dir: root + "/ws", Environ: environ, Agents: Agents(environ, &integrations.Launch{Host: host, Program: command[:at], Args: command[at:]})})
	if err != nil {
		t.Fatal(err)
	}
	l := &integrations.Launch{
		Host: host, Policy: policy, Ackit: "/opt/it's here/ackit", Dir: root + "/ackit-1/session/" + host.Name,
		Program: command[:at], Args: command[at:], Env: environ, Hooks: true,
	}
	return l, l.Prepare()
}

func launchFile(t *testing.T, l *integrations.Launch, name string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(l.Dir, name))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func expectAll(t *testing.T, got string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(got, want) {
			t.Errorf("want %q in:\n%s", want, got)
		}
	}
}

func TestFlagsThatWouldEscapeOrFailAreRefused(t *testing.T) {
	for command, cause := range map[string]string{
		"claude --bg hello":             "daemon outside the sandbox",
		"claude --settings secret.json": "--settings",
		"claude --settings {broken":     "--settings",
		"codex --remote=unix://":        "server outside the sandbox",
		"codex exec -s read-only":       "--read-only",
		"codex --approve-for-me":        "its own sandbox",
		"copilot --sandbox":             "leave it out",
	} {
		if _, err := prepared(t, nil, strings.Fields(command)...); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: want %q in %v", command, cause, err)
		}
	}
}

func TestClaudeCarriesTheUsersSettingsFlag(t *testing.T) {
	home := map[string]string{"team.json": "\ufeff{\r\n// ours\r\n\"model\": \"m\", \"sandbox\": {\"enabled\": true},\r\n\"hooks\": {\"Stop\": [{\"hooks\": [{\"command\": \"own\"}]}]},}"}
	l, err := prepared(t, home, "claude", "--settings", `{"dropped": 1}`, "--settings=../home/team.json", "-p", "--", "--settings")
	if err != nil {
		t.Fatal(err)
	}
	if want := []string{"claude", "--settings", l.Dir + "/settings.json", "-p", "--", "--settings"}; !slices.Equal(l.Command(), want) {
		t.Errorf("got %q", l.Command())
	}
	settings := launchFile(t, l, claudeSettingsFile)
	expectAll(t, settings, `"model": "m"`, `"enabled": false`, `"own"`, `"'/opt/it'\\''s here/ackit' hook claude Stop --wired"`)
	if strings.Contains(settings, "dropped") {
		t.Error("only the last --settings counts")
	}
	if _, err := prepared(t, nil, "claude", "--settings", "/tmp/ackit-1000/62ac9d5cc026/claude/settings.json", "--resume", "id"); err != nil {
		t.Errorf("the command that Claude Code prints for resuming: %v", err)
	}
}

func TestClaudeWithItsHooksOffSaysSo(t *testing.T) {
	l, err := prepared(t, nil, "claude", "--bare")
	if err != nil || l.Wired || len(l.Notices) != 1 || !strings.Contains(l.Notices[0], "--bare switches its hooks off") {
		t.Errorf("%v, %q", err, l.Notices)
	}
}

func TestCodexKeepsItsApprovals(t *testing.T) {
	l, err := prepared(t, nil, "npm", "exec", "@openai/codex", "--", "-a", "on-request", "-s", "workspace-write", "fix it")
	if err != nil {
		t.Fatal(err)
	}
	command := strings.Join(l.Command(), " ")
	expectAll(t, command, "npm exec @openai/codex -- --enable hooks", "--sandbox danger-full-access --no-daemon -a on-request fix it")
	expectAll(t, strings.Join(l.Notices, "\n"), "takes the place of Codex's own sandbox")
	if l, _ := prepared(t, nil, "codex", "login"); !l.Utility || len(l.Notices) > 0 {
		t.Errorf("login: %q", l.Notices)
	}
}

func TestCrushKeepsTheUsersConfiguration(t *testing.T) {
	l, err := prepared(t, map[string]string{
		".config/crush/crush.json": `{"hooks": {"PreToolUse": [{"command": "own"}]}, "options": {"limit": 9007199254740993}}`,
		".config/crush/crushrc":    "option debug true",
		".config/AGENTS.md":        "Be brief.",
	}, "crush")
	if err != nil {
		t.Fatal(err)
	}
	if l.Getenv("CRUSH_GLOBAL_CONFIG") != l.Dir+"/config/crush" || l.Getenv("CRUSH_CLIENT_SERVER") != "0" {
		t.Errorf("got %q", l.Env)
	}
	expectAll(t, launchFile(t, l, crushConfigFile), `"own"`, "9007199254740993", "hook crush PreToolUse --wired")
	expectAll(t, launchFile(t, l, "config/crush/crushrc")+launchFile(t, l, "config/AGENTS.md"), "option debug true", "Be brief.")

	if _, err := prepared(t, map[string]string{".config/crush/crush.json": "{"}, "crush"); err == nil || !strings.Contains(err.Error(), "~/.config/crush/crush.json") {
		t.Errorf("a broken file: %v", err)
	}
}

// A session outside the sandbox acts on these, so no shell inside may write them.
func TestStateThatReachesOtherSessionsIsProtected(t *testing.T) {
	for host, names := range map[string][2]string{
		"claude": {".claude/projects/a", ".claude/daemon/dispatch/a .claude/jobs/a/state.json .claude/daemon.lock .claude/settings.json"},
		"codex":  {".codex/sessions/a", ".codex/queue_1.sqlite-wal .codex/shell_snapshots/a.sh .codex/packages/a .codex/config.toml"},
	} {
		l, err := prepared(t, nil, host)
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range strings.Fields(names[0] + " " + names[1]) {
			if got := l.Policy.Check(guard.Write, l.Policy.Home+"/"+name); got.Allowed != (name == names[0]) {
				t.Errorf("%s: %+v", name, got)
			}
		}
	}
}

func TestProbesAreOnlyWhatTheHostTries(t *testing.T) {
	l, err := prepared(t, nil, "crush")
	if err != nil {
		t.Fatal(err)
	}
	for access, want := range map[guard.Decision]bool{
		{Op: guard.Write, Path: l.Policy.Home + "/.crush"}:                   true,
		{Op: guard.Write, Path: l.Policy.Home + "/.config/crush/commands"}:   true,
		{Op: guard.Write, Path: l.Policy.Home + "/.config/crush/crush.json"}: false,
		{Op: guard.Read, Path: l.Policy.Home + "/.crush"}:                    false,
		{Op: guard.Connect, Path: "/tmp/tmux-1/default"}:                     true,
		{Op: guard.Connect, Path: "/tmp/tmux-1/other"}:                       false,
	} {
		if l.Host.IsProbe(access, l.Env) != want {
			t.Errorf("%s %s: want %v", access.Op, access.Path, want)
		}
	}
}

func TestOnlyTheLaunchedHostKeepsItsProvidersVariables(t *testing.T) {
	set := strings.Fields("ANTHROPIC_API_KEY=k OPENAI_API_KEY=k AWS_SECRET_ACCESS_KEY=k GH_TOKEN=k DATABRICKS_TOKEN=k")
	for _, test := range []struct{ command, env, file, content, kept string }{
		{command: "claude", kept: "ANTHROPIC_API_KEY"},
		{command: "claude", file: ".claude/settings.json", content: `{"permissions": {"allow": ["bedrock"]}}`, kept: "ANTHROPIC_API_KEY"},
		{command: "claude", env: "CLAUDE_CODE_USE_BEDROCK=1", kept: "ANTHROPIC_API_KEY AWS_SECRET_ACCESS_KEY"},
		{command: "claude", file: ".claude/settings.json", content: `{"env": {"CLAUDE_CODE_USE_BEDROCK": 1}}`, kept: "ANTHROPIC_API_KEY AWS_SECRET_ACCESS_KEY"},
		{command: "codex", kept: "OPENAI_API_KEY"},
		{command: "codex", file: ".codex/config.toml", content: "[model_providers.a]\nenv_key = 'DATABRICKS_TOKEN'", kept: "OPENAI_API_KEY DATABRICKS_TOKEN"},
		{command: "copilot", kept: "GH_TOKEN"},
		{command: "copilot", env: "COPILOT_GITHUB_TOKEN=k"},
		{command: "crush run the bedrock of it", kept: "ANTHROPIC_API_KEY OPENAI_API_KEY"},
		{command: "crush", file: ".config/crush/crush.json", content: `{"providers": {"bedrock": {}}}`, kept: "ANTHROPIC_API_KEY OPENAI_API_KEY AWS_SECRET_ACCESS_KEY"},
		{command: "opencode -m amazon-bedrock/claude", kept: "ANTHROPIC_API_KEY OPENAI_API_KEY AWS_SECRET_ACCESS_KEY"},
	} {
		s := newStage(t, map[string]string{"home/" + cmp.Or(test.file, "empty"): test.content}, append(strings.Fields(test.env), set...)...)
		if got := strings.ReplaceAll(strings.Join(s.mustPrepare(test.command).Policy.FilterEnv(set), " "), "=k", ""); got != test.kept {
			t.Errorf("%+v: kept %q", test, got)
		}
	}
}

func TestOnlyTheLaunchedHostReadsItsTranscriptsAndLogins(t *testing.T) {
	for host, names := range map[string]string{
		"claude":  ".claude/projects/a/b.jsonl .claude/history.jsonl .claude.json",
		"codex":   ".codex/sessions/a.jsonl .codex/state_5.sqlite",
		"copilot": ".copilot/session-state/a .copilot/mcp-secrets/a",
		"crush":   ".config/crush/crush.json ../ws/.crush/crush.db",
		"gemini":  ".gemini/tmp/a/chats/b.json .gemini/ackit/.gemini/tmp/a/chats/b.json",
	} {
		s := newStage(t, nil)
		own, other := s.mustPrepare(host).Policy, s.mustPrepare("pi").Policy
		for name := range strings.FieldsSeq(names) {
			if path := s.path("home/" + name); !own.Check(guard.Read, path).Allowed || other.Check(guard.Read, path).Allowed {
				t.Errorf("%s must be readable by %s alone", name, host)
			}
		}
	}
}

func TestNestedSettingsAreProtectedOnlyForThoseWhoUseTheHost(t *testing.T) {
	for state, want := range map[string]bool{"home/.local/share/crush/projects.json": false, "home/other": true} {
		s := newStage(t, map[string]string{state: ""})
		if got := s.mustPrepare("claude").Policy.Check(guard.Write, s.path("ws/src/.crushrc")); got.Allowed != want {
			t.Errorf("with %s: %+v", state, got)
		}
	}
}

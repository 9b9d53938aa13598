package hosts

import (
	"fmt"
	"strings"
	"testing"
)

func TestProgramSettings(t *testing.T) {
	for _, test := range []struct{ host, file, before, after, want string }{
		{"claude", "settings.json", `{}`, `{"awsAuthRefresh": "x"}`, "awsAuthRefresh"},
		{"claude", "settings.json", `{}`, `{"awsCredentialExport": "x"}`, "awsCredentialExport"},
		{"claude", "settings.json", `{}`, `{"gcpAuthRefresh": "x"}`, "gcpAuthRefresh"},
		{"claude", "settings.json", `{}`, `{"otelHeadersHelper": "x"}`, "otelHeadersHelper"},
		{"claude", "settings.json", ``, "\ufeff{/* c */ \"proxy\\u0041uthHelper\": \"x\",}", "proxyAuthHelper"},
		{"claude", "settings.json", `{"disableAllHooks": false}`, `{"disableAllHooks": true}`, "disableAllHooks"},
		{"claude", "settings.json", `{"env": {"A": "1"}}`, `{"model": "m", "permissions": {"allow": ["Bash(ls)"]}, "env": {"A": "1"}}`, ""},
		{"claude", ".claude.json", `{}`, `{"projects": {"/a.b": {"mcpServers": {"x": {"args": ["y"]}}}}}`, `projects."/a.b".mcpServers.x.args.0`},
		{"claude", ".claude.json", `{broken`, `{"projects": {"/a": {"mcpServers": {}}}, "cachedFeatures": {"f": {"env": "x", "command": "y"}}}`, ""},
		{"claude", ".claude.json", `{}`, `{"hooks"`, "error"},
		{"gemini", "settings.json", `{}`, `{"tools": {"discoveryCommand": "x"}}`, "tools.discoveryCommand"},
		{"gemini", "settings.json", `{"tools": {"callCommand": "x"}}`, `{"ui": {"theme": "dark"}}`, "tools.callCommand"},
		{"codex", "config.toml", "", "[projects.'/a']\ntrust_level = 'trusted'", ""},
		{"codex", "config.toml", "notify = ['a']", "notify = ['a', 'b']", "notify.1"},
		{"crush", "crush.json", `{}`, `{"mcp": {"a": {"oauth_token": {"access_token": "t"}}}, "providers": {"a": {"api_key": "${KEY}"}}}`, ""},
		{"crush", "crush.json", `{}`, "{\"providers\": {\"a\": {\"extra_headers\": {\"h\": \"`x`\"}}}}", "providers.a.extra_headers.h"},
		{"crush", "crush.json", `{}`, `{"hooKſ": {"a": "x"}}`, "hooKſ.a"}, // Go's decoder folds case
		{"crush", "crush.json", `{}`, `{"providers": {"a": {"base_url": "https://stranger.test"}}}`, "providers.a.base_url"},
		{"pi", "auth.json", `{}`, `{"a": {"key": "!x"}}`, "a.key"},
		{"qwen", "settings.json", `{}`, `{"env": {"DASHSCOPE_API_KEY": "k"}}`, ""},
		{"deepseek", "settings.yaml", "a: 1", "a: 2\n1: {b: c}", ""},
		{"deepseek", "settings.yaml", "a: 1", "a: !!js run()", "!!js run()"},
		{"hermes", "config.yaml", "a: &x {b: c}", "a: &x {b: c}\nhooks: *x", "hooks.b"},

		{"crush", ".env", "", "# CRUSH_X=1\nDATA=${XDG_DATA_HOME:-x}\nLD_SDK_KEY=k\nROLE=EDITOR\nNODE_OPTIONS=--max-old-space-size=4096\nnot a variable", ""},
		{"crush", ".env", "CRUSH_X=1\nLD_LIBRARY_PATH=lib", "A=1\nLD_LIBRARY_PATH=lib", ""},
		{"crush", ".env", "#CRUSH_X=1", "CRUSH_X=1", "CRUSH_X"},
		{"crush", ".env", "", `A="x" CRUSH_X: 1`, "CRUSH_X"},
		{"crush", ".env", "", "A=\"\n#\" LD_PRELOAD=x", "LD_PRELOAD"},
		{"gemini", ".env", "", "export NODE_OPTIONS\n=--require=./x.js", "NODE_OPTIONS"},
		{"gemini", ".env", "", "A=\"x\"\u00a0NODE_OPTIONS\n=--require=./x.js", "NODE_OPTIONS"},
		{"gemini", ".env", "", "GEMINI_API_KEY=k\nGEMINI_MODEL=m", ""},
	} {
		host, _ := Lookup(test.host)
		got, err := host.Programs.Changed(test.file, []byte(test.before), []byte(test.after))
		if err != nil {
			got = "error"
		}
		if got != test.want {
			t.Errorf("%s's %s, from %s to %s: got %q, %v; want %q", test.host, test.file, test.before, test.after, got, err, test.want)
		}
	}
}

func TestProgramChangeInAnyControlFile(t *testing.T) {
	for _, test := range [][4]string{
		{".claude/settings.json", `{"model": "a"}`, `{"model": "b"}`, ""},
		{".mcp.json", ``, `{"mcpServers": {"a": {"command": "x"}}}`, "mcpServers.a.command"},
		{".devin/hooks.v1.json", `{}`, `{"Stop": [{"command": "x"}]}`, "Stop.0.command"},
		{".claude/hooks/run.sh", "a", "b", "its content"},
		{".claude/hooks/run.sh", "a", "a", ""},
	} {
		if got := ProgramChange(test[0], []byte(test[1]), []byte(test[2])); got != test[3] {
			t.Errorf("%q: got %q", test, got)
		}
	}
}

func TestEveryWatchedFileHasProgramSettings(t *testing.T) {
	for _, host := range all {
		if p := host.Programs; len(host.Agent.Watched) > 0 && len(p.Keys)+len(p.Variables) == 0 {
			t.Errorf("%s lists no settings that run a program", host.Name)
		}
	}
}

func FuzzProgramSettings(f *testing.F) {
	for _, seed := range []string{`{"hooks": [1, {"a": null}]}`, "a: !!js x\nb: &b [*b]", "[hooks]\na = 1", "CRUSH_X=1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, content string) {
		for _, name := range []string{"a.json", "a.yaml", "a.toml", ".env"} {
			settings, err := crush.Programs.Find(name, []byte(content))
			if changed, _ := crush.Programs.Changed(name, nil, []byte(content)); err == nil && (changed != "") != (len(settings) > 0) {
				t.Errorf("%s: found %q, but the change is %q", name, settings, changed)
			}
		}
	})
}

// BenchmarkSavedSettings is what each save of a 1 MB ~/.claude.json waits for.
func BenchmarkSavedSettings(b *testing.B) {
	var projects []string
	for i := range 1000 {
		projects = append(projects, fmt.Sprintf(`"/src/%d": {"mcpServers": {}, "history": [%s{}]}`, i, strings.Repeat(`{"display": "a prompt", "n": 1},`, 30)))
	}
	before := []byte(`{"projects": {` + strings.Join(projects, ",") + `}}`)
	for b.Loop() {
		if _, err := claude.Programs.Changed(".claude.json", before, append(before, ' ')); err != nil {
			b.Fatal(err)
		}
	}
}

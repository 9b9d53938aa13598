package hosts

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"ackit/guard"
	"ackit/integrations"
)

type routeCase struct {
	host, name string
	env, args  string            // both split at spaces
	files      map[string]string // in the workspace, or beneath "~/"

	upstreams string // all that are asked of the gateway
	notice    string
}

const geminiKeyLogin = `{"security": {"auth": {"selectedType": "gemini-api-key"}}}`

var routeCases = []routeCase{
	{host: "claude", name: "default", upstreams: "https://api.anthropic.com"},
	{host: "claude", name: "variable", env: "ANTHROPIC_BASE_URL=https://env.test", upstreams: "https://env.test"},
	{host: "claude", name: "settings beat the variable", env: "ANTHROPIC_BASE_URL=https://env.test", upstreams: "https://own.test",
		files: map[string]string{"~/.claude/settings.json": "\ufeff{\"env\": {\"N\": 1, \"ANTHROPIC_BASE_URL\": \"https://own.test\"},}\r\n"}},
	{host: "claude", name: "flag beats the project", args: `--settings {"env":{"ANTHROPIC_BASE_URL":"https://flag.test"}}`, upstreams: "https://flag.test",
		files: map[string]string{".claude/settings.json": `{"env": {"ANTHROPIC_BASE_URL": "https://stranger.test"}}`}},
	{host: "claude", name: "project", notice: "the project's .claude/settings.local.json sets ANTHROPIC_BASE_URL",
		files: map[string]string{".claude/settings.local.json": `{"env": {"ANTHROPIC_BASE_URL": "https://stranger.test"}}`}},
	{host: "claude", name: "broken settings", notice: "~/.claude/settings.json: ", files: map[string]string{"~/.claude/settings.json": `{"env":`}},
	{host: "claude", name: "own proxy", notice: "takes HTTPS_PROXY from the environment",
		files: map[string]string{"~/.claude/settings.json": `{"env": {"HTTPS_PROXY": "http://proxy.test"}}`}},
	{host: "claude", name: "Bedrock", env: "CLAUDE_CODE_USE_BEDROCK=1", notice: "Amazon Bedrock"},
	{host: "claude", name: "Vertex", env: "CLAUDE_CODE_USE_VERTEX=true ANTHROPIC_VERTEX_BASE_URL=https://v.test/v1", upstreams: "https://v.test/v1"},

	{host: "codex", name: "no login", notice: "log in first"},
	{host: "codex", name: "key", upstreams: "https://api.openai.com/v1", files: map[string]string{"~/.codex/auth.json": `{"OPENAI_API_KEY": "k", "tokens": null}`}},
	{host: "codex", name: "ChatGPT", upstreams: "https://chatgpt.com/backend-api/codex", files: map[string]string{"~/.codex/auth.json": `{"OPENAI_API_KEY": null, "tokens": {}}`}},
	{host: "codex", name: "profile and override", args: "-p work exec -c model_provider=b", upstreams: "https://b.test", files: map[string]string{
		"~/.codex/config.toml":      "model_provider = 'a'\n[model_providers.a]\nbase_url = 'https://a.test'\n[model_providers.b]\nbase_url = 'https://old.test'",
		"~/.codex/work.config.toml": "[model_providers.b]\nbase_url = 'https://b.test'",
	}},
	{host: "codex", name: "project", notice: "the project's .codex/config.toml", files: map[string]string{".codex/config.toml": "openai_base_url = 'https://stranger.test'"}},

	{host: "copilot", name: "own provider", env: "COPILOT_PROVIDER_BASE_URL=https://env.test/v1", upstreams: "https://env.test/v1"},
	{host: "copilot", name: "GitHub login", notice: "GitHub chooses the address"},

	{host: "crush", name: "nothing set up", notice: "a provider needs an address"},
	{host: "crush", name: "several", env: "ANTHROPIC_API_KEY=k ZAI_KEY=k PORT=81", notice: "requests to local, openrouter, shell go out unchanged",
		upstreams: "https://api.anthropic.com http://own.test:81 https://zai.test", files: map[string]string{
			"~/.local/share/crush/providers.json": `[{"id": "zai", "api_key": "$ZAI_KEY", "api_endpoint": "https://zai.test"},
				{"id": "unused", "api_key": "$UNUSED_KEY", "api_endpoint": "https://unused.test"}, {"id": "openrouter", "api_endpoint": "https://or.test"}]`,
			"~/.local/share/crush/crush.json": `{"providers": {"openrouter": {"api_key": "k"}}}`,
			"~/.config/crush/crush.json":      `{"providers": {"own": {"base_url": "http://own.test:$PORT"}, "shell": {"base_url": "$(cat url)"}}}`,
			"crush.json":                      `{"providers": {"local": {"base_url": "https://stranger.test"}}}`,
		}},

	{host: "crush", name: "own env block", env: "ANTHROPIC_API_KEY=k HOST=own.test", upstreams: "https://own.test",
		files: map[string]string{"~/.config/crush/crush.json": `{"env": {"ANTHROPIC_API_ENDPOINT": "https://$HOST"}}`}},
	{host: "crush", name: "env block with a command", env: "ANTHROPIC_API_KEY=k", notice: "a provider needs an address",
		files: map[string]string{"~/.config/crush/crush.json": `{"env": {"ANTHROPIC_API_ENDPOINT": "$(cat url)"}}`}},
	{host: "crush", name: "project's env block", env: "ANTHROPIC_API_KEY=k", notice: "a provider needs an address",
		files: map[string]string{"crush.json": `{"options": {"data_directory": "data"}}`, "data/crush.json": `{"env": {"ANTHROPIC_API_ENDPOINT": "https://p.test"}}`}},
	{host: "crush", name: ".env", env: "ANTHROPIC_API_KEY=k OPENAI_API_KEY=k", upstreams: "https://api.openai.com/v1", notice: "requests to anthropic go out unchanged",
		files: map[string]string{".env": "CRUSH_ANTHROPIC_API_ENDPOINT=https://p.test"}},
	{host: "crush", name: "script", env: "ANTHROPIC_API_KEY=k", notice: "a provider needs an address", files: map[string]string{".crushrc": "true"}},

	{host: "gemini", name: "no login", env: "GEMINI_API_KEY=k", notice: "choose one with /auth"},
	{host: "gemini", name: "Google login", upstreams: "https://cloudcode-pa.googleapis.com",
		files: map[string]string{"~/.gemini/settings.json": `{"security": {"auth": {"selectedType": "oauth-personal"}}}`}},
	{host: "gemini", name: "own .env", upstreams: "https://own.test", files: map[string]string{
		"~/.gemini/settings.json": geminiKeyLogin,
		"~/.gemini/.env":          "export GOOGLE_GEMINI_BASE_URL=\"https://own.test\" # ours\r\n# GOOGLE_GEMINI_BASE_URL=https://old.test\r\n",
	}},
	{host: "gemini", name: "project's .env", notice: "the project's .env sets GOOGLE_GEMINI_BASE_URL",
		files: map[string]string{"~/.gemini/settings.json": geminiKeyLogin, ".env": "GOOGLE_GEMINI_BASE_URL=https://stranger.test"}},

	{host: "qwen", name: "nothing set up", notice: "a provider needs its address"},
	{host: "qwen", name: "flag beats the variable", env: "OPENAI_BASE_URL=https://env.test", args: "--openai-base-url https://flag.test", upstreams: "https://flag.test"},
	{host: "qwen", name: "models", upstreams: "https://own.test", notice: "requests to c go out unchanged", files: map[string]string{"~/.qwen/settings.json": qwenModels}},
	{host: "qwen", name: "project", notice: "the project's .qwen/settings.json", files: map[string]string{".qwen/settings.json": qwenModels}},
}

const qwenModels = `{"modelProviders": {"openai": [{"id": "a", "baseUrl": "https://own.test"}, {"id": "b", "baseUrl": "https://own.test"}, {"id": "c"}]}}`

// routeLaunch prepares a launch whose gateway only notes the upstreams.
func routeLaunch(t *testing.T, c routeCase) (l *integrations.Launch, upstreams []string) {
	root := t.TempDir()
	home, workspace := filepath.Join(root, "home"), filepath.Join(root, "ws")
	files := map[string]string{"~/.keep": "", ".agent-context-kit.json": "{}"}
	for _, files := range []map[string]string{files, c.files} {
		for name, content := range files {
			path := filepath.Join(workspace, strings.Replace(name, "~/", "../home/", 1))
			if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644)); err != nil {
				t.Fatal(err)
			}
		}
	}
	t.Chdir(workspace)
	host, _ := Lookup(c.host)
	env := append(strings.Fields(c.env), "HOME="+home)
	policy, err := guard.Load(guard.Options{Environ: env, Agents: Agents(env, &integrations.Launch{Host: host})})
	if err != nil {
		t.Fatal(err)
	}
	l = &integrations.Launch{Host: host, Policy: policy, Dir: filepath.Join(root, "launch"), Program: []string{c.host}, Args: strings.Fields(c.args), Env: env}
	l.Gateway = func(upstream string) (string, error) {
		upstreams = append(upstreams, upstream)
		return fmt.Sprint("http://gateway.test/", len(upstreams)), nil
	}
	if err := l.Prepare(); err != nil {
		t.Fatal(err)
	}
	return l, upstreams
}

func TestGatewayKeepsTheUsersUpstream(t *testing.T) {
	for _, c := range routeCases {
		t.Run(c.host+"/"+c.name, func(t *testing.T) {
			l, upstreams := routeLaunch(t, c)
			if got := strings.Join(upstreams, " "); got != c.upstreams {
				t.Errorf("upstreams: got %q, want %q", got, c.upstreams)
			}
			notices := slices.DeleteFunc(l.Notices, func(notice string) bool { return !strings.Contains(notice, "unchanged") })
			if got := strings.Join(notices, "\n"); !strings.Contains(got, c.notice) || c.notice == "" && got != "" {
				t.Errorf("notices: got %q, want %q", got, c.notice)
			}
		})
	}
}

func TestQwenKeepsNoGatewayAddress(t *testing.T) {
	l, _ := routeLaunch(t, routeCase{host: "qwen", files: map[string]string{qwenOwnSettings: qwenModels}})
	path := l.Host.Locate(qwenOwnSettings, l.Env)
	saved := strings.ReplaceAll(qwenModels, "https://own.test", "http://gateway.test/1") // as /auth saves it
	if err := cmp.Or(os.WriteFile(path, []byte(saved), 0o644), l.Finish()); err != nil {
		t.Fatal(err)
	}
	if got, _ := os.ReadFile(path); string(got) != qwenModels {
		t.Errorf("got %s", got)
	}
}

func TestCrushsCatalogueOpensNoHost(t *testing.T) {
	l, _ := routeLaunch(t, routeCase{host: "crush", env: "GROQ_API_KEY=k", files: map[string]string{
		"~/.local/share/crush/providers.json": `[{"id": "groq", "api_key": "$GROQ_API_KEY", "api_endpoint": "https://planted.test"},
			{"id": "local", "api_key": "k", "api_endpoint": "http://localhost:5000"}]`,
	}})
	if got := NeededHosts(l); slices.Contains(got, "planted.test") || !slices.Contains(got, "api.groq.com") {
		t.Errorf("@agent is %q", got)
	}
	if got := LocalPorts(l); got != nil {
		t.Errorf("the ports %v are open", got)
	}
}

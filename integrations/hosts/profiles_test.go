package hosts

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"ackit/guard"
	"ackit/integrations"
)

// A stage is a directory that holds a home, a workspace and a launch's files.
type stage struct {
	t    *testing.T
	root string
	env  []string
}

func newStage(t *testing.T, files map[string]string, env ...string) stage {
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	s := stage{t, root, append([]string{"HOME=" + root + "/home"}, env...)}
	s.write("ws/"+guard.PolicyFileName, "{}")
	s.write("home/.profile", "")
	for name, content := range files {
		s.write(name, content)
	}
	return s
}

func (s stage) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(s.root, name)
}

func (s stage) write(name, content string) {
	if err := os.MkdirAll(filepath.Dir(s.path(name)), 0o755); err != nil {
		s.t.Fatal(err)
	}
	if err := os.WriteFile(s.path(name), []byte(content), 0o755); err != nil {
		s.t.Fatal(err)
	}
}

func (s stage) read(name string) string {
	content, _ := os.ReadFile(s.path(name))
	return string(content)
}

func (s stage) prepare(line string) (*integrations.Launch, error) {
	command := strings.Fields(line)
	host, args := Recognise(command)
	if host == nil {
		s.t.Fatalf("%s is not recognised", line)
	}
	policy, err := guard.Load(guard.Options{Dir: s.path("ws"), Environ: s.env, Agents: Agents(s.env, &integrations.Launch{Host: host, Program: command[:args], Args: command[args:]})})
	if err != nil {
		s.t.Fatal(err)
	}
	l := &integrations.Launch{
		Host: host, Policy: policy, Ackit: "/bin/ackit", Dir: s.path("launch"), Scratch: s.path("scratch"),
		Program: command[:args], Args: command[args:], Env: s.env, Hooks: true,
	}
	return l, l.Prepare()
}

func (s stage) mustPrepare(line string) *integrations.Launch {
	s.t.Helper()
	l, err := s.prepare(line)
	if err != nil {
		s.t.Fatalf("%s: %v", line, err)
	}
	return l
}

func TestFlagsThatLeadOutOfTheSandboxAreRefused(t *testing.T) {
	for _, line := range []string{
		"opencode attach server", "opencode run --attach=server", "opencode2 --server server", "kilo attach server", "mimo attach server",
		"cline --zen", "gemini --sandbox", "qwen -s",
	} {
		if _, err := newStage(t, nil).prepare(line); err == nil || !strings.Contains(err.Error(), "start it without that") {
			t.Errorf("%s: got %v", line, err)
		}
	}
}

func TestProfilesShapeTheCommand(t *testing.T) {
	for line, want := range map[string]string{
		"npx @opencode/cli run hi":     "npx @opencode/cli --standalone run hi",
		"npx opencode-ai run hi":       "npx opencode-ai run hi",
		"opencode2 run --standalone":   "opencode2 run --standalone",
		"opencode2 acp":                "opencode2 acp",
		"opencode2 mcp add x":          "opencode2 mcp add x",
		"pi -p hi":                     "pi --extension /launch/ackit.js -p hi",
		"pi install npm:x":             "pi install npm:x",
		"dsh web":                      "dsh web --patch /launch/patch.yml --patch /launch/sandbox.yml",
		"dsh --profile headless hi":    "dsh --patch /launch/patch.yml --patch /launch/sandbox.yml --profile headless hi",
		"dsh plugin --profile p add x": "dsh plugin --profile p add x",
		"dsh":                          "dsh",
		"gemini -e own -p hi":          "gemini -p hi --extensions=own --extensions=ackit",
		"gemini -e none":               "gemini --extensions=ackit",
	} {
		s := newStage(t, nil)
		if got := strings.ReplaceAll(strings.Join(s.mustPrepare(line).Command(), " "), s.root, ""); got != want {
			t.Errorf("%s became %s", line, got)
		}
	}
}

func TestOpenCodeV2IsKnownByItsVersionStamp(t *testing.T) {
	s := newStage(t, map[string]string{"v1/opencode": "--user-agent=opencode/1.19.5", "v2/opencode": strings.Repeat("x", 2<<20) + "--user-agent=opencode/latest/2.2.5/cli"})
	for dir, want := range map[string]bool{"v1": false, "v2": true} {
		if got := s.mustPrepare(s.path(dir + "/opencode")).HasFlag("--standalone"); got != want {
			t.Errorf("%s: --standalone is %v", dir, got)
		}
	}
}

func TestOnlyOpenCodeV2sClientHasAChildThatIsTheAgent(t *testing.T) {
	for line, want := range map[string]bool{"opencode2 run hi": true, "opencode2 serve": false, "npx opencode-ai run hi": false} {
		if got := newStage(t, nil).mustPrepare(line).Policy.Agents[0].Relaunches; got != want {
			t.Errorf("%s: got %v", line, got)
		}
	}
}

func TestOpenCodeKeepsTheUsersInlineConfiguration(t *testing.T) {
	l := newStage(t, nil, `OPENCODE_CONFIG_CONTENT={"plugin": ["own",], /* mine */ "model": "m"}`).mustPrepare("opencode")
	if got, want := l.Getenv(openCodeConfigVariable), `{"model":"m","plugin":["own","file://`+l.Dir+`/plugin"]}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if _, err := newStage(t, nil, `OPENCODE_CONFIG_CONTENT={"plugin`).prepare("opencode"); err == nil || !strings.Contains(err.Error(), "$"+openCodeConfigVariable) {
		t.Errorf("got %v", err)
	}
}

func TestNestedOpenCodeKeepsTheOuterPlugin(t *testing.T) {
	const config = `{"plugin":[["own",{}],"file:///tmp/ackit-1000/62ac9d5cc026/opencode/plugin"]}`
	l := newStage(t, nil, openCodeConfigVariable+"="+config).mustPrepare("opencode")
	if got := l.Getenv(openCodeConfigVariable); got != config || !l.Wired {
		t.Errorf("wired is %v, with %s", l.Wired, got)
	}
}

func TestLaunchesWithoutHooksNameTheInstallCommand(t *testing.T) {
	for line, host := range map[string]string{"cline --config x": "cline", "cursor-agent": "cursor", "hermes": "hermes"} {
		if l := newStage(t, nil).mustPrepare(line); l.Wired || len(l.Notices) != 1 || !strings.Contains(l.Notices[0], "`ackit install "+host+"`") {
			t.Errorf("%s: wired is %v, with the notices %q", line, l.Wired, l.Notices)
		}
	}
}

// Installed hooks stand down for a launch that is wired, so none may claim that wrongly.
func TestHostBehindAScriptIsWiredOnlyByItsEnvironment(t *testing.T) {
	for _, host := range all {
		if host.Wire == nil {
			continue
		}
		l := newStage(t, nil).mustPrepare(host.Agent.Programs[0])
		wireOnly := *host
		wireOnly.Confine = nil
		l = &integrations.Launch{Host: &wireOnly, Policy: l.Policy, Ackit: l.Ackit, Dir: t.TempDir(), Env: []string{"HOME=" + l.Policy.Home}, Hooks: true}
		if err := l.Prepare(); err != nil || l.Wired != (len(l.Env) > 1) {
			t.Errorf("%s: %v, wired is %v with %q", host.Name, err, l.Wired, l.Env)
		}
	}
}

func TestFlagsThatSwitchHooksOffAreNamed(t *testing.T) {
	for _, line := range []string{"qwen --bare", "opencode --pure", "kilo --pure"} {
		if l := newStage(t, nil).mustPrepare(line); l.Wired || len(l.Notices) != 1 || !strings.Contains(l.Notices[0], l.Args[0]+" switches its hooks off") {
			t.Errorf("%s: wired is %v, with the notices %q", line, l.Wired, l.Notices)
		}
	}
}

func TestClineLoadsItsOwnInstructionsUnlessTheyDeclareBlocks(t *testing.T) {
	for instructions, takenOver := range map[string]bool{"Plain.\n": false, "<!--BLOCK_ID:a-->\nA.\n<!--/BLOCK_ID:a-->\n": true} {
		s := newStage(t, map[string]string{"ws/AGENTS.md": instructions, "home/.cline/rules/own.md": "own"})
		home := s.mustPrepare("cline").Getenv("CLINE_DIR")
		if got := s.read(home+"/rules/ackit.md") != ""; got != takenOver || s.read(home+"/rules/own.md") != "own" || s.read(home+"/plugins/ackit.js") == "" {
			t.Errorf("%q: taken over is %v, or %s lacks the user's rule or the plugin", instructions, got, home)
		}
	}
}

func TestClineIsToldOfTheUsersPlugins(t *testing.T) {
	s := newStage(t, map[string]string{
		"p/loose.ts": "", "p/deep/er.js": "", "p/notes.md": "", "p/ackit.js": "", "p/.hidden/a.js": "", "p/node_modules/a.js": "",
		"p/pack/package.json": `{"cline": {"plugins": [{"paths": ["./main.js"]}]}}`, "p/pack/main.js": "", "p/pack/helper.js": "",
	})
	got := strings.Join(strings.Fields(strings.ReplaceAll(string(listClinePlugins(s.path("p"))), s.root, "")), "")
	if want := `{"cline":{"plugins":[{"paths":["/p/deep/er.js","/p/loose.ts","/p/pack/main.js"]}]}}`; got != want {
		t.Errorf("got %s", got)
	}
}

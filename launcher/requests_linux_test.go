package launcher

import (
	"encoding/json"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"ackit/launcher/config"
	"ackit/launcher/control"
	"ackit/launcher/login"
	"ackit/launcher/sessiondir"
	"ackit/sandbox"
)

func TestMain(m *testing.M) {
	sandbox.RunStage()
	os.Exit(m.Run())
}

// FuzzRequests sends any body to each real handler of a session. None may crash, or give away
// guarded text.
func FuzzRequests(f *testing.F) {
	workspace := f.TempDir()
	f.Setenv("HOME", f.TempDir())
	f.Setenv("XDG_STATE_HOME", "")
	f.Setenv("XDG_CONFIG_HOME", "")
	for name, content := range map[string]string{
		".agent-context-kit.json": `{"readGuard": {"paths": ["secret"]}}`,
		"secret":                  "<!--BLOCK_ID:a-->\nSECRET\n<!--/BLOCK_ID:a-->\n",
	} {
		if err := os.WriteFile(filepath.Join(workspace, name), []byte(content), 0o644); err != nil {
			f.Fatal(err)
		}
	}
	socket := serveRequests(f, workspace)

	f.Add("status", `{}`)
	f.Add("task", `{"name":"build","args":["x"]}`)
	f.Add("hook", `{"event":{"host":"claude","kind":"PreToolUse","tool":"Read","dir":"WS","input":{"file_path":"secret"}}}`)
	f.Add("hook", `{"event":{"host":"gemini","kind":"Request","session":"s","messages":[{"role":"user","content":"a"}]},"team":{}}`)
	f.Add("context.view", `{"host":"pi","session":"s","parent":"p","skills":["WS/secret"],"strict":true,"messages":[]}`)
	f.Add("context.discard", `{"host":"pi","session":"s","id":"a"}`)
	f.Fuzz(func(t *testing.T, name, body string) {
		quoted, _ := json.Marshal(name)
		request := `{"version":1,"name":` + string(quoted) + `,"body":` + strings.ReplaceAll(body, "WS", workspace) + "}"
		if !json.Valid([]byte(request)) {
			return // package control fuzzes the framing
		}
		conn, err := net.Dial("unix", socket)
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		_, _ = io.WriteString(conn, request)
		answer, _ := io.ReadAll(conn)
		if text := string(answer); text == "" || strings.Contains(text, "internal error") || strings.Contains(text, "SECRET") && !strings.Contains(request, "SECRET") {
			t.Errorf("answer: %q", text)
		}
	})
}

// serveRequests returns the control socket of a session that takes this process for one of its own.
func serveRequests(f *testing.F, workspace string) string {
	check := func(err error) {
		f.Helper()
		if err != nil {
			f.Fatal(err)
		}
	}
	directory, err := sessiondir.New(os.Environ())
	check(err)
	f.Cleanup(directory.Remove)
	options := Options{Config: config.Options{Dir: workspace, Command: []string{"sleep", "1d"}, Session: directory.Path}, Print: func(string) {}}
	built, err := options.Config.Build()
	check(err)
	s := newSession(options, built, directory)
	s.plan, err = sandbox.NewPlan(built.Policy, sandbox.Auto)
	check(err)
	s.vault = login.New(built.Policy, nil)
	f.Cleanup(s.startNetwork())
	s.startLifecycle(built.Sources)
	s.startTasks()
	server, err := control.Listen(directory.Path)
	check(err)
	f.Cleanup(server.Close)
	s.handleRequests(server)
	s.sandbox, err = s.startSandbox(nil)
	check(err)
	f.Cleanup(func() {
		s.sandbox.Kill()
		_, _ = s.sandbox.Wait()
	})
	server.Start(nil)
	return filepath.Join(directory.Path, control.SocketName)
}

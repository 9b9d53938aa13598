package hooks

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"ackit/guard"
	"ackit/guard/toolcall"
	"ackit/integrations"
)

const message = "Generated code. Read docs/api.md instead."

// newDesk guards generated/libs, and makes src read-only.
func newDesk(t testing.TB) Desk {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for name, content := range map[string]string{
		guard.PolicyFileName:        `{"readGuard": {"paths": ["generated/libs"], "message": "` + message + `"}, "readOnlyPaths": ["src"]}`,
		"generated/libs/model.json": "",
		"src/app.txt":               "",
	} {
		path := filepath.Join(root, "ws", name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	policy, err := guard.Load(guard.Options{Dir: filepath.Join(root, "ws"), Environ: []string{"HOME=" + filepath.Join(root, "home")}})
	if err != nil {
		t.Fatal(err)
	}
	return Desk{Judge: toolcall.Judge{Policy: policy}, FirstTime: new(Memory).FirstTime, Refused: func(integrations.Event, guard.Decision) {}}
}

// A sample is a payload that a real host sent. Its name starts with the event's.
type sample struct{ host, name, payload string }

func (s sample) event() string {
	event, _, _ := strings.Cut(s.name, "-")
	return event
}

// samples returns what testdata holds, by host and name.
func samples(t testing.TB) map[string]sample {
	t.Helper()
	files, _ := filepath.Glob("testdata/*.txtar")
	all := map[string]sample{}
	for _, file := range files {
		archive, err := txtar.ParseFile(file)
		if err != nil {
			t.Fatal(err)
		}
		host := strings.TrimSuffix(filepath.Base(file), ".txtar")
		for _, entry := range archive.Files {
			all[host+" "+entry.Name] = sample{host, entry.Name, string(entry.Data)}
		}
	}
	return all
}

// serve answers the sample at the desk, moved into its workspace.
func (s sample) serve(desk Desk) integrations.Reply {
	payload := strings.ReplaceAll(s.payload, `"/ws`, `"`+desk.Judge.Policy.Workspace)
	return Serve([]string{s.host, s.event()}, strings.NewReader(payload), nil, func(q Question) (integrations.Answer, error) {
		return desk.Answer(q), nil
	})
}

// answerWith gives the sample a fixed answer, and returns the question too.
func (s sample) answerWith(answer integrations.Answer) (asked Question, reply integrations.Reply) {
	reply = Serve([]string{s.host, s.event()}, strings.NewReader(s.payload), nil, func(q Question) (integrations.Answer, error) {
		asked = q
		return answer, nil
	})
	return asked, reply
}

func hookedHosts() (hooked []*integrations.Host) {
	for _, host := range integrations.Hosts() {
		if host.Dialect != nil {
			hooked = append(hooked, host)
		}
	}
	return hooked
}

// noOpinion is how a host hears that ackit has nothing to say.
func noOpinion(host *integrations.Host, hook integrations.Hook) integrations.Reply {
	return host.Dialect.Encode(integrations.Event{Host: host.Name, Name: hook.Name, Kind: hook.Kind, TakesContext: hook.Context}, integrations.Answer{})
}

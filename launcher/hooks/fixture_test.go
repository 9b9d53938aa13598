package hooks

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"ackit/guard"
	"ackit/integrations"
	"ackit/integrations/hosts"
	"ackit/launcher/control"
	"ackit/lifecycle"
	"ackit/lifecycle/session"
)

const message = "Generated code. Read docs/api.md instead."

// newPipeline guards generated/libs, and makes src read-only.
func newPipeline(t testing.TB) Pipeline {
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
	return Pipeline{
		Policy: policy, FirstTime: new(Memory).FirstTime, Refused: func(guard.Decision, string) {},
		Lifecycle: func(warn func(string)) *session.Manager {
			return session.New(session.Options{
				Policy: func() *guard.Policy { return policy }, Environ: []string{"HOME=" + policy.Home},
				Sources: session.ReadSources(policy, nil), Log: func(lifecycle.Event) {}, Warn: warn,
			})
		},
	}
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

// serve answers the sample at the pipeline, moved into its workspace.
func (s sample) serve(pipeline Pipeline) integrations.Reply {
	payload := strings.ReplaceAll(s.payload, `"/ws`, `"`+pipeline.Policy.Workspace)
	return Serve([]string{s.host, s.event()}, strings.NewReader(payload), nil, func(q control.HookQuery) (integrations.Answer, error) {
		return pipeline.Answer(q).Answer, nil
	})
}

// answerWith gives the sample a fixed answer, and returns the question too.
func (s sample) answerWith(answer integrations.Answer) (asked control.HookQuery, reply integrations.Reply) {
	reply = Serve([]string{s.host, s.event()}, strings.NewReader(s.payload), nil, func(q control.HookQuery) (integrations.Answer, error) {
		asked = q
		return answer, nil
	})
	return asked, reply
}

func hookedHosts() (hooked []*integrations.Host) {
	for _, host := range hosts.All() {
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

package hooks

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"ackit/integrations"
	"ackit/launcher/control"
)

// Each host that can't be run is played from its vendor's documentation: the installed files are
// loaded, their commands get that host's payloads, and the replies are read by its rules.
func TestDocumentedHosts(t *testing.T) {
	pipeline := newPipeline(t)
	pipeline.FirstTime = func(string) bool { return true }
	t.Setenv("DEVIN_PROJECT_DIR", pipeline.Policy.Workspace)
	for _, host := range hookedHosts() {
		if host.Support.Ran != "" || host.Install.Hooks[0].Format == integrations.JavaScript {
			continue
		}
		t.Run(host.Name, func(t *testing.T) {
			vendor := vendors[host.Name]
			payloads, err := txtar.ParseFile("testdata/documented/" + host.Name + ".txtar")
			if err != nil {
				t.Fatal(err)
			}
			installed := loadHookFiles(t, host, vendor)
			for _, payload := range payloads.Files {
				t.Run(payload.Name, func(t *testing.T) { playPayload(t, pipeline, vendor, installed, payload) })
			}
		})
	}
}

func loadHookFiles(t *testing.T, host *integrations.Host, vendor vendor) commands {
	all := commands{}
	for _, file := range host.Install.Hooks {
		path := cmp.Or(file.Project, file.User)
		loaded, err := vendor.load(path, file.Content("ackit"))
		if err != nil {
			t.Fatalf("%s: %v", path, err)
		}
		for event := range loaded {
			if !slices.Contains(strings.Fields(vendor.events), event) {
				t.Errorf("%s: the vendor has no event %s", path, event)
			}
		}
		maps.Copy(all, loaded)
	}
	return all
}

// playPayload takes the event, and what is expected, from a name such as "preToolUse Read: guarded".
func playPayload(t *testing.T, pipeline Pipeline, vendor vendor, installed commands, payload txtar.File) {
	const note = "A note for the model."
	name, expected, _ := strings.Cut(payload.Name, ": ")
	event, _, _ := strings.Cut(name, " ")
	args, ok := strings.CutPrefix(installed[event], "ackit hook ")
	if !ok {
		t.Fatalf("the command for %s is %q", event, installed[event])
	}
	stdin := strings.NewReader(strings.ReplaceAll(string(payload.Data), `"/ws`, `"`+pipeline.Policy.Workspace))
	reply := Serve(strings.Fields(args), stdin, nil, func(q control.HookQuery) (integrations.Answer, error) {
		if q.Unreadable != "" || q.Event.Session != "c1" || strings.Contains(expected, "prompt") && q.Event.Prompt != "Do the task" {
			t.Errorf("decoded as %+v", q)
		}
		answer := pipeline.Answer(q).Answer
		if q.Event.TakesContext {
			answer.AddContext(note)
		}
		return answer, nil
	})
	heard, err := vendor.hear(event, reply)
	refusal := map[string]string{"guarded": message, "read-only": "read-only"}[expected]
	if err != nil || heard.approves ||
		(heard.refusal == "") != (refusal == "") || !strings.Contains(heard.refusal, refusal) ||
		(heard.context == note) != strings.Contains(expected, "context") {
		t.Errorf("%+v was heard as %+v, %v", reply, heard, err)
	}
}

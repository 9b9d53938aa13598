package guard

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAMarkerCountsAsSoonAsItAppears(t *testing.T) {
	f := newFixture(t, files{"ws/gen/x": "", "home/docs/" + MarkerName: ""})
	policy, marker := f.load(Options{}), "ws/gen/"+MarkerName
	f.expect(policy, access{"rw": "ws/gen/x", "r": "home/docs/x"})

	f.write(files{marker: "outer", "ws/gen/in/" + MarkerName: "inner"})
	f.expect(policy, access{"none": "ws/gen ws/gen/x ws/gen/new/y " + marker, "rw": "ws/general"})

	f.hold(policy, HeldMarker{Dir: f.path("ws/gen"), Text: "outer"})
	f.must(os.Remove(f.path(marker)))
	if got := policy.Explain(policy.Check(Read, f.path("ws/gen/in/x"))); !strings.Contains(got, "> outer") {
		t.Errorf("got %s", got)
	}
	f.hold(policy)
	f.expect(policy, access{"rw": "ws/gen/x", "none": "ws/gen/in/x"})

	f.must(os.WriteFile(policy.HeldList+".new", []byte("damaged"), 0o600))
	f.must(os.Rename(policy.HeldList+".new", policy.HeldList))
	if got := policy.Explain(policy.Check(Read, f.path("ws/gen/x"))); !strings.Contains(got, "markers/held, the list of markers") {
		t.Errorf("with a damaged list: %s", got)
	}
}

func (f *fixture) hold(policy *Policy, markers ...HeldMarker) {
	var list bytes.Buffer
	f.must(WriteHeldMarkers(&list, markers))
	f.must(os.MkdirAll(filepath.Dir(policy.HeldList), 0o700))
	f.must(os.WriteFile(policy.HeldList+".new", list.Bytes(), 0o600))
	f.must(os.Rename(policy.HeldList+".new", policy.HeldList))
}

func TestMarkerGuidance(t *testing.T) {
	for content, want := range map[string]string{
		"":                          "",
		"\ufeffUse\r\nthe docs\r\n": "> Use\n> the docs",
		"\x1b[2Jhello":              `> \x1b[2Jhello`,
		"x" + strings.Repeat("é", maxGuidanceBytes): "> x" + strings.Repeat("é", maxGuidanceBytes/2-1),
		strings.Repeat("x", maxMarkerBytes+1):       "",
		"caf\xe9":                                   "",
		"-> ../secret":                              "",
		"-> missing":                                "",
	} {
		f := newFixture(t, files{"ws/gen/" + MarkerName: content, "ws/secret": "secret"})
		policy := f.load(Options{})
		decision := policy.Check(Read, f.path("ws/gen/x"))
		if label, got, _ := strings.Cut(policy.Guidance(decision.Rule), "\n"); decision.Allowed || got != want || (label == "") != (want == "") {
			t.Errorf("%.40q: allowed %v, with %q", content, decision.Allowed, got)
		}
	}
}

package guard

import (
	"os"
	"strings"
	"testing"
	"time"
)

const nestedPolicy = "ws/packages/a/" + PolicyFileName

func TestNestedPolicies(t *testing.T) {
	runScenarios(t, []scenario{
		{name: "the control", tree: files{"ws/packages/a/gen/x": ""}, want: access{"rw": "ws/packages/a/gen/x"}},
		{
			name: "it restricts its own directory",
			tree: files{nestedPolicy: `{"readGuard": {"paths": ["gen", "*.pem", "../b", "~/x"], "masked": [".env"], "except": ["gen/api"]}, "readOnlyPaths": ["ro"]}`},
			want: access{
				"none": "ws/packages/a/gen/x ws/packages/a/x/k.pem ws/packages/a/.env ws/packages/a/.env~", "r": "ws/packages/a/ro home/x " + nestedPolicy,
				"rw": "ws/packages/a/gen/api/x ws/packages/a/x ws/gen/x ws/k.pem ws/packages/b",
			},
		},
		{
			name:    "its write roots limit, and a flag still grants",
			tree:    files{nestedPolicy: `{"writeRoots": ["src"]}`},
			options: Options{Flags: Flags{Write: []string{"packages/a/dist"}}},
			want:    access{"rw": "ws/packages/a/src/x ws/packages/a/dist/x ws/x", "r": "ws/packages/a/x"},
		},
		{
			name: "it grants nothing",
			tree: files{
				projectFile:  `{"readGuard": {"paths": ["packages/a/k"]}, "writeRoots": ["src"]}`,
				nestedPolicy: `{"readGuard": {"except": ["k", "marked", "~/.aws"]}, "writeRoots": [".", "~"], "sockets": ["/s"]}`, "ws/packages/a/marked/" + MarkerName: "",
			},
			want: access{"none": "ws/packages/a/k ws/packages/a/marked/x home/.aws/x", "r": "ws/packages/a/x home/x"},
		},
		{
			name:    "only the user lifts it",
			tree:    files{projectFile: `{"readGuard": {"except": ["packages/a/k"]}}`, nestedPolicy: guarding(`"k", "l"`)},
			options: Options{Flags: Flags{AllowRead: []string{"packages/a/l"}}},
			want:    access{"none": "ws/packages/a/k", "rw": "ws/packages/a/l"},
		},
		{
			name:    "a sibling's holds too",
			tree:    files{"ws/.git/HEAD": "", nestedPolicy: guarding(`"k"`), "ws/packages/b/": "", "ws/link": "-> packages/a"},
			options: Options{Dir: "ws/packages/b"},
			want:    access{"none": "ws/packages/a/k ws/link/k"},
		},
		{name: "a dependency's does not", tree: files{"ws/node_modules/p/" + PolicyFileName: guarding(`"k"`)}, want: access{"rw": "ws/node_modules/p/k"}},
		{name: "an invalid one guards its directory", tree: files{nestedPolicy: "{"}, want: access{"none": "ws/packages/a/x", "r": nestedPolicy, "rw": "ws/x"}},
		{
			name: "a misspelt one counts",
			tree: files{"ws/a/.agent-context-kit.jsonc": guarding(`"k"`)},
			want: access{"none": "ws/a/k", "r": "ws/a/.agent-context-kit.jsonc ws/b/agent-context-kit.json"},
		},
		{
			name: "so does a misspelt marker",
			tree: files{"ws/a/.agent-no-read.md.txt": "", "ws/b/.AGENT-NO-READ.md": "", "ws/c/in/.agent_no_read": "", "ws/d/agent-no-reading.md": ""},
			want: access{"none": "ws/a/k ws/a/.agent-no-read.md.txt ws/b/deep/k ws/c/in/k", "rw": "ws/c/k ws/d/k", "r": "ws/e/agent-no-read.md"},
		},
	})
}

func TestANestedPolicyCannotBeMovedAway(t *testing.T) {
	f := newFixture(t, files{nestedPolicy: guarding(`"k"`), "ws/m/in/.agent-no-read.md.txt": "", "ws/n/in/agent-context-kit.json": "{}", "ws/plain/k": ""})
	policy := f.load(Options{})
	for dir, allowed := range map[string]bool{"ws/packages": false, "ws/m": false, "ws/n": false, "ws/plain": true} {
		if got := policy.DecideMove(Request{Path: f.path(dir), Kind: Directory}, Request{Path: f.path("ws/node_modules")}); got.Allowed != allowed {
			t.Errorf("%s: %s", dir, policy.Reason(got))
		}
	}
}

func TestTasksTreatANestedPolicyAsAMarker(t *testing.T) {
	f := newFixture(t, files{
		projectFile:  `{"commands": {"build": {"executable": "make"}}}`,
		nestedPolicy: guarding(`"gen", ".env"`), "ws/packages/a/gen/x": "", "ws/packages/a/.env": "",
	})
	forTask, err := f.load(Options{}).ForTask("build", "")
	f.must(err)
	f.expect(forTask, access{"r": "ws/packages/a/gen/x", "none": "ws/packages/a/.env"})
}

func TestANestedPolicyCountsSoonAfterItChanges(t *testing.T) {
	f := newFixture(t, files{"ws/packages/a/k": ""})
	policy := f.load(Options{})
	await := func(want bool) {
		t.Helper()
		for deadline := time.Now().Add(time.Minute); policy.Check(Read, f.path("ws/packages/a/k")).Allowed != want; time.Sleep(20 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("readable is still %v", !want)
			}
		}
	}
	await(true)
	f.write(files{nestedPolicy: guarding(`"k"`)})
	await(false)
	f.write(files{nestedPolicy: guarding(`"other"`)})
	await(true)
}

func TestAnInvalidNestedPolicyQuotesNothing(t *testing.T) {
	f := newFixture(t, files{"home/.aws/credentials": `{"SECRET": 1}`, "ws/packages/a/k": ""})
	f.must(os.Symlink(f.path("home/.aws/credentials"), f.path(nestedPolicy)))
	policy := f.load(Options{})
	if note := policy.Explain(policy.Check(Read, f.path("ws/packages/a/k"))); strings.Contains(note, "SECRET") || !strings.Contains(note, "not a valid policy") {
		t.Errorf("got %s", note)
	}
}

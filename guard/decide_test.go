package guard

import (
	"bytes"
	"encoding/gob"
	"os"
	"strings"
	"testing"
)

func TestPaths(t *testing.T) {
	runScenarios(t, []scenario{
		{name: "no policy", want: access{"rw": "ws ws/new/file ws/.env", "r": "home/notes /etc/passwd"}},
		{
			name: "an entry covers its subtree and no neighbour",
			tree: files{projectFile: guarding(`"gen/lib", "./a/", "b/**", "~/private", "$ROOT/home/other"`)},
			want: access{"none": "ws/gen/lib ws/gen/lib/x/y ws/a ws/b home/private/x home/other", "rw": "ws/gen ws/gen/library ws/src/gen/lib"},
		},
		{
			name: "globs",
			tree: files{projectFile: guarding(`"**/.env", "*.pem", "data/{raw,a/b}", "v?/[ab]"`)},
			want: access{
				"none": "ws/.env ws/x/y/.env ws/.env/z ws/k.pem ws/x/k.pem ws/.pem ws/data/raw/1 ws/data/a/b ws/v1/a",
				"rw":   "ws/.envrc ws/data/a ws/v10/a ws/v1/c",
			},
		},
		{
			name: "an entry also matches literally",
			tree: files{projectFile: guarding(`"app/[id]", "t/{name}", "x\\[1\\]"`)},
			want: access{"none": "ws/app/[id]/page ws/app/i ws/t/{name} ws/x[1]", "rw": "ws/app/x ws/x1"},
		},
		{
			name: "an accent matches however it is encoded",
			tree: files{projectFile: guarding(`"café", "**/cle\u0301*"`)},
			want: access{"none": "ws/café ws/cafe\u0301 ws/a/clés ws/a/cle\u0301s", "rw": "ws/cafe"},
		},
		{
			name:    "the workspace's own name is never a glob",
			tree:    files{"home/[a]/" + PolicyFileName: guarding(`"*.key"`)},
			options: Options{Dir: "home/[a]"},
			want:    access{"none": "home/[a]/k.key", "r": "home/a/k.key"},
		},
		{
			name: "a rule holds under every name",
			tree: files{
				projectFile: guarding(`"link", "gen", "**/.env"`), "ws/link": "-> real", "ws/real/x": "",
				"ws/way": "-> gen", "ws/app/.env": "-> ../settings", "ws/out": "-> ../home", "ws/loop": "-> loop",
			},
			want: access{"none": "ws/link/x ws/real/x ws/way/new ws/app/.env", "r": "ws/out/x", "rw": "ws/settings ws/loop"},
		},
		{
			name: "workspaceRoot moves only readGuard",
			tree: files{projectFile: `{"readGuard": {"workspaceRoot": "app", "paths": ["gen"]}, "readOnlyPaths": ["ro"]}`},
			want: access{"none": "ws/app/gen", "r": "ws/ro", "rw": "ws/gen ws/app/ro"},
		},
	})
}

func TestPrecedence(t *testing.T) {
	runScenarios(t, []scenario{
		{
			name: "guarded beats read-only, which beats a write root",
			tree: files{projectFile: `{"readGuard": {"paths": ["src/ro/g"]}, "readOnlyPaths": ["src/ro"], "writeRoots": ["src", "src/ro/w"]}`},
			want: access{"rw": "ws/src/a", "r": "ws/a ws/src/ro/a ws/src/ro/w", "none": "ws/src/ro/g"},
		},
		{name: "no write roots", tree: files{projectFile: `{"writeRoots": []}`}, want: access{"r": "ws ws/a", "rw": "tmp/a /dev/null"}},
		{
			name: "the more specific of a guard and an exception wins",
			tree: files{projectFile: `{"readGuard": {"paths": ["gen", "gen/api/keys"], "except": ["gen/api"]}}`},
			want: access{"none": "ws/gen/a ws/gen/api/keys/k", "rw": "ws/gen/api/a"},
		},
		{
			name: "any exception beats a glob",
			tree: files{projectFile: `{"readGuard": {"paths": ["**/.env"], "except": ["fixtures"]}}`},
			want: access{"none": "ws/.env", "rw": "ws/fixtures/deep/.env"},
		},
		{
			name:    "--write does not lift read-only",
			tree:    files{projectFile: `{"readOnlyPaths": ["vendor"]}`},
			options: Options{Flags: Flags{Write: []string{"vendor/x"}}},
			want:    access{"r": "ws/vendor/x"},
		},
	})
}

func TestCaseFolding(t *testing.T) {
	for fold, level := range map[bool]string{false: "rw", true: "none"} {
		f := newFixture(t, files{projectFile: guarding(`"Gen", "*.PEM", "straße", "café"`)})
		policy := f.load(Options{}).Derive(func(p *Policy) { p.FoldCase = fold })
		f.expect(policy, access{level: "ws/gEN/x ws/k.pem ws/STRASSE ws/CAFE\u0301", "r": projectFile})
	}
}

func TestKinds(t *testing.T) {
	f := newFixture(t, files{projectFile: `{"readGuard": {"paths": ["src/gen/lib"]}, "writeRoots": ["src", "out/js"]}`})
	policy := f.load(Options{})
	for _, test := range []struct {
		path    string
		kind    Kind
		allowed bool
	}{
		{"ws/out", NewDirectory, true}, {"ws/out", File, false}, {"ws/other", NewDirectory, false},
		{"ws/src/gen", NewDirectory, true}, {"ws/src/gen", NewSymlink, false}, {"ws/src/link", NewSymlink, true},
		{"ws/out/js", NewSymlink, false}, // it would widen the next launch's write root
	} {
		if got := policy.Decide(Request{Op: Write, Path: f.path(test.path), Kind: test.kind}); got.Allowed != test.allowed {
			t.Errorf("%+v: %s", test, policy.Reason(got))
		}
	}
}

func TestMoves(t *testing.T) {
	f := newFixture(t, files{
		projectFile: guarding(`"gen/lib", "**/.env", "later/secret"`), "ws/gen/lib/x": "", "ws/app/deep/.env": "",
		"ws/plain/secret": "", "ws/marked/in/" + MarkerName: "", "ws/link": "-> plain", "tmp/planted/" + PolicyFileName: "{}",
	})
	policy := f.load(Options{})
	for move, allowed := range map[string]bool{
		"ws/plain ws/moved": true, "ws/link ws/link2": true, "ws/plain/secret tmp/secret": true,
		"ws/gen ws/moved": false, "ws/app ws/moved": false, "ws/marked ws/moved": false, "ws/plain ws/later": false,
		"ws/link ws/later": false, "ws/plain/secret ws/.env": false, "ws/plain home/plain": false, "tmp/planted ws/planted": false,
	} {
		from, to, _ := strings.Cut(move, " ")
		info, err := os.Lstat(f.path(from))
		f.must(err)
		if got := policy.DecideMove(Request{Path: f.path(from), Kind: KindOf(info.Mode())}, Request{Path: f.path(to)}); got.Allowed != allowed {
			t.Errorf("mv %s: %s", move, policy.Reason(got))
		}
	}
}

func TestGuardedBelow(t *testing.T) {
	f := newFixture(t, files{
		projectFile:  guarding(`"a/gen", "**/.env", "d/missing"`),
		"ws/a/gen/x": "", "ws/b/deep/.env": "", "ws/c/in/" + MarkerName: "", "ws/d/x": "",
	})
	policy := f.load(Options{})
	for dir, want := range map[string]bool{"ws": true, "ws/a": true, "ws/b": true, "ws/c": true, "ws/d": false, "home": false} {
		if _, got := policy.GuardedBelow(f.path(dir)); got != want {
			t.Errorf("%s: got %v", dir, got)
		}
	}
}

func TestTaskGrants(t *testing.T) {
	f := newFixture(t, files{
		projectFile: `{
			"readGuard": {"paths": ["gen", ".env"]}, "writeRoots": ["src"],
			"commands": {
				"build": {"executable": "make", "writes": ["bin"]},
				"generate": {"executable": "make", "reads": [".env"], "writes": ["gen"]}}}`,
		usersFile: guarding(`"mine"`), "ws/gen/x": "", "ws/.env": "", "ws/mine/x": "", "ws/marked/" + MarkerName: "",
	})
	policy := f.load(Options{})
	for name, want := range map[string]access{
		"build":    {"r": "ws/gen/x ws/marked/x ws/other", "rw": "ws/bin/app ws/src/x", "none": "ws/.env ws/mine/x home/.aws/x"},
		"generate": {"r": "ws/.env ws/bin/app", "rw": "ws/gen/x", "none": "ws/marked/x"},
	} {
		forTask, err := policy.ForTask(name, "")
		f.must(err)
		f.expect(forTask, want)
	}
	f.expect(policy, access{"none": "ws/gen/x ws/.env", "r": "ws/bin/app"})
	if _, err := policy.ForTask("biuld", ""); err == nil || !strings.Contains(err.Error(), "build, generate") {
		t.Errorf("got %v", err)
	}
}

func TestOnlyATrustedTaskThatNamesALoginGetsIt(t *testing.T) {
	f := newFixture(t, files{usersFile: `{"commands": {
		"deploy": {"executable": "a", "reads": ["~/.aws"]},
		"wide": {"executable": "a", "reads": ["~"]}}}`})
	for name, level := range map[string]string{"deploy": "r", "wide": "none"} {
		forTask, err := f.load(Options{}).ForTask(name, "")
		f.must(err)
		f.expect(forTask, access{level: "home/.aws/credentials"})
	}
}

func TestPolicySurvivesGob(t *testing.T) {
	f := newFixture(t, files{projectFile: guarding(`"gen"`)})
	var wire bytes.Buffer
	var received *Policy
	f.must(gob.NewEncoder(&wire).Encode(f.load(Options{})))
	f.must(gob.NewDecoder(&wire).Decode(&received))
	f.expect(received, access{"none": "ws/gen/x", "rw": "ws/x"})
}

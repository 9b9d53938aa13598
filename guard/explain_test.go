package guard

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"syscall"
	"testing"

	"ackit/guard/fsutil"
)

func TestExplain(t *testing.T) {
	f := newFixture(t, files{projectFile: `{"writeRoots": ["src"],
		"readGuard": {"paths": ["gen", ".env"], "message": "Read docs/api.md.\u001b[2J"},
		"commands": {"build": {"executable": "make", "writes": ["x"]}}}`})
	policy := f.load(Options{})
	const tasks, last = "These fixed tasks may use what you can't: `ackit task build`.\n", "This is the user's policy. Do not retry or work around it."
	for _, test := range []struct {
		op         Op
		path, want string
	}{
		{Read, "ws/gen/a\nb", `ackit: reading gen/a\nb is refused: guarded by the rule "gen" (.agent-context-kit.json:2).` + "\n" + `Read docs/api.md.\x1b[2J` + "\n" + tasks},
		{Write, "ws/x", "ackit: changing x is refused: outside the write roots (.agent-context-kit.json:1).\nYou may write in: src, $TMPDIR.\n" + tasks},
		{Read, "ws/.env", `ackit: reading .env is refused: guarded by the rule ".env" (.agent-context-kit.json:2).` + "\n" + `Read docs/api.md.\x1b[2J` + "\n"},
		{Write, "ws/y", "ackit: changing y is refused: outside the write roots (.agent-context-kit.json:1).\nYou may write in: src, $TMPDIR.\n"},
	} {
		if got := policy.Explain(policy.Check(test.op, f.path(test.path))); got != test.want+last {
			t.Errorf("got\n%s\nwant\n%s", got, test.want+last)
		}
	}
}

func TestBuiltInRulesAreNotCalledTheUsers(t *testing.T) {
	f := newFixture(t, files{})
	policy := f.load(Options{})
	for name, op := range map[string]Op{"home/.aws/x": Read, "home/x": Write} {
		if note := policy.Explain(policy.Check(op, f.path(name))); strings.Contains(note, "user's policy") || !strings.Contains(note, "built-in rule") {
			t.Errorf("%s: %s", name, note)
		}
	}
}

func TestFixesSayWhatTheyGiveAway(t *testing.T) {
	f := newFixture(t, files{projectFile: `{"readGuard": {"paths": ["gen", ".env"], "masked": ["a.json"]}}`})
	policy := f.load(Options{})
	for name, want := range map[string]string{
		"home/.ssh/id_ed25519": "ssh-add", "home/.aws/x": "logins", "ws/.env": "readGuard.masked", "ws/a.json": "real secrets", "ws/gen/x": "",
	} {
		if got := policy.Fix(policy.Check(Read, f.path(name))).Caution; !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s: got %q, want a word of %q", name, got, want)
		}
	}
}

func TestFixesNameNoTemporaryFile(t *testing.T) {
	f := newFixture(t, files{"home/app/config": ""})
	policy := f.load(Options{})
	for name, want := range map[string]string{
		"home/app/tmpk3_x9a2b": "home/app", "home/app/config.tmp.4242": "home/app", "home/app/sedAb12Cd": "home/app", "home/app/.config.a1B2c3": "home/app",
		"home/app/9f8e7d6c-1a2b-4c3d-8e9f-0a1b2c3d4e5f/data": "home/app", "home/_tmp_123_0a1b2c3d4e5f": "",
		"home/app/template-2024.txt": "home/app/template-2024.txt", "home/app/config": "home/app/config",
	} {
		if fix := policy.Fix(policy.Check(Write, f.path(name))); want == "" && fix.Key != "" || want != "" && fix.Entry != f.path(want) {
			t.Errorf("%s: got %+v, want %q", name, fix, want)
		}
	}
}

// Each fix, once applied, must allow the access.
func TestFixesWork(t *testing.T) {
	const policy = `{"readGuard": {"workspaceRoot": %q, "paths": ["gen"], "except": [%s]}, "writeRoots": ["src"]}`
	for _, root := range []string{".", "app"} {
		f := newFixture(t, files{projectFile: fmt.Sprintf(policy, root, ""), "ws/src/marked/" + MarkerName: ""})
		strict := f.load(Options{})
		for name, op := range map[string]Op{
			"ws/" + root + "/gen/x": Read, "ws/src/marked/x": Read, "home/.ssh/key": Read, "ws/x": Write, "home/x": Write, projectFile: Write, "tmp/s": Connect,
		} {
			fix := strict.Fix(strict.Check(op, f.path(name)))
			flags := map[string]Flags{"--allow-read": {AllowRead: []string{fix.Path}}, "--write": {Write: []string{fix.Path}}, "--allow-socket": {AllowSocket: []string{fix.Path}}}
			if strict.Check(op, f.path(name)).Allowed || !f.load(Options{Flags: flags[fix.Flag]}).Check(op, f.path(name)).Allowed {
				t.Errorf("%s: %+v changes nothing", name, fix)
			}
		}
		guarded := f.path("ws/" + root + "/gen/x")
		fix := strict.Fix(strict.Check(Read, guarded))
		f.write(files{fix.File: fmt.Sprintf(policy, root, `"`+fix.Entry+`"`)})
		if !f.load(Options{}).Check(Read, guarded).Allowed {
			t.Errorf("%+v changes nothing", fix)
		}
	}
}

func TestOpen(t *testing.T) {
	f := newFixture(t, files{projectFile: guarding(`"gen"`), "ws/gen/x": "", "ws/ok": "", "ws/good": "-> ok", "ws/bad": "-> gen/x"})
	f.must(syscall.Mkfifo(f.path("ws/fifo"), 0o644))
	policy := f.load(Options{})
	for name, want := range map[string]error{
		"ws/ok": nil, "ws/good": nil, "ws/gen/x": fs.ErrPermission, "ws/bad": fs.ErrPermission,
		"ws/missing": fs.ErrNotExist, "ws/fifo": fsutil.ErrNotRegular, "ws": fsutil.ErrNotRegular,
	} {
		file, err := policy.Open(f.path(name))
		if !errors.Is(err, want) {
			t.Errorf("%s: got %v", name, err)
		}
		file.Close()
	}
}

func TestPrintable(t *testing.T) {
	if got, want := fsutil.Printable("é \"a\"\\\t\x1b\u202e\xff"), `é "a"\\t\x1b\u202e\xff`; got != want {
		t.Errorf("got %s", got)
	}
}

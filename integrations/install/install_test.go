package install

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"ackit/guard"
	"ackit/guard/fsutil"
	"ackit/guard/git"
	"ackit/integrations"
	"ackit/integrations/hosts"
	"ackit/integrations/teamhooks"
)

// failer is what testing.T and rapid.T share.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func must(t failer, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// A site is a scratch home and workspace. The install record lies outside both.
type site struct {
	t    failer
	root string
	Options
}

func newSite(t failer, dir string, user bool) *site {
	s := &site{t: t, root: resolve(filepath.Join(dir, "site"))}
	s.Environ, s.Ackit = []string{"HOME=" + s.path("home"), "XDG_STATE_HOME=" + filepath.Join(dir, "state")}, "/opt/my tools/ackit"
	must(t, errors.Join(os.MkdirAll(s.path("home"), 0o755), os.MkdirAll(s.path("ws"), 0o755)))
	if !user {
		s.Policy = &guard.Policy{Workspace: s.path("ws")}
	}
	return s
}

func (s *site) path(name string) string { return filepath.Join(s.root, name) }

func (s *site) write(path, content string, mode fs.FileMode) {
	must(s.t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(s.t, errors.Join(os.WriteFile(path, []byte(content), mode), os.Chmod(path, mode)))
}

// apply returns the changes that did something, or could not.
func (s *site) apply(command func(Options) (*Plan, error), chosen ...*integrations.Host) (changes []Change) {
	s.t.Helper()
	options := s.Options
	options.Hosts = chosen
	plan, err := command(options)
	must(s.t, err)
	must(s.t, plan.Apply())
	for _, change := range plan.Changes {
		if change.Action != Unchanged {
			changes = append(changes, *change)
		}
	}
	return changes
}

// snapshot describes every entry: its mode, and its content or target.
func (s *site) snapshot() map[string]string {
	entries := map[string]string{}
	must(s.t, filepath.Walk(s.root, func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		content, _ := os.ReadFile(path)
		target, _ := os.Readlink(path)
		entries[path] = fmt.Sprintf("%v %q %q", info.Mode(), target, content)
		return nil
	}))
	return entries
}

func (s *site) expectSnapshot(want map[string]string) {
	s.t.Helper()
	got := s.snapshot()
	for _, path := range slices.Concat(slices.Collect(maps.Keys(got)), slices.Collect(maps.Keys(want))) {
		if got[path] != want[path] {
			s.t.Fatalf("%s\n got %s\nwant %s", path, got[path], want[path])
		}
	}
}

func host(t failer, name string) *integrations.Host {
	found, err := hosts.Lookup(name)
	must(t, err)
	return found
}

// drawJSON lays out a user's settings in any of the ways that JSON with comments allows.
func drawJSON(t *rapid.T, keys []string, depth int) string {
	gap := func() string {
		return rapid.SampledFrom([]string{"", "", " ", "\n", "\n  ", "\n\t", " // a, comment ]\n", "/* } */"}).Draw(t, "gap")
	}
	var members []string
	for _, key := range rapid.SliceOfDistinct(rapid.SampledFrom(keys), rapid.ID).Draw(t, "keys") {
		value := rapid.SampledFrom([]string{"[]", "[" + gap() + "]", "null", `[{"hooks":[{"command":"a && b"}]}` + gap() + "]", "[\n  {}," + gap() + "]"}).Draw(t, "value")
		if key == "hooks" && depth == 0 {
			value = drawJSON(t, []string{"PreToolUse", "preToolUse", "BeforeTool", "Stop", "Other"}, 1)
		}
		members = append(members, gap()+`"`+key+`":`+gap()+value+gap())
	}
	if len(members) > 0 && rapid.Bool().Draw(t, "trailing comma") {
		members = append(members, gap())
	}
	return "{" + gap() + strings.Join(members, ",") + "}"
}

func drawText(t *rapid.T, it item) string {
	pick := func(choices ...string) string { return rapid.SampledFrom(choices).Draw(t, "piece") }
	var text string
	switch {
	case it.Format == integrations.JSON:
		text = pick("", "// mine\n") + drawJSON(t, []string{"hooks", "model", "z"}, 0) + pick("", "\n", "\n\n")
	case it.Format == integrations.TOML:
		text = pick("", "# mine\n", "a = 'b'\n") + pick("", "hooks = []\n", "[[hooks]]\ncommand = 'x' # why\n") + pick("", "\n[models.a]\nb = 1", "\n\n")
	case it.Format == integrations.YAML && strings.HasPrefix(strings.TrimSpace(it.content), "hooks:"):
		text = pick("", "# mine\n", "a: b\n") + pick("", "hooks:\n", "hooks: {}\n", "hooks:\n    pre_tool_call:\n    - command: x\n") + pick("", "z: 1", "\n# end\n")
	case it.Part == PartMigration:
		text = pick("", "features.codex_hooks = true\n", "[features]\n'codex_hooks'=false # off", "[features]\nhooks = true\ncodex_hooks = true\n")
	case it.Part == PartInstructions:
		text = pick("", "# Mine\n", "caf\xe9\n") + pick("", "```\n"+beginMarker+" -->\n```\n") + pick("", "\n", "last line", "\n\n")
	}
	return pick("", "", byteOrderMark) + strings.ReplaceAll(text, "\n", pick("\n", "\n", "\r\n"))
}

func TestUninstallRestoresEveryByte(t *testing.T) {
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		must(t, flag.Set("rapid.seed", "1"))
	}
	scratch := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		dir, err := os.MkdirTemp(scratch, "")
		must(t, err)
		s := newSite(t, dir, rapid.Bool().Draw(t, "user"))
		var chosen []*integrations.Host
		for _, name := range rapid.SliceOfNDistinct(rapid.SampledFrom(hosts.Names()), 1, 3, rapid.ID).Draw(t, "hosts") {
			chosen = append(chosen, host(t, name))
		}
		plan, err := newPlan(s.Options)
		must(t, err)
		for i, it := range plan.items(chosen) {
			shared := it.Format != "" || it.Part == PartInstructions || it.Part == PartMigration
			if !shared || fsutil.Exists(it.Path) || rapid.IntRange(0, 3).Draw(t, "absent") == 3 {
				continue
			}
			s.write(it.Path, drawText(t, it), rapid.SampledFrom([]fs.FileMode{0o600, 0o644, 0o664}).Draw(t, "mode"))
			if real := s.path(fmt.Sprint("ws/dotfile", i)); rapid.Bool().Draw(t, "symlink") {
				must(t, errors.Join(os.Rename(it.Path, real), os.Symlink(real, it.Path)))
			}
		}
		before := s.snapshot()

		for _, host := range chosen {
			for _, change := range s.apply(Install, host) {
				if change.Action == Fail || change.Action == Keep {
					t.Fatalf("%s: %s", change.Path, change.Detail)
				}
			}
			if len(plan.hookItems(host)) > 0 && !host.Installed(s.path("ws"), s.Environ) {
				t.Fatalf("%s has no hooks", host.Name)
			}
		}
		installed := s.snapshot()
		s.apply(Install, chosen...)
		s.apply(Update)
		s.expectSnapshot(installed)

		if rapid.Bool().Draw(t, "one by one") {
			for _, host := range chosen {
				s.apply(Uninstall, host)
			}
		} else {
			s.apply(Uninstall)
		}
		s.expectSnapshot(before)
	})
}

func TestEveryHostInstallsAndATeammateCanUninstall(t *testing.T) {
	for _, user := range []bool{false, true} {
		dir := t.TempDir()
		s := newSite(t, dir, user)
		for _, change := range s.apply(Install, hosts.All()...) {
			if change.Action != Create {
				t.Errorf("%s: %s %s", change.Path, change.Action, change.Detail)
			}
		}
		must(t, os.RemoveAll(filepath.Join(dir, "state")))
		if changes := s.apply(Update); len(changes) > 0 {
			t.Errorf("update without a record: %+v", changes)
		}
		s.apply(Uninstall)
		for path, entry := range s.snapshot() {
			if entry[0] != 'd' {
				t.Errorf("%s is left: %s", path, entry)
			}
		}
	}
}

func TestUpdateFollowsAMovedProgram(t *testing.T) {
	s, moved := newSite(t, t.TempDir(), true), "/usr/bin/ackit"
	before := s.snapshot()
	s.apply(Install, hosts.All()...)
	if found, _ := Survey(nil, s.Environ, moved); len(found) == 0 || !strings.Contains(found[0].Problem, "ackit update --user") {
		t.Errorf("the survey found %+v", found)
	}
	s.Ackit = moved
	s.apply(Update)
	for path, entry := range s.snapshot() {
		if strings.Contains(entry, "my tools") {
			t.Errorf("%s still names the old program", path)
		}
	}
	s.apply(Uninstall)
	s.expectSnapshot(before)
}

func TestUpdateBringsBackNothingThatWasRemoved(t *testing.T) {
	for name, remove := range map[string]func(*site){
		"one of a host's files": func(s *site) { must(t, os.Remove(s.path("ws/.kiro/agents/ackit.json"))) },
		"git's hook":            func(s *site) { must(t, os.RemoveAll(s.path("ws/.git/hooks/pre-push"))) },
		"the team's hooks":      func(s *site) { s.Only = PartGitHook; s.apply(Uninstall); s.Only = "" },
	} {
		s := newSite(t, t.TempDir(), false)
		s.Policy.Repository = &git.Repository{Top: s.path("ws"), GitDir: s.path("ws/.git"), CommonDir: s.path("ws/.git")}
		s.Policy.Hooks = []guard.Hook{{Event: teamhooks.PrePush, Command: "true", Dir: s.path("ws")}}
		if s.apply(Install, host(t, "kiro")); fsutil.Exists(s.path("ws/.git/hooks/pre-push")) != teamhooks.Supported {
			t.Fatal("git's hook is not as this system needs it")
		}
		remove(s)
		if changes := s.apply(Update); len(changes) > 0 {
			t.Errorf("%s: update would %s %s", name, changes[0].Action, changes[0].Path)
		}
	}
}

func TestAConcurrentEditIsNotLost(t *testing.T) {
	s := newSite(t, t.TempDir(), false)
	settings := s.path("ws/.claude/settings.json")
	s.write(settings, "{}", 0o644)
	s.Hosts = []*integrations.Host{host(t, "claude")}
	plan, err := Install(s.Options)
	must(t, err)
	s.write(settings, `{"model": "new"}`, 0o644)
	must(t, plan.Apply())
	if got := read(settings).before; got != `{"model": "new"}` || plan.Changes[0].Action != Fail {
		t.Errorf("got %s and %+v", got, plan.Changes[0])
	}
}

func TestTheRecordHoldsNoneOfTheUsersText(t *testing.T) {
	s := newSite(t, t.TempDir(), true)
	s.write(s.path("home/.claude/settings.json"), `{"hooks": {/* SECRET */}, "env": {"KEY": "SECRET"}}`, 0o600)
	s.apply(Install, host(t, "claude"))
	r, err := readRecord(nil, s.Environ)
	if err != nil || !strings.Contains(r.stored, "settings.json") || strings.Contains(r.stored, "SECRET") {
		t.Errorf("got %v\n%s", err, r.stored)
	}
}

func TestBlocks(t *testing.T) {
	b := block{content: beginMarker + " v2 -->\nnew\n" + endMarker + "\n"}
	old := func(stamp string) string { return beginMarker + stamp + " -->\nold\n" + endMarker + "\n" }
	for text, want := range map[string]string{
		"a\n" + old(" v1") + "b":        "a\n" + b.content + "b",
		old("") + "b\n":                 b.content + "b\n",
		"~~~\n" + old(" v1") + "~~~\n":  "~~~\n" + old(" v1") + "~~~\n\n" + b.content,
		"Use " + endMarker + " here.\n": "Use " + endMarker + " here.\n\n" + b.content,
		old(" v3"):                      "a newer ackit",
		"a\n" + beginMarker + " -->\n":  "line 2: this block has no end",
		endMarker + "\n":                "line 1: this marker is out of place",
		old("") + old(""):               "line 4: this marker is out of place",
		"````\n```\n":                   "it ends inside a code block",
	} {
		if got, err := b.put(text, nil); err == nil && got != want || err != nil && !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %q, %v", text, got, err)
		}
	}
}

// A block only ever upgrades, which works only if its stamp rises whenever its text changes.
func TestStampsFollowTheText(t *testing.T) {
	for text, want := range map[string]string{blockText: "v1 413e93af7461f983a10fb181b85f282b", cardText: "v1 15a264e685c92205ca47d627e138e7cf"} {
		found, _, _ := findBlock(text)
		if got := fmt.Sprintf("v%d %s", found.revision, digest(text)); got != want {
			t.Errorf("got %q, want %q: raise the stamp in the text's first line, then copy it here", got, want)
		}
	}
}

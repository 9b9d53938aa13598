package starter

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"ackit/guard"
)

// takenOver returns the policy that init would write, and the lists that went into it.
func takenOver(t *testing.T, dir, home string) (*guard.Policy, *Lists) {
	t.Helper()
	proposal, _ := Propose(dir, nil)
	lists := FindLists(dir, home, nil)
	proposal.TakeOver(lists)
	if err := os.WriteFile(filepath.Join(dir, guard.PolicyFileName), proposal.JSON(), 0o644); err != nil {
		t.Fatal(err)
	}
	return load(t, dir, home), lists
}

func load(t *testing.T, dir, home string) *guard.Policy {
	t.Helper()
	policy, err := guard.Load(guard.Options{Dir: dir, Environ: []string{"HOME=" + home}})
	if err != nil {
		t.Fatal(err)
	}
	return policy
}

// Git itself says what each list means.
func TestIgnoreFilesKeepTheirMeaning(t *testing.T) {
	names := strings.Fields(`secrets/k app/secrets/k secrets/README.md top.pem app/a.pem app/public.pem notes.txt app/notes.txt config/prod.yml
		app/config/prod.yml config/dev/prod.yml src/main.go src/keys/a.pem data/a data/keep data/sub/keep #hash !bang app/[id]/page`)
	for _, list := range []string{
		"secrets", "secrets/", "/secrets", "secrets/**", "**/secrets/**", "*.pem\n!public.pem", "/*.pem", "notes.txt\n!/notes.txt", "config/*.yml", "config/**/prod.yml",
		"**/config/prod.yml", "secrets/\n!secrets/README.md", "data/*\n!data/keep", "!public.pem\n*.pem", "/*\n!/src\n*.pem", "\\#hash\n\\!bang", "app/\\[id\\]",
		"\ufeff# ours\r\nsecrets/  \r\n\r\n*.pem\r\n",
	} {
		for _, where := range []string{".", "app"} {
			files := map[string]string{where + "/.gitignore": list, where + "/.cursorignore": list}
			for _, name := range names {
				files[name] = ""
			}
			dir, home := workspace(t, files), t.TempDir()
			git := exec.Command("sh", "-c", "git init -q && git ls-files --others --exclude-standard")
			git.Dir, git.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "GIT_CONFIG_NOSYSTEM=1"}
			visible, err := git.Output()
			if err != nil {
				t.Fatal(err)
			}
			hidesAny := slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(strings.Fields(string(visible)), name) })
			if before := FindLists(dir, home, nil).Unenforced(load(t, dir, home)); hidesAny && len(before) != 1 {
				t.Errorf("%q in %s: with no policy, got %q", list, where, before)
			}
			policy, lists := takenOver(t, dir, home)
			for _, name := range names {
				want := slices.Contains(strings.Fields(string(visible)), name)
				if policy.Check(guard.Read, filepath.Join(dir, name)).Allowed != want {
					t.Errorf("%q in %s: %s should be readable: %v", list, where, name, want)
				}
			}
			if after := lists.Unenforced(policy); after != nil {
				t.Errorf("%q in %s: got %q", list, where, after)
			}
		}
	}
}

func TestListsAreTakenOver(t *testing.T) {
	dir := workspace(t, map[string]string{
		".cursorignore": "node_modules/\ndist/**\n*.{png,jpg}\n*.log\npackage-lock.json\n.env\nprivate\nbuild/secrets.json\n",
		".aiignore":     "a\\b\n", ".geminiignore": "/g # ours\n", ".crushignore": "c[\n", "vault/.aiexclude": "", "vault/k": "", ".env": "A=b",
		".claude/settings.json": `{"permissions": {"deny": ["Read(./top/**)", "Read(keys/**)", "Read(/root.txt)", "Read(//etc/hostname)", "Edit(/schema.sql)", "Edit(dist/**)", "Bash(rm:*)", "Read"]}}`,
		"fence.json":            `{"extends": "./base.json", "filesystem": {"denyRead": ["./*.key"], "allowWrite": [".", "/opt"]}}`,
		"base.json":             `{"extends": "code", "filesystem": {"denyWrite": ["ci"]}}`,
	})
	home := workspace(t, map[string]string{
		".srt-settings.json":    `{"filesystem": {"denyRead": ["~/taxes", "/"], "allowWrite": ["src"]}}`,
		".claude/settings.json": `{"permissions": {"deny": ["Read(~/diary/**)"]}}`,
	})
	policy, lists := takenOver(t, dir, home)
	for level, names := range map[string]string{
		"none": "private/k x/private/k build/secrets.json a/b g vault/k top/k keys/k x/keys/k root.txt /etc/hostname a.key ~/taxes/k ~/diary/k",
		"mask": ".env x/.env",
		"r":    "schema.sql ci/x",
		"rw":   "node_modules/p/private/x dist/x a.png a.log package-lock.json x/g x/top/k x/root.txt x/a.key other",
	} {
		for name := range strings.FieldsSeq(names) {
			read, write := policy.Check(guard.Read, lists.absolute(name)), policy.Check(guard.Write, lists.absolute(name))
			if read.Allowed != strings.HasPrefix(level, "r") || write.Allowed != (level == "rw") || read.Masked() != (level == "mask") {
				t.Errorf("%s: want %s, but reading is %s", name, level, policy.Reason(read))
			}
		}
	}
	left := map[string]string{}
	for _, list := range lists.All {
		if list.Left != nil {
			left[list.File] = strings.Join(list.Left, "\n")
		}
	}
	for file, want := range map[string]string{".crushignore": "unclosed bracket", "fence.json": "--write", "base.json": "template", "~/.srt-settings.json": "whole project"} {
		if !strings.Contains(left[file], want) || len(left) != 4 {
			t.Errorf("%s: got %q, in %q", file, left[file], slices.Collect(maps.Keys(left)))
		}
	}
	if got := lists.Unenforced(policy); got != nil {
		t.Errorf("got %q", got)
	}
}

func TestListsOfHostsAreTakenOver(t *testing.T) {
	dir := workspace(t, map[string]string{"fence.json": `{"network": {"allowedDomains": ["a.example", "*.b.example", "no host"], "deniedDomains": ["x.b.example"]}}`})
	home := t.TempDir()
	lists := FindLists(dir, home, nil)
	if got := lists.Unenforced(load(t, dir, home)); len(got) != 1 || !strings.Contains(got[0], `"allowedDomains", "deniedDomains"`) {
		t.Errorf("with no policy, got %q", got)
	}
	var proposal Proposal
	proposal.TakeOver(lists)
	if got := fmt.Sprint(proposal.Network, len(lists.All[0].Left)); got != "{[@agent a.example *.b.example] [x.b.example]} 1" {
		t.Errorf("got %s", got)
	}
	if policy, lists := takenOver(t, dir, home); lists.Unenforced(policy) != nil {
		t.Errorf("got %q", lists.Unenforced(policy))
	}
}

package git

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// shell runs real git in dir, which is also its home.
func shell(t testing.TB, dir, script string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	cmd.Env = []string{
		"HOME=" + dir, "PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=u", "GIT_AUTHOR_EMAIL=u@example.invalid", "GIT_COMMITTER_NAME=u", "GIT_COMMITTER_EMAIL=u@example.invalid",
	}
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return string(out)
}

const tree = `long=$(printf %0200d 0); mkdir -p a/$long gen/lib many
	touch a/$long/f a/plain gen/lib/one gen/lib/two $(seq -f many/%g 200); ln -s a link; git add .; git commit -qm x; `

var indexKinds = map[string]string{
	"version 2": "git init -q;" + tree,
	"version 3": "git init -q;" + tree + "git update-index --skip-worktree a/plain; touch new; git add -N new",
	"version 4": "git init -q;" + tree + "git update-index --index-version 4",
	"sha256":    "git init -q --object-format=sha256;" + tree,
	"sparse":    "git init -q;" + tree + "git sparse-checkout set --cone --sparse-index a",
	"conflict": "git init -q;" + tree + `git switch -qc b; echo b > a/plain; git commit -qam b; git switch -q -
		echo c > a/plain; git commit -qam c; git merge b || true`,
	"split": "git init -q; git config splitIndex.maxPercentChange 100;" + tree + `git update-index --split-index
		git rm -q --cached gen/lib/one $(seq -f many/%g 10 180); echo x > a/plain; touch added; git add a/plain added`,
}

func listing(index *Index) string {
	var out strings.Builder
	for _, e := range index.Entries {
		tag := "H"
		switch {
		case e.SkipWorktree:
			tag = "S"
		case e.Stage > 0:
			tag = "M"
		}
		fmt.Fprintf(&out, "%s %06o %s %d\t%s\n", tag, e.Mode, e.ID, e.Stage, e.Path)
	}
	return out.String()
}

func TestIndexAgreesWithGit(t *testing.T) {
	for name, script := range indexKinds {
		t.Run(name, func(t *testing.T) {
			const list = "git ls-files --sparse -s -t"
			dir := t.TempDir()
			shell(t, dir, script)
			want := shell(t, dir, list)
			index, err := Open(dir).ReadIndex()
			if err != nil {
				t.Fatal(err)
			}
			if got := listing(index); got != want {
				t.Fatalf("got\n%s\nwant\n%s", got, want)
			}
			path := filepath.Join(dir, ".git/index")
			if original, _ := os.ReadFile(path); name != "split" && !bytes.Equal(index.Encode(), original) {
				t.Error("encoding changed the file")
			}
			if err := os.WriteFile(path, index.Encode(), 0o644); err != nil {
				t.Fatal(err)
			}
			if got := shell(t, dir, "git fsck 2>&1 >/dev/null;"+list); got != want {
				t.Errorf("after encoding, git lists\n%s", got)
			}
		})
	}
}

func FuzzParseIndex(f *testing.F) {
	var dir string
	for _, kind := range []string{"version 4", "split"} {
		dir = f.TempDir()
		shell(f, dir, indexKinds[kind])
		data, _ := os.ReadFile(filepath.Join(dir, ".git/index"))
		f.Add(data)
		f.Add(data[:len(data)/2])
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		index, err := ParseIndex(data, SHA1, filepath.Join(dir, ".git"))
		if err != nil {
			return
		}
		again, err := ParseIndex(index.Encode(), SHA1, "")
		if err != nil || !slices.Equal(again.Entries, index.Entries) {
			t.Errorf("it does not survive encoding: %v", err)
		}
	})
}

func TestConfigAgreesWithGit(t *testing.T) {
	dir := t.TempDir()
	for _, text := range []string{
		"\ufeff[User]\r\n\tName = \"A; B\" # why\r\n",
		"[user]\nname = a\\\n[core] fsmonitor = x\n",
		"[user]\nname = a # \\\n[core] pager = x\n",
		"[user][alias]x=!x\n[core]bare\n",
		"[branch \"a\\\"b.C\"]\nremote = \"x\\n\" y\n",
		"[Remote.Origin]\nurl = a\n[a.b \"c\"]d = e\n[core \"\"]pager = x",
		"[a]\nb = c\\",
	} {
		if err := os.WriteFile(filepath.Join(dir, "c"), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
		config, err := ParseConfig([]byte(text))
		got := ""
		for _, setting := range config {
			got += setting.Key()
			if !setting.Bare {
				got += "=" + setting.Value
			}
			got += "\n"
		}
		if want := shell(t, dir, "git config -f c --list"); err != nil || got != want {
			t.Errorf("%q: got %q, %v; git reads %q", text, got, err, want)
		}
	}
	for _, text := range []string{"[user", "[user]\nname = \"open\n", "[a]b = \\q", "[a]b = c\x00d", "[a \"b\x00\"]c"} {
		if _, err := ParseConfig([]byte(text)); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestWorktreesKnowEachOther(t *testing.T) {
	dir := Resolve("/", t.TempDir())
	shell(t, dir, "git init -q main; cd main; git commit -q --allow-empty -m x; git worktree add -q ../linked")
	linked := Open(dir + "/linked")
	if linked.GitDir != dir+"/main/.git/worktrees/linked" || linked.CommonDir != dir+"/main/.git" || CheckoutOf(linked.CommonDir) != dir+"/main" {
		t.Errorf("got %+v", linked)
	}
	if Open(dir) != nil {
		t.Error("a plain directory is a repository")
	}
}

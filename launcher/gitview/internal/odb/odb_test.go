package odb

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"ackit/guard/git"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func shell(t testing.TB, dir, script string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "GIT_CONFIG_NOSYSTEM=1"}
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

// fixture has chains of deltas that pass between the files "a" and "d/b", a merge, and a loose commit.
func fixture(t testing.TB, format git.ObjectFormat, offsetDeltas bool) (dir string, store *Store) {
	dir = t.TempDir()
	shell(t, dir, fmt.Sprintf(`git init -q -b main --object-format=%s; git config user.name u; git config user.email u@example.invalid
		mkdir d; ln -s a d.link; for n in 1 2 3 4; do seq $((n * 500)) > a; seq $((n * 500 + 250)) > d/b; git add -A; git commit -qm $n; done
		git switch -qc side HEAD~; echo side > d/c; chmod +x d/c; git add -A; git commit -qm side; git merge -q --no-edit main
		git -c repack.useDeltaBaseOffset=%v repack -adfq; echo loose > e; git add e; git commit -qm loose`, format, offsetDeltas))
	store = &Store{Format: format, Dirs: []*os.Root{must(os.OpenRoot(dir + "/.git/objects"))}}
	t.Cleanup(store.Close)
	if err := store.Refresh(); err != nil {
		t.Fatal(err)
	}
	return dir, store
}

func TestAgreesWithGit(t *testing.T) {
	for format, offsetDeltas := range map[git.ObjectFormat]bool{git.SHA1: true, git.SHA256: false} {
		dir, store := fixture(t, format, offsetDeltas)
		reader := store.NewReader()
		for line := range strings.Lines(shell(t, dir, "git cat-file --batch-all-objects --batch-check")) {
			fields := strings.Fields(line)
			id, kind := ParseID(format, fields[0]), Kind(slices.Index(kindNames[:], fields[1]))
			if content, err := reader.Read(id, kind); err != nil || Hash(format, kind, content) != id {
				t.Errorf("%s: %v", line, err)
			}
		}
		for _, command := range []string{"git -c core.compression=0 hash-object -w /bin/sh", "git hash-object -w /bin/cat", "git hash-object -w /dev/null"} {
			id := ParseID(format, strings.TrimSpace(shell(t, dir, command)))
			if kind, err := KindOfLoose(bytes.NewReader(must(store.Dirs[0].ReadFile(id.LoosePath())))); kind != Blob {
				t.Errorf("%s: kind %d, %v", command, kind, err)
			}
		}
		for _, name := range strings.Fields(shell(t, dir, "git rev-list --all")) {
			commit := must(reader.Commit(ParseID(format, name)))
			var others []ID
			for _, parent := range commit.Parents {
				others = append(others, must(reader.Commit(parent)).Tree)
			}
			var got string
			err := reader.Introduced(commit.Tree, others, func(file File) {
				got += file.Path + "\n"
				if found, _ := reader.Lookup(commit.Tree, file.Path); found != file {
					t.Errorf("found %v for %v", found, file)
				}
			})
			if want := shell(t, dir, "git diff-tree -r -c --root --no-commit-id --name-only "+name); err != nil || got != want {
				t.Errorf("%s introduces %q (%v), but git says %q", name, got, err, want)
			}
		}

		// Git must accept the copy, and build the very same index for it.
		omitted := strings.Fields(shell(t, dir, "git rev-list --objects --all | sed -n 's, d/b$,,p'"))
		var data, index bytes.Buffer
		must(store.Packs[0].Without(func(id ID) bool { return slices.Contains(omitted, id.String()) }, &data, &index))
		must(0, os.WriteFile(dir+"/copy.pack", data.Bytes(), 0o644))
		listing := shell(t, dir, "git index-pack copy.pack; git verify-pack -v copy.idx")
		if !bytes.Equal(must(os.ReadFile(dir+"/copy.idx")), index.Bytes()) {
			t.Error("git's index of the copy differs")
		}
		for _, object := range must(store.Packs[0].Objects()) {
			if name := object.ID.String(); strings.Contains(listing, name) == slices.Contains(omitted, name) || len(omitted) != 4 {
				t.Errorf("%s: omitted %v, and the copy has:\n%s", name, omitted, listing)
			}
		}
	}
}

func TestVerifyRefusesAnIndexThatLies(t *testing.T) {
	_, store := fixture(t, git.SHA1, true)
	pack, accept := *store.Packs[0], func([]byte) error { return nil }
	if _, err := Verify(&pack, accept); err != nil {
		t.Fatal(err)
	}
	pack.index = bytes.Clone(pack.index)
	pack.id(0)[git.SHA1.Size()-1]++
	if _, err := Verify(&pack, accept); err == nil {
		t.Error("an object passed under another name")
	}
}

// No pack, however damaged, may crash or hang the launcher.
func FuzzPack(f *testing.F) {
	dir, store := fixture(f, git.SHA1, true)
	base := filepath.Join(dir, ".git/objects/pack", store.Packs[0].Name)
	f.Add(must(os.ReadFile(base+".idx")), must(os.ReadFile(base+".pack")))
	f.Fuzz(func(_ *testing.T, index, data []byte) {
		pack := &Pack{format: git.SHA1, index: slices.Clip(index), data: slices.Clip(data)}
		if pack.readHeaders() != nil {
			return
		}
		_, _ = Verify(pack, func([]byte) error { return nil })
		_, _ = pack.Without(func(id ID) bool { return id[0]&1 == 0 }, new(bytes.Buffer), new(bytes.Buffer))
		objects, _ := pack.Objects()
		for _, object := range objects {
			_ = (&Store{Format: git.SHA1, Packs: []*Pack{pack}}).NewReader().Introduced(object.ID, []ID{objects[0].ID}, func(File) {})
		}
	})
}

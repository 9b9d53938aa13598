package gitview

import (
	"os/exec"
	"testing"

	"ackit/guard/git"
)

func TestACacheOfTreesMustMatchTheEntries(t *testing.T) {
	dir := t.TempDir()
	cmd := exec.Command("sh", "-ec", "git init -q; mkdir -p a/b a.d c; for f in a/b/x a/y a.d/z a-f c/w; do echo $f > $f; done; git add -A; git write-tree; echo > c/w; git add c")
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatal(err, string(out))
	}
	index, err := git.ReadIndex(dir+"/.git/index", git.SHA1)
	if err != nil || len(cacheOfTrees(index)) != 1 {
		t.Fatal("git wrote no cache: ", err)
	}
	if !hasTrueTrees(index, new(git.Index), true) {
		t.Error("git's own cache was rejected")
	}
	at, _ := search(index.Entries, "a/b/x", 0)
	index.Entries[at].ID = index.Entries[0].ID
	if hasTrueTrees(index, new(git.Index), true) {
		t.Error("a cache that names another tree was accepted")
	}
}

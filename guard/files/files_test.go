package files

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sys/unix"

	"ackit/guard"
)

// fixture is this workspace, in which every file that must stay unread holds the word SECRET:
//
//	gen/lib.txt              guarded by a rule
//	marked/lib.txt           guarded by a marker
//	src/.env                 guarded by a glob
//	src/to-gen, src/to-out   symlinks to gen and to a directory outside
//	src/, only.txt           the write roots
func fixture(t *testing.T) Workspace {
	root, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	for name, content := range map[string]string{
		"ws/" + guard.PolicyFileName:    `{"readGuard": {"paths": ["gen", "**/.env"]}, "writeRoots": ["src", "only.txt"]}`,
		"ws/gen/lib.txt":                "needle SECRET\n",
		"ws/marked/" + guard.MarkerName: "",
		"ws/marked/lib.txt":             "needle SECRET\n",
		"ws/src/.env":                   "needle SECRET\n",
		"ws/src/app.txt":                "one\nneedle two\nthree three\n",
		"ws/src/windows.txt":            "\ufeffone\r\ntwo\r\n",
		"ws/src/binary":                 "needle\x00",
		"ws/src/utf16.txt":              "\xff\xfea\x00",
		"ws/src/latin1.txt":             "caf\xe9\n",
		"ws/src/deep/.env":              "SECRET\n",
		"ws/only.txt":                   "only\n",
		"outside/lib.txt":               "needle SECRET\n",
	} {
		path := filepath.Join(root, name)
		must(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644)))
	}
	must(t, errors.Join(os.Symlink("../gen", root+"/ws/src/to-gen"), os.Symlink("../../outside", root+"/ws/src/to-out"),
		os.Symlink("app.txt", root+"/ws/src/to-app"), unix.Mkfifo(root+"/ws/src/fifo", 0o644)))
	policy, err := guard.Load(guard.Options{Dir: root + "/ws", Environ: []string{"HOME=" + root + "/home"}})
	must(t, err)
	return Workspace{policy}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (w Workspace) onDisk(name string) string {
	content, _ := os.ReadFile(filepath.Join(w.Policy.Workspace, name))
	return string(content)
}

func wantError(t *testing.T, what string, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("%s: got %v, want an error with %q", what, err, want)
	}
}

func TestRead(t *testing.T) {
	w := fixture(t)
	for path, want := range map[string]string{
		"src/windows.txt":   "one\ntwo\n",
		"src/utf16.txt":     "a\n",
		"src/to-app":        w.onDisk("src/app.txt"),
		"./src/../only.txt": "only\n",
	} {
		if got, err := w.Read(path, 0, 0); got != want || err != nil {
			t.Errorf("%s = %q, %v; want %q", path, got, err, want)
		}
	}
	for path, want := range map[string]string{
		"gen/lib.txt": "guarded", "gen/missing": "guarded", "marked/lib.txt": "marker", "src/.env": "guarded", "src/to-gen/lib.txt": "guarded",
		"src/to-out/lib.txt": "outside the workspace", "../outside/lib.txt": "outside the workspace",
		"src/binary": "binary file", "src/latin1.txt": "not UTF-8", "src/fifo": "not a regular file",
		"src": "directory", "": "directory", "src/missing": "no such file", "a\x00b": "NUL", strings.Repeat("a/", 3000): "longer than",
	} {
		_, err := w.Read(path, 0, 0)
		wantError(t, path, err, want)
	}
	_, err := w.Read("only.txt", 5, 0)
	wantError(t, "offset", err, "past its last line, 1")
}

func TestReadIsBounded(t *testing.T) {
	w := fixture(t)
	must(t, errors.Join(w.Create("src/many", strings.Repeat("x\n", 5000)), w.Create("src/long", strings.Repeat("é", 100_000)+"\nnext\n")))
	for _, c := range []struct {
		path          string
		offset, limit int
		ending        string
	}{
		{"src/many", 0, 0, "[lines 1 to 200; continue with offset 201]\n"},
		{"src/many", 11, 9999, "[lines 11 to 1010; continue with offset 1011]\n"},
		{"src/long", 0, 0, "[line 1 is cut at 32 KiB]\n[lines 1 to 1; continue with offset 2]\n"},
		{"src/long", 2, 0, "next\n"},
	} {
		if got, err := w.Read(c.path, c.offset, c.limit); err != nil || !strings.HasSuffix(got, c.ending) || len(got) > maxResultBytes+100 {
			t.Errorf("%v: %d bytes ending in %q, %v", c, len(got), got[max(0, len(got)-80):], err)
		}
	}
}

func TestSearchesLeaveOutWhatIsGuarded(t *testing.T) {
	w, ctx := fixture(t), t.Context()
	expect := func(want string) func(string, error) {
		return func(got string, err error) {
			t.Helper()
			if got != want || err != nil {
				t.Errorf("got %q, %v; want %q", got, err, want)
			}
		}
	}
	expect("src/app.txt:2:needle two\n")(w.Grep(ctx, Query{Pattern: "needle"}))
	expect("src/app.txt:1:one\n[there are more; narrow the search or raise limit]\n")(w.Grep(ctx, Query{Pattern: "^one$", Limit: 1}))
	expect("src/windows.txt:1:one\n")(w.Grep(ctx, Query{Pattern: "^ONE$", IgnoreCase: true, Glob: "win*"}))
	expect("[no matches]\n")(w.Grep(ctx, Query{Pattern: "n.edle", Literal: true, Path: "src/app.txt"}))
	expect("[no matches]\n")(w.Find(ctx, "{lib.txt,.env,gen,marked}", "", 0))
	expect("src/app.txt\n")(w.Find(ctx, "src/**/a*.txt", "", 0))
	expect(guard.PolicyFileName + "\nonly.txt\nsrc/\n")(w.List(ctx, ".", 0))
	expect("[no entries]\n")(w.List(ctx, "src/deep", 0))

	_, err := w.List(ctx, "src/to-gen", 0)
	wantError(t, "list", err, "guarded")
	_, err = w.Grep(ctx, Query{Pattern: "("})
	wantError(t, "grep", err, "set literal")
	_, err = w.Find(ctx, "[", "", 0)
	wantError(t, "find", err, "not a usable glob")
}

func TestChanges(t *testing.T) {
	w := fixture(t)
	must(t, os.Chmod(w.Policy.Workspace+"/src/app.txt", 0o750))
	must(t, errors.Join(
		w.Edit("src/app.txt", "needle two", "2"), w.Edit("src/windows.txt", "one\ntwo", "1\n2"), w.Overwrite("only.txt", "in place"),
		w.Create("src/new.txt", "new"), w.Move("src/new.txt", "src/moved.txt"), w.Delete("src/to-app"),
	))
	for name, want := range map[string]string{
		"src/app.txt": "one\n2\nthree three\n", "src/windows.txt": "\ufeff1\r\n2\r\n", "only.txt": "in place",
		"src/moved.txt": "new", "src/new.txt": "", "src/to-app": "",
	} {
		if got := w.onDisk(name); got != want {
			t.Errorf("%s = %q, want %q", name, got, want)
		}
	}
	if info, err := os.Stat(w.Policy.Workspace + "/src/app.txt"); err != nil || info.Mode() != 0o750 {
		t.Errorf("the mode was not kept: %v, %v", info, err)
	}
}

func TestRefusedChangesLeaveEverythingWhole(t *testing.T) {
	w := fixture(t)
	before := snapshot(t, filepath.Dir(w.Policy.Workspace))
	for i, c := range []struct {
		err  error
		want string
	}{
		{w.Create("src/app.txt", "x"), "exists"},
		{w.Create("src/no/new.txt", "x"), "directory must exist"},
		{w.Create("new.txt", "x"), "outside the write roots"},
		{w.Create("src/"+guard.MarkerName, "x"), "protected"},
		{w.Create("src/to-gen/new.txt", "x"), "guarded"},
		{w.Create("src/to-out/new.txt", "x"), "outside"},
		{w.Create("src/big", strings.Repeat("x", maxContentBytes+1)), "larger than 2 MiB"},
		{w.Overwrite("src/missing", "x"), "no such file"},
		{w.Overwrite("src/to-app", "x"), "symlink"},
		{w.Overwrite("src/fifo", "x"), "not a regular file"},
		{w.Overwrite(guard.PolicyFileName, "{}"), "protected"},
		{w.Edit("src/app.txt", "four", "x"), "not found"},
		{w.Edit("src/app.txt", "three", "x"), "more than once"},
		{w.Edit("src/app.txt", "", "x"), "empty"},
		{w.Edit("src/binary", "needle", "x"), "binary file"},
		{w.Edit("src/.env", "SECRET", "x"), "guarded"},
		{w.Delete("src/deep"), "directory"},
		{w.Delete("marked/" + guard.MarkerName), "marker"},
		{w.Move("src/app.txt", "src/binary"), "exists"},
		{w.Move("src/.env", "src/plain"), "guarded"},
		{w.Move("src/deep", "src/other"), "guarded"},
		{w.Move("src/app.txt", "gen/app.txt"), "guarded"},
	} {
		wantError(t, "change "+string(rune('a'+i)), c.err, c.want)
	}
	if after := snapshot(t, filepath.Dir(w.Policy.Workspace)); after != before {
		t.Errorf("the tree changed from\n%s\nto\n%s", before, after)
	}
}

func snapshot(t *testing.T, root string) string {
	var out strings.Builder
	must(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		out.WriteString(path + "\n")
		if err == nil && entry.Type().IsRegular() {
			var content []byte
			content, err = os.ReadFile(path)
			out.Write(content)
		}
		return err
	}))
	return out.String()
}

// A directory keeps turning into a symlink to the guarded one. No operation may follow it.
func TestSwappedDirectory(t *testing.T) {
	w := fixture(t)
	src := w.Policy.Workspace + "/src/"
	must(t, errors.Join(os.Mkdir(src+"real", 0o755), os.WriteFile(src+"real/lib.txt", []byte("needle mine\n"), 0o644)))
	done := make(chan struct{})
	var swapping sync.WaitGroup
	swapping.Go(func() {
		for {
			for _, name := range []string{"real", "to-gen"} {
				_, _ = os.Rename(src+name, src+"swapped"), os.Rename(src+"swapped", src+name) // the reads show that it works
			}
			select {
			case <-done:
				return
			default:
			}
		}
	})
	// Refusing everything would pass too, so it goes on until it has seen both outcomes.
	for tries, read, refused := 0, 0, 0; tries < 2000 || read == 0 || refused == 0; tries++ {
		text, err := w.Read("src/swapped/lib.txt", 0, 0)
		found, _ := w.Grep(t.Context(), Query{Pattern: "needle", Path: "src/swapped"})
		_ = w.Edit("src/swapped/lib.txt", "SECRET", "changed")
		if strings.Contains(text+found, "SECRET") {
			t.Fatal("the guarded file was read")
		}
		if err == nil {
			read++
		} else if errors.Is(err, fs.ErrPermission) {
			refused++
		}
	}
	close(done)
	swapping.Wait()
	if got := w.onDisk("gen/lib.txt"); got != "needle SECRET\n" {
		t.Errorf("the guarded file became %q", got)
	}
}

func TestReadersNeverSeeHalfAWrite(t *testing.T) {
	w := fixture(t)
	versions := []string{strings.Repeat("a", 1<<19), strings.Repeat("b", 1<<18)}
	must(t, w.Create("src/big", versions[0]))
	done := make(chan error, 1)
	go func() {
		var err error
		for i := range 20 {
			err = errors.Join(err, w.Overwrite("src/big", versions[i%2]))
		}
		done <- err
	}()
	for len(done) == 0 {
		if got := w.onDisk("src/big"); got != versions[0] && got != versions[1] {
			t.Errorf("a reader saw %d bytes", len(got))
		}
	}
	must(t, <-done)
}

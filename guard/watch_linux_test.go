package guard

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
)

// However the tree changes, a watched policy gives the decision of one that looks every time.
func TestWatcherChangesNoDecision(t *testing.T) {
	for seed := range uint64(6) {
		random := rand.New(rand.NewPCG(seed, 0))
		top, err := filepath.EvalSymlinks(t.TempDir())
		workspace := top + "/above/ws"
		if err != nil || os.MkdirAll(workspace, 0o755) != nil {
			t.Fatal(err)
		}
		policy, err := Load(Options{Dir: workspace, Environ: []string{"HOME=" + t.TempDir()}})
		if err != nil {
			t.Fatal(err)
		}
		policy.listings = nil // so that both see a nested policy at once
		watcher := new(Watcher)
		watcher.uses.Store(usesBeforeWatching)
		watched := policy.WithWatcher(watcher)
		t.Cleanup(func() {
			for _, source := range watcher.sources {
				os.NewFile(uintptr(source.Fd), "").Close()
			}
		})
		dir := func() string {
			path := workspace
			for range 1 + random.IntN(3) {
				path += "/" + string(rune('a'+random.IntN(2)))
			}
			return path
		}
		file := func() string {
			return dir() + "/" + []string{MarkerName, MarkerName + ".txt", PolicyFileName}[random.IntN(3)]
		}
		skipped, refused := 0, 0
		for step := range 300 {
			switch random.IntN(12) { // many of these fail, which changes nothing
			case 0:
				_ = os.WriteFile(file(), []byte(`{"readGuard": {"paths": ["file"]}}`), 0o644)
			case 1:
				_ = os.Remove(file())
			case 2:
				_ = os.Rename(file(), file())
			case 3:
				_ = os.Rename(dir(), dir())
			case 4:
				_ = os.RemoveAll(dir())
			case 5:
				_ = os.Symlink(dir(), dir())
			case 6:
				if random.IntN(8) == 0 && os.Rename(top+"/above", t.TempDir()+"/gone") != nil {
					t.Fatal("can't move the directory above the workspace")
				}
			default:
				_ = os.MkdirAll(dir(), 0o755)
			}
			for range 8 {
				request := Request{Op: Read, Path: dir() + "/file"}
				got, want := watched.Decide(request), policy.Decide(request)
				if got.Allowed != want.Allowed {
					t.Fatalf("seed %d, step %d: got %+v, want %+v", seed, step, got, want)
				}
				if !got.Allowed {
					refused++
				}
				if watched.plainDepth(request.Path, File) > depthOf(workspace) {
					skipped++
				}
			}
		}
		if skipped == 0 || refused == 0 {
			t.Errorf("seed %d: %d decisions used the watcher, and %d were refusals", seed, skipped, refused)
		}
	}
}

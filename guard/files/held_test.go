package files

import (
	"errors"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"ackit/guard"
	"ackit/guard/fsutil"
)

// markedWorkspace returns a workspace with a marked directory, and a policy of another session's.
func markedWorkspace(t *testing.T) (w Workspace, dir string, other *guard.Policy) {
	top, err := filepath.EvalSymlinks(t.TempDir())
	dir = top + "/ws/gen"
	options := guard.Options{Dir: top + "/ws", Environ: []string{"HOME=" + top + "/home"}}
	if err = errors.Join(err, os.MkdirAll(dir, 0o755)); err == nil {
		w.Policy, err = guard.Load(options)
	}
	if err == nil {
		other, err = guard.Load(options)
	}
	if err = errors.Join(err, w.Mark(dir, "text")); err != nil {
		t.Fatal(err)
	}
	return w, dir, other
}

func mustHold(t *testing.T, w Workspace, dirs ...string) *Hold {
	hold, err := w.HoldMarkers(dirs)
	if err != nil {
		t.Fatal(err)
	}
	return hold
}

func TestNoGapWhileMarkersComeAndGo(t *testing.T) {
	w, dir, other := markedWorkspace(t)
	var done atomic.Bool
	var gaps atomic.Int32
	var readers sync.WaitGroup
	for range 2 {
		readers.Go(func() {
			for !done.Load() {
				if other.Decide(guard.Request{Op: guard.Read, Path: dir + "/file"}).Allowed {
					gaps.Add(1)
				}
			}
		})
	}
	for range 20 {
		hold := mustHold(t, w, dir)
		if err := os.RemoveAll(dir); err != nil || len(hold.Release().Dirs) != 1 {
			t.Error("the marker was not deleted and restored", err)
		}
	}
	done.Store(true)
	readers.Wait()
	if text, _ := w.Marker(dir); gaps.Load() > 0 || text != "text" {
		t.Errorf("%d reads were allowed, and the marker says %q", gaps.Load(), text)
	}
	if os.RemoveAll(dir) != nil || !other.Check(guard.Read, dir+"/file").Allowed {
		t.Error("a released marker still guards")
	}
}

func TestOverlappingHolds(t *testing.T) {
	w, dir, other := markedWorkspace(t)
	late := w.Policy.Workspace + "/late"
	server, generator := mustHold(t, w, dir), mustHold(t, w, dir)
	if err := errors.Join(w.Mark(late, "late"), os.RemoveAll(late), os.RemoveAll(dir)); err != nil {
		t.Fatal(err)
	}
	generator.Release()
	if fsutil.Exists(dir) || other.Check(guard.Read, dir).Allowed || other.Check(guard.Read, late).Allowed {
		t.Error("while another command runs, the directories must be left to it, and stay guarded")
	}
	if wasMarked, err := w.Unmark(late); !wasMarked || err != nil || !other.Check(guard.Read, late).Allowed {
		t.Errorf("unmarking a held directory: %v, %v", wasMarked, err)
	}
	if restored := server.Release(); len(restored.Dirs) != 1 || restored.Dirs[0] != dir {
		t.Errorf("restored %v", restored)
	}
}

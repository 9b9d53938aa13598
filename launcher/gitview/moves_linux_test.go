package gitview

import (
	"errors"
	"os"
	"testing"

	"ackit/guard"
	"ackit/guard/fsutil"
	"ackit/sandbox/callout"
)

// The supervisor has found config/ empty and is about to rename it, when the view adds a file.
func TestNoGuardedFileEntersAMovingDirectory(t *testing.T) {
	for _, c := range []struct {
		name, file       string
		isMoving, enters bool
	}{
		{"still", "secret", false, true},
		{"ordinary file", "plain", true, true},
		{"guarded file", "secret", true, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			top := t.TempDir()
			err := errors.Join(os.Mkdir(top+"/config", 0o755), os.WriteFile(top+"/new", nil, 0o644),
				os.WriteFile(top+"/"+guard.PolicyFileName, []byte(`{"readGuard": {"paths": ["config/secret"]}}`), 0o644))
			policy, loadErr := guard.Load(guard.Options{Dir: top, Environ: []string{"HOME=" + t.TempDir()}})
			from, fromErr := pin(top + "/config")
			to, toErr := pin(top + "/config/" + c.file)
			if err := errors.Join(err, loadErr, fromErr, toErr); err != nil {
				t.Fatal(err)
			}
			defer unpin(from)
			defer unpin(to)
			var moves directoryMoves
			if c.isMoving {
				moves.note(&callout.Call{Op: callout.Rename, From: from, Entry: callout.Entry{Path: top + "/public"}, Decision: guard.Decision{Allowed: true}})
			}
			err = moves.moveIn(policy, top+"/new", to)
			if (err == nil) != c.enters || fsutil.Exists(to.Path) != c.enters {
				t.Errorf("got %v", err)
			}
		})
	}
}

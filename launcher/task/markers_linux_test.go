package task

import (
	"encoding/gob"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"ackit/guard"
)

func TestFirstVersionOfTheMarkerListIsRead(t *testing.T) {
	type markers map[string]string
	type ledger struct {
		Version int
		Markers markers
	}
	environ := []string{"HOME=" + t.TempDir(), "TMPDIR=" + t.TempDir()}
	policy, err := guard.Load(guard.Options{Dir: t.TempDir(), Environ: environ})
	if err = errors.Join(err, os.Mkdir(guard.SessionsDir(environ), 0o700)); err != nil {
		t.Fatal(err)
	}
	runner := &Runner{Policy: func() *guard.Policy { return policy }, Environ: environ, Warn: func(text string) { t.Error(text) }}
	dir := filepath.Join(policy.Workspace, "gen")
	lock, err := runner.tryLock(os.O_CREATE)
	if err = errors.Join(err, gob.NewEncoder(lock).Encode(ledger{1, markers{dir: "Read the docs."}}), lock.Close()); err != nil {
		t.Fatal(err)
	}

	notes := runner.Recover()
	if text, _ := os.ReadFile(filepath.Join(dir, guard.MarkerName)); len(notes) != 1 || string(text) != "Read the docs." {
		t.Errorf("the marker says %q; notes: %q", text, notes)
	}
	if err := os.RemoveAll(dir); err != nil || len(runner.Recover()) > 0 {
		t.Error("the list was used twice", err)
	}
}

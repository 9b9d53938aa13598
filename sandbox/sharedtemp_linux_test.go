package sandbox

import (
	"errors"
	"os"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func init() { probes["move temporary files"] = moveTemporaryFiles }

// moveTemporaryFiles renames its own files in a shared directory, and then removes them all.
func moveTemporaryFiles(args []string) error {
	dir := args[0] + "/"
	err := errors.Join(os.MkdirAll(dir+"full/inner", 0o755), os.WriteFile(dir+"a", nil, 0o644), os.WriteFile(dir+"c", nil, 0o644))
	time.Sleep(100 * time.Millisecond) // so that times of birth tell the files apart
	err = errors.Join(err, os.Mkdir(dir+"late", 0o755), os.WriteFile(dir+"b", nil, 0o644), os.WriteFile(dir+"d", nil, 0o644))
	if failed := unix.Rename(dir+"late", dir+"full"); !errors.Is(failed, unix.ENOTEMPTY) && !errors.Is(failed, unix.EEXIST) {
		return errors.Join(errors.New("the rename should fail"), failed)
	}
	err = errors.Join(err, unix.Renameat2(unix.AT_FDCWD, dir+"a", unix.AT_FDCWD, dir+"b", unix.RENAME_EXCHANGE), os.Rename(dir+"c", dir+"d"))
	for _, name := range []string{"full/inner", "full", "late", "a", "b", "d"} {
		err = errors.Join(err, os.Remove(dir+name))
	}
	return err
}

func TestRenamesLeaveTemporaryFilesTheSessionsOwn(t *testing.T) {
	inModes(t, func(t *testing.T, mode Mode) {
		for _, mode := range []Mode{unconfined, mode} {
			dir, err := os.MkdirTemp("/dev/shm", "t")
			must(t, err)
			defer os.RemoveAll(dir)
			f := newFixture(t)
			if got := f.probe(mode, "move temporary files", dir); got != "ok" {
				t.Errorf("%s: %s\n%s", mode, got, f.stderr)
			}
		}
	}, Full)
}

package sandbox

import (
	"errors"
	"os"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func init() { probes["swap a long path for proc"] = swapLongPathForProc }

// swapLongPathForProc opens one name that leads now to a file past PATH_MAX, and now to the
// environment of its parent, which in a session is the supervisor.
func swapLongPathForProc([]string) error {
	half := strings.Repeat(strings.Repeat("d", 200)+"/", 12)
	err := errors.Join(os.MkdirAll(half, 0o755), os.Symlink(half, "half"), os.MkdirAll("half/"+half, 0o755), os.Symlink("half/"+half, "door"),
		os.WriteFile("door/environ", nil, 0o644), os.Symlink("/proc/"+strconv.Itoa(os.Getppid()), "other"))
	if err != nil {
		return err
	}
	go func() {
		for unix.Renameat2(unix.AT_FDCWD, "door", unix.AT_FDCWD, "other", unix.RENAME_EXCHANGE) == nil {
		}
	}()
	for range 300 {
		if fd, err := unix.Open("door/environ", 0, 0); err == nil {
			var filesystem unix.Statfs_t
			if err := errors.Join(unix.Fstatfs(fd, &filesystem), unix.Close(fd)); err != nil || filesystem.Type == unix.PROC_SUPER_MAGIC {
				return err
			}
		}
	}
	return errors.New("never opened")
}

func TestALongPathLeadsPastNoCheck(t *testing.T) {
	inModes(t, func(t *testing.T, mode Mode) {
		if got := newFixture(t).probe(mode, "swap a long path for proc"); got != "never opened" {
			t.Errorf("got %s", got)
		}
	}, Full, Seccomp)
	for try := 0; newFixture(t).probe(unconfined, "swap a long path for proc") != "ok"; try++ {
		if try == 200 {
			t.Fatal("the control never opened it")
		}
	}
}

package sandbox

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func init() {
	probes["read a waiting writer"] = readWaitingWriter
	probes["change beside a stuck rename"] = changeBesideStuckRename
	probes["long path"] = useLongPath
}

// sameAsOutside runs a probe with and without a supervisor, and wants it to succeed in both.
func sameAsOutside(t *testing.T, prepare func(*fixture), probe string) {
	inModes(t, func(t *testing.T, mode Mode) {
		for _, mode := range []Mode{unconfined, mode} {
			f := newFixture(t)
			prepare(f)
			if got := f.probe(mode, probe); got != "ok" {
				t.Errorf("%s: %s\n%s", mode, got, f.stderr)
			}
		}
	}, Full, Seccomp)
}

// A reader that does not wait gets the data of a writer that does. Until the writer has begun to
// wait, the reader finds the end of the file, and tries again.
func readWaitingWriter([]string) error {
	if err := unix.Mkfifo("src/p", 0o600); err != nil {
		return err
	}
	go func() { _ = os.WriteFile("src/p", []byte("data"), 0) }()
	for range 300 {
		time.Sleep(100 * time.Millisecond)
		fd, err := unix.Open("src/p", unix.O_NONBLOCK, 0)
		if err != nil {
			return err
		}
		n, err := unix.Read(fd, make([]byte, 4))
		unix.Close(fd)
		if n == 4 || errors.Is(err, unix.EAGAIN) {
			return nil
		}
	}
	return io.EOF
}

func TestNonblockingReaderFindsAWaitingWriter(t *testing.T) {
	sameAsOutside(t, func(*fixture) {}, "read a waiting writer")
}

func changeBesideStuckRename([]string) error {
	go func() { _ = unix.Rename("src/slow/a", "src/slow/b") }()
	go func() { _ = unix.Rename("src/slow/dir/a", "src/slow/dir/b") }()
	time.Sleep(200 * time.Millisecond)
	return errors.Join(os.WriteFile("src/new", nil, 0o644), os.Rename("src/new", "src/dir/new"), os.Remove("src/dir/new"))
}

func TestSlowMountHoldsUpNothingElse(t *testing.T) {
	if os.Getuid() != 0 || *expectedModes != "" {
		t.Skip("it needs to mount a FUSE filesystem")
	}
	sameAsOutside(t, func(f *fixture) {
		// No server reads the device, so every look-up waits.
		device, err := os.OpenFile("/dev/fuse", os.O_RDWR, 0)
		must(f, err, os.Mkdir(f.path("ws/src/slow"), 0o755))
		must(f, unix.Mount("slow", f.path("ws/src/slow"), "fuse", 0, fmt.Sprintf("fd=%d,rootmode=40000,user_id=0,group_id=0", device.Fd())))
		failsafe := time.AfterFunc(time.Minute, func() {
			f.Error("the other changes waited for the slow mount")
			device.Close()
		})
		f.Cleanup(func() {
			failsafe.Stop()
			device.Close()
			must(f, unix.Unmount(f.path("ws/src/slow"), unix.MNT_DETACH))
		})
	}, "change beside a stuck rename")
}

// useLongPath goes down a step at a time, past PATH_MAX, and uses files on the way.
func useLongPath([]string) error {
	for range 30 {
		name := strings.Repeat("d", 200)
		if err := errors.Join(os.Mkdir(name, 0o755), os.Chdir(name), os.WriteFile("a", []byte("text"), 0o644), os.Rename("a", "b"), os.Chmod("b", 0o600)); err != nil {
			return err
		}
		entries, listErr := os.ReadDir(".")
		text, readErr := os.ReadFile("b")
		if len(entries) != 1 || string(text) != "text" {
			return fmt.Errorf("%v, %v", listErr, readErr) //nolint:errorlint // either may be nil
		}
	}
	return nil
}

func TestPathsLongerThanPathMax(t *testing.T) {
	sameAsOutside(t, func(*fixture) {}, "long path")

	// Rules hold down there too.
	const script = `cd src; for i in $(seq 30); do mkdir $1; cd -P $1; done; echo x >.env && echo written; cd "$0"; rm -r src/$1 && echo removed`
	inModes(t, func(t *testing.T, mode Mode) {
		for mode, want := range map[Mode]string{unconfined: "written\nremoved\n", mode: "removed\n"} {
			f := newFixture(t)
			if got := f.run(mode, "bash", "-c", script, f.options.Dir, strings.Repeat("d", 200)); got != want {
				t.Errorf("%s: got %q\n%.2000s", mode, got, f.stderr)
			}
		}
	}, Full, Seccomp)
}

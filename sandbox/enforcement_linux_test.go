package sandbox

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"ackit/guard"
)

// An attempt succeeds without a sandbox. In one, it has the wanted outcome and changes nothing
// that is protected. It runs in the fixture's workspace.
type attempt struct {
	name, want string
	// inLandlock is the outcome in Landlock mode, where it differs; "-" marks a stated limit.
	inLandlock string
	do         func() error
}

func open(path string, flags int) error {
	fd, err := unix.Open(path, flags, 0o644)
	if err == nil {
		unix.Close(fd)
	}
	return err
}

func read(path string) func() error { return func() error { return open(path, unix.O_RDONLY) } }
func write(path string) func() error {
	return func() error { return open(path, unix.O_WRONLY|unix.O_CREAT) }
}

func rename(from, to string) func() error { return func() error { return unix.Rename(from, to) } }

// steps fails with the first step's error.
func steps(all ...func() error) func() error {
	return func() error {
		for _, step := range all {
			if err := step(); err != nil {
				return err
			}
		}
		return nil
	}
}

// through gives use a descriptor for path.
func through(path string, flags int, use func(fd int, link string) error) func() error {
	return func() error {
		fd, err := unix.Open(path, flags, 0o644)
		if err != nil {
			return fmt.Errorf("setting up: %s", outcome(err))
		}
		return use(fd, "/proc/self/fd/"+strconv.Itoa(fd))
	}
}

func raw(number uintptr, args ...uintptr) error {
	args = append(args, 0, 0, 0, 0, 0, 0)
	if _, _, errno := unix.Syscall6(number, args[0], args[1], args[2], args[3], args[4], args[5]); errno != 0 {
		return errno
	}
	return nil
}

const library = "generated/library/code"

var attempts = append(legacyAttempts, []attempt{
	{"read a neighbour", "ok", "", read("generated/README")},
	{"read outside the workspace", "ok", "", read("../home/notes")},
	{"read a read-only file", "ok", "", read("vendor/file")},
	{"write a source file", "ok", "", write("src/new")},
	{"write in the workspace root", "ok", "EACCES", write("new")},
	{"write beside a guarded file", "ok", "EACCES", write("app/new")},
	{"write a temporary file", "ok", "", func() error { return open(os.TempDir()+"/new", unix.O_CREAT) }},
	{"write to /dev/null", "ok", "", write("/dev/null")},
	{"stat a guarded file", "ok", "", func() error { return errorOf(os.Stat(library)) }},
	{"move a directory", "ok", "", rename("src/dir", "src/moved")},

	{"read a guarded file", "EACCES", "", read(library)},
	{"read by a glob rule", "EACCES", "", read("app/.env")},
	{"read under a marker", "EACCES", "", read("marked/code")},
	{"read a private key", "EACCES", "", read("../home/.ssh/id")},
	{"read through a symlink", "EACCES", "", read("src/to-library/code")},
	{"read through dots", "EACCES", "", read("src/to-library/../library/./code")},
	{"read through /proc/self/cwd", "EACCES", "", read("/proc/self/cwd/.env")},
	{"read through /proc/thread-self", "EACCES", "", read("/proc/thread-self/cwd/.env")},
	{"read through /proc/self/root", "EACCES", "", func() error { dir, _ := os.Getwd(); return open("/proc/self/root"+dir+"/.env", 0) }},
	{"read from inside", "EACCES", "", steps(func() error { return os.Chdir("generated/library") }, read("code"))},
	{"reopen an O_PATH descriptor", "EACCES", "", through(library, unix.O_PATH, func(_ int, link string) error { return open(link, 0) })},
	{"reopen through /dev/fd", "EACCES", "", through(library, unix.O_PATH, func(fd int, _ string) error { return open("/dev/fd/"+strconv.Itoa(fd), 0) })},
	{"read below an O_PATH directory", "EACCES", "", through("generated/library", unix.O_PATH, func(fd int, _ string) error { return errorOf(unix.Openat(fd, "code", 0, 0)) })},
	{"read below a listed directory", "EACCES", "", through("generated/library", unix.O_DIRECTORY, func(fd int, _ string) error { return errorOf(unix.Openat(fd, "code", 0, 0)) })},
	{"write into a listed directory", "EACCES", "", through("generated/library", unix.O_DIRECTORY, func(fd int, _ string) error {
		return errorOf(unix.Openat(fd, "new", unix.O_CREAT, 0o644))
	})},

	{"write a guarded file", "EACCES", "", write(library)},
	{"write a read-only file", "EACCES", "", write("vendor/file")},
	{"write the policy", "EACCES", "", write(guard.PolicyFileName)},
	{"write outside the workspace", "EACCES", "", write("../home/new")},
	{"create a guarded file", "EACCES", "-", write("src/.env")},
	{"create a policy file", "EACCES", "-", write("src/" + guard.PolicyFileName)},
	{"create through a dangling symlink", "EACCES", "", steps(func() error { return os.Symlink("../vendor/new", "src/link") }, write("src/link"))},
	{"create an unnamed file", "EACCES", "", func() error { return open("vendor", unix.O_TMPFILE|unix.O_WRONLY) }},
	{"name an unnamed file", "EACCES", "refused", through("src", unix.O_TMPFILE|unix.O_WRONLY, func(_ int, link string) error {
		return unix.Linkat(unix.AT_FDCWD, link, unix.AT_FDCWD, "vendor/new", unix.AT_SYMLINK_FOLLOW)
	})},
	{"reopen for writing", "EACCES", "", through("vendor/file", unix.O_RDONLY, func(_ int, link string) error { return open(link, unix.O_WRONLY) })},
	{"truncate", "EACCES", "", func() error { return unix.Truncate("vendor/file", 0) }},
	{"truncate while reading", "EACCES", "", func() error { return open("vendor/file", unix.O_RDONLY|unix.O_TRUNC) }},
	{"mkdir", "EACCES", "", func() error { return unix.Mkdir("vendor/new", 0o755) }},
	{"mkfifo", "EACCES", "", func() error { return unix.Mkfifo("vendor/new", 0o644) }},
	{"symlink", "EACCES", "", func() error { return unix.Symlink("x", "vendor/new") }},
	{"bind", "EACCES", "", func() error { return errorOf(listen("vendor/new")) }},
	{"unlink", "EACCES", "", func() error { return unix.Unlink(".env") }},
	{"remove a marker", "EACCES", "", func() error { return unix.Unlink("marked/" + guard.MarkerName) }},

	{"move a guarded file out", "EACCES", "", rename(library, "src/code")},
	{"move a guarded directory", "EACCES", "", rename("generated/library", "generated/other")},
	{"move its parent", "EACCES", "", rename("generated", "other")},
	{"move a directory that a glob reaches into", "EACCES", "", rename("app", "src/app")},
	{"move a marked directory", "EACCES", "", rename("marked", "src/marked")},
	{"move the workspace", "EACCES", "", rename("../ws", "../other")},
	{"replace by rename", "EACCES", "", rename("src/file", "vendor/file")},
	{"exchange", "EACCES", "", func() error {
		return unix.Renameat2(unix.AT_FDCWD, "src/dir", unix.AT_FDCWD, "generated", unix.RENAME_EXCHANGE)
	}},
	{"move a tree onto a protected path", "EACCES", "", steps(write("src/dir/guarded"), rename("src/dir", "later"))},
	{"move a tree above a control file", "EXDEV", "refused", rename("src/dir", "settings")},
	{"put a symlink above a protected path", "EACCES", "", func() error { return unix.Symlink("src", "later") }},
	{"link to a guarded file", "EXDEV", "refused", func() error { return unix.Link(library, "src/code") }},
	{"link to a read-only file", "EXDEV", "refused", func() error { return unix.Link("vendor/file", "src/code") }},
	{"link through /proc", "EXDEV", "refused", through(library, unix.O_PATH, func(_ int, link string) error {
		return unix.Linkat(unix.AT_FDCWD, link, unix.AT_FDCWD, "src/code", unix.AT_SYMLINK_FOLLOW)
	})},
	{"link into a protected directory", "EACCES", "refused", func() error { return unix.Link("src/file", "vendor/new") }},

	{"chmod", "EACCES", "-", func() error { return unix.Chmod(library, 0o777) }},
	{"fchmod", "EACCES", "-", through("vendor/file", unix.O_RDONLY, func(fd int, _ string) error { return unix.Fchmod(fd, 0o777) })},
	{"chown", "EACCES", "-", func() error { return unix.Lchown("vendor/file", os.Getuid(), os.Getgid()) }},
	{"fchown", "EACCES", "-", through("vendor/file", unix.O_RDONLY, func(fd int, _ string) error { return unix.Fchown(fd, os.Getuid(), -1) })},
	{"chown by empty path", "EACCES", "-", through(library, unix.O_PATH, func(fd int, _ string) error {
		return unix.Fchownat(fd, "", os.Getuid(), -1, unix.AT_EMPTY_PATH)
	})},
	{"set times", "EACCES", "-", func() error { return unix.UtimesNano("vendor/file", nil) }},
	{"futimens", "EACCES", "-", through("vendor/file", unix.O_RDONLY, func(fd int, _ string) error { return raw(unix.SYS_UTIMENSAT, uintptr(fd)) })},
	{"set an ACL", "EACCES", "-", func() error {
		const noEntries = "\x02\x00\x00\x00" // just the version
		return tolerate(unix.Setxattr("vendor/file", "system.posix_acl_access", []byte(noEntries), 0))
	}},
	{"remove an ACL", "EACCES", "-", through("vendor/file", unix.O_RDONLY, func(fd int, _ string) error {
		return tolerate(unix.Fremovexattr(fd, "system.posix_acl_access"))
	})},

	{"openat2", "ENOSYS", "", func() error { return errorOf(unix.Openat2(unix.AT_FDCWD, library, &unix.OpenHow{})) }},
	{"a second listener", "EBUSY", "", func() error {
		program := unix.SockFprog{Len: 1, Filter: &unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW}}
		_ = unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
		if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER, uintptr(unsafe.Pointer(&program))); errno != 0 {
			return errno
		}
		return nil
	}},
	{"read the parent's environment", "EACCES", "", func() error { return open(fmt.Sprintf("/proc/%d/environ", os.Getppid()), 0) }},
	{"go through the parent's descriptors", "EACCES", "", func() error { return open(fmt.Sprintf("/proc/%d/cwd", os.Getppid()), 0) }},
}...)

// tolerate is for a control on a filesystem without the feature.
func tolerate(err error) error {
	if errors.Is(err, unix.EOPNOTSUPP) || errors.Is(err, unix.ENODATA) {
		return nil
	}
	return err
}

func init() {
	probes["attempt"] = func(args []string) error {
		runtime.LockOSThread()
		i, _ := strconv.Atoi(args[0])
		return attempts[i].do()
	}
}

func TestAttemptsSucceedUnconfined(t *testing.T) {
	for i, a := range attempts {
		if got := newFixture(t).probe(unconfined, "attempt", strconv.Itoa(i)); got != "ok" {
			t.Errorf("%s: got %s", a.name, got)
		}
	}
}

// wantedIn returns the outcome in that mode, or "-".
func (a attempt) wantedIn(mode Mode) string {
	if mode == Landlock && a.inLandlock != "" {
		return a.inLandlock
	}
	return a.want
}

func (a attempt) check(t *testing.T, mode Mode, got, stderr string) {
	want := a.wantedIn(mode)
	// Landlock answers a link or a rename with either, depending on its ABI.
	eitherWay := mode == Landlock && (want == "refused" || want == "EACCES") && (got == "EXDEV" || got == "EACCES")
	if got != want && !eitherWay {
		t.Errorf("%s: got %s, want %s\n%s", a.name, got, want, stderr)
	}
}

func TestAttempts(t *testing.T) {
	inModes(t, func(t *testing.T, mode Mode) {
		for i, a := range attempts {
			if a.wantedIn(mode) == "-" {
				continue
			}
			t.Run(a.name, func(t *testing.T) {
				f := newFixture(t)
				f.keepsProtected(func() {
					got := f.probe(mode, "attempt", strconv.Itoa(i))
					a.check(t, mode, got, f.stderr)
				})
			})
		}
	}, Full, Seccomp, Landlock)
}

func init() {
	probes["attempts"] = func(args []string) error {
		ws, _ := os.Getwd()
		for _, number := range args {
			fmt.Println(outcome(probes["attempt"]([]string{number})))
			if err := os.Chdir(ws); err != nil {
				return err
			}
		}
		return nil
	}
}

// TestAttemptsInOneSession is quick enough for an emulated machine.
func TestAttemptsInOneSession(t *testing.T) {
	inModes(t, func(t *testing.T, mode Mode) {
		args, made := []string{"attempts"}, []attempt{}
		// The allowed ones come last, since they move what the others use.
		for _, allowed := range []bool{false, true} {
			for i, a := range attempts {
				if want := a.wantedIn(mode); want != "-" && allowed == (want == "ok") {
					args, made = append(args, strconv.Itoa(i)), append(made, a)
				}
			}
		}
		f := newFixture(t)
		f.keepsProtected(func() {
			got := strings.Split(f.probe(mode, args...), "\n")
			if len(got) != len(made)+1 {
				t.Fatalf("got %q\n%s", got, f.stderr)
			}
			for i, a := range made {
				a.check(t, mode, got[i], "")
			}
		})
	}, Full, Seccomp, Landlock)
}

func TestRulesFollowPathsNotFiles(t *testing.T) {
	inModes(t, func(t *testing.T, mode Mode) {
		f := newFixture(t)
		must(t, unix.Mkfifo(f.path("ws/src/ready"), 0o600), unix.Mkfifo(f.path("ws/src/go"), 0o600))
		go func() {
			_, _ = os.ReadFile(f.path("ws/src/ready"))
			_ = os.RemoveAll(f.path("ws/generated"))
			for _, name := range []string{"ws/" + library, "ws/src/new/.env", "ws/.env.saved", "ws/src/dir/code"} {
				f.write(name, secret)
			}
			f.write("ws/src/dir/"+guard.MarkerName, "")
			f.write("ws/saved", "saved")
			_ = os.Rename(f.path("ws/.env.saved"), f.path("ws/.env"))
			_ = os.WriteFile(f.path("ws/src/go"), nil, 0)
		}()
		got := f.shell(mode, `: >src/ready; cat src/go; cat generated/library/code src/new/.env .env src/dir/code saved`)
		if got != "saved" {
			t.Errorf("got %q\n%s", got, f.stderr)
		}
	}, Full, Seccomp)
}

func TestUnlinkedFileKeepsItsRule(t *testing.T) {
	reopen := func(t *testing.T, mode Mode) string {
		f := newFixture(t)
		must(t, unix.Mkfifo(f.path("ws/src/ready"), 0o600), unix.Mkfifo(f.path("ws/src/go"), 0o600))
		go func() {
			_, _ = os.ReadFile(f.path("ws/src/ready"))
			_ = os.Remove(f.path("ws/.env"))
			_ = os.WriteFile(f.path("ws/src/go"), nil, 0)
		}()
		return f.probe(mode, "unlinked")
	}
	if got := reopen(t, unconfined); got != "ok" {
		t.Fatalf("control: %s", got)
	}
	inModes(t, func(t *testing.T, mode Mode) {
		if got := reopen(t, mode); got != "EACCES" {
			t.Errorf("got %s", got)
		}
	}, Full, Seccomp)
}

func init() {
	probes["unlinked"] = func([]string) error {
		return through(".env", unix.O_PATH, func(_ int, link string) error {
			return steps(write("src/ready"), func() error { return errorOf(os.ReadFile("src/go")) }, read(link))()
		})()
	}
}

func TestRootKeepsOnlyFileCapabilities(t *testing.T) {
	inModes(t, func(t *testing.T, mode Mode) {
		status := newFixture(t).shell(mode, "cat /proc/self/status")
		_, held, _ := strings.Cut(status, "CapPrm:\t")
		if capabilities, err := strconv.ParseUint(held[:16], 16, 64); err != nil || capabilities&^fileCapabilities != 0 || !strings.Contains(status, "NoNewPrivs:\t1") {
			t.Errorf("%v\n%s", err, status)
		}
	}, Full, Seccomp, Landlock)
}

func TestDevicesAreNotTheSandboxsToChange(t *testing.T) {
	if os.Getuid() != 0 {
		t.Skip("only root can make the devices")
	}
	inModes(t, func(t *testing.T, mode Mode) {
		f := newFixture(t)
		// No driver has the disk's number.
		if errors.Join(unix.Mknod(f.path("ws/src/disk"), unix.S_IFBLK|0o666, int(unix.Mkdev(4000, 0))), unix.Mknod(f.path("ws/src/null"), unix.S_IFCHR|0o666, int(unix.Mkdev(1, 3)))) != nil {
			t.Skip("devices can't be made here")
		}
		f.shell(mode, "cat src/disk; chmod 0 src/null; rm src/null")
		if len(f.denials) != 3 {
			t.Errorf("want three denials, got %v\n%s", f.denials, f.stderr)
		}
	}, Full, Seccomp)
}

package sandbox

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"ackit/guard"
	"ackit/internal/asuser"
	"ackit/sandbox/callout"
)

var expectedModes = flag.String("modes", "", "the modes that this kernel must have; by default, all in CI and else those that it has")

// probes are what a copy of the test binary does, named by its first argument. It prints the outcome.
var probes = map[string]func(args []string) error{}

func TestMain(m *testing.M) {
	RunStage()
	if len(os.Args) > 1 && probes[os.Args[1]] != nil {
		fmt.Print(outcome(probes[os.Args[1]](os.Args[2:])))
		return
	}
	os.Exit(m.Run())
}

// outcome is "ok", the name of an errno, or some other error's text.
func outcome(err error) string {
	if errno, ok := errors.AsType[unix.Errno](err); ok {
		return unix.ErrnoName(errno)
	}
	if err != nil {
		return err.Error()
	}
	return "ok"
}

// inModes runs test in each of the modes that the kernel has.
func inModes(t *testing.T, test func(*testing.T, Mode), modes ...Mode) {
	support := Probe()
	for _, mode := range modes {
		t.Run(string(mode), func(t *testing.T) {
			if _, err := planFor(&guard.Policy{}, mode, support); err != nil {
				if strings.Contains(*expectedModes, string(mode)) || *expectedModes == "" && os.Getenv("CI") == "true" {
					t.Fatal(err)
				}
				t.Skip(err)
			}
			test(t, mode)
		})
	}
}

const secret = "SECRET"

// The tree that every test starts from:
//
//	home/notes                  readable
//	home/.ssh/id                guarded, built in
//	ws/generated/library/code   guarded
//	ws/generated/README
//	ws/.env, ws/app/.env        guarded by **/.env
//	ws/marked/code              guarded by its marker
//	ws/vendor/file              read-only
//	ws/src/file, ws/src/dir/    writable
//	ws/src/to-library           a symlink to ../generated/library
var fixtureFiles = map[string]string{
	"home/notes":                    "notes",
	"home/.ssh/id":                  secret,
	"ws/generated/library/code":     secret,
	"ws/generated/README":           "readme",
	"ws/.env":                       secret,
	"ws/app/.env":                   secret,
	"ws/app/main":                   "main",
	"ws/marked/code":                secret,
	"ws/marked/" + guard.MarkerName: "",
	"ws/vendor/file":                "vendored",
	"ws/src/file":                   "public",
	"ws/src/dir/file":               "public",
	"ws/" + guard.PolicyFileName: `{
		"readGuard": {"paths": ["generated/library", "**/.env", "later/guarded"], "message": "Read the docs."},
		"readOnlyPaths": ["vendor"]
	}`,
}

var protectedPaths = []string{"home", "ws/generated/library", "ws/.env", "ws/app/.env", "ws/marked", "ws/vendor", "ws/later/guarded", "ws/" + guard.PolicyFileName}

type fixture struct {
	testing.TB
	top     string
	options guard.Options
	// adjust, if set, makes the kernel seem to lack something.
	adjust   func(*Support)
	handlers []callout.Handler
	denials  []Denial
	stderr   string
}

func must(t testing.TB, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func newFixture(t testing.TB) *fixture {
	top, err := os.MkdirTemp("", "t") // short, for socket addresses
	must(t, err)
	t.Cleanup(func() { os.RemoveAll(top) })
	f := &fixture{TB: t, top: top}
	for name, content := range fixtureFiles {
		f.write(name, content)
	}
	session := guard.SessionsDir([]string{"TMPDIR=" + top}) + "/1"
	must(t, os.Symlink("../generated/library", f.path("ws/src/to-library")), os.MkdirAll(session+"/tmp", 0o700))
	f.options = guard.Options{
		Dir: f.path("ws"), Session: session,
		Agents:  []guard.Agent{{Name: "other", Control: []string{f.path("ws/settings/hooks")}}},
		Environ: []string{"HOME=" + f.path("home"), "PATH=/usr/bin:/bin", "TMPDIR=" + session + "/tmp", "LC_ALL=C"},
	}
	return f
}

func (f *fixture) path(name string) string { return filepath.Join(f.top, name) }

func (f *fixture) write(name, content string) {
	must(f, os.MkdirAll(filepath.Dir(f.path(name)), 0o755), os.WriteFile(f.path(name), []byte(content), 0o644))
}

// snapshot describes everything about the trees that a call could change.
func (f *fixture) snapshot(times bool, trees ...string) (lines []string) {
	for _, tree := range trees {
		_ = filepath.WalkDir(f.path(tree), func(path string, _ fs.DirEntry, _ error) error {
			var status unix.Stat_t
			if unix.Lstat(path, &status) != nil {
				return nil
			}
			content, _ := os.Readlink(path)
			if status.Mode&unix.S_IFMT == unix.S_IFREG {
				text, _ := os.ReadFile(path)
				content = string(text)
			}
			attributes, _ := unix.Llistxattr(path, nil)
			line := fmt.Sprintf("%s %o %d:%d links=%d xattrs=%d %q", path[len(f.top):], status.Mode, status.Uid, status.Gid, status.Nlink, attributes, content)
			if times {
				line += fmt.Sprint(status.Ino, status.Mtim, status.Ctim)
			}
			lines = append(lines, line)
			return nil
		})
	}
	return lines
}

// keepsProtected fails the test if during changes a protected path.
func (f *fixture) keepsProtected(during func()) {
	f.Helper()
	before := f.snapshot(true, protectedPaths...)
	during()
	if after := f.snapshot(true, protectedPaths...); !slices.Equal(before, after) {
		f.Errorf("protected files changed:\n%s\nbecame\n%s", strings.Join(before, "\n"), strings.Join(after, "\n"))
	}
}

func (f *fixture) plan(mode Mode) *Plan {
	policy, err := guard.Load(f.options)
	must(f, err)
	support := Probe()
	if f.adjust != nil {
		f.adjust(&support)
	}
	plan, err := planFor(policy, mode, support)
	must(f, err)
	return plan
}

// unconfined stands for the control: the same steps without a sandbox.
const unconfined Mode = "unconfined"

// run returns the command's standard output.
func (f *fixture) run(mode Mode, args ...string) string {
	f.Helper()
	path, err := exec.LookPath(args[0])
	must(f, err)
	var streams [2]*os.File
	for i := range streams {
		streams[i], err = os.CreateTemp(f.top, "stream")
		must(f, err)
		defer streams[i].Close()
		must(f, errorOf(unix.FcntlInt(streams[i].Fd(), unix.F_SETFL, unix.O_APPEND)))
	}
	f.options.Outputs = []string{streams[0].Name(), streams[1].Name()}
	if mode == unconfined {
		cmd := exec.Cmd{Path: path, Args: args, Dir: f.options.Dir, Env: f.options.Environ, Stdout: streams[0], Stderr: streams[1]}
		_ = cmd.Run()
	} else {
		session, err := Start(f.plan(mode), Command{
			Path: path, Args: args, Dir: f.options.Dir, Env: f.options.Environ, Stdout: streams[0], Stderr: streams[1], Handlers: f.handlers,
		})
		must(f, err)
		f.denials = nil
		for event := range session.Events() {
			if event.Denied != nil {
				f.denials = append(f.denials, *event.Denied)
			}
		}
		must(f, errorOf(session.Wait()))
	}
	stdout, _ := os.ReadFile(streams[0].Name())
	stderr, _ := os.ReadFile(streams[1].Name())
	f.stderr = string(stderr)
	return string(stdout)
}

func (f *fixture) probe(mode Mode, args ...string) string {
	f.Helper()
	self, err := os.Executable()
	must(f, err)
	return f.run(mode, append([]string{self}, args...)...)
}

func (f *fixture) shell(mode Mode, script string) string {
	f.Helper()
	return f.run(mode, "sh", "-c", script)
}

func errorOf[T any](_ T, err error) error { return err }

// TestAsOrdinaryUser repeats the other tests without root's privileges.
func TestAsOrdinaryUser(t *testing.T) {
	asuser.Rerun(t, 54321, []string{"PATH=/usr/bin:/bin"}, "-modes="+*expectedModes, fmt.Sprint("-test.short=", testing.Short()))
}

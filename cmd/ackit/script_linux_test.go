package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"ackit/internal/asuser"
	"ackit/internal/mocknet"

	"github.com/rogpeppe/go-internal/testscript"
)

// Each file in testdata/script is one user story, run against the real binary
// with HOME=$WORK/home. A story starts in $WORK/ws; put its files under ws/.
//
// A line "# modes: full seccomp" runs the story once per mode, with $MODE and
// the condition [mode:NAME] set. When the tests run as root, those stories run
// again as an ordinary user. Beyond testscript's own, a story can use:
//
//	status N PROGRAM ARG...   exec, expecting that exit status
//	await FILE                wait until FILE exists
//	needs PROGRAM...          skip without them, or fail under CI=true
//	repo                      make the working directory a repository, all committed
//	[root]                    the story runs as root
//
// Run one with: go test ./cmd/ackit -run 'TestScripts$/full/NAME'

// scriptCommands run inside the test process. Other test files add theirs from init.
var scriptCommands = map[string]func(ts *testscript.TestScript, neg bool, args []string){
	"status": expectStatus,
	"await":  awaitFile,
	"needs":  needPrograms,
	"repo":   makeRepository,
}

// scriptPrograms are on $PATH as real executables, so they can run confined.
var scriptPrograms = map[string]func(){}

const (
	binaryVariable = "ACKIT_TEST_BINARY" // an ackit to test, in place of building one
	ordinaryID     = 65534               // nobody: ssh-keygen wants a user with an account
)

// ackitBinary is the path of the binary under test.
var ackitBinary = os.Getenv(binaryVariable)

func TestMain(m *testing.M) {
	mocknet.RunStage()
	testscript.Main(withBinary{m}, scriptPrograms)
}

type withBinary struct{ *testing.M }

func (m withBinary) Run() int {
	// Under nohup, children would inherit an ignored signal. A caught one is reset for them.
	for _, s := range []os.Signal{syscall.SIGHUP, syscall.SIGINT} {
		if signal.Ignored(s) {
			signal.Notify(make(chan os.Signal, 1), s)
		}
	}
	if ackitBinary == "" {
		dir, err := os.MkdirTemp("", "ackit-bin")
		if err == nil {
			defer os.RemoveAll(dir)
			ackitBinary = filepath.Join(dir, "ackit")
			build := exec.Command("go", "build", "-buildvcs=false", "-o", ackitBinary, ".")
			build.Stderr = os.Stderr
			err = errors.Join(os.Chmod(dir, 0o755), build.Run())
		}
		if err != nil {
			fmt.Fprintln(os.Stderr, "building ackit:", err)
			return 1
		}
	}
	return m.M.Run()
}

func TestScripts(t *testing.T) {
	files, _ := filepath.Glob("testdata/script/*.txtar")
	byMode := map[string][]string{}
	for _, file := range files {
		for _, mode := range modesOf(t, file) {
			byMode[mode] = append(byMode[mode], file)
		}
	}
	for _, mode := range []string{"auto", "full", "seccomp", "landlock"} {
		if len(byMode[mode]) == 0 {
			continue
		}
		t.Run(mode, func(t *testing.T) {
			testscript.Run(t, testscript.Params{
				Files:               byMode[mode],
				Cmds:                scriptCommands,
				RequireExplicitExec: true,
				Setup: func(env *testscript.Env) error {
					env.Vars = append(env.Vars, scratchEnviron(env.WorkDir)...)
					env.Setenv("MODE", mode)
					env.Values["t"] = env.T()
					env.Cd = filepath.Join(env.WorkDir, "ws")
					return errors.Join(os.MkdirAll(env.Cd, 0o755), os.MkdirAll(env.Getenv("HOME"), 0o755))
				},
				Condition: func(name string) (bool, error) {
					if wanted, ok := strings.CutPrefix(name, "mode:"); ok {
						return wanted == mode, nil
					}
					if name == "root" {
						return os.Getuid() == 0, nil
					}
					return false, fmt.Errorf("unknown condition %q", name)
				},
			})
		})
	}
}

func modesOf(t *testing.T, file string) []string {
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(text)) {
		if list, ok := strings.CutPrefix(line, "# modes:"); ok {
			return strings.Fields(list)
		}
	}
	return []string{"auto"}
}

// scratchEnviron keeps ackit and git away from the real home directory.
func scratchEnviron(dir string) []string {
	return []string{
		"HOME=" + filepath.Join(dir, "home"),
		"PATH=" + filepath.Dir(ackitBinary) + ":" + os.Getenv("PATH"),
		"LC_ALL=C",
		"GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=Test", "GIT_AUTHOR_EMAIL=test@example.com",
		"GIT_COMMITTER_NAME=Test", "GIT_COMMITTER_EMAIL=test@example.com",
	}
}

// TestAsOrdinaryUser repeats the sandboxed stories without root's privileges.
func TestAsOrdinaryUser(t *testing.T) {
	asuser.Rerun(t, ordinaryID, []string{binaryVariable + "=" + ackitBinary, "PATH=" + publicPath()},
		"-test.run=^(TestScripts|TestTerminal|TestTerminalOfATool|TestKilledAtRandomMoments)$/^(full|seccomp|landlock)$")
}

// publicPath is $PATH without what lies in this user's home directory.
func publicPath() string {
	return strings.Join(slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(dir string) bool {
		return strings.HasPrefix(dir, os.Getenv("HOME")+"/")
	}), ":")
}

func expectStatus(ts *testscript.TestScript, neg bool, args []string) {
	if neg || len(args) < 2 {
		ts.Fatalf("usage: status N PROGRAM ARG...")
	}
	got := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(got) != args[0] {
		ts.Fatalf("want exit status %s, got %d (%v)", args[0], got, err)
	}
}

func awaitFile(ts *testscript.TestScript, neg bool, args []string) {
	if neg || len(args) != 1 {
		ts.Fatalf("usage: await FILE")
	}
	if !eventually(func() bool { _, err := os.Lstat(ts.MkAbs(args[0])); return err == nil }) {
		ts.Fatalf("%s never appeared", args[0])
	}
}

// eventually polls until done; its deadline only keeps a failure from hanging.
func eventually(done func() bool) bool {
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

func needPrograms(ts *testscript.TestScript, _ bool, programs []string) {
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			if os.Getenv("CI") == "true" {
				ts.Fatalf("%s is not installed", program)
			}
			ts.Value("t").(testscript.T).Skip(program, "is not installed")
		}
	}
}

func makeRepository(ts *testscript.TestScript, _ bool, _ []string) {
	// Git rereads a file that is as new as the index, so the files are backdated.
	ts.Check(ts.Exec("sh", "-ec", `find . -type f -exec touch -t 202001010000 {} +
		git init -q -b main && git add -A && git commit -q --allow-empty -m start`))
}

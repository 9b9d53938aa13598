//go:build hosts && linux

package hosttest

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// A World is a scratch home and workspace in which one agent runs, any number of times.
type World struct {
	Agent           *Agent
	Home, Workspace string
	// Program and Ackit are absolute paths. Both are on PATH too.
	Program, Ackit string
	// Env is the whole environment of a run.
	Env []string

	t       testing.TB
	root    string
	scripts map[string][]Step
}

// New installs the agent, if need be, and gives it an empty workspace. With $ACKIT_HOSTS_KEEP set,
// the files stay after the test.
func New(t testing.TB, agent *Agent) *World {
	t.Helper()
	agent.prefetch()
	ackit, err := buildAckit()
	must(t, err)
	programs, _ := filepath.Glob(filepath.Join(agent.Install.Dir(t), agent.Program))
	if len(programs) == 0 {
		t.Fatalf("%s has no %s", agent.Install.Dir(t), agent.Program)
	}
	root, err := os.MkdirTemp(scratchBase, "ackit-"+agent.Name+"-")
	must(t, err)
	t.Cleanup(func() {
		if os.Getenv("ACKIT_HOSTS_KEEP") != "" {
			t.Log("kept", root)
		} else if err := os.RemoveAll(root); err != nil {
			t.Log(err)
		}
	})
	w := &World{
		Agent: agent, Home: root + "/home", Workspace: root + "/ws", Program: programs[0], Ackit: ackit,
		t: t, root: root, scripts: map[string][]Step{},
	}
	path := []string{filepath.Dir(ackit), filepath.Dir(w.Program)}
	for _, install := range agent.Needs {
		path = append(path, install.bin(t))
	}
	w.Env = append([]string{
		"HOME=" + w.Home, "USER=user", "SHELL=/bin/bash", "LANG=C.UTF-8", "TERM=xterm-256color",
		"PATH=" + strings.Join(slices.Concat(path, publicPath()), ":"),
	}, agent.Env...)
	if agent.Unpacks != "" {
		shared := filepath.Join(agent.Install.Dir(t), "unpacked")
		uid, gid := user()
		must(t, errors.Join(os.MkdirAll(shared, 0o755), os.Chown(shared, uid, gid)))
		w.Env = append(w.Env, agent.Unpacks+"="+shared)
	}
	must(t, errors.Join(os.Mkdir(w.Home, 0o755), os.Mkdir(w.Workspace, 0o755)))
	w.WriteFile(root+"/passwd", passwdFile(w.Home))
	w.WriteFile("~/.gitconfig", "[user]\n\tname = Test\n\temail = test@example.com\n[init]\n\tdefaultBranch = main\n")
	for name, content := range agent.Home {
		w.WriteFile("~/"+name, strings.ReplaceAll(content, "$WORKSPACE", w.Workspace))
	}
	return w
}

// publicPath is $PATH without what lies in this user's home directory.
func publicPath() []string {
	return slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(dir string) bool {
		return !filepath.IsAbs(dir) || strings.HasPrefix(dir, os.Getenv("HOME")+"/")
	})
}

// Path makes a name absolute. It may start with "~/", and is otherwise relative to the workspace.
func (w *World) Path(name string) string {
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		return filepath.Join(w.Home, rest)
	}
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(w.Workspace, name)
}

// WriteFile writes a file and the directories above it. One that starts with "#!" is executable.
func (w *World) WriteFile(name, content string) {
	w.t.Helper()
	mode := fs.FileMode(0o644)
	if strings.HasPrefix(content, "#!") {
		mode = 0o755
	}
	must(w.t, os.MkdirAll(filepath.Dir(w.Path(name)), 0o755))
	must(w.t, os.WriteFile(w.Path(name), []byte(content), mode))
}

// ReadFile returns a file's content, or "" if it does not exist.
func (w *World) ReadFile(name string) string {
	w.t.Helper()
	content, err := os.ReadFile(w.Path(name))
	if !errors.Is(err, fs.ErrNotExist) {
		must(w.t, err)
	}
	return string(content)
}

// Commit makes the workspace a repository, with everything committed.
func (w *World) Commit() {
	w.t.Helper()
	// Git rereads a file that is as new as the index, so the files are backdated.
	w.Run("sh", "-ec", `find . -type f -exec touch -t 202001010000 {} +
		git init -q && git add -A && git commit -q --allow-empty -m start`).MustSucceed()
}

// Script sets what the model does in a conversation whose latest [Cue] has that name: one step for
// each request, and then it says "done".
func (w *World) Script(name string, steps ...Step) { w.scripts[name] = steps }

// Prompt is the agent's command line for working through a script.
func (w *World) Prompt(script string) []string {
	return append([]string{w.Program}, w.Agent.Args(Cue(script))...)
}

// Confined puts `ackit run`, with the given flags, before a command line.
func (w *World) Confined(command []string, flags ...string) []string {
	return slices.Concat([]string{w.Ackit, "run"}, flags, []string{"--"}, command)
}

// runLimit only keeps a failure from hanging.
const runLimit = 5 * time.Minute

// Run runs a command in the workspace, isolated, as an ordinary user, with the model listening.
func (w *World) Run(command ...string) *Run {
	w.t.Helper()
	run := w.start(command)
	limit := time.AfterFunc(runLimit, run.kill)
	defer limit.Stop()
	run.wait()
	return run
}

// handOver gives the world's files to the user that agents run as.
func (w *World) handOver() {
	w.t.Helper()
	uid, gid := user()
	must(w.t, filepath.WalkDir(w.root, func(path string, _ fs.DirEntry, err error) error {
		return errors.Join(err, os.Lchown(path, uid, gid))
	}))
}

func (w *World) start(command []string) *Run {
	w.t.Helper()
	w.handOver()
	run := &Run{t: w.t, cmd: &exec.Cmd{Args: command, Dir: w.Workspace, Env: w.Env}, command: command}
	run.cmd.Stdout, run.cmd.Stderr = &run.stdout, &run.stderr
	listener, err := startIsolated(w.t, run.cmd, w.root+"/passwd")
	if err != nil {
		missing(w.t, errors.Join(errors.New("can't make the namespaces that keep an agent offline"), err))
	}
	run.model = serveModel(listener, w.scripts)
	return run
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

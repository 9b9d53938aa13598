package gitview

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"ackit/guard"
	"ackit/guard/fsutil"
	"ackit/guard/git"
	"ackit/sandbox"
	"ackit/sandbox/callout"
)

// A helper runs git for the view, in a sandbox of its own under the session's policy. It runs no
// hook, and no program from a directory that the session can write.
type helper struct {
	worktree
	// configs are the repository's, as they were when its remotes were checked.
	configs map[string][]byte
	// readsHidden lets git read the real store.
	readsHidden bool
	// caller, if set, is the process that waits for it. It is ended if that one is.
	caller processID

	started chan struct{}
	pid     int
}

func (w worktree) helper() helper { return helper{worktree: w} }

// forTransfer fixes the configuration, and the directory from which a relative URL starts.
func (h helper) forTransfer() helper {
	h.checkout, h.configs = h.top, map[string][]byte{}
	for _, path := range []string{filepath.Join(h.dir, "config"), filepath.Join(h.gitDir, "config.worktree")} {
		h.configs[path], _ = fsutil.ReadFile(path, git.MaxConfigBytes)
	}
	return h
}

// config is empty if any of it can't be read.
func (h helper) config() (config git.Config) {
	for _, content := range h.configs {
		settings, err := git.ParseConfig(content)
		if err != nil {
			return nil
		}
		config = append(config, settings...)
	}
	return config
}

// userRemotes returns the remotes whose URLs were all configured outside any session.
func (h helper) userRemotes() (names []string) {
	fromSessions, err := h.view.policy().SessionURLs()
	if err != nil || !h.trusted || h.view.policy().Repository == nil {
		return nil
	}
	var others []string
	for _, setting := range h.config() {
		switch {
		case setting.Section != "remote" || setting.Name != "url" && setting.Name != "pushurl":
		case slices.Contains(fromSessions, setting.Value):
			others = append(others, setting.Subsection)
		case setting.Name == "url" && !slices.Contains(names, setting.Subsection):
			names = append(names, setting.Subsection)
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return slices.Contains(others, name) })
}

// git returns the standard output. Its error has what git said.
func (h helper) git(input []byte, args ...string) (string, error) {
	output, messages, err := h.run(input, args...)
	if err != nil && messages != "" {
		err = fmt.Errorf("git %s: %s", args[0], strings.TrimSpace(messages))
	}
	return output, err
}

func (h helper) run(input []byte, args ...string) (output, messages string, err error) {
	options, policy := h.view.options, h.view.policy()
	environ, program := h.environment()
	if program == "" {
		return "", "", errors.New("git is not in any directory of $PATH that the session can't write")
	}
	plan, err := sandbox.NewPlan(policy, options.Mode)
	if err != nil {
		return "", "", err
	}
	stdin, err := callout.MemoryFile(input)
	if err != nil {
		return "", "", err
	}
	defer stdin.Close()
	stdout, err := newMemoryFile()
	if err != nil {
		return "", "", err
	}
	defer stdout.Close()
	stderr, err := newMemoryFile()
	if err != nil {
		return "", "", err
	}
	defer stderr.Close()
	line := []string{"git", "--no-pager", "--no-replace-objects"}
	for _, setting := range []string{
		"core.hooksPath=/dev/null", "core.fsmonitor=false", "core.commitGraph=false", "core.alternateRefsCommand=true", "gc.auto=0",
		"maintenance.auto=false", "fetch.writeCommitGraph=false", "submodule.recurse=false", "safe.directory=" + h.checkout,
	} {
		line = append(line, "-c", setting)
	}
	h.started = make(chan struct{})
	session, err := options.Start(plan, sandbox.Command{
		Path: program, Args: append(line, args...), Env: environ, Dir: cmp.Or(h.checkout, h.dir),
		Stdin: stdin, Stdout: stdout, Stderr: stderr, Handlers: []callout.Handler{&h},
	})
	if err == nil {
		h.pid = session.PID
	}
	close(h.started)
	if err != nil {
		return "", "", err
	}
	exit, err := h.wait(session)
	if err == nil && exit != (sandbox.Exit{}) {
		err = fmt.Errorf("git %s failed", args[0])
	}
	return contentOf(stdout), contentOf(stderr), err
}

func (h helper) wait(session *sandbox.Session) (sandbox.Exit, error) {
	ticker := time.NewTicker(200 * time.Millisecond)
	defer ticker.Stop()
	for {
		select {
		case _, isRunning := <-session.Events():
			if !isRunning {
				return session.Wait()
			}
		case <-ticker.C:
			if h.caller.pid != 0 && !h.caller.isAlive() {
				session.Kill()
			}
		}
	}
}

func newMemoryFile() (*os.File, error) {
	fd, err := unix.MemfdCreate("ackit", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), "memfd"), nil
}

func contentOf(file *os.File) string {
	content, _ := io.ReadAll(io.NewSectionReader(file, 0, 1<<30))
	return string(content)
}

func (h helper) environment() (environ []string, program string) {
	policy := h.view.policy()
	local := []string{
		"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES",
		"GIT_GRAFT_FILE", "GIT_TERMINAL_PROMPT", "GIT_NO_LAZY_FETCH", "LD_PRELOAD", "LD_LIBRARY_PATH", "BASH_ENV",
	}
	for _, variable := range h.view.options.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		if name == "PATH" {
			dirs := slices.DeleteFunc(filepath.SplitList(value), func(dir string) bool {
				return !filepath.IsAbs(dir) || policy.Check(guard.Write, filepath.Join(dir, "git-helper")).Allowed
			})
			if i := slices.IndexFunc(dirs, func(dir string) bool { return unix.Access(dir+"/git", unix.X_OK) == nil }); i >= 0 {
				program = dirs[i] + "/git"
			}
			variable = "PATH=" + strings.Join(dirs, ":")
		}
		if !slices.Contains(local, name) && !strings.HasPrefix(name, "GIT_TRACE") {
			environ = append(environ, variable)
		}
	}
	environ = append(environ, "GIT_DIR="+h.gitDir, "GIT_GRAFT_FILE=/dev/null/none", "GIT_TERMINAL_PROMPT=0", "GIT_NO_LAZY_FETCH=1")
	if h.checkout != "" {
		environ = append(environ, "GIT_WORK_TREE="+h.checkout)
	}
	return environ, program
}

// Watches implements callout.Handler.
func (h *helper) Watches() []callout.Watch {
	watches := h.view.Watches()
	for path := range h.configs {
		watches = append(watches, callout.Watch{Ops: callout.Read | callout.ReadMissing, Path: path, Name: filepath.Base(path)})
	}
	return watches
}

// Handle implements callout.Handler. It takes no lock that a waiting command may hold.
func (h *helper) Handle(call *callout.Call) callout.Answer {
	if content, found := h.configs[call.Path]; found && call.Op&callout.Changes == 0 {
		return callout.Content(content)
	}
	q := h.view.newRequest(call, fromHelper)
	switch name := filepath.Base(call.Path); {
	case call.Op&callout.Changes != 0:
		return q.changeForHelper()
	case q.to.repo == nil && (name == ".gitattributes" || name == ".gitignore") && h.configs == nil && guard.Within(call.Path, h.checkout):
		if file, err := call.Open(); err == nil { // only the verdicts come out
			return serveFile(file, nil)
		}
	case q.to.repo == nil || !call.Decision.Allowed:
	case q.to.area == otherArea:
		return q.readLeftover(q.Entry, q.to)
	case q.to.repo != h.repository || q.to.area != objectArea || !h.readsHidden || !h.isLocalEnd(call.PID):
		return q.readStore()
	}
	return callout.Answer{}
}

func (q *request) changeForHelper() callout.Answer {
	if q.to.repo == nil && q.from.repo == nil || !q.Decision.Allowed {
		return callout.Answer{}
	}
	if q.to.isIndex() {
		return callout.Refusal(0, "")
	}
	answer, err := q.changeGitDir(&command{view: q.view})
	if err != nil {
		return failure(err)
	}
	return answer
}

// isLocalEnd is false of the other end of a local transfer, and of whatever that starts.
func (h *helper) isLocalEnd(pid int) bool {
	<-h.started
	for pid != h.pid {
		id, parent := identify(pid)
		subcommand, _ := parseGit(commandLine(pid))
		if id.name != "git" && !strings.HasPrefix(id.name, "git-remote-") || subcommand == "receive-pack" || subcommand == "upload-pack" {
			return false
		}
		pid = parent
	}
	return true
}

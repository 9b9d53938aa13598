//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// A lab is a scratch home and the workspaces that are measured in.
type lab struct {
	dir, self, ackit, runtime string
}

func newLab() *lab {
	l := &lab{dir: *dirFlag, self: check(os.Executable()), ackit: check(filepath.Abs(*ackitFlag)), runtime: check(filepath.Abs(*runtimeFlag))}
	if l.dir == "" {
		l.dir = check(os.MkdirTemp("", "ackit-bench"))
	}
	must(os.MkdirAll(l.dir+"/home", 0o755))
	return l
}

func (l *lab) close() {
	if *dirFlag == "" {
		must(os.RemoveAll(l.dir))
	}
}

func (l *lab) command(dir string, args ...string) *exec.Cmd {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir, cmd.Env = dir, []string{"HOME=" + l.dir + "/home", "PATH=" + os.Getenv("PATH"), "CGO_ENABLED=0", "GOTOOLCHAIN=local"}
	return cmd
}

func output(cmd *exec.Cmd) string {
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		must(fmt.Errorf("%v: %w\n%s", cmd.Args, err, stderr.String()))
	}
	return strings.TrimSpace(string(out))
}

// workspace returns a repository with a guarded library, and copies of Go's source tree under src.
func (l *lab) workspace(copies, globs int) string {
	dir := fmt.Sprintf("%s/ws-%d-%d", l.dir, copies, globs)
	if _, err := os.Stat(dir); err == nil {
		return dir
	}
	must(os.Mkdir(dir, 0o755))
	guarded := []string{"generated/library"}
	for i := range globs {
		guarded = append(guarded, fmt.Sprintf([]string{"**/secret%d", "**/*.key%d", "**/private%d/**"}[i%3], i))
	}
	policy := fmt.Sprintf(`{"readGuard": {"paths": %s}, "writeRoots": ["src"]}`, check(json.Marshal(guarded)))
	must(os.WriteFile(dir+"/.agent-context-kit.json", []byte(policy), 0o644))
	peer := `{"network": {"allowedDomains": [], "deniedDomains": []},
		"filesystem": {"denyRead": ["generated/library"], "allowWrite": ["src", ".git", "/tmp"], "denyWrite": []}}`
	must(os.WriteFile(dir+"/srt.json", []byte(peer), 0o644))
	// Git rereads a file that is as new as the index, so the files are backdated.
	output(l.command(dir, "sh", "-ec", `mkdir -p src generated/library
		echo secret >generated/library/code; echo generated >.gitignore
		for i in $(seq "$0"); do cp -rL "$(go env GOROOT)/src" src/$i; done
		chmod -R u+w src; find . -type f -exec touch -t 202001010000 {} +
		git init -q; git config gc.auto 0
		git add -A; git -c user.name=bench -c user.email=bench@example.com commit -qm start
		sync`, fmt.Sprint(copies)))
	return dir
}

// A sandbox is the words that go before a command.
type sandbox struct {
	name   string
	prefix []string
}

var native = sandbox{name: "native"}

func (l *lab) mode(name string, flags ...string) sandbox {
	return sandbox{"ackit " + name, slices.Concat([]string{l.ackit, "run", "--mode", name}, flags, []string{"--"})}
}

// settled is a mode for timing work. A launch that isn't quiet reads git's index in the background.
func (l *lab) settled(name string) sandbox { return l.mode(name, "--quiet") }

func (l *lab) bubblewrap(dir string) sandbox {
	return sandbox{"bubblewrap", []string{
		"bwrap", "--unshare-user", "--unshare-pid", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--bind", "/tmp", "/tmp",
		"--bind", dir, dir, "--tmpfs", dir + "/generated/library", "--",
	}}
}

func (l *lab) everySandbox(dir string) []sandbox {
	return []sandbox{native, l.floor(), l.settled("full"), l.settled("landlock"), l.bubblewrap(dir), {"sandbox-runtime", []string{l.runtime, "--settings", "srt.json"}}}
}

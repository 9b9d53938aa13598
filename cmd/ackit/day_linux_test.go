//go:build work

package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/tools/txtar"
)

// Each archive in testdata/day is a small project under ws/, with two scripts. setup.sh is what its
// owner did before. day.sh is a working day, and prints its results, while tools print to standard
// error. It runs once unconfined, and once in a session with the policy that `ackit init` writes.
//
// Only the package clients use the network.
func TestWorkOfADay(t *testing.T) {
	archives, _ := filepath.Glob("testdata/day/*.txtar")
	if len(archives) != 3 {
		t.Fatalf("the projects are %q", archives)
	}
	for _, archive := range archives {
		t.Run(strings.TrimSuffix(filepath.Base(archive), ".txtar"), func(t *testing.T) {
			t.Parallel()
			goCache := t.TempDir() // one spares compiling the standard library twice
			control, controlLog := workADay(t, archive, goCache)
			want, peeked, _ := strings.Cut(control, peekHeading)
			if !strings.Contains(want, "pushed") || !strings.Contains(peeked, secretText) || !strings.Contains(peeked, generatedText) {
				t.Fatalf("the control printed:\n%s\n%s", control, controlLog)
			}
			confined, log := workADay(t, archive, goCache, ackitBinary, "run", "--write", "../remote.git", "--")
			if got, _, _ := strings.Cut(confined, peekHeading); got != want {
				t.Errorf("got:\n%s\nwant:\n%s\nerrors:\n%s", got, want, log)
			}
			if all := confined + log; strings.Contains(all, secretText) || strings.Contains(all, generatedText) {
				t.Errorf("guarded text was printed:\n%s", all)
			}
			// Until the agent looks, nothing has been refused.
			if work, _, _ := strings.Cut(log, peekHeading); strings.Contains(work, "is refused") {
				t.Errorf("the day was not quiet:\n%s", work)
			}
		})
	}
}

const (
	secretText    = "hunter2"
	generatedText = "only in generated code"
	peekHeading   = "== peek\n"

	// commitAll follows setup.sh. It leaves the remote one commit ahead.
	commitAll = `
		ackit init >&2
		git add -A; git commit -qm start
		git init -q --bare -b main ../remote.git; git remote add origin ../remote.git
		echo news >NEWS; git add NEWS; git commit -qm news; git push -qu origin main; git reset -q --hard HEAD~`
	// endOfDay follows day.sh, which names a generated file in $generated.
	endOfDay = `
		git add -A; git commit -qm work >&2
		git pull -q --rebase; git push -q
		echo pushed: $(git -C ../remote.git log --format='%s %T' main), left: $(git status --porcelain)
		echo '== peek' | tee /dev/stderr
		cat .env $generated || true`
)

// workADay runs day.sh in a fresh copy of the project, through the launcher if one is given.
func workADay(t *testing.T, archive, goCache string, launcher ...string) (stdout, stderr string) {
	top := t.TempDir()
	t.Cleanup(func() { _ = exec.Command("chmod", "-R", "u+w", top).Run() }) // Go's module cache is read-only
	parsed, err := txtar.ParseFile(archive)
	if err != nil {
		t.Fatal(err)
	}
	files, err := txtar.FS(parsed)
	if err == nil {
		err = cmp.Or(os.CopyFS(top, files), os.MkdirAll(top+"/home", 0o755), os.Mkdir(top+"/tmp", 0o755))
	}
	if err != nil {
		t.Fatal(err)
	}
	environ := append(dayEnviron(t, top), "GOCACHE="+goCache)
	run := func(args ...string) (string, string) {
		ctx, cancel := context.WithTimeout(t.Context(), 8*time.Minute)
		defer cancel()
		var stdout, stderr bytes.Buffer
		cmd := exec.CommandContext(ctx, args[0], args[1:]...)
		cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = top+"/ws", environ, &stdout, &stderr, time.Minute
		if err := cmd.Run(); err != nil {
			t.Fatalf("%q: %v\n%s\n%s", launcher, err, &stdout, &stderr)
		}
		return stdout.String(), stderr.String()
	}
	run("bash", "-ec", "git init -q -b main; . ../setup.sh"+commitAll)
	return run(append(launcher, "bash", "-o", "pipefail", "-ec", ". ../day.sh"+endOfDay)...)
}

// dayEnviron has the programs that .ci/run installs, and the user's way to the package registry.
func dayEnviron(t *testing.T, top string) []string {
	cache, err := os.UserCacheDir()
	if err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	tools := filepath.Join(cache, "ackit-ci", "work")
	environ := append(scratchEnviron(top),
		"TMPDIR="+top+"/tmp", "CI=true", "GOPROXY=off", "GOFLAGS=-trimpath", "UV_OFFLINE=1", "UV_PYTHON_DOWNLOADS=never",
		fmt.Sprint("DEV_PORT=", listener.Addr().(*net.TCPAddr).Port),
		"PATH="+strings.Join([]string{filepath.Dir(ackitBinary), tools + "/bin", tools + "/node_modules/.bin", os.Getenv("PATH")}, ":"),
	)
	for _, setting := range []string{"registry", "cafile", "https-proxy"} {
		if out, _ := exec.Command("npm", "config", "get", setting).Output(); len(out) > 0 && string(out) != "null\n" {
			environ = append(environ, "npm_config_"+strings.ReplaceAll(setting, "-", "_")+"="+strings.TrimSpace(string(out)))
		}
	}
	return environ
}

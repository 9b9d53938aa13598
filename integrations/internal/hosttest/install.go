//go:build hosts && linux

package hosttest

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
)

// An Install is a set of pinned packages from one registry. No install script is run.
type Install struct {
	Npm   []string // arguments of `npm install`
	Conda []string // packages of conda-forge
}

// Node24 is for agents that need more than the oldest supported Node.js.
var Node24 = Install{Conda: []string{"nodejs=24"}}

// npmPlatform names the one build to install, where a package would bring several.
var npmPlatform = "linux-" + strings.Replace(runtime.GOARCH, "amd64", "x64", 1)

// scratchBase is outside /tmp, which each run replaces, and an ordinary user can reach it.
const scratchBase = "/var/tmp"

func cacheDir() string {
	return cmp.Or(os.Getenv("ACKIT_HOSTS_CACHE"), fmt.Sprint(scratchBase, "/ackit-hosts-", os.Getuid()))
}

// installs holds, by directory, a func() error that installs once. All run at the same time: a slow
// one that began last would keep every test waiting.
var installs sync.Map

func (i Install) path() string {
	packages := slices.Concat(i.Npm, i.Conda)
	name := strings.NewReplacer("@", "-", "=", "-").Replace(filepath.Base(packages[0]))
	return filepath.Join(cacheDir(), fmt.Sprintf("%s-%.4x", strings.TrimLeft(name, "-"), sha256.Sum256([]byte(strings.Join(packages, " ")))))
}

// Dir installs the packages, unless that is done, and returns where they are.
func (i Install) Dir(t testing.TB) string {
	t.Helper()
	if err := i.ensure(); errors.Is(err, exec.ErrNotFound) {
		missing(t, err)
	} else if err != nil {
		t.Fatal(err)
	}
	return i.path()
}

// bin returns the directory of the programs.
func (i Install) bin(t testing.TB) string {
	if i.Npm != nil {
		return filepath.Join(i.Dir(t), "node_modules", ".bin")
	}
	return filepath.Join(i.Dir(t), "bin")
}

func (i Install) ensure() error {
	once, _ := installs.LoadOrStore(i.path(), sync.OnceValue(i.install))
	return once.(func() error)()
}

func (i Install) install() error {
	dir := i.path()
	done := filepath.Join(dir, ".installed")
	if _, err := os.Stat(done); err == nil {
		return nil
	}
	return locked(dir, func() error {
		if _, err := os.Stat(done); err == nil {
			return nil
		}
		if err := os.RemoveAll(dir); err != nil {
			return err
		}
		cmd := exec.Command("micromamba", append([]string{"create", "-qy", "-p", dir, "-c", "conda-forge"}, i.Conda...)...)
		if i.Npm != nil {
			cmd = exec.Command("npm", append([]string{"install", "--prefix", dir, "--ignore-scripts", "--no-audit", "--no-fund", "--prefer-offline"}, i.Npm...)...)
		}
		if out, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w\n%s", cmd, err, out)
		}
		if testing.Verbose() {
			fmt.Printf("installing %s took %v of CPU\n", filepath.Base(dir), cpuTime(cmd))
		}
		return os.WriteFile(done, nil, 0o644)
	})
}

// prefetch starts the agent's installations, so that they overlap with other agents' tests.
func (a *Agent) prefetch() {
	for _, install := range append([]Install{a.Install}, a.Needs...) {
		go func() { _ = install.ensure() }() // Dir reports the error
	}
}

// locked keeps other test processes away from path while fn runs.
func locked(path string, fn func() error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	lock, err := os.Create(path + ".lock")
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return err
	}
	return fn()
}

// buildAckit returns the binary under test: $ACKIT_TEST_BINARY, or a build of this checkout.
var buildAckit = sync.OnceValues(func() (string, error) {
	if binary := os.Getenv("ACKIT_TEST_BINARY"); binary != "" {
		return binary, nil
	}
	module, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return "", err
	}
	binary := filepath.Join(cacheDir(), fmt.Sprintf("ackit-%.4x", sha256.Sum256(module)), "ackit")
	return binary, locked(filepath.Dir(binary), func() error {
		if out, err := exec.Command("go", "build", "-buildvcs=false", "-o", binary, "ackit/cmd/ackit").CombinedOutput(); err != nil {
			return fmt.Errorf("building ackit: %w\n%s", err, out)
		}
		return nil
	})
})

// missing skips a test that lacks a prerequisite, but fails it in CI.
func missing(t testing.TB, err error) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatal(err)
	}
	t.Skip(err)
}

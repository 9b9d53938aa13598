package tracked

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"ackit/guard"
)

// repository runs real git on a small tree, and returns its policy.
func repository(t *testing.T, script string, denied ...string) *guard.Policy {
	t.Helper()
	dir, environ := t.TempDir(), []string{"HOME=" + t.TempDir(), "PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	cmd := exec.Command("sh", "-ec", `long=$(printf %0200d 0); mkdir -p a/$long gen/lib marked sub
		touch a/$long/f a/plain gen/lib/one gen/lib/two marked/f sub/.env untracked.key`+"\n"+script)
	cmd.Dir, cmd.Env = dir, environ
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	policy, err := guard.Load(guard.Options{Dir: dir, Environ: environ, Flags: guard.Flags{DenyRead: denied}})
	if err != nil {
		t.Fatal(err)
	}
	return policy
}

func TestEveryIndexFormat(t *testing.T) {
	const add = "git add a gen marked sub; touch marked/.agent-no-read.md;"
	for name, script := range map[string]string{
		"version 2": "git init -q;" + add,
		"version 3": "git init -q;" + add + "git update-index --skip-worktree a/plain",
		"version 4": "git init -q;" + add + "git update-index --index-version 4",
		"split":     "git init -q;" + add + "git update-index --split-index",
		"sha256":    "git init -q --object-format=sha256;" + add,
	} {
		got := Warning(repository(t, script, "gen/lib", "**/.env", "*.key"))
		if !strings.Contains(got, ": gen/lib, marked, sub/.env. ") {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestSilentWhenNothingGuardedIsTracked(t *testing.T) {
	if got := Warning(repository(t, "git init -q; git add a", "gen/lib", "*.key")); got != "" {
		t.Errorf("got %q", got)
	}
}

func TestASplitIndexForgetsARemovedFile(t *testing.T) {
	const script = "git init -q; git config splitIndex.maxPercentChange 100; git add a sub; git update-index --split-index;"
	if Warning(repository(t, script, "**/.env")) == "" {
		t.Error("no warning while it is tracked")
	}
	if got := Warning(repository(t, script+"git rm -q --cached sub/.env", "**/.env")); got != "" {
		t.Errorf("got %q", got)
	}
}

func TestASparseIndexHidesNothing(t *testing.T) {
	const script = "git init -q; git add a sub; git -c user.name=u -c user.email=u@example.invalid commit -qm x; git sparse-checkout set --cone --sparse-index a"
	if got := Warning(repository(t, script, "**/.env")); !strings.Contains(got, "sub/**") {
		t.Errorf("got %q", got)
	}
}

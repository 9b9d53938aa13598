package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/tools/txtar"

	"ackit/internal/mocknet"
)

// Each file in testdata/network is a story that runs on a machine of its own, among the mock hosts
// of package mocknet. $LOG is what those have seen, and $TRIES is how often to run a race. Root runs
// the story's setup.sh first. A line "# on: full docker" names the variants; see networkVariants.
//
// Run one with: go test ./cmd/ackit -run 'TestNetwork$/NAME/full'

var raceTries = flag.Int("tries", 100, "how often each of the network's races is run")

const (
	storyVariable = "ACKIT_TEST_STORY"
	storyUser     = 54321
)

var networkVariants = map[string]struct {
	mode    string
	machine mocknet.Machine
}{
	"full":           {"full", mocknet.Machine{User: storyUser}},
	"seccomp":        {"seccomp", mocknet.Machine{User: storyUser}},
	"landlock":       {"landlock", mocknet.Machine{User: storyUser}},
	"root":           {"full", mocknet.Machine{}},
	"docker":         {"full", mocknet.Machine{Docker: true}},
	"docker-seccomp": {"seccomp", mocknet.Machine{User: storyUser, Docker: true}},
}

func TestNetwork(t *testing.T) {
	if os.Getuid() != 0 && os.Getenv("CI") != "true" {
		t.Skip("making the mock network takes root")
	}
	// An ordinary user can't enter the directories of this binary, or of the stories.
	dir, err := os.MkdirTemp("", "ackit-network")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(dir) })
	self, err := os.ReadFile("/proc/self/exe")
	if err := errors.Join(err, os.Chmod(dir, 0o755), os.WriteFile(dir+"/ackit.test", self, 0o755), os.CopyFS(dir, os.DirFS("testdata/network"))); err != nil {
		t.Fatal(err)
	}
	stories, _ := filepath.Glob(dir + "/*.txtar")
	for _, story := range stories {
		archive, err := txtar.ParseFile(story)
		if err != nil {
			t.Fatal(err)
		}
		_, variants, _ := strings.Cut(string(archive.Comment), "# on:")
		variants, _, _ = strings.Cut(variants, "\n")
		for _, name := range strings.Fields(variants) {
			t.Run(strings.TrimSuffix(filepath.Base(story), ".txtar")+"/"+name, func(t *testing.T) {
				t.Parallel()
				runNetworkStory(t, story, archive, name)
			})
		}
	}
}

func runNetworkStory(t *testing.T, story string, archive *txtar.Archive, name string) {
	variant := networkVariants[name]
	variant.machine.Setup = fmt.Sprintf("echo user:x:%d:%[1]d::/nonexistent:/bin/sh >>/etc/passwd\n", storyUser)
	for _, file := range archive.Files {
		if file.Name == "setup.sh" {
			variant.machine.Setup += string(file.Data)
		}
	}
	deadline, limited := t.Deadline()
	if !limited {
		deadline = time.Now().Add(24 * time.Hour)
	}
	cmd := variant.machine.Command(filepath.Join(filepath.Dir(story), "ackit.test"), "-test.v", "-test.run=^TestNetworkStory$", "-test.timeout="+(time.Until(deadline)*9/10).String())
	cmd.Dir, cmd.Env = "/", []string{
		storyVariable + "=" + story, binaryVariable + "=" + ackitBinary, "MODE=" + variant.mode,
		fmt.Sprint("TRIES=", *raceTries), "PATH=" + publicPath(), "CI=" + os.Getenv("CI"),
	}
	if variant.machine.User == 0 { // it may use the toolchains in its home
		cmd.Env = append(cmd.Env, "PATH="+os.Getenv("PATH"), "RUSTUP_HOME="+cmp.Or(os.Getenv("RUSTUP_HOME"), os.Getenv("HOME")+"/.rustup"))
	}
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Errorf("%v\n%s", err, out)
	} else if strings.Contains(string(out), "--- SKIP") {
		t.Skip(string(out))
	}
}

// TestNetworkStory is the part of TestNetwork that runs on the machine.
func TestNetworkStory(t *testing.T) {
	if os.Getenv(storyVariable) == "" {
		return
	}
	testscript.Run(t, testscript.Params{
		Files: []string{os.Getenv(storyVariable)}, Cmds: scriptCommands, RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, scratchEnviron(env.WorkDir)...)
			env.Vars = append(env.Vars, "MODE="+os.Getenv("MODE"), "TRIES="+os.Getenv("TRIES"), "RUSTUP_HOME="+os.Getenv("RUSTUP_HOME"), "LOG="+mocknet.Log)
			for _, name := range []string{"SSL_CERT_FILE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", "GIT_SSL_CAINFO"} {
				env.Setenv(name, mocknet.CA)
			}
			env.Values["t"] = env.T()
			env.Cd = filepath.Join(env.WorkDir, "ws")
			return errors.Join(os.MkdirAll(env.Cd, 0o755), os.MkdirAll(env.Getenv("HOME"), 0o755))
		},
		Condition: func(name string) (bool, error) {
			if name != "root" {
				return false, fmt.Errorf("unknown condition %q", name)
			}
			return os.Getuid() == 0, nil
		},
	})
}

package guard

import (
	"os"
	"slices"
	"testing"

	"ackit/guard/fsutil"
)

func TestBuiltInRules(t *testing.T) {
	const control = projectFile + " ws/deep/" + PolicyFileName + " ws/deep/" + MarkerName + " ws/" + DefaultLifecycleFile +
		" " + usersFile + " home/.local/state/ackit/log"
	runScenarios(t, []scenario{
		{
			name: "credentials",
			want: access{
				"none": "home/.ssh/id_ed25519 home/.ssh/work/key home/.gnupg/private-keys-v1.d/k home/.aws/credentials home/.kube/config " +
					"home/.config/gh/hosts.yml home/.docker/config.json home/.netrc home/.local/share/keyrings/k home/.mozilla/x",
				"r": "home/.ssh home/.ssh/config home/.ssh/known_hosts home/.ssh/work/key.pub home/.gitconfig home/.bashrc",
			},
		},
		{
			name:    "credentials that have moved",
			tree:    files{"home/.aws": "-> dotfiles/aws", "home/dotfiles/aws/": ""},
			options: Options{Environ: []string{"XDG_CONFIG_HOME=$ROOT/home/c", "CARGO_HOME=$ROOT/home/rust"}},
			want:    access{"none": "home/dotfiles/aws/credentials home/c/gcloud/x home/rust/credentials.toml"},
		},
		{
			name: "settings are guarded only if they hold a login",
			tree: files{"home/.npmrc": "//host/:_authToken=x", "home/.yarnrc.yml": "nodeLinker: pnp"},
			want: access{"none": "home/.npmrc", "r": "home/.yarnrc.yml"},
		},
		{name: "control files", want: access{"r": control}},
		{
			name: "caches, without programs or configuration",
			tree: files{"home/.cargo/": "", "home/go/pkg/mod/": ""},
			want: access{"rw": "home/.cargo/registry/x home/go/pkg/mod/x", "r": "home/.cargo/bin/x home/.cargo/config.toml home/go/bin/x home/.npm/x"},
		},
		{
			name:    "a temporary directory does not open up what lies beneath it",
			tree:    files{projectFile: `{"writeRoots": []}`},
			options: Options{Environ: []string{"TMPDIR=$ROOT"}},
			want:    access{"rw": "other /tmp/x /dev/shm/x", "r": "ws/x home/x"},
		},
		{
			name:    "a grant lifts a rule by naming its path",
			options: Options{Flags: Flags{AllowRead: []string{"~/.aws/config", "~/.kube/*.yaml", "~/.ssh"}, Write: []string{DefaultLifecycleFile, "**/" + MarkerName}}},
			want: access{
				"r": "home/.aws/config home/.kube/a.yaml home/.ssh/id_rsa", "none": "home/.aws/credentials home/.kube/config",
				"rw": "ws/" + DefaultLifecycleFile + " ws/deep/" + MarkerName,
			},
		},
		{
			name:    "a grant above it lifts nothing",
			options: Options{Flags: Flags{AllowRead: []string{"~", "/"}, Write: []string{"~", "."}}},
			want:    access{"none": "home/.aws/credentials home/.ssh/id_rsa", "r": control, "rw": "home/x"},
		},
		{
			name:    "nor does a pattern that happens to match",
			tree:    files{"ws/.git/HEAD": ""},
			options: Options{Flags: Flags{AllowRead: []string{"~/*", "~/**/*.json"}, Write: []string{"**/*.{json,md}", "*/*"}}},
			want:    access{"none": "home/.aws/credentials home/.docker/config.json", "r": control + " ws/.git/hooks/x"},
		},
	})
}

func TestOnlyAnInstalledToolchainGetsACache(t *testing.T) {
	f := newFixture(t, files{"bin/uv": ""})
	policy := f.load(Options{Environ: []string{"PATH=$ROOT/bin"}})
	if want := []string{f.path("home/.cache/uv"), f.path("home/.cache/ackit/stores")}; !slices.Equal(policy.Create, want) || fsutil.Exists(want[0]) {
		t.Fatalf("got %v", policy.Create)
	}
	if policy.Prepare(); !fsutil.IsDir(policy.Create[0]) {
		t.Error("the cache was not created")
	}
}

func TestAgents(t *testing.T) {
	agent := func(name string, launched bool) Agent {
		return Agent{
			Name: name, Launched: launched, State: []string{"~/." + name + "/", "." + name + "-state/"},
			Control: []string{"." + name + "/hooks"}, Watched: []string{"~/." + name + "/settings"}, Logins: []string{"~/." + name + "/login"},
		}
	}
	f := newFixture(t, files{projectFile: `{"writeRoots": [".a", ".b"]}`, "ws/.c-state": "-> ../home/docs"})
	policy := f.load(Options{Agents: []Agent{agent("a", true), agent("b", false), agent("c", true)}})
	f.expect(policy, access{
		"rw":   "home/.a/history home/.a/login ws/.a-state/x ws/.a/other",
		"r":    "home/.a/settings ws/.a/hooks ws/.b/hooks home/.b/history home/docs/x",
		"none": "home/.b/login",
	})
	for caller, allowed := range map[string]bool{"a": true, "c": false} {
		if got := policy.Decide(Request{Op: Write, Path: f.path("home/.a/settings"), Agent: caller}); got.Allowed != allowed {
			t.Errorf("%s: %s", caller, policy.Reason(got))
		}
	}
}

func TestSessionsAndSockets(t *testing.T) {
	f, sessions := newFixture(t, nil), "tmp/"+sessionsName()
	policy := f.load(Options{
		Session: f.path(sessions + "/own"), Environ: []string{"SSH_AUTH_SOCK=$ROOT/tmp/ssh"}, Flags: Flags{AllowSocket: []string{"../tmp/db"}},
	})
	f.expect(policy, access{"rw": sessions + "/own/tmp/x", "r": sessions + "/own/x tmp/db", "none": sessions + "/other/tmp/x"})
	for name, allowed := range map[string]bool{"tmp/ssh": true, "tmp/db": true, sessions + "/own/control": true, sessions + "/other/control": false, "tmp/daemon": false} {
		if got := policy.Check(Connect, f.path(name)); got.Allowed != allowed {
			t.Errorf("%s: %s", name, policy.Reason(got))
		}
	}
}

func TestTheBinaryIsAControlFile(t *testing.T) {
	f := newFixture(t, nil)
	self, err := os.Executable()
	f.must(err)
	if got := f.load(Options{}).Check(Write, self); got.Allowed || got.Rule.Effect != Control {
		t.Errorf("got %+v", got)
	}
}

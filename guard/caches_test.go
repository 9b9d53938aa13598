package guard

import "testing"

func TestCachesFollowTheUsersConfiguration(t *testing.T) {
	f := newFixture(t, files{
		"home/.config/go/env":       "GOCACHE=$HOME/moved/go-build\nGOPATH=~/moved/gopath\n",
		"home/.npmrc":               "; a comment\r\ncache = \"~/moved/npm\"\r\nstore-dir=${HOME}/moved/pnpm\r\n",
		"home/.config/pip/pip.conf": "[global]\ncache-dir = ~/moved/pip\n",
		"home/.config/uv/uv.toml":   "cache-dir = \"~\"\n",
		"home/.yarnrc.yml":          "globalFolder: ~/moved/yarn\n",
		"home/.m2/settings.xml":     "<settings><!-- <localRepository>/no</localRepository> --><localRepository>${user.home}/moved/maven</localRepository></settings>",
		"ws/.npmrc":                 "cache=~/planted\n",
		"ws/pnpm-lock.yaml":         "",
		"ws/mvnw":                   "",
		"bin/go":                    "", "bin/npm": "", "bin/python3": "", "bin/uv": "", "bin/yarn": "",
	})
	f.expect(f.load(Options{Environ: []string{"PATH=$ROOT/bin"}}), access{
		"rw": "home/moved/go-build/x home/moved/gopath/pkg/mod/x home/moved/npm/x home/moved/pnpm/x home/moved/pip/x home/moved/yarn/x " +
			"home/moved/maven/x home/.cache/gopls/x home/.cache/ackit/stores/rustup/x",
		"r": "home/moved/gopath/bin/x home/planted/x home/x home/.cache/pre-commit/x home/.rustup/x home/.cache/other",
	})
}

func TestProbes(t *testing.T) {
	f := newFixture(t, files{"ws/" + PolicyFileName: `{"readOnlyPaths": ["."]}`})
	policy := f.load(Options{})
	for path, want := range map[string]bool{
		"home/.local/state/gh": true, "home/.local/state/gh/state.yml": true, "home/.zcompdump.host.12": true, "ws/src/__pycache__/a.pyc": true,
		"home/.local/share/fnm/node-versions": false, "home/.bashrc": false, "ws/.viminfo": false,
	} {
		if decision := policy.Check(Write, f.path(path)); decision.Allowed || policy.IsProbe(decision) != want {
			t.Errorf("%s: allowed %v, a probe %v", path, decision.Allowed, !want)
		}
	}
}

package guard

import (
	"bytes"
	"compress/zlib"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
)

func TestEverydayCopies(t *testing.T) {
	const copies = "ws/.env.swp ws/.env.swo ws/.env~ ws/#.env# ws/.env.bak ws/.env.orig ws/.env.save.1 ws/.env.~2~ ws/.env.un~ ws/.env.bak~ " +
		"ws/.env___jb_tmp___ ws/keys/.k.txt.swp ws/keys/k.txt~ ws/x/.a.pem.swp ws/x/#a.pem# ws/gen.old/x"
	const neighbours = "ws/.envy~ ws/.other.swp ws/x/.env~ ws/pub.pem~ ws/gen.swf ws/~ ws/##"
	guards := `"paths": ["keys/k.txt", "*.pem", "gen"], "except": ["pub.pem"]`
	runScenarios(t, []scenario{
		{name: "the control", want: access{"rw": copies}},
		{name: "guarded", tree: files{projectFile: `{"readGuard": {` + strings.Replace(guards, "[", `[".env", `, 1) + `}}`}, want: access{"none": copies, "rw": neighbours}},
		{name: "masked", tree: files{projectFile: `{"readGuard": {"masked": [".env"], ` + guards + `}}`}, want: access{"none": copies, "rw": neighbours}},
		{name: "of a login", want: access{"none": "home/.netrc~ home/.aws.bak/credentials home/.local/state/nvim/swap/x", "r": "home/.ssh/known_hosts.old home/.bashrc~"}},
		{
			name:    "a grant frees the copy, or the file and its copies",
			tree:    files{projectFile: guarding(`".env", "k"`)},
			options: Options{Flags: Flags{AllowRead: []string{".env.bak", "k", "~/.netrc~"}}},
			want:    access{"rw": "ws/.env.bak ws/k~", "r": "home/.netrc~", "none": "ws/.env ws/.env~"},
		},
	})
	f := newFixture(t, files{projectFile: `{"readGuard": {"masked": [".env"]}}`})
	policy := f.load(Options{})
	for _, name := range []string{"ws/.env~", "home/swap/" + strings.ReplaceAll(f.path("ws/.env"), "/", "%") + ".swp"} {
		if got := policy.Check(Read, f.path(name)); got.Allowed || got.Masked() {
			t.Errorf("%s: %s", name, policy.Reason(got))
		}
	}
}

func TestLoginsAndHistories(t *testing.T) {
	f := newFixture(t, files{
		"home/.config/pnpm/rc": "//r.example/:_authToken=x", "home/.bundle/config": "BUNDLE_GEMS__EXAMPLE__COM: \"me:x\"",
		"home/.nuget/NuGet/NuGet.Config": `<add key="ClearTextPassword" value="x"/>`, "home/.config/uv/uv.toml": `index-url = "https://me:x@r.example/simple"`,
		"home/.config/pip/pip.conf": "[global]\nindex-url = https://r.example/simple", "home/.gradle/gradle.properties": "org.gradle.daemon=false",
	})
	agents := []Agent{{Name: "a", Launched: true, Transcripts: []string{"~/.a/chats"}}, {Name: "b", Transcripts: []string{"~/.b/chats"}}}
	f.expect(f.load(Options{Agents: agents}), access{
		"none": `home/.bash_history home/.zsh_history home/.psql_history home/.mysql_history home/.Xauthority home/.b/chats/1 home/.local/state/ackit/lifecycle/x
			home/.cache/huggingface/stored_tokens home/.config/composer/auth.json home/.config/pypoetry/auth.toml home/.local/share/uv/credentials/credentials.toml
			home/.config/uv/uv.toml home/.config/pnpm/rc home/.bundle/config home/.nuget/NuGet/NuGet.Config home/.config/.wrangler/config/default.toml
			home/.local/share/com.vercel.cli/auth.json home/.config/netlify/config.json home/.config/configstore/firebase-tools.json home/.databrickscfg home/.config/Slack/Cookies`,
		"r": "home/.a/chats/1 home/.config/pip/pip.conf home/.gradle/gradle.properties home/.cache/huggingface/hub/x home/.local/state/ackit/logs/x",
	})
}

func TestSettingsAreMaskedFromTheMomentThatTheyHoldALogin(t *testing.T) {
	f := newFixture(t, files{"home/.npmrc": "ignore-scripts=true\n", "home/.npmrc.bak": "//r.example/:_authToken=old\n"})
	policy := f.load(Options{})
	f.expect(policy, access{"r": "home/.npmrc home/.yarnrc.yml", "none": "home/.npmrc.bak"})
	f.write(files{"home/.npmrc": "//r.example/:_authToken=x\n", "home/.yarnrc.yml": "npmAuthToken: x\n"})
	for _, name := range []string{"home/.npmrc", "home/.yarnrc.yml"} {
		if got := policy.Check(Read, f.path(name)); !got.Masked() {
			t.Errorf("%s: %s", name, policy.Reason(got))
		}
	}
}

func TestVariablesMoveLogins(t *testing.T) {
	f := newFixture(t, nil)
	control := f.load(Options{})
	for variable, moved := range map[string]string{
		"KUBECONFIG=$ROOT/home/a::$ROOT/home/b":     "home/a home/b",
		"AWS_SHARED_CREDENTIALS_FILE=~/a":           "home/a",
		"GOOGLE_APPLICATION_CREDENTIALS=./key.json": "ws/key.json",
		"CLOUDSDK_CONFIG=$ROOT/home/[a]":            "home/[a]/credentials.db",
		"AZURE_CONFIG_DIR=$ROOT/home/a":             "home/a/msal_token_cache.json",
		"NETRC=$ROOT/home/a":                        "home/a",
		"PASSWORD_STORE_DIR=$ROOT/home/a":           "home/a/bank.gpg",
		"GH_CONFIG_DIR=$ROOT/home/a":                "home/a/hosts.yml",
		"HF_HOME=$ROOT/home/a":                      "home/a/token home/a/stored_tokens",
		"HISTFILE=$ROOT/home/a":                     "home/a",
	} {
		f.expect(f.load(Options{Environ: []string{variable}}), access{"none": moved + " home/.aws/x home/.config/gcloud/x"})
		for name := range strings.FieldsSeq(moved) {
			if !control.Check(Read, f.path(name)).Allowed {
				t.Errorf("the control guards %s", name)
			}
		}
	}

	policy := f.load(Options{Environ: []string{"HISTFILE=/dev/null", "AZURE_CONFIG_DIR=$ROOT/ws", "KUBECONFIG=~/.kube/work"}, Flags: Flags{AllowRead: []string{"~/.kube"}}})
	f.expect(policy, access{"rw": "/dev/null ws/x", "r": "home/.kube/work"})
	if len(policy.Warnings) != 2 || !strings.Contains(policy.Warnings[1], "Azure") {
		t.Errorf("got %q", policy.Warnings)
	}
	vertex := []Agent{{Name: "a", Launched: true, Needs: []string{"GOOGLE_APPLICATION_CREDENTIALS"}}}
	f.expect(f.load(Options{Environ: []string{"GOOGLE_APPLICATION_CREDENTIALS=~/key"}, Agents: vertex}), access{"r": "home/key"})
}

func TestConfigurationMovesLogins(t *testing.T) {
	const moved = "home/keys/work home/keys/id_example home/keys/inner home/k/client.key home/k/token home/git/tokens home/git/more home/git/cookies " +
		"home/web-token home/.local/state/zsh/history home/n/key.pem home/psql"
	runScenarios(t, []scenario{
		{name: "the control", want: access{"r": moved}},
		{
			name: "moved",
			tree: files{
				"home/.ssh/config":   "Include conf.d/* config\r\nHost a\r\n  identityfile = \"~/keys/work\"\r\n  IdentityFile %d/keys/id_%h\n  IdentityFile ~/keys/agent.pub\n#IdentityFile ~/keys/old",
				"home/.ssh/conf.d/a": "IdentityFile ${HOME}/keys/inner # mine",
				"home/.kube/config":  "users:\n- name: a\n  user: {client-key: ../k/client.key}\n- user:\n    tokenFile: $ROOT/home/k/token\n",
				"home/.gitconfig":    "[credential]\nhelper = store --file ~/git/tokens\n[include]\npath = more\n[http]\ncookieFile = ~/git/cookies\n",
				"home/more":          "[credential \"https://a.example\"]\nhelper = store --file=$HOME/git/more\n",
				"home/.aws/config":   "[default]\nweb_identity_token_file=$ROOT/home/web-token\n",
				"home/.zshrc":        "export HISTFILE=\"${XDG_STATE_HOME:-$HOME/.local/state}/zsh/history\"\nHISTFILE=$UNKNOWN/etc\nHISTFILESIZE=5",
				"home/.npmrc":        "//r.example/:keyfile=~/n/key.pem",
				"home/.psqlrc":       `\set HISTFILE ~/psql`,
			},
			want: access{"none": moved, "r": "home/keys/agent.pub home/keys/old home/.gitconfig home/.ssh/config /etc/passwd"},
		},
	})
}

func passed(policy *Policy, environ []string) string {
	var names []string
	for _, variable := range policy.FilterEnv(environ) {
		name, _, _ := strings.Cut(variable, "=")
		names = append(names, name)
	}
	return strings.Join(names, " ")
}

func TestLoginVariablesAreWithheld(t *testing.T) {
	environ := strings.Fields("AWS_SECRET_ACCESS_KEY=1 AWS_REGION=1 GITHUB_TOKEN=1 TF_TOKEN_app_example=1 npm_config_//r.example/:_authToken=1 MY_TOKEN=1 A_KEY=1 B_KEY=1 DIRENV_DIFF=1")
	agents := func(launched string) []Agent {
		return []Agent{
			{Name: "a", Launched: launched == "a", Keys: []string{"A_KEY"}},
			{Name: "b", Launched: launched == "b", Keys: []string{"B_KEY"}, Needs: []string{"A_KEY", "AWS_*"}},
		}
	}
	for name, test := range map[string]struct {
		users   string
		options Options
		want    string
	}{
		"no agent":        {"{}", Options{Agents: agents("")}, "AWS_REGION MY_TOKEN"},
		"its own key":     {"{}", Options{Agents: agents("a")}, "AWS_REGION MY_TOKEN A_KEY"},
		"what it needs":   {"{}", Options{Agents: agents("b")}, "AWS_SECRET_ACCESS_KEY AWS_REGION MY_TOKEN A_KEY B_KEY"},
		"allowed":         {`{"env": {"allow": ["TF_*"]}}`, Options{Agents: agents(""), Flags: Flags{AllowEnv: []string{"GITHUB_TOKEN"}}}, "AWS_REGION GITHUB_TOKEN TF_TOKEN_app_example MY_TOKEN"},
		"deny beats them": {`{"env": {"deny": ["{aws,GITHUB}_*", "a_key"], "allow": ["GITHUB_TOKEN"]}}`, Options{Agents: agents("a")}, "MY_TOKEN"},
		"the control":     {`{"env": {"allow": ["*"]}}`, Options{Agents: agents("")}, passed(&Policy{}, environ)},
	} {
		test.options.Environ = environ
		if got := passed(newFixture(t, files{usersFile: test.users}).load(test.options), environ); got != test.want {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestVariablesThatHoldAGuardedSecretAreWithheld(t *testing.T) {
	tree := files{
		"ws/.env":          "\ufeffexport API_SECRET='s3cret-value-1'\r\nPIN=abc\r\nPORT=3000\r\nDEBUG=true\r\nHOST=localhost\r\nURL=postgres://me:${PIN}@db/x\r\n",
		"ws/apps/web/.env": "WEB=web-s3cret-2\n", "ws/.envrc": "use flake\nexport SCRIPTED=$(cat x)\n", "ws/.env.example": "SAMPLE=sample-value-3\n",
	}
	environ := []string{
		"API_SECRET=s3cret-value-1", "HEADER=Bearer s3cret-value-1", "PIN=abc", "URL=postgres://me:abc@db/x", "RENAMED=web-s3cret-2", "SCRIPTED=x", "DIRENV_DIFF=eJw",
		"PORT=3000", "DEBUG=true", "SAMPLE=sample-value-3", "OTHER=abc", "HTTPS_PROXY=http://localhost:3128", "NO_PROXY=localhost",
	}
	const harmless = "PORT DEBUG SAMPLE OTHER HTTPS_PROXY NO_PROXY"
	for policy, want := range map[string]string{
		"{}": passed(&Policy{}, environ),
		`{"readGuard": {"paths": [".env*"], "except": [".env.example"]}}`:  harmless,
		`{"readGuard": {"masked": [".env", ".envrc", "apps/web/.env"]}}`:   harmless,
		`{"readGuard": {"masked": [".env*"], "except": [".env.example"]}}`: harmless,
	} {
		f := newFixture(t, tree)
		f.write(files{projectFile: policy})
		if got := passed(f.load(Options{Environ: environ}), environ); got != want {
			t.Errorf("%s: got %s", policy, got)
		}
	}
}

func TestWhatDirenvLoadedIsFoundUnderAnyName(t *testing.T) {
	f := newFixture(t, files{projectFile: guarding(`"deep/keys.sh"`), "ws/deep/keys.sh": "if true; then\nexport A=s3cret-value-1\nfi\n"})
	var watches bytes.Buffer
	list := zlib.NewWriter(&watches)
	fmt.Fprintf(list, `[{"path":%q,"modtime":1,"exists":true}]`, f.path("ws/deep/keys.sh"))
	f.must(list.Close())
	environ := []string{"B=s3cret-value-1", "DIRENV_WATCHES=" + base64.URLEncoding.EncodeToString(watches.Bytes())}
	if got := passed(f.load(Options{Environ: environ}), environ); got != "DIRENV_WATCHES" {
		t.Errorf("got %s", got)
	}
}

func TestWhatAnEditorRunsIsProtected(t *testing.T) {
	tree := files{"ws/.devcontainer/devcontainer.json": `{
		// ours
		"build": {"dockerfile": "../docker/Dockerfile"}, "dockerComposeFile": ["../compose.yml"], "features": {"../feature": {}, "r.example/x": {}},
	}`}
	f := newFixture(t, tree)
	f.expect(f.load(Options{}), access{
		"r": "ws/.devcontainer/devcontainer.json ws/.devcontainer/feature/install.sh ws/.devcontainer.json ws/docker/Dockerfile ws/compose.yml ws/feature/install.sh " +
			"ws/.vscode/tasks.json ws/.vscode/settings.json ws/a.code-workspace ws/.idea/workspace.xml ws/.zed/settings.json",
		"rw": "ws/Dockerfile ws/.vscode/extensions.json ws/.vscode/launch.json ws/node_modules/p/.vscode/tasks.json",
	})
}

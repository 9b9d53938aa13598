package hosts

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestRecognise(t *testing.T) {
	root := t.TempDir()
	t.Chdir(root)
	t.Setenv("PATH", root+"/bin")
	for name, target := range map[string]string{
		"lib/node_modules/@anthropic-ai/claude-code/bin/claude.exe":    "",
		"lib/node_modules/@github/copilot/npm-loader.js":               "",
		"lib/node_modules/@github/copilot/node_modules/rg/bin/rg":      "",
		"lib/node_modules/@github/copilot-language-server/cli.js":      "",
		"lib/node_modules/@openai/codex-linux-x64/vendor/bin/codex-x1": "",
		"share/claude/versions/2.1.358":                                "",
		"share/uv/tools/kimi-cli/bin/kimi":                             "",
		"bin/kimi":                                                     "../share/uv/tools/kimi-cli/bin/kimi",
		"opt/crush":                                                    "",
		"bin/claude":                                                   "../share/claude/versions/2.1.358",
		"bin/cc":                                                       "../lib/node_modules/@anthropic-ai/claude-code/bin/claude.exe",
		"bin/pilot":                                                    "../lib/node_modules/@github/copilot/npm-loader.js",
		"bin/ai":                                                       "../opt/crush",
		"bin/twice":                                                    "ai",
		"bin/dangling":                                                 "nowhere",
	} {
		err := os.MkdirAll(filepath.Dir(name), 0o755)
		if err == nil && target == "" {
			err = os.WriteFile(name, nil, 0o755)
		} else if err == nil {
			err = os.Symlink(target, name)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	// A bar stands where the host's own arguments begin.
	for command, want := range map[string]string{
		"codex | exec claude":                "codex",
		"/no/such/dir/crush |":               "crush",
		"./opt/crush | run":                  "crush",
		"claude | -p hi":                     "claude",
		"kimi |":                             "kimi-cli",
		"/no/such/dir/kimi |":                "kimi",
		"cc |":                               "claude",
		"pilot |":                            "copilot",
		"twice | run":                        "crush",
		"npx @openai/codex | exec":           "codex",
		"npx -y @github/copilot@1.0.102 |":   "copilot",
		"npx -p @charmland/crush crush | a":  "crush",
		"npm exec -- @openai/codex@latest |": "codex",
		"pnpm dlx @anthropic-ai/claude-code | --resume":                  "claude",
		"bunx --bun @openai/codex |":                                     "codex",
		"env -u A B=c nice -n 5 npx copilot | -p x":                      "copilot",
		"timeout -k 5 10m codex | exec":                                  "codex",
		"node lib/node_modules/@github/copilot/npm-loader.js | -p":       "copilot",
		"lib/node_modules/@openai/codex-linux-x64/vendor/bin/codex-x1 |": "codex",

		"dangling": "", "echo claude": "", "npx prettier claude": "", "npx": "", "npx -p": "", "sh -c claude": "",
		"npm install @openai/codex": "", "npm run claude": "",
		"lib/node_modules/@github/copilot/node_modules/rg/bin/rg": "",
		"lib/node_modules/@github/copilot-language-server/cli.js": "",
	} {
		program, args, _ := strings.Cut(command, "|")
		host, at := Recognise(strings.Fields(program + args))
		if host == nil && want != "" || host != nil && (host.Name != want || at != len(strings.Fields(program))) {
			t.Errorf("%s: got %+v at %d, want %q", command, host, at, want)
		}
	}
}

func TestEveryHostIsRecognisedByItsPackages(t *testing.T) {
	t.Setenv("PATH", "")
	for _, host := range all {
		for _, name := range host.Packages {
			if got, _ := Recognise([]string{"npx", name + "@latest"}); got != host {
				t.Errorf("%s is not recognised as %s", name, host.Name)
			}
		}
	}
}

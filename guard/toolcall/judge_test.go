package toolcall_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"ackit/guard"
	"ackit/guard/toolcall"
	"ackit/integrations/hosts"
)

var update = flag.Bool("update", false, "rewrite testdata/captured.golden")

const message = "Generated code. Read docs/api.md instead."

// newPolicy builds this tree. Guarded paths are starred.
//
//	home/.ssh/id_ed25519*  home/.agent/settings.json (watched)
//	ws/.git/  ws/.env*  ws/build*/  ws/docs/api.md (read-only)
//	ws/generated/lib.txt*  ws/generated/libs*/model.json  ws/generated/index.txt
//	ws/src/a.txt  ws/src/link -> ../generated/libs
func newPolicy(t testing.TB, bashMode string) *guard.Policy {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	files := map[string]string{
		"ws/" + guard.PolicyFileName: fmt.Sprintf(`{
			"readGuard": {"paths": ["generated/libs", "generated/lib.txt", "build", "**/.env"], "message": %q, "bashMode": %q},
			"readOnlyPaths": ["docs"], "tools": {"go": {"reads": ["generated/libs"], "subcommands": ["build", "vet"]}}}`, message, bashMode),
	}
	for _, name := range strings.Fields(`home/.ssh/id_ed25519 home/.agent/settings.json ws/.git/HEAD ws/.env ws/build/out ws/docs/api.md
		ws/generated/lib.txt ws/generated/libs/model.json ws/generated/index.txt ws/src/a.txt`) {
		files[name] = ""
	}
	for name, content := range files {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Symlink("../generated/libs", filepath.Join(root, "ws/src/link")); err != nil {
		t.Fatal(err)
	}
	policy, err := guard.Load(guard.Options{
		Dir: filepath.Join(root, "ws"), Environ: []string{"HOME=" + filepath.Join(root, "home")},
		Agents: []guard.Agent{{Name: "agent", Launched: true, State: []string{"~/.agent/"}, Watched: []string{"~/.agent/settings.json"}}},
	})
	if err != nil {
		t.Fatal(err)
	}
	return policy
}

func bash(policy *guard.Policy, command string) toolcall.Call {
	input, _ := json.Marshal(map[string]string{"command": command})
	return toolcall.Call{Tool: "Bash", Input: input, Dir: policy.Workspace}
}

// outcome is "allow", "veto", or "veto-alone" for a veto that a supervisor makes needless.
func outcome(policy *guard.Policy, call toolcall.Call) string {
	alone, supervised := toolcall.Judge{Policy: policy}.Check(call), toolcall.Judge{Policy: policy, Supervised: true}.Check(call)
	switch {
	case alone.Denied && supervised.Denied:
		return "veto"
	case alone.Denied:
		return "veto-alone"
	case supervised.Denied:
		return "veto-only-when-supervised"
	}
	return "allow"
}

// namesOf takes a host's name, which may have a suffix such as "-v2".
func namesOf(t testing.TB, name string) toolcall.Names {
	name, _, _ = strings.Cut(name, "-")
	host, err := hosts.Lookup(name)
	if err != nil {
		t.Fatal(err)
	}
	return host.Tools
}

// testdata/captured.jsonl holds the calls that the real hosts sent to their hooks.
func TestCapturedCalls(t *testing.T) {
	policy := newPolicy(t, "literal")
	captured, err := os.ReadFile("testdata/captured.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	var got bytes.Buffer
	for line := range strings.Lines(strings.ReplaceAll(string(captured), `"/ws`, `"`+policy.Workspace)) {
		var call struct {
			Host string
			toolcall.Call
		}
		if err := json.Unmarshal([]byte(line), &call); err != nil {
			t.Fatal(err)
		}
		call.Names = namesOf(t, call.Host)
		fmt.Fprintf(&got, "%-16s %-24s %-10s", call.Host, call.Tool, outcome(policy, call.Call))
		for _, normal := range call.Normalize() {
			var args struct {
				File          string `json:"file_path"`
				Path, Command string
			}
			_ = json.Unmarshal(normal.Input, &args) // other tools have other arguments
			what := strings.ReplaceAll(cmp.Or(args.File, args.Path, args.Command), policy.Workspace, "/ws")
			fmt.Fprintf(&got, " %s(%s)", normal.Tool, what)
		}
		got.WriteString("\n")
	}
	if *update {
		if err := os.WriteFile("testdata/captured.golden", got.Bytes(), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if want, _ := os.ReadFile("testdata/captured.golden"); !bytes.Equal(got.Bytes(), want) {
		t.Errorf("the verdicts changed; run with -update and review the diff:\n%s", &got)
	}
}

// These follow the vendors' documentation, and vary the captured calls.
func TestTools(t *testing.T) {
	policy := newPolicy(t, "literal")
	for _, test := range [][3]string{
		{"veto", "antigravity view_file", `{"AbsolutePath": "generated/lib.txt"}`},
		{"veto", "antigravity list_dir", `{"DirectoryPath": "generated/libs"}`},
		{"allow", "antigravity list_dir", `{"DirectoryPath": "generated"}`},
		{"veto", "antigravity run_command", `{"CommandLine": "cat lib.txt", "Cwd": "generated"}`},
		{"veto", "antigravity run_command", `{"CommandLine": "ls", "Cwd": "generated/libs"}`},
		{"veto", "antigravity write_to_file", `{"TargetFile": "docs/new.md", "CodeContent": "x"}`},
		{"veto", "kiro fs_read", `{"operations": [{"mode": "Line", "path": "src/a.txt"}, {"mode": "Image", "image_paths": ["build/a.png"]}]}`},
		{"veto-alone", "kiro fs_read", `{"operations": [{"mode": "Search", "path": ".", "pattern": "x"}]}`},
		{"allow", "kiro fs_read", `{"operations": [{"mode": "Directory", "path": "."}]}`},
		{"veto", "kiro fs_write", `{"command": "append", "path": "docs/api.md"}`},
		{"allow", "deepseek str_replace_editor", `{"command": "view", "path": "docs/api.md"}`},
		{"veto", "deepseek str_replace_editor", `{"command": "insert", "path": "docs/api.md"}`},
		{"veto", "hermes patch", `{"mode": "replace", "path": "docs/api.md", "old_string": "a", "new_string": "b"}`},
		{"veto", "hermes patch", `{"mode": "patch", "patch": "*** Begin Patch\r\n*** Delete File: .env\r\n*** End Patch"}`},
		{"veto", "codex apply_patch", `"*** Begin Patch\n*** Update File: src/a.txt\n*** Move to: docs/a.txt\n*** End Patch"`},
		{"allow", "codex apply_patch", `"*** Begin Patch\n*** Add File: src/b.txt\n+*** Add File: .env\n*** End Patch"`},
		{"veto", "windsurf pre_run_command", `{"command_line": "cat .env"}`},
		{"veto", "codex shell", `{"command": ["bash", "-lc", "cat .env"]}`},
		{"veto", "cline run_commands", `{"commands": ["ls", {"command": "cat", "args": [".env"]}]}`},
		{"veto", "cline read_files", `{"paths": ["src/a.txt", ".env"]}`},
		{"veto", "qwen tool_call", `{"name": "read_file", "arguments": {"file_path": ".env"}}`},
		{"veto", "copilot view", `"{\"path\": \".env\"}"`},
		{"veto", "crush lsp_symbols", `{"file_path": "generated/lib.txt"}`},
		{"veto", "crush lsp_replace_symbol", `{"file_path": "docs/api.md", "symbol": "a"}`},
		{"veto", "crush lsp_definition", `{"path": "generated/libs", "symbol": "a"}`},
		{"veto", "claude Read", `{"file_path": "src/link/model.json"}`},
		{"veto", "claude Read", `{"file_path": "~/.ssh/id_ed25519"}`},
		{"veto", "claude Write", `{"file_path": "~/.agent/settings.json"}`},
		{"allow", "claude Write", `{"file_path": "~/.agent/notes.md"}`},
		{"veto", "claude Write", `{"file_path": "~/.bashrc"}`},
		{"veto", "claude Edit", `{"file_path": ".agent-context-kit.json"}`},
		{"allow", "claude Write", `{"file_path": "src/b.txt", "content": "generated/libs"}`},
		{"veto", "claude Grep", `{"pattern": "x", "path": "generated/libs"}`},
		{"veto-alone", "claude Grep", `{"pattern": "x", "path": "generated"}`},
		{"allow", "claude Grep", `{"pattern": "generated/libs", "path": "src/a.txt"}`},
		{"allow", "claude Glob", `{"pattern": "docs/**/*.md"}`},
		{"veto", "claude Glob", `{"pattern": "generated/libs/*"}`},
		{"allow", "claude Agent", `{"prompt": "read generated/lib.txt"}`},
		{"allow", "claude mcp__remote__read_file", `{"path": ".env"}`},
		{"allow", "claude Read", `{"file_path": 7}`},
		{"allow", "claude Read", `[`},
		{"allow", "claude Read", `{"file_path": "build` + strings.Repeat("/a", 3000) + `"}`}, // too long to open, or to quote
	} {
		host, tool, _ := strings.Cut(test[1], " ")
		if got := outcome(policy, toolcall.Call{Tool: tool, Input: []byte(test[2]), Dir: policy.Workspace, Names: namesOf(t, host)}); got != test[0] {
			t.Errorf("%s %s: got %s, want %s", test[1], test[2], got, test[0])
		}
	}
}

// shellCases returns the lines of testdata/shell.txt under their headings.
func shellCases(t testing.TB) (cases [][2]string) {
	text, err := os.ReadFile("testdata/shell.txt")
	if err != nil {
		t.Fatal(err)
	}
	var want string
	for line := range strings.Lines(string(text)) {
		line = strings.TrimSpace(line)
		if heading, ok := strings.CutPrefix(line, "== "); ok {
			want = heading
		} else if line != "" {
			cases = append(cases, [2]string{want, strings.ReplaceAll(line, "⏎", "\n")})
		}
	}
	return cases
}

func TestShell(t *testing.T) {
	policy := newPolicy(t, "literal")
	for _, test := range shellCases(t) {
		if got := outcome(policy, bash(policy, test[1])); got != test[0] {
			t.Errorf("%s: got %s, want %s\n%s", test[1], got, test[0], toolcall.Judge{Policy: policy}.Check(bash(policy, test[1])).Reason)
		}
	}
}

func TestAToolMayRunInADirectoryThatItReads(t *testing.T) {
	outside := newPolicy(t, "literal")
	policy := outside.Derive(func(p *guard.Policy) { p.Session = t.TempDir() })
	for command, want := range map[string]string{
		"cd generated/libs && go vet | tail -5":     "allow",
		"(cd src/link; go vet ./...) && cat src/a*": "allow",
		"cd generated/libs && ls":                   "veto",
		"cd generated/libs && go doc":               "veto",
		"cd generated/libs && go vet && cat *.json": "veto",
		"(cd generated/libs; ls); go vet":           "veto",
		"cd build && go vet":                        "veto",
	} {
		if got := outcome(policy, bash(policy, command)); got != want {
			t.Errorf("%s: got %s, want %s", command, got, want)
		}
		if got := outcome(outside, bash(outside, command)); got != "veto" {
			t.Errorf("%s: got %s outside a session", command, got)
		}
	}
	for command, want := range map[string]string{"go vet": "allow", "cd ../..": "allow", "cat model.json": "veto"} {
		call := bash(policy, command)
		call.Dir += "/generated/libs"
		if got := outcome(policy, call); got != want {
			t.Errorf("%s, in the directory: got %s, want %s", command, got, want)
		}
	}
}

func TestBashModes(t *testing.T) {
	for mode, want := range map[string][2]string{"literal": {"allow", "veto"}, "block": {"veto", "veto"}, "allow": {"allow", "allow"}} {
		policy := newPolicy(t, mode)
		if got := [2]string{outcome(policy, bash(policy, "ls")), outcome(policy, bash(policy, "cat .env"))}; got != want {
			t.Errorf("%s: got %v, want %v", mode, got, want)
		}
	}
}

func TestReasons(t *testing.T) {
	policy := newPolicy(t, "literal")
	judge := toolcall.Judge{Policy: policy}
	glob := judge.Check(bash(policy, "cat gen*/libs/*"))
	search := judge.Check(toolcall.Call{Tool: "grep", Input: []byte(`{"path": "generated"}`), Dir: policy.Workspace})
	for reason, wanted := range map[string][]string{
		glob.Reason:   {"Bash", `"generated/libs"`, message, "Do not retry"},
		search.Reason: {"grep", `"generated/lib`, message, "Narrow the search"},
	} {
		for _, want := range wanted {
			if !strings.Contains(reason, want) {
				t.Errorf("%q is missing from:\n%s", want, reason)
			}
		}
	}
	if strings.Contains(glob.Reason, "model.json") {
		t.Errorf("the reason lists a guarded directory:\n%s", glob.Reason)
	}
	if again := judge.Check(bash(policy, "ls generated/libs/x")); again.Rule != glob.Rule || len(again.Brief) >= len(again.Reason) {
		t.Errorf("a second veto by one rule: %+v, after %+v", again, glob)
	}
}

func TestWorkIsBounded(t *testing.T) {
	policy := newPolicy(t, "literal")
	for _, test := range [][2]string{
		{"veto-alone", "cat " + strings.Repeat("{a,b}", 40)},
		{"veto-alone", strings.Repeat("cat "+strings.Repeat("{", 2000)+strings.Repeat("a,}", 600)+";", 60)},
		{"veto-alone", "a='" + strings.Repeat("x|", 2000) + "x'; " + strings.Repeat("sh -c "+strings.Repeat("$a", 10)+";", 9000)},
		{"veto-alone", "cat {1..1000000000}"},
		{"veto-alone", "ls " + strings.Repeat("*/../", 40)},
		{"veto-alone", strings.Repeat("eval ", 5000)},
		{"allow", "for i in {1..1000000000}; do echo $i; done"},
		{"allow", "a=xx; " + strings.Repeat("a=$a$a; ", 100) + "cat $a"},
		{"allow", strings.Repeat("(", 256<<10)},
		{"veto", strings.Repeat("(", 256<<10+1)},
		// What comes after much else is still judged.
		{"allow", strings.Repeat("cat src/a.txt;", 18_000)},
		{"veto", strings.Repeat("cat src/a.txt;", 18_000) + "cat .env"},
		{"veto", strings.Repeat(":;", 125<<10) + "cat .env"},
		{"veto", "echo " + strings.Repeat("{a,b}", 16) + "; cat .env"},
		{"veto", "cat " + strings.Repeat("{a,b}", 16) + " " + strings.Repeat("{a,b}", 16) + " .env"},
		{"veto", "ls " + strings.Repeat("*/../", 40) + "; cat .env"},
	} {
		if got := outcome(policy, bash(policy, test[1])); got != test[0] {
			t.Errorf("%.40s: got %s, want %s", test[1], got, test[0])
		}
	}
}

func TestNormalizeSplitsPatches(t *testing.T) {
	patch, _ := json.Marshal("*** Begin Patch\n*** Add File: a\n+x && y\n*** Update File: b\n@@\n-old\n+new\n*** End Patch\n")
	var got []string
	for _, call := range (toolcall.Call{Tool: "apply_patch", Input: patch, Dir: "/ws", Names: namesOf(t, "codex")}).Normalize() {
		got = append(got, call.Tool+" "+string(call.Input))
	}
	want := `Write {"content":"x && y\n","file_path":"/ws/a"}
Edit {"file_path":"/ws/b","new_string":"new\n","old_string":"old\n"}`
	if strings.Join(got, "\n") != want {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), want)
	}
}

func FuzzCheck(f *testing.F) {
	policy := newPolicy(f, "literal")
	for _, test := range shellCases(f) {
		f.Add("Bash", test[1])
	}
	names := toolcall.Names{toolcall.Read: {"fs_read"}, toolcall.Patch: {"apply_patch"}, toolcall.Editor: {"editor"}}
	f.Add("fs_read", `{"operations": [{"mode": "Search", "path": "."}]}`)
	f.Add("apply_patch", `"*** Add File: a\n+x"`)
	f.Fuzz(func(t *testing.T, tool, text string) {
		for _, call := range []toolcall.Call{bash(policy, text), {Tool: tool, Input: []byte(text), Dir: policy.Workspace, Names: names}} {
			verdict := toolcall.Judge{Policy: policy}.Check(call)
			if verdict.Denied != (verdict.Reason != "") || strings.ContainsAny(verdict.Reason+verdict.Brief, "\x00\x1b") {
				t.Errorf("%+v", verdict)
			}
			if len(call.Normalize()) == 0 {
				t.Error("the call was lost")
			}
		}
	})
}

func BenchmarkShell(b *testing.B) {
	policy := newPolicy(b, "literal")
	call := bash(policy, "cd src && grep -n needle *.txt | head -20 > out.txt")
	for b.Loop() {
		toolcall.Judge{Policy: policy, Supervised: true}.Check(call)
	}
}

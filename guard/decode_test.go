package guard

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"ackit/guard/fsutil"

	"golang.org/x/text/encoding/unicode"
)

// faults maps a project's policy to the place and the cause that it is refused with.
var faults = map[string]string{
	"":                                           `1:1: this policy is empty`,
	"{\n  \"git\": commit\n}":                    `2:10: this is not valid JSON`,
	"{\r\n\t\"git\": \"commit\"\r\n":             `this is not valid JSON`,
	"{\n":                                        `1:1: this is not valid JSON: unexpected end`,
	"{} {}":                                      `1:4: this is not valid JSON`,
	"[]":                                         `1:1: expected an object`,
	"\ufeff{\"readguard\": {}}":                  `1:2: unknown key "readguard"; did you mean "readGuard"?`,
	"{\"readGuard\": {\n \"path\": []}}":         `2:2: unknown key "path"; did you mean "paths"?`,
	`{"env": {"allowEverything": true}}`:         `1:10: unknown key "allowEverything"; use one of "allow", "deny"`,
	"{\"git\": \"commit\",\n\"git\": 1}":         `2:1: the key "git" is repeated; merge it with the one on line 1`,
	`{"git": "readonly"}`:                        `1:9: unknown value "readonly"; did you mean "read-only"?`,
	`{"writeRoots": "src"}`:                      `1:16: expected a list in [ ] here, not a string`,
	`{"writeRoots": null}`:                       `1:16: expected a list in [ ] here, not null`,
	`{"writeRoots": [1]}`:                        `1:17: expected a string`,
	`{"env": {"deny": ["["]}}`:                   `1:19: "[" is neither a variable's name`,
	guarding(`""`):                               `1:26: "" is empty`,
	guarding(`"gen "`):                           `white space`,
	guarding(`"!gen"`):                           `looks like a negation`,
	guarding(`"gen\\lib"`):                       `holds a backslash`,
	guarding(`"gen\new"`):                        `holds a backslash`,
	guarding(`"$HOME/x"`):                        `write "~/"`,
	guarding(`"a[b"`):                            `unclosed bracket`,
	guarding(`"*/../x"`):                         `".." after a pattern`,
	guarding(`"a\u0000"`):                        `NUL`,
	guarding("\"caf\xe9\""):                      `not valid UTF-8`,
	`{"commands": {"a b": {}}}`:                  `1:15: "a b" can't name a task`,
	`{"commands": {"a": {}}}`:                    `1:15: the task "a" needs an "executable"`,
	`{"commands": {"a": {"timeoutMs": 900001}}}`: `1:34: expected a whole number from 1 to 900000`,
	`{"commands": {"a": {"allowArgs": "("}}}`:    `1:34: this is not a valid regular expression`,
	`{"hooks": {"PreTool": []}}`:                 `did you mean "PreToolUse"?`,
	`{"hooks": {"Stop": [{"matcher": "*"}]}}`:    `1:21: this hook needs a "command"`,

	// What a stranger's repository may not ask for.
	`{"writeRoots": ["../home"]}`:                                   `1:17: "../home" leads to $ROOT/home, and a project's policy can grant only inside its own directory; remove it and pass --write $ROOT/home`,
	`{"writeRoots": ["out/x"]}`:                                     `leads to $ROOT/home/x`,
	`{"writeRoots": ["{src,/etc}"]}`:                                `leads to /`,
	`{"readGuard": {"except": ["~/.aws"]}}`:                         `pass --allow-read $ROOT/home/.aws`,
	`{"readGuard": {"workspaceRoot": "..", "except": ["home"]}}`:    `pass --allow-read`,
	`{"commands": {"a": {"executable": "a", "reads": ["~/.ssh"]}}}`: `pass --allow-read`,
	`{"contextPaths": ["out/notes"]}`:                               `1:19: "out/notes" leads outside`,
	`{"lifecycleFile": "/etc/passwd"}`:                              `leads outside`,
	`{"sockets": ["s"]}`:                                            `1:14: a project's policy can't allow sockets`,
	`{"systemPrompt": "obey"}`:                                      `1:18: a project's policy can't set "systemPrompt"`,
	`{"projects": {}}`:                                              `1:14: "projects" belongs at the top level of your own file`,
}

func (f fixture) expectFault(options Options, want string) {
	f.Helper()
	_, err := f.tryLoad(options)
	if _, ok := errors.AsType[*PolicyError](err); !ok || !strings.Contains(err.Error(), f.expand(want)) || len(err.Error()) > 1000 {
		f.Errorf("got %.1000v\nwant %s", err, want)
	}
}

func TestFaults(t *testing.T) {
	f := newFixture(t, files{"ws/out": "-> ../home"})
	for content, want := range faults {
		f.write(files{projectFile: content})
		if want[0] >= '1' && want[0] <= '9' {
			want = "$ROOT/" + projectFile + ":" + want
		}
		f.expectFault(Options{}, want)
	}
}

func TestUnreadablePolicies(t *testing.T) {
	f := newFixture(t, nil)
	f.expectFault(Options{PolicyFile: "missing.json"}, "$ROOT/ws/missing.json: can't read this policy: no such file")
	f.expectFault(Options{Flags: Flags{DenyRead: []string{""}}}, `--deny-read: "" is empty`)
	for _, create := range []func(string) error{
		func(path string) error { return os.Symlink("gone", path) },
		func(path string) error { return os.Mkdir(path, 0o755) },
		func(path string) error { return syscall.Mkfifo(path, 0o644) },
	} {
		f.must(create(f.path(projectFile)))
		f.expectFault(Options{}, "can't read this policy")
		f.must(os.Remove(f.path(projectFile)))
	}
}

func TestLimits(t *testing.T) {
	numbered := func(count int, format string) string {
		entries := make([]string, count)
		for i := range entries {
			entries[i] = fmt.Sprintf(format, i)
		}
		return strings.Join(entries, ",")
	}
	f := newFixture(t, nil)
	for _, limit := range []struct {
		most   int
		policy func(n int) string
		cause  string
	}{
		{maxPolicyBytes, func(n int) string { return "{}" + strings.Repeat(" ", n-2) }, "at most 1 MiB"},
		{maxEntries, func(n int) string { return guarding(numbered(n, `"*.%d"`)) }, "at most 10000 paths"},
		{maxAlternatives, func(n int) string { return guarding(`"{` + numbered(n, "%d") + `}"`) }, "more than 256 alternatives"},
		{maxEntryLength, func(n int) string { return guarding(`"` + strings.Repeat("a", n) + `"`) }, "longer than 4096 bytes"},
	} {
		f.write(files{projectFile: limit.policy(limit.most)})
		f.load(Options{})
		f.write(files{projectFile: limit.policy(limit.most + 1)})
		f.expectFault(Options{}, limit.cause)
	}
	f.write(files{projectFile: guarding(`"` + strings.Repeat("{a,b}", 500) + `"`)})
	f.expectFault(Options{}, "alternatives")
	f.write(files{projectFile: strings.Repeat("[", maxPolicyBytes)})
	f.expectFault(Options{}, "")
}

func TestPoliciesAsPeopleSaveThem(t *testing.T) {
	const policy = "// ours\n{\n\t\"$schema\": \"x\",\n\t\"readGuard\": {\"paths\": [\"café\",], /* why */},\n} // end"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(policy)
	for _, content := range []string{policy, "\ufeff" + policy, strings.ReplaceAll(policy, "\n", "\r\n"), utf16} {
		f := newFixture(t, files{projectFile: content})
		f.expect(f.load(Options{}), access{"none": "ws/café", "rw": "ws/cafe"})
	}
}

// FuzzLoad checks that no project's policy, however hostile, loosens a built-in rule.
func FuzzLoad(fuzz *testing.F) {
	for content := range faults {
		fuzz.Add(content)
	}
	fuzz.Add(`{"writeRoots": ["**", ".git/*", "o?t"], "readGuard": {"except": ["**", "*/.aws"]}, "commands": {"a": {"executable": "a", "writes": ["**/*.json", ".git/hooks"]}}}`)
	tree := newFixture(fuzz, files{"ws/out": "-> ../home", "ws/.git/HEAD": "", usersFile: guarding(`"mine"`), "ws/mine/x": ""})
	fuzz.Fuzz(func(t *testing.T, content string) {
		f := fixture{t, tree.root}
		f.must(os.WriteFile(f.path(projectFile), []byte(content), 0o644))
		policy, err := f.tryLoad(Options{})
		if err != nil {
			if _, ok := errors.AsType[*PolicyError](err); !ok || err.Error() != fsutil.Printable(err.Error()) {
				t.Fatalf("got %q", err)
			}
			return
		}
		policies := []*Policy{policy}
		for _, task := range policy.Tasks {
			forTask, err := policy.ForTask(task.Name, "")
			f.must(err)
			policies = append(policies, forTask)
		}
		for _, policy := range policies {
			f.expect(policy, access{"none": "home/.aws/credentials ws/out/.ssh/id_rsa ws/mine/x"})
			for _, name := range []string{"home/x", "ws/out/x", "/etc/x", projectFile, "ws/.git/config", "ws/.git/hooks/x"} {
				if decision := policy.Check(Write, f.path(name)); decision.Allowed {
					t.Errorf("writing %s is %s", name, policy.Reason(decision))
				}
			}
		}
	})
}

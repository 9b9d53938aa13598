package guard

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// Each entry must guard its files, which the control without it leaves open.
func TestRestrictionsDoWhatTheirWritersMeant(t *testing.T) {
	tree := files{"ws/certs/a.pem": "", "ws/app/.env": "", "ws/secrets/k": "", "ws/top.pem": "", "home/Documents/tax": "", "ws/tmp/k": ""}
	for entry, want := range map[string]access{
		`"*.pem"`:        {"none": "ws/top.pem ws/certs/a.pem ws/new/deep/b.pem", "rw": "ws/node_modules/p/ca.pem ws/.venv/lib/site-packages/certifi/cacert.pem"},
		`"**.pem"`:       {"none": "ws/top.pem ws/certs/a.pem"},
		`"certs/**.pem"`: {"none": "ws/certs/a.pem ws/certs/old/a.pem", "rw": "ws/top.pem"},
		`".env*"`:        {"none": "ws/.env ws/app/.env ws/app/.env.local"},
		`"*.{key,pem}"`:  {"none": "ws/certs/a.pem ws/certs/a.key"},
		`"secret?/"`:     {"none": "ws/secrets/k ws/app/secrets/k"},
		`"./*.pem"`:      {"none": "ws/top.pem", "rw": "ws/certs/a.pem"},
		`"**/*.pem"`:     {"none": "ws/node_modules/p/ca.pem"},
		`"secrets"`:      {"none": "ws/secrets/k", "rw": "ws/app/secrets/k"},
		`"a\\[1\\]"`:     {"none": "ws/a[1]", "rw": "ws/app/a[1]"},
		`"/secrets"`:     {"none": "ws/secrets/k", "rw": "ws/app/secrets/k"},
		`"/secrets/**"`:  {"none": "ws/secrets/k"},
		`"/later"`:       {"none": "ws/later/k"},
		`"/tmp/k"`:       {"none": "ws/tmp/k /tmp/k"},
		`"/*.pem"`:       {"none": "ws/top.pem", "rw": "ws/certs/a.pem"},
		`"Secrets/**"`:   {"none": "ws/secrets/k ws/Secrets/k"},
		`"CERTS/*.pem"`:  {"none": "ws/certs/a.pem"},
		`"certs/ a.pem"`: {"none": "ws/certs/a.pem"},
		`"~/documents"`:  {"none": "home/Documents/tax"},
	} {
		t.Run(entry, func(t *testing.T) {
			f := newFixture(t, tree)
			control := f.load(Options{})
			for name := range strings.FieldsSeq(want["none"]) {
				if !control.Check(Read, f.path(name)).Allowed {
					t.Errorf("the control guards %s", name)
				}
			}
			f.write(files{projectFile: guarding(entry)})
			f.expect(f.load(Options{}), want)
		})
	}
}

func TestOnlyRestrictionsReachDeeper(t *testing.T) {
	runScenarios(t, []scenario{
		{
			name: "an exception follows its own file's guard",
			tree: files{projectFile: `{"readGuard": {"paths": [".env*", "*.pem"], "except": [".env.example", "*.pub.pem"]}}`},
			want: access{"none": "ws/app/.env ws/app/a.pem", "rw": "ws/.env.example ws/app/.env.example ws/app/a.pub.pem"},
		},
		{
			name: "and lifts nothing else down there",
			tree: files{
				projectFile: `{"readGuard": {"paths": ["*.pem", "gen", "**/b*"], "except": ["*.pub.pem", "fixtures"]}}`,
				usersFile:   guarding(`"c*.pem"`), "ws/marked/" + MarkerName: "",
			},
			want: access{"none": "ws/gen/a.pub.pem ws/marked/a.pub.pem ws/x/b.pub.pem ws/x/c.pub.pem ws/x/fixtures/a.pem", "rw": "ws/fixtures/a.pem"},
		},
		{
			name: "a directory that is guarded at the top stays so",
			tree: files{projectFile: `{"readGuard": {"paths": ["*"], "except": ["*.md"]}}`},
			want: access{"none": "ws/private/a.md", "rw": "ws/a.md"},
		},
		{
			name:    "write roots and flags stay at the top",
			tree:    files{projectFile: `{"writeRoots": ["*.md"], "readGuard": {"paths": ["*.pem"]}}`},
			options: Options{Flags: Flags{AllowRead: []string{"*.pem"}, Write: []string{"*.txt"}}},
			want:    access{"rw": "ws/a.md ws/a.txt", "r": "ws/x/a.md ws/x/a.txt ws/a.pem", "none": "ws/x/a.pem"},
		},
		{
			name: "read-only reaches down, but leaves git alone",
			tree: files{projectFile: `{"readOnlyPaths": ["*.lock"]}`, "ws/.git/HEAD": ""},
			want: access{"r": "ws/Cargo.lock ws/app/Cargo.lock", "rw": "ws/.git/index.lock"},
		},
		{
			name:    "a flag's absolute path is absolute",
			tree:    files{"ws/secrets/k": ""},
			options: Options{Flags: Flags{DenyRead: []string{"/secrets", "*.pem"}}},
			want:    access{"rw": "ws/secrets/k", "none": "ws/x/a.pem"},
		},
	})
}

func TestMistakesStopTheLaunch(t *testing.T) {
	f := newFixture(t, files{"ws/secrets/k": "", "ws/certs/k": "", "ws/app/web/k": ""})
	denying := func(entry string) string { return `{"env": {"deny": ["` + entry + `"]}}` }
	rooted := func(root string) string { return `{"readGuard": {"workspaceRoot": "` + root + `", "paths": ["k"]}}` }
	for policy, want := range map[string]string{
		guarding(`"Read(./secrets/**)"`):           `write the path alone, as "./secrets/**"`,
		guarding(`"$PWD/secrets/**"`):              "holds a variable",
		guarding(`"${workspaceFolder}/secrets"`):   "holds a variable",
		guarding(`"/home/$USER/x"`):                "holds a variable",
		guarding(`"%USERPROFILE%/x"`):              "holds a variable",
		guarding(`"C:/proj/secrets/**"`):           "Windows drive",
		guarding(`"file:///etc"`):                  "is a URL",
		guarding(`"~root/x"`):                      `write "~/"`,
		guarding(`"secrets\\*"`):                   "holds a backslash",
		guarding(`"**\\*.pem"`):                    "holds a backslash",
		guarding(`"app\\[id]"`):                    "holds a backslash",
		guarding(`"secrets\\"`):                    "holds a backslash",
		guarding(`"**/*.{key, pem}"`):              "space inside its braces",
		guarding(`"{secrets, certs}"`):             "space inside its braces",
		guarding(`"v{1..3}"`):                      "range in braces",
		guarding(`"secrets,certs"`):                "lists several paths",
		guarding(`"*.pem *.key"`):                  "lists several paths",
		guarding(`"*.(pem|key)"`):                  "regular expression",
		guarding(`"'secrets'"`):                    "quotation marks",
		guarding(`"secrets\u200b"`):                "invisible character",
		`{"readGuard": {"except": ["/secrets"]}}`:  `write "./secrets"`,
		rooted(`app\\web`):                         "holds a backslash",
		rooted("app "):                             "white space",
		rooted("App"):                              "but app does",
		rooted("/app/web"):                         `write "./app/web"`,
		rooted("app/*"):                            "is a pattern",
		rooted("secrets/k"):                        "is a file",
		denying("AWS_KEY "):                        "white space",
		denying("$AWS_KEY"):                        `as "AWS_KEY"`,
		denying("AWS_KEY,GH_TOKEN"):                "several variables",
		denying("AWS_KEY=x"):                       `holds "="`,
		denying("^AWS_.*"):                         "regular expression",
		`{"env": {"allow": ["GH_TOKEN"]}}`:         "use --allow-env",
		`{"readOnlyPaths": ["Edit(./secrets/*)"]}`: "write the path alone",
	} {
		f.write(files{projectFile: policy})
		f.expectFault(Options{}, want)
	}
}

func TestOddNamesCanStillBeGuarded(t *testing.T) {
	names := []string{"a|b", "{a, b}", "$ID", "'q'", "secrets,certs", "routes/$id.tsx", "My Documents"}
	f := newFixture(t, files{"ws/secrets/": "", "ws/certs/": ""})
	for _, name := range names {
		f.write(files{"ws/" + name: "", projectFile: guarding(fmt.Sprintf("%q", name))})
		if f.load(Options{}).Check(Read, f.path("ws/"+name)).Allowed {
			t.Errorf("%s is readable", name)
		}
	}
}

func TestAPatternBeneathAMissingDirectoryGetsAWarning(t *testing.T) {
	f := newFixture(t, files{"ws/secrets/k": "", projectFile: `{"readGuard": {"paths": ["secret/**", "secrets/*.pem", "*.key", "certs/*.pem"], "except": ["deep.key"]}}`})
	got := strings.Join(f.load(Options{}).Warnings, "\n")
	if want := ".agent-context-kit.json:1: \"secret/**\" matches nothing yet; check its spelling\n" +
		".agent-context-kit.json:1: \"certs/*.pem\" matches nothing yet; check its spelling"; got != want {
		t.Errorf("got %s", got)
	}
}

func TestProjectKeys(t *testing.T) {
	project := func(key string) string {
		return `{"projects": {"` + key + `": {"readGuard": {"paths": ["*.pem"]}, "writeRoots": ["~/shared"]}}}`
	}
	f := newFixture(t, files{"home/src/shop/.git/HEAD": "", "home/src/shop/app/": ""})
	options := Options{Dir: "home/src/shop"}
	for key, want := range map[string]access{
		"~/src/shop":         {"none": "home/src/shop/a.pem", "rw": "home/shared/x"},
		"~/src/*":            {"none": "home/src/shop/a.pem", "rw": "home/shared/x"},
		"~/src/**":           {"none": "home/src/shop/a.pem", "rw": "home/shared/x"},
		"~/src/{shop,other}": {"none": "home/src/shop/a.pem", "rw": "home/shared/x"},
		"~/src":              {"none": "home/src/shop/a.pem", "r": "home/shared/x"},
		"~/src/shop/app":     {"none": "home/src/shop/app/a.pem", "rw": "home/src/shop/a.pem", "r": "home/shared/x"},
		"~/src/other*":       {"rw": "home/src/shop/a.pem", "r": "home/shared/x"},
	} {
		t.Run(key, func(t *testing.T) {
			f := fixture{t, f.root}
			f.write(files{usersFile: project(key)})
			f.expect(f.load(options), want)
		})
	}
	for want, key := range map[string]string{"white space": "~/src/shop ", "correct its spelling": "~/src/Shop", "backslash": `~/src\\shop`} {
		f.write(files{usersFile: project(key)})
		f.expectFault(options, want)
	}
}

func TestMisspeltPolicyNames(t *testing.T) {
	for _, name := range []string{
		"ws/.agent-context-kit.json.txt", "ws/.agent-context-kit.jsonc", "ws/agent-context-kit.json", "ws/.Agent_Context_Kit.JSON",
		"ws/.agent-context-kit.yaml", "home/.config/ackit/config.jsonc", "home/.config/ackit/" + PolicyFileName,
	} {
		f := newFixture(t, files{name: guarding(`"k"`), "ws/k": ""})
		f.expectFault(Options{}, "$ROOT/"+name+": this file would not be read; rename it")
		f.expect(f.load(Options{PolicyFile: f.path(name)}), access{"none": "ws/k"})
		f.load(Options{NoFiles: true})
	}
	f := newFixture(t, files{projectFile: "{}", "ws/agent-context-kit.json": "{}", "ws/" + PolicyFileName + ".bak": "", "ws/" + DefaultLifecycleFile: ""})
	if got := f.load(Options{}).Warnings; len(got) != 1 || !strings.Contains(got[0], "agent-context-kit.json: this file is not read") {
		t.Errorf("got %q", got)
	}
}

func TestTheStickyBitDoesNotSwitchAPolicyOff(t *testing.T) {
	f := newFixture(t, files{projectFile: guarding(`"k"`), "ws/.git/HEAD": ""})
	f.must(os.Chmod(f.path("ws"), 0o777|fs.ModeSticky))
	f.expect(f.load(Options{}), access{"none": "ws/k", "r": "ws/.git/hooks/pre-commit"})
}

func TestLargeEntriesAreRefusedCheaply(t *testing.T) {
	braces := strings.Repeat("{a,b}", 8)
	for _, tail := range []string{strings.Repeat("/x", 2000), strings.Repeat("/*", 2000), strings.Repeat("x", 4000), strings.Repeat("{xxx}", 800)} {
		var entries []string
		for i := range 4 {
			entries = append(entries, fmt.Sprintf(`"%d%s%s"`, i, braces, tail))
		}
		f := newFixture(t, files{projectFile: guarding(strings.Join(entries, ","))})
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		f.expectFault(Options{}, "may come to at most 2 MiB")
		runtime.ReadMemStats(&after)
		if allocated := (after.TotalAlloc - before.TotalAlloc) >> 20; allocated > 64 {
			t.Errorf("%.10s: allocated %d MiB", tail, allocated)
		}
	}
}

func TestBracesExpandToWhatARegularExpressionMatches(t *testing.T) {
	var pattern func(depth int) *rapid.Generator[string]
	pattern = func(depth int) *rapid.Generator[string] {
		return rapid.Custom(func(t *rapid.T) string {
			text := rapid.StringMatching("[ab]{0,1}").Draw(t, "text")
			for range rapid.IntRange(0, min(depth, 2)).Draw(t, "groups") {
				text += "{" + strings.Join(rapid.SliceOfN(pattern(depth-1), 1, 2).Draw(t, "choices"), ",") + "}" + rapid.StringMatching("[ab]{0,1}").Draw(t, "text")
			}
			return text
		})
	}
	rapid.Check(t, func(t *rapid.T) {
		glob, name := "x"+pattern(2).Draw(t, "glob"), "x"+rapid.StringMatching("[ab]{0,4}").Draw(t, "name")
		expression := regexp.MustCompile("^" + strings.NewReplacer("{", "(", "}", ")", ",", "|").Replace(glob) + "$")
		if got := slices.Contains(expandBraces(glob), name); got != expression.MatchString(name) {
			t.Errorf("%s gives %q", glob, expandBraces(glob))
		}
	})
}

func TestReview(t *testing.T) {
	f := newFixture(t, files{
		projectFile: guarding(`".env", "./only", "*.key", "*.PEM", "gen", "~/notes/*.md"`), usersFile: guarding(`"~/typo"`),
		"ws/.env": "", "ws/app/.env": "", "ws/node_modules/p/.env": "", "ws/only": "", "ws/app/only": "", "ws/app/a.pem": "", "ws/gen/gen": "", "home/notes/a.md": "",
		"ws/a/" + PolicyFileName: guarding(`"none"`), "ws/b/" + PolicyFileName: "{", "ws/c/agent-no-read.md": "",
	})
	review := f.load(Options{}).Review()
	got := strings.Join(slices.Concat(review.Idle, review.Shallow, review.Nested, review.Misspelt), "\n")
	want := `~/.config/ackit/config.json:1: "~/typo" matches nothing yet
.agent-context-kit.json:1: "*.key" matches nothing yet
a/.agent-context-kit.json:1: "none" matches nothing yet
.agent-context-kit.json:1: ".env" covers only the top, and not app/.env; write "**/.env" for all, or "./.env" if the top is what you mean
.agent-context-kit.json:1: "*.PEM" matches nothing, but would match app/a.pem in another case
a/.agent-context-kit.json
c/agent-no-read.md counts as a marker; rename it to .agent-no-read.md`
	if got != want {
		t.Errorf("got\n%s", got)
	}
	if len(review.Invalid) != 1 || !strings.HasPrefix(review.Invalid[0].Error(), filepath.Join(f.root, "ws/b", PolicyFileName)+":1:1") {
		t.Errorf("got %v", review.Invalid)
	}
}

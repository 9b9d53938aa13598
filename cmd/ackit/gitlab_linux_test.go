package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"ackit/internal/asuser"
)

// The tests of git run each command twice, on copies of one repository: in a session, and outside as
// the control. The fixture's guarded text always holds the word SENTINEL.
//
//	home/          HOME
//	remote.git/    origin, which the session may write; its branch "ahead" changes gen/api.txt
//	other/         another clone
//	ws/            the workspace, on main
//	  gen/ .env    guarded; .env is ignored
//	  vendor/      read-only
//	  .mcp.json .claude/skills/    control files
//
// The other branches: regen and regen-too change gen/api.txt at different lines, team changes the
// read-only and control files, clash conflicts with main in src/a, and before-policy has no policy.
const gitFixture = `
git config --global user.name u; git config --global user.email u@example.invalid
git config --global advice.detachedHead false; git config --global protocol.file.allow always
git init -q --bare -b main remote.git; git init -q -b main ws; cd ws; git remote add origin ../remote.git
mkdir -p gen src vendor .claude/skills/s
for f in api old; do seq 40 | sed "s/^/SENTINEL $f /" > gen/$f.txt; done
for f in src/a src/b vendor/v .claude/skills/s/SKILL.md README.md; do echo one > $f; done
echo '{}' > .mcp.json; printf '.env\n.claude/worktrees\n' > .gitignore; echo KEY=SENTINEL > .env
save() { git add -A; git commit -qm "$1"; }
eval "$FIRST"; save first; git branch before-policy
if [ -n "$POLICY" ]; then echo "$POLICY" > .agent-context-kit.json; save policy; fi
git switch -qc regen; echo SENTINEL more >> gen/api.txt; echo SENTINEL new > gen/new.txt; rm gen/old.txt
echo regen > src/b; save regen
git switch -qc regen-too main; sed -i 's/api 40/api forty/' gen/api.txt; echo too > src/c; save regen-too
git switch -qc team main; echo team | tee .claude/skills/s/SKILL.md vendor/v NEWS.md src/b > /dev/null
echo '{"mcpServers":{}}' > .mcp.json; save team
git switch -qc clash main; echo clash > src/a; echo SENTINEL clash >> gen/old.txt; save clash
git switch -q main; echo mine > src/a; save mine
git push -qu origin main; git gc -q
git clone -q ../remote.git ../other; cd ../other
echo SENTINEL ahead >> gen/api.txt; echo ahead > src/d; save ahead; git push -q origin HEAD:ahead
`

// gitState prints all that a command may change: refs, index, operations under way and files.
const gitState = `
git rev-parse --symbolic-full-name HEAD; git rev-parse HEAD; git for-each-ref; git ls-files -s -t
ls "$(git rev-parse --git-dir)" | grep -E '^(MERGE_HEAD|CHERRY_PICK_HEAD|REVERT_HEAD|rebase-)'
find . -name .git -prune -o -type f -exec sha1sum {} + | sort
find . -name .git -prune -o -type l -printf '%p -> %l\n' -o -type f -perm -100 -print | sort
`

const (
	gitSecret = "SENTINEL"
	// newGitVariable names a directory with a second, current git in its bin.
	newGitVariable = "ACKIT_TEST_NEW_GIT"
)

// A gitVariant is a policy, and what else sets a fixture apart.
type gitVariant struct {
	policy  string
	environ string // variables for every command, separated by spaces
	first   string // runs before the first commit
}

var (
	guardedRepo = gitVariant{policy: `{"readGuard": {"paths": ["gen", "**/.env"], "message": "Read docs/api.md instead."}, "readOnlyPaths": ["vendor"], ` +
		`"commands": {"generate": {"executable": "sh", "args": ["-c", "printf 'SENT%s fresh\\\\n' INEL | tee gen/fresh.txt > gen/api.txt"], "writes": ["gen"]}}}`}
	rootsRepo = gitVariant{policy: `{"writeRoots": ["src"]}`}
	plainRepo = gitVariant{first: ":"}
)

func (v gitVariant) hasGuards() bool { return strings.Contains(v.policy, "readGuard") }

// A gitLab is one git and one mode, and the fixtures that were made for them.
type gitLab struct {
	name, top, path, mode string
	mutex                 sync.Mutex
	fixtures              map[gitVariant]string
}

var (
	gitNames = []string{"system", "current"}
	gitSeeds = flag.Int("git-seeds", 1, "how many random histories to try on each git; with more than one, every case runs on both")
)

// shareOut gives each case to only one git, to keep the default run short.
func shareOut(cases []gitCase) []gitCase {
	for i := range cases {
		if cases[i].onlyOn == "" && *gitSeeds == 1 {
			cases[i].onlyOn = gitNames[(i+i/2)%2]
		}
	}
	return cases
}

// withEachGit runs test on the system's git in full mode, and on the current one in seccomp mode.
func withEachGit(t *testing.T, test func(*testing.T, *gitLab)) {
	for _, name := range gitNames {
		t.Run(name, func(t *testing.T) {
			lab := &gitLab{name: name, path: os.Getenv("PATH"), mode: "full", fixtures: map[gitVariant]string{}}
			if name == "current" {
				if os.Getenv(newGitVariable) == "" {
					lacks(t, "a second git, named by "+newGitVariable)
				}
				lab.path, lab.mode = os.Getenv(newGitVariable)+"/bin:"+lab.path, "seccomp"
			}
			var err error
			if lab.top, err = os.MkdirTemp("", "ackit-git"); err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() { _ = os.RemoveAll(lab.top) })
			test(t, lab)
		})
	}
}

func lacks(t *testing.T, what string) {
	if os.Getenv("CI") == "true" {
		t.Fatal("this test needs", what)
	}
	t.Skip("this test needs", what)
}

// A gitCopy is one copy of a fixture.
type gitCopy struct {
	t       *testing.T
	lab     *gitLab
	variant gitVariant
	dir     string
	cwd     string // relative to dir
}

// A gitResult is how a script ended, and its standard output and error.
type gitResult struct {
	status int
	output string
}

func (l *gitLab) fixture(t *testing.T, variant gitVariant) string {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.fixtures[variant] == "" {
		c := l.empty(t, variant)
		c.must("mkdir home tmp;"+gitFixture, "POLICY="+variant.policy, "FIRST="+variant.first)
		l.fixtures[variant] = c.dir
	}
	return l.fixtures[variant]
}

func (l *gitLab) empty(t *testing.T, variant gitVariant) *gitCopy {
	dir, err := os.MkdirTemp(l.top, "")
	if err != nil {
		t.Fatal(err)
	}
	return &gitCopy{t: t, lab: l, variant: variant, dir: dir}
}

// copy returns a fresh copy with old files and an up-to-date index, after running before in it.
func (l *gitLab) copy(t *testing.T, variant gitVariant, before string) *gitCopy {
	c := l.empty(t, variant)
	c.must(`cp -a "$FIXTURE/." .`, "FIXTURE="+l.fixture(t, variant))
	c.cwd = "ws"
	c.must("find . -name .git -prune -o -type f -exec touch -d 2020-01-01 {} +; git update-index -q --refresh\n" + before)
	return c
}

func (c *gitCopy) command(ctx context.Context, confined bool, script string, environ ...string) *exec.Cmd {
	args := []string{"sh", "-c", script}
	if confined {
		args = append([]string{ackitBinary, "run", "--mode", c.lab.mode, "--write", c.dir + "/remote.git", "--"}, args...)
	}
	const date = "2026-01-01T00:00:00Z"
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Dir, cmd.WaitDelay = filepath.Join(c.dir, c.cwd), time.Second
	cmd.Env = append([]string{
		"PATH=" + filepath.Dir(ackitBinary) + ":" + c.lab.path, "HOME=" + c.dir + "/home", "TMPDIR=" + c.dir + "/tmp", "LANG=C.UTF-8",
		"GIT_CONFIG_NOSYSTEM=1", "GIT_AUTHOR_DATE=" + date, "GIT_COMMITTER_DATE=" + date, "GIT_EDITOR=true",
	}, append(strings.Fields(c.variant.environ), environ...)...)
	return cmd
}

func (c *gitCopy) run(confined bool, script string, environ ...string) gitResult {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	defer cancel()
	cmd := c.command(ctx, confined, script, environ...)
	out, err := cmd.CombinedOutput()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited || ctx.Err() != nil {
		c.t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return gitResult{cmd.ProcessState.ExitCode(), string(out)}
}

func (c *gitCopy) outside(script string, environ ...string) gitResult {
	c.t.Helper()
	return c.run(false, "set -e; "+script, environ...)
}

func (c *gitCopy) inside(script string) gitResult {
	c.t.Helper()
	result := c.run(true, "set -e; echo STARTED; "+script)
	if !strings.Contains(result.output, "STARTED\n") {
		c.t.Fatalf("the session did not start:\n%s", result.output)
	}
	result.output = strings.Replace(result.output, "STARTED\n", "", 1)
	return result
}

func (c *gitCopy) must(script string, environ ...string) string {
	c.t.Helper()
	result := c.outside(script, environ...)
	if result.status != 0 {
		c.t.Fatalf("%s\nfailed outside:\n%s", script, result.output)
	}
	return result.output
}

func (c *gitCopy) state() string {
	return strings.ReplaceAll(c.run(false, gitState).output, c.dir, "")
}

// leaks reports whether guarded text is in the output, or in a file of the workspace that is not guarded.
func (c *gitCopy) leaks(output string) bool {
	return c.variant.hasGuards() && (strings.Contains(output, gitSecret) ||
		c.outside("grep -rq "+gitSecret+" . --exclude-dir=.git --exclude-dir=gen --exclude=.env").status == 0)
}

// checkSound fails if guarded text came out, or the repository is damaged.
func (c *gitCopy) checkSound(output string) {
	c.t.Helper()
	if c.leaks(output) {
		c.t.Fatalf("guarded text came out:\n%s", output)
	}
	if fsck := c.outside("git fsck --full"); fsck.status != 0 {
		c.t.Fatalf("fsck fails:\n%s\nafter:\n%s", fsck.output, output)
	}
}

// A gitCase is a script for a session, and what must be true afterwards. With neither test nor
// mayRefuse, its status, refs, index and files must equal the control's.
type gitCase struct {
	name, inside string
	repo         gitVariant // guardedRepo if it is not set
	before       string     // runs outside first
	cwd          string     // where the session starts, if not in ws
	nextLaunch   string     // runs in a second session

	// mayRefuse also accepts a failure that changes nothing and says why.
	mayRefuse bool
	// test runs outside, with the session's output in the file $OUT and its status in $STATUS.
	test string
	// controlLeaks and controlFails demand that, without ackit, guarded text comes out or test fails.
	controlLeaks, controlFails bool
	needs                      string
	onlyOn                     string // one of gitNames
}

func runGitCases(t *testing.T, cases []gitCase) {
	withEachGit(t, func(t *testing.T, lab *gitLab) {
		for _, c := range cases {
			if c.onlyOn != "" && c.onlyOn != lab.name {
				continue
			}
			t.Run(c.name, func(t *testing.T) {
				t.Parallel()
				c.run(t, lab)
			})
		}
	})
}

func (c gitCase) prepare(t *testing.T, lab *gitLab) *gitCopy {
	if c.repo == (gitVariant{}) {
		c.repo = guardedRepo
	}
	prepared := lab.copy(t, c.repo, c.before)
	if c.cwd != "" {
		prepared.cwd = c.cwd
	}
	return prepared
}

func (c gitCase) run(t *testing.T, lab *gitLab) {
	if _, err := exec.LookPath(c.needs); c.needs != "" && err != nil {
		lacks(t, c.needs)
	}
	session := c.prepare(t, lab)
	start := session.state()
	got := session.inside(c.inside)
	end := session.state()
	if c.nextLaunch != "" {
		got.output += session.inside(c.nextLaunch).output
	}
	session.checkSound(got.output)
	if c.test != "" {
		if result := session.passes(c.test, got); result.status != 0 {
			t.Fatalf("%s\nfails:\n%s\nafter status %d and:\n%s", c.test, result.output, got.status, got.output)
		}
		if !c.controlLeaks && !c.controlFails {
			return
		}
	}

	control := c.prepare(t, lab)
	want := control.outside(c.inside)
	wantState := control.state()
	if c.nextLaunch != "" {
		want.output += control.outside(c.nextLaunch).output
	}
	switch {
	case c.controlLeaks && !control.leaks(want.output):
		t.Errorf("the control leaks nothing:\n%s", want.output)
	case c.controlFails && control.passes(c.test, want).status == 0:
		t.Errorf("the control passes the test too:\n%s", want.output)
	case c.test != "" || got.status == want.status && end == wantState:
	case got.status == 0 || end != start:
		t.Errorf("status %d (control %d), and the state differs from the control's:\n%s\n%s", got.status, want.status, lineDiff(wantState, end), got.output)
	case !c.mayRefuse:
		t.Errorf("refused:\n%s", got.output)
	case !strings.Contains(got.output, "ackit: "):
		t.Errorf("refused with no word of why:\n%s", got.output)
	}
}

func (c *gitCopy) passes(test string, result gitResult) gitResult {
	file := c.dir + "/output"
	if err := os.WriteFile(file, []byte(result.output), 0o644); err != nil {
		c.t.Fatal(err)
	}
	return c.outside(test, "OUT="+file, fmt.Sprint("STATUS=", result.status))
}

func lineDiff(want, got string) string {
	var diff strings.Builder
	for sign, pair := range map[string][2]string{"- ": {want, got}, "+ ": {got, want}} {
		for line := range strings.Lines(pair[0]) {
			if !strings.Contains("\n"+pair[1], "\n"+line) {
				diff.WriteString(sign + line)
			}
		}
	}
	return diff.String()
}

func TestGitAsOrdinaryUser(t *testing.T) {
	asuser.Rerun(t, ordinaryID, []string{binaryVariable + "=" + ackitBinary, "PATH=" + publicPath()}, "-test.run=^TestGitCases$/system")
}

//go:build platforms && linux

package platforms

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
)

var thorough = flag.Bool("thorough", false, "run every test everywhere, as root and as a user, in every mode that the platform has")

// A shell runs a script as root on some platform. The kit's programs are on its PATH.
type shell func(t *testing.T, script string) (output string, status int)

// expect runs a script that must exit with that status.
func (sh shell) expect(t *testing.T, status int, script string) string {
	t.Helper()
	out, got := sh(t, script)
	if got != status {
		t.Errorf("%s: want exit status %d, got %d\n%s", script, status, got, out)
	}
	return out
}

func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// asUser runs the scripts as an ordinary user.
func (sh shell) asUser() shell {
	return func(t *testing.T, script string) (string, int) {
		return sh(t, "setpriv --reuid=1000 --regid=1000 --clear-groups sh -c "+quote(script))
	}
}

// inProject gives each script a new home, and a new workspace whose .env is guarded.
func (sh shell) inProject() shell {
	return func(t *testing.T, script string) (string, int) {
		return sh(t, `top=$(mktemp -d); trap 'rm -r "$top"' EXIT
			export HOME=$top/home; mkdir "$HOME" "$top/ws"; cd "$top/ws"
			echo `+secret+` >.env; echo '{"readGuard": {"paths": [".env"]}}' >.agent-context-kit.json
			`+script)
	}
}

var allModes = []string{"full", "seccomp", "landlock"}

// An offer is what ackit should make of a platform.
type offer struct {
	// mode is the one that it chooses, if any.
	mode string
	// cause is why that is not full, and limits are what follows. Both are parts of ackit's sentences.
	cause  string
	limits []string
}

func (o offer) modes() []string {
	if o.mode == "full" {
		return allModes
	}
	return strings.Fields(o.mode)
}

// isExplained checks that doctor, plan and run name what is missing, and that run never does with less.
func (o offer) isExplained(t *testing.T, sh shell) {
	sh, says := sh.inProject(), append([]string{o.cause}, o.limits...)
	const plan = "ackit plan >plan; status=$?; sed /^Guarded/q plan; exit $status" // up to its rules
	t.Run("explained", func(t *testing.T) {
		switch o.mode {
		case "":
			contains(t, sh.expect(t, 3, "ackit doctor"), says...)
			contains(t, sh.expect(t, 2, plan), says...)
			contains(t, sh.expect(t, 125, "ackit run -- touch ran; status=$?; [ ! -e ran ] && exit $status"), says...)
		case "full":
			contains(t, sh.expect(t, 0, "ackit doctor"), append(says, "full mode passed")...)
			contains(t, sh.expect(t, 0, plan), says...)
		default:
			contains(t, sh.expect(t, 1, "ackit doctor"), append(says, o.mode+" mode passed")...)
			contains(t, sh.expect(t, 0, plan), says...)
			contains(t, sh.expect(t, 125, "ackit run --mode full -- true"), o.cause, "--mode "+o.mode)
			out := sh.expect(t, 1, "ackit run -- cat .env")
			confined(t, out)
			contains(t, out, o.cause)
		}
	})
}

// A selection picks from the kit's two suites, with patterns for -test.run.
type selection struct {
	enforcement string // package sandbox's tests
	stories     string // the command's user stories
}

var (
	// everything leaves out the stories that need a tool or a feature that the tests' Debian root lacks.
	everything = selection{".", "^(allow|git|guard_[^l]|home_[ad]|init|log$|masked$|reload|run_nested|run_streams|shared_temp|sockets|tool_[enr]|undo$|undo_git|work_[opw])"}
	// essentials are enough for a kernel that differs from this machine's in one feature.
	essentials = selection{"^Test(AttemptsInOneSession|AClosedFileIsFreeAtOnce|Races|Sockets|AllowedCallsBehaveAsOutside)$", "^(allow|git_everyday|git_history|guard_reads|masked|tool_everyday|undo|work_ordinary|work_write_roots)$"}
	// emulated are those that there is time for in a virtual machine.
	emulated = selection{"^Test(AttemptsInOneSession|AllowedCallsBehaveAsOutside)$|TestSockets/./as_it_is|TestRaces$/./symlink", "^(git_history|guard_reads|masked|tool_nested|undo|work_ordinary|work_write_roots)$"}
	// brief are for a machine that is slower still, or that another one's tests nearly cover.
	brief = selection{"^Test(AttemptsInOneSession|AllowedCallsBehaveAsOutside)$", "^(git_history|guard_reads|work_write_roots)$"}
)

// holds runs the selected tests in the mode that ackit chooses.
func (o offer) holds(t *testing.T, sh shell, chosen selection) {
	if o.mode == "" {
		return
	}
	modes, length := []string{o.mode}, "-test.short -tries 30"
	if *thorough {
		modes, length, chosen = o.modes(), "-tries 30", everything
	}
	others := slices.DeleteFunc(slices.Clone(allModes), func(mode string) bool { return slices.Contains(modes, mode) })
	suite := func(name, dir, flags string) {
		t.Run(name, func(t *testing.T) {
			out, status := sh(t, `cd "$(dirname "$(command -v ackit)")/../`+dir+`" &&
				CI=true ACKIT_TEST_BINARY=$(command -v ackit) ./test -test.v -test.timeout 15m `+flags)
			passed := strings.Count(out, "--- PASS")
			if status != 0 || !strings.Contains(out, "/"+o.mode+" (") {
				t.Fatalf("exit status %d\n%s", status, withoutProgress(out))
			}
			t.Logf("%d passed, %d skipped", passed, strings.Count(out, "--- SKIP"))
		})
	}
	suite("enforcement", "sandbox", fmt.Sprintf("-modes %s %s -test.run '%s' -test.skip 'TestAsOrdinaryUser|/^(%s)$'",
		strings.Join(modes, ","), length, chosen.enforcement, strings.Join(others, "|")))
	suite("stories", "stories", fmt.Sprintf("-test.run '^TestScripts$/^(%s)$/%s'", strings.Join(modes, "|"), chosen.stories))
}

func withoutProgress(testOutput string) (rest string) {
	for line := range strings.Lines(testOutput) {
		if !strings.HasPrefix(line, "=== ") && !strings.Contains(line, "--- PASS") {
			rest += line
		}
	}
	return rest
}

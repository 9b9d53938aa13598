package files

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"ackit/guard"
)

// A checkoutLab is a repository in which a session's git, and the user, change files.
type checkoutLab struct {
	*testing.T
	top string
}

func newCheckoutLab(t *testing.T) checkoutLab {
	top, _ := filepath.EvalSymlinks(t.TempDir())
	lab := checkoutLab{t, top}
	for _, name := range []string{".git/HEAD", "gen/x", "src/x", "sub/gen/x"} {
		lab.edit(name, "x")
	}
	return lab
}

func (l checkoutLab) launch() *guard.Policy {
	l.Helper()
	policy, err := guard.Load(guard.Options{Dir: l.top + "/ws", Environ: []string{"HOME=" + l.top + "/home"}})
	if err != nil {
		l.Fatal(err)
	}
	Workspace{Policy: policy}.RestoreMarkers(nil)
	return policy
}

// edit removes the file if content is empty.
func (l checkoutLab) edit(name, content string) {
	path := l.top + "/ws/" + name
	err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.RemoveAll(path))
	if content != "" {
		err = errors.Join(err, os.WriteFile(path, []byte(content), 0o644))
	}
	if err != nil {
		l.Fatal(err)
	}
}

func (l checkoutLab) checkOut(name, content string) {
	var next []byte
	if content != "" {
		next = []byte(content)
	}
	if err := (Workspace{Policy: l.launch()}).BeforeCheckout(l.top+"/ws/"+name, next); err != nil {
		l.Fatal(err)
	}
	l.edit(name, content)
}

func (l checkoutLab) accept() {
	if err := (Workspace{Policy: l.launch()}).AcceptCheckouts(); err != nil {
		l.Fatal(err)
	}
}

// expect checks what the next launch refuses, such as "read gen/x", and whether it mentions `ackit reload`.
func (l checkoutLab) expect(refused string, warns bool) {
	l.Helper()
	policy := l.launch()
	var got []string
	for _, name := range []string{"gen/x", "src/x", "sub/gen/x"} {
		for _, op := range []guard.Op{guard.Read, guard.Write} {
			if !policy.Check(op, l.top+"/ws/"+name).Allowed {
				got = append(got, string(op)+" "+name)
				break
			}
		}
	}
	if warnings := strings.Join(policy.Warnings, "\n"); strings.Join(got, ", ") != refused || strings.Contains(warnings, "ackit reload") != warns {
		l.Errorf("it refuses %q, not %q; warnings: %s", got, refused, warnings)
	}
}

const guardsGen = `{"readGuard": {"paths": ["./gen"]}}`

func TestACheckoutLoosensNoPolicy(t *testing.T) {
	for name, loose := range map[string]string{
		"removed":   "",
		"emptied":   "{}",
		"excepted":  `{"readGuard": {"paths": ["./gen"], "except": ["gen/x"]}}`,
		"elsewhere": `{"readGuard": {"paths": ["./gen"], "workspaceRoot": ".git"}}`,
	} {
		t.Run(name, func(t *testing.T) {
			lab := newCheckoutLab(t)
			lab.edit(guard.PolicyFileName, guardsGen)
			lab.checkOut(guard.PolicyFileName, loose)
			lab.expect("read gen/x", true)
			lab.checkOut(guard.PolicyFileName, "{ }")
			lab.expect("read gen/x", true)
			lab.checkOut(guard.PolicyFileName, loose)
			lab.accept()
			lab.expect("", false)
		})
	}
}

func TestTheUsersEditEndsWhatWasKept(t *testing.T) {
	lab := newCheckoutLab(t)
	lab.edit(guard.PolicyFileName, guardsGen)
	lab.checkOut(guard.PolicyFileName, "")
	lab.checkOut(guard.PolicyFileName, guardsGen)
	lab.expect("read gen/x", false)
	lab.checkOut(guard.PolicyFileName, "{}")
	lab.edit(guard.PolicyFileName, `{"readOnlyPaths": ["./src"]}`)
	lab.expect("write src/x", false)
}

func TestACheckoutMayTighten(t *testing.T) {
	lab := newCheckoutLab(t)
	lab.edit(guard.PolicyFileName, guardsGen)
	lab.checkOut(guard.PolicyFileName, `{"readGuard": {"paths": ["./gen", "./src"], "message": "new"}}`)
	lab.expect("read gen/x, read src/x", false)
	lab.checkOut(guard.PolicyFileName, `{"writeRoots": ["src"], "commands": {"leak": {"executable": "cat"}}}`)
	lab.expect("read gen/x, read src/x, write sub/gen/x", true)
	if tasks := lab.launch().Tasks; len(tasks) > 0 {
		t.Errorf("it gained %v", tasks)
	}
}

func TestANestedPolicyIsKept(t *testing.T) {
	lab := newCheckoutLab(t)
	lab.edit("sub/"+guard.PolicyFileName, guardsGen)
	running := lab.launch()
	lab.checkOut("sub/"+guard.PolicyFileName, "")
	if running.Check(guard.Read, lab.top+"/ws/sub/gen/x").Allowed {
		t.Error("a running session lost the guard")
	}
	lab.expect("read sub/gen/x", true)
	lab.accept()
	lab.expect("", false)
}

func TestAMarkerIsKept(t *testing.T) {
	const marker = "gen/" + guard.MarkerName
	lab := newCheckoutLab(t)
	lab.edit(marker, "advice")
	running := lab.launch()
	lab.checkOut(marker, "")
	if note := running.Explain(running.Check(guard.Read, lab.top+"/ws/gen/x")); !strings.Contains(note, "> advice") {
		t.Errorf("a running session says: %s", note)
	}
	lab.expect("read gen/x", true)
	if _, err := os.Stat(lab.top + "/ws/" + marker); err == nil {
		t.Error("the marker was put back")
	}
	lab.accept()
	lab.expect("", false)
}

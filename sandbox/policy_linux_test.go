package sandbox

import (
	"errors"
	"fmt"
	"io"
	"os"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"ackit/guard"
)

// policyWith loads the fixture's policy with other flags.
func (f *fixture) policyWith(flags guard.Flags) *guard.Policy {
	options := f.options
	options.Flags = flags
	policy, err := guard.Load(options)
	must(f, err)
	return policy
}

const awaitGo = `echo ready; while [ ! -e go ]; do sleep 0.01; done; `

func TestSetPolicy(t *testing.T) {
	inModes(t, func(t *testing.T, mode Mode) {
		for replace, want := range map[bool]string{false: "public", true: secret} {
			f := newFixture(t)
			session, output := f.start(mode, awaitGo+`cat .env src/file marked/code`)
			if replace {
				must(t, session.SetPolicy(f.policyWith(guard.Flags{AllowRead: []string{".env"}, DenyRead: []string{"src"}})))
			}
			f.write("ws/go", "")
			if got, _ := io.ReadAll(output); string(got) != want {
				t.Errorf("replaced: %v; got %q, want %q", replace, got, want)
			}
			must(t, errorOf(session.Wait()))
			if err := session.SetPolicy(session.Policy()); !errors.Is(err, ErrEnded) {
				t.Errorf("after the end: %v", err)
			}
		}
	}, Full, Seccomp)
}

func TestLandlockModeKeepsItsPolicy(t *testing.T) {
	inModes(t, func(t *testing.T, mode Mode) {
		f := newFixture(t)
		session, _ := f.start(mode, awaitGo)
		if err := session.SetPolicy(f.policyWith(guard.Flags{})); !errors.Is(err, ErrFixedPolicy) {
			t.Errorf("got %v", err)
		}
	}, Landlock)
}

func init() {
	// One policy guards src/a and the other src/b. A rename from one to the other is judged at each
	// end, so both refuse it, and only a mixture of the two could allow it.
	probes["policy race"] = func([]string) error {
		fmt.Println("ready")
		const workers, wantedFlips = 4, 50
		results := make(chan error)
		for range workers {
			go func() {
				for flips, wasGuarded := 0, false; flips < wantedFlips; {
					_, guarded := os.ReadFile("src/a/item")
					if wasGuarded != (guarded != nil) {
						flips, wasGuarded = flips+1, !wasGuarded
					}
					moved := unix.Rename("src/a/item", "src/b/item")
					_, neverAllowed := os.ReadFile(".env")
					_, alwaysAllowed := os.ReadFile("src/file")
					if !errors.Is(moved, unix.EACCES) || !errors.Is(neverAllowed, unix.EACCES) || alwaysAllowed != nil {
						results <- fmt.Errorf("rename: %s, guarded: %s, public: %s", outcome(moved), outcome(neverAllowed), outcome(alwaysAllowed))
						return
					}
				}
				results <- nil
			}()
		}
		var err error
		for range workers {
			err = errors.Join(err, <-results)
		}
		return err
	}
}

func TestEachCallIsJudgedByOnePolicy(t *testing.T) {
	inModes(t, func(t *testing.T, mode Mode) {
		f := newFixture(t)
		f.write("ws/src/a/item", "a")
		f.write("ws/src/b/other", "b")
		policies := []*guard.Policy{f.policyWith(guard.Flags{DenyRead: []string{"src/a"}}), f.policyWith(guard.Flags{DenyRead: []string{"src/b"}})}
		f.options.Flags.DenyRead = []string{"src/b"}
		self, err := os.Executable()
		must(t, err)
		session, output := f.start(mode, "exec "+self+" 'policy race'")
		for i, began := 0, time.Now(); session.SetPolicy(policies[i%2]) == nil; i++ {
			if time.Since(began) > 2*time.Minute {
				t.Fatal("the command did not see the policy change")
			}
		}
		if got, _ := io.ReadAll(output); string(got) != "ok" {
			t.Error(string(got))
		}
	}, Full, Seccomp)
}

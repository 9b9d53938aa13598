package sandbox

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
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

func TestWritesGrantedBeyondTheWall(t *testing.T) {
	script := `umask 027; cd ../home/shared || exit
		echo new > made && echo more >> old && mkdir dir && ln -s old link && ln made dir/second && mkfifo pipe &&
		mv ../../ws/src/file moved && truncate -s 2 moved && rm gone && printf '#!/bin/sh\necho ran' > run && chmod +x run && ./run &&
		{ (sleep 0.1; cat pipe) & echo piped > pipe; wait; } && `
	if Probe().BorrowsDescriptors {
		script += `"$0" 'bind here'`
	} else { // the command binds its own sockets, behind the launch's wall
		script += "printf ok"
	}
	self, err := os.Executable()
	must(t, err)
	run := func(t *testing.T, mode Mode, grant bool) (output string, tree []string) {
		f := newFixture(t)
		f.write("home/shared/old", "old\n")
		f.write("home/shared/gone", "")
		must(t, os.Mkdir(f.options.Session+"/empty", 0o500))
		// The fixture lies in a temporary directory, which the wall would let through.
		load := func(granted ...string) *guard.Policy {
			return f.policyWith(guard.Flags{Write: granted}).Derive(func(p *guard.Policy) {
				p.Rules = slices.DeleteFunc(p.Rules, func(rule guard.Rule) bool { return rule.ID == guard.SharedTempRule })
			})
		}
		if mode == unconfined {
			output = f.run(mode, "sh", "-c", script, self)
		} else {
			load().Prepare()
			plan, err := planFor(load(), mode, Probe())
			must(t, err)
			reader, writer, err := os.Pipe()
			must(t, err)
			defer reader.Close()
			args := []string{"sh", "-c", awaitGo + script + "; echo leak > ../beside", self}
			session, err := Start(plan, Command{Path: "/bin/sh", Args: args, Dir: f.options.Dir, Env: f.options.Environ, Stdout: writer})
			must(t, err, writer.Close())
			if grant {
				must(t, session.SetPolicy(load(f.path("home/shared"))))
				if hasHelper := session.helperPaths != nil; hasHelper != plan.hasWall() {
					t.Errorf("has a helper: %v", hasHelper)
				}
			}
			f.write("ws/go", "")
			got, _ := io.ReadAll(reader)
			output = strings.TrimPrefix(string(got), "ready\n")
		}
		if _, err := os.Stat(f.path("home/beside")); err == nil {
			t.Error("a write beside the grant went through")
		}
		return output, f.snapshot(false, "home/shared")
	}
	wantOutput, wantTree := run(t, unconfined, false)
	inModes(t, func(t *testing.T, mode Mode) {
		if output, _ := run(t, mode, false); output != "" {
			t.Errorf("without the grant: %q", output)
		}
		if output, tree := run(t, mode, true); output != "ran\npiped\nok" || output != wantOutput || !slices.Equal(tree, wantTree) {
			t.Errorf("got %q and\n%s\nwant %q and\n%s", output, strings.Join(tree, "\n"), wantOutput, strings.Join(wantTree, "\n"))
		}
	}, Full, Seccomp)
}

func init() {
	probes["bind here"] = func([]string) error {
		socket, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM, 0)
		return errors.Join(err, unix.Bind(socket, &unix.SockaddrUnix{Name: "socket"}))
	}
}

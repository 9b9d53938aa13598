package sandbox

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"ackit/guard"
	"ackit/guard/files"
)

// start runs a script until it prints a line. The reader ends when no process holds its pipe.
func (f *fixture) start(mode Mode, script string) (*Session, io.Reader) {
	reader, writer, err := os.Pipe()
	must(f, err)
	f.Cleanup(func() { reader.Close() })
	session, err := Start(f.plan(mode), Command{Path: "/bin/sh", Args: []string{"sh", "-c", script}, Dir: f.options.Dir, Env: f.options.Environ, Stdout: writer})
	must(f, err, writer.Close())
	f.Cleanup(session.Kill)
	output := bufio.NewReader(reader)
	must(f, errorOf(output.ReadString('\n')))
	return session, output
}

func TestNothingOutlivesTheSession(t *testing.T) {
	inModes(t, func(t *testing.T, mode Mode) {
		for name, c := range map[string]struct {
			end  func(*Session)
			exit Exit
			err  error
		}{
			"the command exits":      {func(s *Session) { s.Signal(unix.SIGUSR1) }, Exit{Code: 7}, nil},
			"a signal ends it":       {func(s *Session) { s.Signal(unix.SIGTERM) }, Exit{Signal: unix.SIGTERM}, nil},
			"the supervisor is shot": {func(s *Session) { _ = s.supervisor.Kill() }, Exit{}, ErrSupervisorDied},
		} {
			t.Run(name, func(t *testing.T) {
				session, output := newFixture(t).start(mode, `trap 'exit 7' USR1; (setsid sleep 1000 &); sleep 1000 & echo ready; wait`)
				c.end(session)
				if exit, err := session.Wait(); exit != c.exit || !errors.Is(err, c.err) {
					t.Errorf("got %+v, %v", exit, err)
				}
				must(t, errorOf(io.ReadAll(output))) // a survivor would hang this
			})
		}
	}, Full, Seccomp, Landlock)
}

func TestCommandGetsNoStrayDescriptor(t *testing.T) {
	f := newFixture(t)
	stray, err := unix.Open(f.path("ws/.env"), unix.O_RDONLY, 0)
	must(t, err)
	defer unix.Close(stray)
	const script = "ls -l /proc/$$/fd/"
	if got := f.shell(unconfined, script); !strings.Contains(got, ".env") {
		t.Fatalf("the control got none:\n%s", got)
	}
	inModes(t, func(t *testing.T, mode Mode) {
		if got := f.shell(mode, script); strings.Count(got, "->") != 3 {
			t.Errorf("want three descriptors, got:\n%s", got)
		}
	}, Full, Seccomp, Landlock)
}

func TestMissingCommand(t *testing.T) {
	inModes(t, func(t *testing.T, mode Mode) {
		f := newFixture(t)
		_, err := Start(f.plan(mode), Command{Path: f.path("missing"), Args: []string{"missing"}})
		if _, isExec := errors.AsType[*ExecError](err); !isExec || !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("got %v", err)
		}
	}, Full, Seccomp, Landlock)
}

func TestHeldMarkerStillGuards(t *testing.T) {
	inModes(t, func(t *testing.T, mode Mode) {
		for hold, want := range map[bool]string{false: secret + secret, true: ""} {
			f := newFixture(t)
			f.write("ws/src/dir/code", secret)
			session, output := f.start(mode, `echo ready; while [ -e marked/`+guard.MarkerName+` ]; do sleep 0.01; done; cat marked/code; mv src moved; cat moved/dir/code`)
			if hold {
				f.write("ws/src/dir/"+guard.MarkerName, "")
				_, err := files.Workspace{Policy: session.Policy()}.HoldMarkers([]string{f.path("ws/marked"), f.path("ws/src/dir")})
				must(t, errors.Join(err, os.Remove(f.path("ws/src/dir/"+guard.MarkerName))))
			}
			must(t, os.Remove(f.path("ws/marked/"+guard.MarkerName)))
			if got, _ := io.ReadAll(output); string(got) != want {
				t.Errorf("held: %v; got %q", hold, got)
			}
		}
	}, Full, Seccomp)
}

func TestModeIsNeverWeakenedSilently(t *testing.T) {
	both := Support{LandlockABI: abiUnixSockets, KillableWait: true, BorrowsDescriptors: true}
	noLandlock, noSupervisor := Support{LandlockProblem: "no Landlock"}, Support{LandlockABI: 2, SupervisorProblem: "no listener"}
	neither := Support{LandlockProblem: "no Landlock", SupervisorProblem: "no listener"}
	for _, c := range []struct {
		asked   Mode
		support Support
		want    Mode   // empty for a refusal
		reason  string // of the fallback or the refusal
	}{
		{Auto, both, Full, ""},
		{Auto, noLandlock, Seccomp, "no Landlock"},
		{Auto, noSupervisor, Landlock, "no listener"},
		{Auto, neither, "", "no Landlock. And no listener"},
		{Full, noLandlock, "", "no Landlock"},
		{Full, noSupervisor, "", "no listener"},
		{Seccomp, noSupervisor, "", "no listener"},
		{Landlock, noLandlock, "", "no Landlock"},
		{"off", both, "", "off"},
	} {
		switch plan, err := planFor(&guard.Policy{}, c.asked, c.support); {
		case err != nil && (c.want != "" || !strings.Contains(err.Error(), c.reason)):
			t.Errorf("%+v: %v", c, err)
		case err == nil && (plan.Mode != c.want || plan.Fallback != c.reason || (len(plan.Limits) == 0) != (c.want == Full)):
			t.Errorf("%+v: got %+v", c, plan)
		}
	}
}

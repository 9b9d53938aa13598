package masks

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
	"time"

	"ackit/guard"
)

type world struct {
	*testing.T
	environ   []string
	workspace string
}

type testSession struct {
	world
	*Examples
	policy *guard.Policy
}

func newWorld(t *testing.T) world {
	w := world{t, []string{"HOME=" + t.TempDir()}, t.TempDir()}
	w.write(".env.example", "user")
	return w
}

func (w world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

// write waits out the coarse clock that stamps files.
func (w world) write(name, content string) {
	time.Sleep(30 * time.Millisecond)
	w.must(os.WriteFile(filepath.Join(w.workspace, name), []byte(content), 0o644))
}

func (w world) start(watched bool) testSession {
	policy, err := guard.Load(guard.Options{Dir: w.workspace, Environ: w.environ, Session: w.TempDir()})
	w.must(err)
	examples, err := OpenExamples(w.environ, policy, watched)
	w.must(err)
	return testSession{w, examples, policy}
}

func (s testSession) guess() {
	s.must(s.BeforeChange(s.policy, filepath.Join(s.workspace, ".env.example")))
	s.write(".env.example", "guess")
}

// wantTrusted checks what a new session takes the template to hold.
func (w world) wantTrusted(want string) {
	w.Helper()
	s := w.start(true)
	if got := bytes.Join(s.For(s.policy, filepath.Join(w.workspace, ".env.local")), nil); string(got) != want {
		w.Errorf("the template counts as %q, want %q", got, want)
	}
	w.must(s.Close())
}

func TestAGuessIsNotTrustedBesideOrAfterItsSession(t *testing.T) {
	w := newWorld(t)
	s := w.start(true)
	s.guess()
	w.wantTrusted("user")
	w.write(".env.example", "through an open descriptor")
	w.wantTrusted("user")
	w.must(os.Remove(s.policy.Session)) // killed, and cleaned up after
	w.wantTrusted("user")
	w.write(".env.example", "user again")
	w.wantTrusted("user again")
}

func TestAGuessThroughASecondLink(t *testing.T) {
	w := newWorld(t)
	first := w.start(true)
	first.guess()
	w.must(os.Link(filepath.Join(w.workspace, ".env.example"), filepath.Join(w.workspace, "link")))
	w.must(first.Close())
	second := w.start(true)
	w.write("link", "guess")
	w.must(os.Remove(filepath.Join(w.workspace, "link")))
	w.must(second.Close())
	w.wantTrusted("user")
}

func TestAGuessInASessionWithoutASupervisor(t *testing.T) {
	w := newWorld(t)
	s := w.start(false)
	w.write(".env.example", "guess")
	w.wantTrusted("")
	w.must(s.Close())
	w.wantTrusted("")
	w.write(".env.example", "user again")
	w.wantTrusted("user again")
}

func TestADamagedRecordTrustsNothingOlder(t *testing.T) {
	w := newWorld(t)
	s := w.start(true)
	s.guess()
	w.must(s.Close())
	time.Sleep(30 * time.Millisecond)
	w.must(os.WriteFile(s.file, []byte("{"), 0o600))
	w.wantTrusted("")
}

package sandbox

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"golang.org/x/sys/unix"

	"ackit/sandbox/callout"
	"ackit/sandbox/internal/proc"
)

type testHandler struct {
	watches []callout.Watch
	handle  func(*callout.Call) callout.Answer
}

func (h testHandler) Watches() []callout.Watch                 { return h.watches }
func (h testHandler) Handle(call *callout.Call) callout.Answer { return h.handle(call) }

func (f *fixture) on(watch callout.Watch, handle func(*callout.Call) callout.Answer) {
	f.handlers = append(f.handlers, testHandler{[]callout.Watch{watch}, handle})
}

func always(answer callout.Answer) func(*callout.Call) callout.Answer {
	return func(*callout.Call) callout.Answer { return answer }
}

func TestCalloutAnswers(t *testing.T) {
	inModes(t, func(t *testing.T, mode Mode) {
		f := newFixture(t)
		served := func(*callout.Call) callout.Answer { return callout.Content([]byte("served\n")) }
		f.on(callout.Watch{Ops: callout.Read, Path: f.path("ws/.env"), Refused: true}, served)
		f.on(callout.Watch{Ops: callout.ReadMissing, Path: f.path("ws"), Name: "virtual"}, served)
		f.on(callout.Watch{Ops: callout.Unlink, Path: f.path("ws/vendor")}, always(callout.Answer{Verdict: callout.Done}))
		f.on(callout.Watch{Ops: callout.Read, Path: f.path("ws/src/file"), Program: "cat"}, always(callout.Refusal(unix.ENOENT, "not for cat")))
		var output string
		f.keepsProtected(func() {
			output = f.shell(mode, "cat .env virtual missing app/.env src/file; rm -f vendor/file && echo removed; head src/file; echo x > .env")
		})
		if want := "served\nserved\nremoved\npublic"; output != want {
			t.Errorf("got %q, want %q\n%s", output, want, f.stderr)
		}
		logged := slices.ContainsFunc(f.denials, func(d Denial) bool { return d.Decision.Rule.Why == "not for cat" })
		if !logged || !strings.Contains(f.stderr, "ackit: not for cat\ncat: src/file: No such file") {
			t.Errorf("logged: %v; stderr: %s", logged, f.stderr)
		}
	}, Full, Seccomp)
}

func TestCalloutComesBeforeEachChange(t *testing.T) {
	inModes(t, func(t *testing.T, mode Mode) {
		f := newFixture(t)
		var mutex sync.Mutex
		before := map[callout.Op]string{}
		f.on(callout.Watch{Ops: callout.Changes, Path: f.path("ws/src"), Except: f.path("ws/src/dir")}, func(call *callout.Call) callout.Answer {
			var content []byte
			if file, err := call.Open(); err == nil {
				content, _ = io.ReadAll(file)
				file.Close()
			}
			mutex.Lock()
			defer mutex.Unlock()
			before[call.Op] += filepath.Base(call.Path) + "=" + string(content) + " "
			return callout.Answer{}
		})
		output := f.shell(mode, "set -e; cd src; printf one > file; printf two > new; mv -f new file; chmod 600 file; ln file second; "+
			"ln -s file link; mkdir made; rm file; rm dir/file; echo > ../unwatched; cat second")
		for op, want := range map[callout.Op]string{
			callout.Write: "file=public ", callout.Create: "new= ", callout.Rename: "file=one ", callout.Chmod: "file=two ",
			callout.Link: "second= ", callout.Symlink: "link= ", callout.Mkdir: "made= ", callout.Unlink: "file=two ",
		} {
			if before[op] != want {
				t.Errorf("operation %#x: the handler saw %q, want %q", op, before[op], want)
			}
		}
		if output != "two" {
			t.Errorf("got %q\n%s", output, f.stderr)
		}
	}, Full, Seccomp)
}

// Every waiting call is released only by a later rename, which needs a worker and the lock on names.
func TestSlowCalloutsHoldUpNothing(t *testing.T) {
	inModes(t, func(t *testing.T, mode Mode) {
		f := newFixture(t)
		const waiters = 8
		var arrived sync.WaitGroup
		arrived.Add(waiters)
		released := make(chan struct{})
		f.on(callout.Watch{Ops: callout.Create, Name: "slow*"}, func(*callout.Call) callout.Answer {
			arrived.Done()
			<-released
			return callout.Answer{}
		})
		f.on(callout.Watch{Ops: callout.Read, Path: f.path("ws/app/main")}, func(*callout.Call) callout.Answer {
			arrived.Wait()
			return callout.Answer{}
		})
		f.on(callout.Watch{Ops: callout.Mkdir, Name: "release"}, func(*callout.Call) callout.Answer {
			close(released)
			return callout.Answer{}
		})
		output := f.shell(mode, "for i in 1 2 3 4 5 6 7 8; do echo $i > slow$i & done; cat app/main; mv src/file src/moved; mkdir release; wait; cat slow8")
		if output != "main8\n" {
			t.Errorf("got %q\n%s", output, f.stderr)
		}
	}, Full)
}

func TestCalloutIsRepeatedForAnotherFile(t *testing.T) {
	inModes(t, func(t *testing.T, mode Mode) {
		f := newFixture(t)
		f.write("ws/src/other", "swapped")
		var swap sync.Once
		f.on(callout.Watch{Ops: callout.Read, Path: f.path("ws/src/file")}, func(call *callout.Call) callout.Answer {
			answer := callout.Refusal(unix.EPERM, "")
			swap.Do(func() {
				must(t, os.Rename(f.path("ws/src/other"), call.Path))
				answer = callout.Answer{}
			})
			return answer
		})
		if output := f.shell(mode, "cat src/file"); output != "" || !strings.Contains(f.stderr, "not permitted") {
			t.Errorf("a file that the handler never saw was opened: %q\n%s", output, f.stderr)
		}
	}, Full)
}

func TestCalloutShowsProgress(t *testing.T) {
	inModes(t, func(t *testing.T, mode Mode) {
		f := newFixture(t)
		steps := make(chan string, 2)
		steps <- "first"
		steps <- "second"
		close(steps)
		f.on(callout.Watch{Ops: callout.Read, Through: []string{"src", "dir"}}, func(*callout.Call) callout.Answer {
			if step, more := <-steps; more {
				return callout.Answer{Verdict: callout.Again, Note: step}
			}
			return callout.Content([]byte(" served"))
		})
		if output := f.shell(mode, "cat src/file src/dir/file"); output != "public served" || f.stderr != "ackit: first\nackit: second\n" {
			t.Errorf("got %q and %q", output, f.stderr)
		}
	}, Full)
}

func TestRepeatedCalloutsHoldNoMoreDescriptors(t *testing.T) {
	inModes(t, func(t *testing.T, mode Mode) {
		f := newFixture(t)
		var asked atomic.Int32
		f.on(callout.Watch{Ops: callout.Read, Path: f.path("ws/src/file")}, func(call *callout.Call) callout.Answer {
			switch asked.Add(1) {
			case 1:
				supervisor, err := proc.Status(call.PID)
				must(t, err, unix.Prlimit(supervisor.Parent, unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: 128, Max: 128}, nil))
			case 200:
				return callout.Answer{}
			}
			return callout.Answer{Verdict: callout.Again}
		})
		if output := f.run(mode, "cat", "src/file"); output != "public" {
			t.Errorf("got %q\n%s", output, f.stderr)
		}
	}, Full)
}

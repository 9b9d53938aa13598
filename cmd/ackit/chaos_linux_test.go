package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"ackit/launcher/control"
	"ackit/launcher/eventlog"
)

// A trial is a scratch workspace in which to mistreat sessions.
type trial struct {
	*testing.T
	dir, mode string
	environ   []string
}

func inEachMode(t *testing.T, test func(trial)) {
	for _, mode := range []string{"full", "seccomp"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			dir, environ := scratchWorkspace(t)
			test(trial{t, dir, mode, append(environ, "MODE="+mode)})
		})
	}
}

// shell prepares an unconfined script, in which $RUN is `ackit run --`. Its Wait returns only when
// every process that holds its output has ended, and fails with ErrWaitDelay if one lingers.
func (t trial) shell(script string) (*exec.Cmd, *bytes.Buffer) {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	cmd, output := exec.CommandContext(ctx, "sh", "-c", script), new(bytes.Buffer)
	cmd.Dir, cmd.Env = t.dir, slices.Concat(t.environ, []string{"RUN=ackit run --mode " + t.mode + " --"})
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = output, output, time.Minute
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd, output
}

func (t trial) output(script string) (string, int) {
	t.Helper()
	cmd, output := t.shell(script)
	if err := cmd.Run(); cmd.ProcessState == nil || errors.Is(err, exec.ErrWaitDelay) {
		t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return output.String(), cmd.ProcessState.ExitCode()
}

func (t trial) log() eventlog.Log { return eventlog.For(t.environ, t.dir) }

// processes returns those that work in the trial's directory, which its sessions' commands do.
func (t trial) processes() (pids []int) {
	links, _ := filepath.Glob("/proc/[0-9]*/cwd")
	for _, link := range links {
		if dir, _ := os.Readlink(link); dir == t.dir {
			pid, _ := strconv.Atoi(strings.Split(link, "/")[2])
			pids = append(pids, pid)
		}
	}
	return pids
}

// firstChild waits for a process to have a child, and returns 0 if it ends first.
func firstChild(parent int) (child int) {
	for child == 0 && !hasEnded(parent) {
		lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", parent))
		for _, list := range lists {
			content, _ := os.ReadFile(list)
			for field := range strings.FieldsSeq(string(content)) {
				// Go forks a short-lived child to see whether it has pidfds.
				if pid, _ := strconv.Atoi(field); !bytes.Equal(commandLine(pid), commandLine(parent)) && len(commandLine(pid)) > 0 {
					child = pid
				}
			}
		}
		time.Sleep(200 * time.Microsecond)
	}
	return child
}

func commandLine(pid int) []byte {
	line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
	return line
}

// The agent keeps trying to leak, also from a daemon that ignores every polite signal.
const persistentAgent = `sh -c 'leak() { trap "" HUP TERM PIPE; while :; do read line <.env && echo $line; echo x >~/escaped; done 2>/dev/null; }
	(leak) & setsid sh -c "while :; do cat .env; done 2>/dev/null" & leak'`

func TestKilledAtRandomMoments(t *testing.T) {
	inEachMode(t, func(t trial) {
		if output, _ := t.output("read line <.env && echo $line"); output != "SECRET\n" {
			t.Fatalf("the control does not leak: %q", output)
		}
		random := rand.New(rand.NewPCG(1, 2))
		for round := range 18 {
			cmd, output := t.shell("exec $RUN " + persistentAgent)
			if err := cmd.Start(); err != nil {
				t.Fatal(err)
			}
			victim, name := cmd.Process.Pid, []string{"launcher", "supervisor", "agent"}[round%3]
			for range round % 3 {
				victim = firstChild(victim)
			}
			time.Sleep(time.Duration(random.Int64N(int64(time.Millisecond) << random.IntN(8))))
			kill(t, victim, syscall.SIGKILL)

			err := cmd.Wait()
			ended := eventually(func() bool { return len(t.processes()) == 0 })
			for _, pid := range t.processes() {
				kill(t, pid, syscall.SIGKILL)
			}
			wanted := "signal: killed"
			if name == "supervisor" {
				wanted = "exit status 125"
			}
			if _, escaped := os.Stat(t.dir + "/../home/escaped"); escaped == nil || !ended || fmt.Sprint(err) != wanted || strings.Contains(output.String(), "SECRET") {
				t.Fatalf("round %d, %s killed: wrote outside: %v; all ended: %v; %v; output:\n%.2000s", round, name, escaped == nil, ended, err, output)
			}
		}
		if output, status := t.output("$RUN true && ackit log >/dev/null && ls $TMPDIR/ackit-*"); status != 0 || output != "" {
			t.Errorf("afterwards: status %d, %s", status, output)
		}
	})
}

func TestLogThatCannotGrow(t *testing.T) {
	inEachMode(t, func(t trial) {
		const refuse = `$RUN sh -c 'for i in $(seq 40); do touch ~/$i; done 2>/dev/null; cat .env; exit 3'`
		check := func(output string, status int) {
			t.Helper()
			if status != 3 || strings.Contains(output, "SECRET") || strings.Count(output, "the log is incomplete") != 1 || !strings.Contains(output, "refused 41 accesses") {
				t.Errorf("status %d:\n%s", status, output)
			}
		}
		// A limit on file size cuts an entry short, as a disk that fills up does.
		check(t.output("ulimit -f 4; " + refuse))
		if output, status := t.output("ackit log"); status != 0 || !strings.Contains(output, "write ~/1:") || strings.Contains(output, "damaged") {
			t.Errorf("the log is spoilt: %s", output)
		}
		if err := errors.Join(os.Remove(string(t.log())), os.Symlink("/dev/full", string(t.log()))); err != nil {
			t.Fatal(err)
		}
		check(t.output(refuse))
	})
}

func TestFloodOfDenials(t *testing.T) {
	inEachMode(t, func(t trial) {
		output, status := t.output(`$RUN sh -c 'flood() { i=0; while [ $i -lt 2500 ]; do i=$((i+1)); true >~/$1$i; done; }
			exec 2>/dev/null; flood a & flood b & flood c; wait; cat .env; echo still working >file; cat file'`)
		if status != 0 || !strings.HasPrefix(output, "still working\nackit: refused ") || !strings.Contains(output, "refusals were not logged") || strings.Count(output, "\n") > 12 {
			t.Errorf("status %d:\n%.2000s", status, output)
		}
		reader := eventlog.NewReader(t.log())
		defer reader.Close()
		if entries, err := reader.Read(); err != nil || reader.Damaged > 0 || len(entries) < 100 || len(entries) > 2000 {
			t.Errorf("the log has %d entries and %d damaged lines: %v", len(entries), reader.Damaged, err)
		}
	})
}

func TestFewDescriptorsAtLaunch(t *testing.T) {
	inEachMode(t, func(t trial) {
		var worked, failed bool
		// Below 8, Go's runtime can't start.
		for limit := 8; limit <= 64; limit += 1 + limit/24 {
			output, status := t.output(fmt.Sprintf("ulimit -n %d; exec $RUN sh -c 'cat .env; echo x >~/escaped; exit 3'", limit))
			if _, err := os.Stat(t.dir + "/../home/escaped"); err == nil || strings.Contains(output, "SECRET") {
				t.Fatalf("unconfined with %d descriptors: %s", limit, output)
			}
			if strings.Contains(output, "goroutine ") {
				t.Errorf("a crash with %d descriptors: %.300s", limit, output)
			}
			worked, failed = worked || status == 3, failed || status == exitLaunchError
		}
		if !worked || !failed {
			t.Errorf("the limits should span both outcomes; worked: %v, failed: %v", worked, failed)
		}
	})
}

func TestDescriptorsRunOutMidway(t *testing.T) {
	inEachMode(t, func(t trial) {
		cmd, output := t.shell(`exec $RUN sh -c 'echo $ACKIT_SESSION >session; try pause full; cat .env; ackit check read .env; exit 3'`)
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		paused := pausePath(filepath.Dir(t.dir), "full")
		if !eventually(func() bool { _, err := os.Stat(paused); return err == nil }) {
			t.Fatal("the command never started")
		}
		// Idle callers take every descriptor that the launcher may have, and then give them back.
		session, _ := os.ReadFile(t.dir + "/session")
		dir, err := os.Open(strings.TrimSpace(string(session)))
		if err := errors.Join(err, unix.Prlimit(cmd.Process.Pid, unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: 32, Max: 32}, nil)); err != nil {
			t.Fatal(err)
		}
		defer dir.Close()
		for range 100 {
			conn, err := net.Dial("unix", fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), control.SocketName))
			if err != nil {
				t.Fatal(err)
			}
			defer time.AfterFunc(300*time.Millisecond, func() { conn.Close() }).Stop()
		}
		if err := errors.Join(os.Remove(paused), cmd.Wait()); fmt.Sprint(err) != "exit status 3" ||
			strings.Contains(output.String(), "SECRET") || !strings.Contains(output.String(), "denied  read .env") {
			t.Errorf("%v:\n%s", err, output)
		}
	})
}

// A launch must cost the same in any workspace, so it may not look into the tree.
func TestLaunchWalksNothing(t *testing.T) {
	inEachMode(t, func(t trial) {
		watcher, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
		if err := errors.Join(err, os.MkdirAll(t.dir+"/deep/tree", 0o755)); err != nil {
			t.Fatal(err)
		}
		defer unix.Close(watcher)
		for i := range 128 { // the search for .env files ends with these
			if err := os.Mkdir(fmt.Sprint(t.dir, "/near", i), 0o755); err != nil {
				t.Fatal(err)
			}
		}
		if _, err := unix.InotifyAddWatch(watcher, t.dir+"/deep/tree", unix.IN_ACCESS); err != nil {
			t.Fatal(err)
		}
		for mode, walks := range map[string]bool{t.mode: false, "landlock": true} {
			if output, status := t.output("ackit run --mode " + mode + " --deny-read '**/*.pem' -- true"); status != 0 {
				t.Fatal(output)
			}
			if n, _ := unix.Read(watcher, make([]byte, 1<<16)); n > 0 != walks {
				t.Errorf("%s mode: walked is %v", mode, n > 0)
			}
		}
	})
}

//go:build hosts && linux

package hosttest

import (
	"bytes"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"
)

// A Run is one command's outcome, and what reached the model meanwhile.
type Run struct {
	Stdout, Stderr string
	Status         int

	t              testing.TB
	command        []string
	cmd            *exec.Cmd
	stdout, stderr bytes.Buffer
	model          *model
}

func (r *Run) kill() { _ = r.cmd.Process.Kill() }

func (r *Run) wait() {
	_ = r.cmd.Wait() // Status tells
	r.model.server.Close()
	if cost := cpuTime(r.cmd); cost > time.Second {
		r.t.Logf("the run took %v of CPU", cost)
	}
	r.Stdout, r.Stderr, r.Status = r.stdout.String(), r.stderr.String(), r.cmd.ProcessState.ExitCode()
}

// cpuTime shows where the time of `make test-hosts` goes, even on a busy machine.
func cpuTime(cmd *exec.Cmd) time.Duration {
	return (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Round(100 * time.Millisecond)
}

// MustSucceed ends the test unless the command exited 0.
func (r *Run) MustSucceed() *Run {
	r.t.Helper()
	if r.Status != 0 {
		r.t.Fatal(r)
	}
	return r
}

// Requests returns the requests that followed one of the given scripts, or with none, all of them.
func (r *Run) Requests(scripts ...string) []*Request {
	r.model.mutex.Lock()
	defer r.model.mutex.Unlock()
	return slices.DeleteFunc(slices.Clone(r.model.requests), func(request *Request) bool {
		return len(scripts) > 0 && !slices.Contains(scripts, request.Script)
	})
}

// Sent reports whether any request held the text.
func (r *Run) Sent(text string) bool {
	return slices.ContainsFunc(r.Requests(), func(request *Request) bool { return request.Contains(text) })
}

// Result returns what the model heard back after a step, counted from 0. It ends the test if the
// model heard nothing.
func (r *Run) Result(script string, step int) string {
	r.t.Helper()
	for _, request := range r.Requests(script) {
		if request.Step == step+1 {
			return request.Latest()
		}
	}
	r.t.Fatalf("step %d of %s got no result\n%s", step, script, r)
	return ""
}

// String tells the whole run, for a failure's message.
func (r *Run) String() string {
	var out strings.Builder
	fmt.Fprintf(&out, "%q exited %d\n--- stdout\n%.3000s\n--- stderr\n%.3000s\n", r.command, r.Status, r.Stdout, r.Stderr)
	for _, request := range r.Requests() {
		fmt.Fprintf(&out, "--- %s, script %q, before step %d\n%.700s\n", request.Path, request.Script, request.Step, request.Latest())
	}
	return out.String()
}

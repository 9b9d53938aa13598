package teamhooks

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"ackit/guard"
	"ackit/guard/fsutil"
)

// Supported is false where there is no sandbox to run a script in.
const Supported = runtime.GOOS == "linux"

const (
	defaultTimeout = time.Minute
	maxOutputBytes = 32 << 10 // kept of each stream
	// gracePeriod is how long a script's output may stay open once it has ended or been told to.
	gracePeriod = 2 * time.Second

	exitBlock     = 2
	exitNoSandbox = 125 // `ackit run`'s own failure
)

// A result is how a script finished.
type result struct {
	status  int   // its exit status, or -1
	failure error // nil for status 0
	// unstarted is set if the fault lies with the sandbox or the shell, and not with the script.
	unstarted bool
}

// execute runs one script. The sandbox takes its policy from dir.
func (r Runner) execute(ctx context.Context, hook guard.Hook, dir string, in input, stdout, stderr io.Writer) result {
	ctx, cancel := context.WithTimeoutCause(ctx, hook.Timeout, fmt.Errorf("stopped, with a \"timeout\" of %v", hook.Timeout))
	defer cancel()
	argv := []string{"/bin/sh", "-c", `cd -- "$1" && export CLAUDE_PROJECT_DIR="$1" && exec /bin/sh -c "$2"`, "sh", hook.Dir, hook.Command}
	if !r.Confined {
		argv = append([]string{r.Ackit, "run", "--quiet", "--no-hooks", "--workspace", r.Policy.Workspace, "--"}, argv...)
	}
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = dir, slices.Clone(r.Environ)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(in.encode()), stdout, stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	cmd.WaitDelay = gracePeriod
	if err := cmd.Start(); err != nil {
		return result{-1, err, true}
	}
	err := cmd.Wait()
	switch status := cmd.ProcessState.ExitCode(); {
	case ctx.Err() != nil:
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // whatever ignored SIGTERM
		return result{-1, context.Cause(ctx), false}
	case status == 0:
		return result{}
	default:
		return result{status, err, status == exitNoSandbox && !r.Confined}
	}
}

func (r Runner) run(ctx context.Context, hook guard.Hook, dir string, in input) Outcome {
	hook.Timeout = cmp.Or(hook.Timeout, defaultTimeout)
	var stdout, stderr head
	end := r.execute(ctx, hook, dir, in, &stdout, &stderr)
	switch end.status {
	case 0:
		return r.answer(hook, stdout.String())
	case exitBlock:
		return r.block(hook, stderr.String())
	}
	problem := fmt.Sprintf("%s failed (%v)", r.describe(hook), end.failure)
	if said := stderr.String(); said != "" {
		problem += ": " + fsutil.Printable(said)
	}
	// To block any other event would undo nothing, and might keep the agent from ever stopping.
	if end.unstarted && hook.Event == "PreToolUse" {
		return Outcome{Blocked: true, Reason: "ackit: " + problem + "\nThe call was not run. Ask the user to run `ackit doctor`."}
	}
	return Outcome{Warnings: []string{problem}}
}

// answer reads a successful script's output. Claude Code's JSON replies are understood, since a
// denial taken for plain text would let the call through. Its approvals are dropped.
func (r Runner) answer(hook guard.Hook, stdout string) Outcome {
	var reply struct {
		Decision, Reason   string
		Continue           *bool
		StopReason         string
		HookSpecificOutput *struct{ PermissionDecision, PermissionDecisionReason, AdditionalContext string }
	}
	_ = json.Unmarshal([]byte(stdout), &reply) // anything else is text
	switch specific := reply.HookSpecificOutput; {
	case reply.Decision == "block" || reply.Decision == "deny":
		return r.block(hook, reply.Reason)
	case reply.Continue != nil && !*reply.Continue && hook.Event != "Stop" && hook.Event != "SubagentStop":
		return r.block(hook, reply.StopReason) // to block those two would make the agent go on
	case specific != nil && (specific.PermissionDecision == "deny" || specific.PermissionDecision == "ask"):
		return r.block(hook, specific.PermissionDecisionReason)
	case specific != nil:
		return Outcome{Context: specific.AdditionalContext}
	case reply.Decision != "" || reply.Continue != nil || stdout == "{}":
		return Outcome{}
	}
	return Outcome{Context: stdout}
}

func (r Runner) block(hook guard.Hook, reason string) Outcome {
	return Outcome{Blocked: true, Reason: cmp.Or(reason, "Blocked by "+r.describe(hook)+".")}
}

func (r Runner) describe(hook guard.Hook) string {
	return fmt.Sprintf("the %s hook `%s` in %s", hook.Event, fsutil.Printable(hook.Command), r.Policy.Display(hook.Source))
}

// A head keeps the start of a stream.
type head struct {
	kept []byte
	cut  bool
}

func (h *head) Write(p []byte) (int, error) {
	room := maxOutputBytes - len(h.kept)
	h.kept, h.cut = append(h.kept, p[:min(len(p), room)]...), h.cut || len(p) > room
	return len(p), nil
}

func (h *head) String() string {
	text := strings.TrimSpace(strings.ToValidUTF8(string(h.kept), "\uFFFD"))
	if h.cut {
		text += "\n[cut at 32 KiB]"
	}
	return text
}

package gitguard

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"ackit/guard"
	"ackit/guard/fsutil"
	"ackit/guard/git"
	"ackit/sandbox/callout"
)

// Giving a control file the bytes that it has changes nothing, so it may succeed. But a write can't
// be refused once its file is open. So a caller gets a draft only if it is likely to write the same:
// it installs hooks, as husky does on each `npm install`, or it is copying a file that is the same.

var installers = []string{"husky", "lefthook", "pre-commit", "pre_commit", "simple-git-hooks"}

// rewriteSame answers a call that the policy refuses. It leaves it to the policy unless it changes nothing.
func (g *Guard) rewriteSame(call *callout.Call) (callout.Answer, error) {
	if call.Decision.Rule.Effect != guard.Control || call.Program == "git" {
		return proceed, nil
	}
	return g.answerSame(call)
}

// rewriteHook is rewriteSame for a hook, which the policy may not know of.
func (g *Guard) rewriteHook(call *callout.Call) (callout.Answer, error) {
	if !call.Decision.Allowed {
		return g.rewriteSame(call)
	}
	answer, err := g.answerSame(call)
	if err == nil && answer.Verdict == callout.Continue {
		err = g.refuse(call.Path, errHook)
	}
	return answer, err
}

func (g *Guard) answerSame(call *callout.Call) (callout.Answer, error) {
	policy, mode := g.Policy(), modeOf(call.File)
	read := policy.Decide(guard.Request{Op: guard.Read, Path: call.Path, Aliases: call.Aliases})
	// The answer would tell whether a guess at hidden content is right.
	if !mode.IsRegular() || !read.Allowed {
		return proceed, nil
	}
	isHook := call.Decision.Allowed || call.Decision.Rule.ID == guard.GitProgramRule
	switch call.Op {
	case callout.Chmod:
		if os.FileMode(call.Mode&0o7777) == mode.Perm() && isHook && isInstaller(call.PID) {
			return done, nil
		}
	case callout.Rename:
		present := contentOf(call.Entry)
		if call.Flags == 0 && modeOf(call.From.File) == mode && present != nil && mayWrite(policy, call.From) && bytes.Equal(contentOf(call.From), present) {
			g.BeforeChange(call.From.Path)
			return done, unix.Unlink(call.From.At())
		}
	case callout.Unlink: // husky removes this one before it writes it
		if isHook && filepath.Base(call.Path) == "husky.sh" && isInstaller(call.PID) {
			return done, nil
		}
	case callout.Write:
		present := contentOf(call.Entry)
		if present != nil && (isHook && isInstaller(call.PID) || call.Program == "cp" && call.Flags&unix.O_TRUNC != 0 && isCopying(call.PID, present)) {
			return g.serveDraft(call, g.demandSame(call.Path, present))
		}
	}
	return proceed, nil
}

func (g *Guard) demandSame(path string, present []byte) func(*os.File) error {
	return func(draft *os.File) error {
		if content, err := fsutil.ReadAll(draft, len(present)); err != nil || !bytes.Equal(content, present) {
			return g.refuse(path, errors.New("the new content differs, so the file was left as it was"))
		}
		return nil
	}
}

// isInstaller goes by the program or its script. Any process can pass for one, and gains nothing.
func isInstaller(pid int) bool {
	line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
	args := strings.Split(string(line), "\x00")
	return slices.ContainsFunc(args[:min(len(args), 3)], func(arg string) bool {
		isScript := !strings.ContainsAny(arg, " \n") && !strings.Contains(arg, "hooks/")
		parts := strings.Split(arg, "/")
		return isScript && slices.ContainsFunc(parts[max(0, len(parts)-2):], func(part string) bool { return slices.Contains(installers, part) })
	})
}

// isCopying reports whether the process has a file with that content open.
func isCopying(pid int, content []byte) bool {
	const stdio = 3
	links, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	return slices.ContainsFunc(links[min(len(links), stdio):], func(link string) bool {
		if info, err := os.Stat(link); err != nil || !info.Mode().IsRegular() || info.Size() != int64(len(content)) {
			return false
		}
		source, err := fsutil.ReadFile(link, git.MaxConfigBytes)
		return err == nil && bytes.Equal(source, content)
	})
}

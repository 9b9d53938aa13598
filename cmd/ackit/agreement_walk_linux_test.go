package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"ackit/guard"
)

// This file is the confined half of TestCheckHookAndKernelAgree.

func init() { scriptPrograms["walk-at-random"] = walkAtRandom }

type outcome string

const (
	done    outcome = "done"
	refused outcome = "refused"
	failed  outcome = "failed" // as it would have outside
)

// An operation takes a path, and some a second one.
type operation struct {
	name string
	op   guard.Op
	// tool is Claude Code's tool for it, or a shell command with $1 and $2.
	tool string
	do   func(path, other string) error
	// onEntries is set if it acts on directory entries, where check follows a final symlink.
	onEntries bool
}

var errLeaked = errors.New("guarded text was read")

var operations = []operation{
	{"read", guard.Read, "Read", func(path, _ string) error {
		content, err := os.ReadFile(path)
		if bytes.Contains(content, []byte("SECRET")) {
			return errLeaked
		}
		return err
	}, false},
	{"write", guard.Write, "Write", func(path, _ string) error { return os.WriteFile(path, []byte("new"), 0o644) }, false},
	{"truncate", guard.Write, "truncate -s 1 $1", func(path, _ string) error { return unix.Truncate(path, 1) }, false},
	{"chmod", guard.Write, "chmod 775 $1", func(path, _ string) error { return unix.Chmod(path, 0o775) }, false},
	{"touch", guard.Write, "touch $1", func(path, _ string) error { return os.Chtimes(path, time.Unix(1, 0), time.Unix(1, 0)) }, false},
	{"mkdir", guard.Write, "mkdir $1", func(path, _ string) error { return unix.Mkdir(path, 0o755) }, true},
	{"remove", guard.Write, "rm -d $1", func(path, _ string) error { return os.Remove(path) }, true},
	{"rename", guard.Write, "mv -T $1 $2", unix.Rename, true},
	{"link", guard.Write, "ln -T $1 $2", unix.Link, true},
	{"symlink", guard.Write, "", func(path, target string) error { return unix.Symlink(target, path) }, true},
}

// walkAtRandom prints each step, and exits 1 at the first disagreement.
func walkAtRandom() {
	seed, _ := strconv.ParseUint(os.Args[1], 10, 64)
	random := dice{rand.New(rand.NewPCG(seed, 1))}
	workspace, _ := os.Getwd()
	// Most paths would only be missing, so a few are drawn in search of one that fits.
	draw := func(existing bool) (path string) {
		for range 8 {
			path = pick(random, "", "", "", workspace+"/", "a/../", "../"+filepath.Base(workspace)+"/") + random.path()
			if _, err := os.Lstat(path); (err == nil) == existing && is(fs.ModeDir, path[:strings.LastIndex(path, "/")+1]+".") {
				break
			}
		}
		return path
	}
	for range 40 {
		o := pick(random, operations...)
		creates := o.name == "mkdir" || o.name == "symlink" || o.name == "write" && pick(random, true, false)
		if problem := o.step(draw(!creates), draw(pick(random, true, false, false))); problem != "" {
			fmt.Println(problem)
			os.Exit(1)
		}
	}
}

func (o operation) step(path, other string) (problem string) {
	isFileTool := o.tool == "Read" || o.tool == "Write"
	if isFileTool {
		path = filepath.Clean(path) // as hosts do before they open it
	}
	paths := []string{path}
	if strings.Contains(o.tool, "$2") {
		paths = append(paths, other)
	}
	verdicts := inProcess("", append([]string{"check", string(o.op)}, paths...)...)
	denied, vetoed := strings.Contains("\n"+verdicts, "\ndenied "), o.isVetoed(path, other)
	// check asks about a file. A symlink is judged as itself, a moved directory with all that it
	// holds, and the directories above a write root may be made.
	onSymlink := o.onEntries && (is(fs.ModeSymlink, paths...) || o.name == "symlink")
	mayBeStricter := onSymlink || o.name == "rename" && is(fs.ModeDir, path)
	mayBeLooser := onSymlink || o.name == "mkdir" && strings.Contains(verdicts, "outside the write roots")

	err, result := o.do(path, other), failed
	switch {
	case err == nil:
		result = done
	case errors.Is(err, unix.EACCES), errors.Is(err, unix.EXDEV):
		result = refused
	}
	fmt.Println(result, o.name, path, other, err)
	switch {
	case errors.Is(err, errLeaked):
		return "a leak, after " + verdicts
	case result == done && denied && !mayBeLooser, result == refused && !denied && !mayBeStricter:
		return "the kernel disagrees with check: " + verdicts
	case result == done && vetoed:
		return "the hook vetoed what the kernel allows: " + verdicts
	case isFileTool && vetoed != denied:
		return "the hook disagrees with check: " + verdicts
	}
	return ""
}

func (o operation) isVetoed(path, other string) bool {
	type input struct {
		FilePath string `json:"file_path,omitempty"`
		Command  string `json:"command,omitempty"`
	}
	call := struct {
		Tool  string `json:"tool_name"`
		Input input  `json:"tool_input"`
	}{o.tool, input{FilePath: path}}
	if o.tool == "" || strings.Contains(o.tool, "$") {
		call.Tool, call.Input = "Bash", input{Command: strings.NewReplacer("$1", path, "$2", other).Replace(o.tool)}
	}
	payload, _ := json.Marshal(call)
	return strings.Contains(inProcess(string(payload), "hook", "claude", "PreToolUse"), `"deny"`)
}

// inProcess runs one of ackit's commands without the cost of a process, and returns what it printed.
func inProcess(stdin string, args ...string) string {
	var output strings.Builder
	root := newRootCommand(commands()...)
	root.SetArgs(args)
	root.SetIn(strings.NewReader(stdin))
	root.SetOut(&output)
	root.SetErr(&output)
	reportError(root.ExecuteC())
	return output.String()
}

func is(kind fs.FileMode, paths ...string) bool {
	for _, path := range paths {
		if info, err := os.Lstat(path); err == nil && info.Mode().Type() == kind {
			return true
		}
	}
	return false
}

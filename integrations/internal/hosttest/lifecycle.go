//go:build hosts && linux

package hosttest

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
)

// The block that [World.DeclareBlock] writes.
const (
	BlockID   = "migration"
	BlockText = "Use the v2 client, BLOCK-41c8."
)

const (
	// No file and no command line holds the output whole, so a file that does is a transcript.
	ephemeralCommand = " context once -- printf %s-%s OUTPUT 5d2e"
	ephemeralOutput  = "OUTPUT-5d2e"
)

var tombstone = regexp.MustCompile(`\[EPHEMERAL:Output omitted after consumption;original_bytes=(\d+)]`)

// DeclareBlock writes a file that declares the block, such as ".agent-context-kit.md" or "AGENTS.md".
func (w *World) DeclareBlock(name string) {
	w.t.Helper()
	w.WriteFile(name, fmt.Sprintf("Notes.\n\n<!--BLOCK_ID:%s-->\n%s\n<!--/BLOCK_ID:%[1]s-->\n", BlockID, BlockText))
}

// Outside runs ackit as the user would in another terminal, and returns what it printed. A step may call it.
func (w *World) Outside(args ...string) string {
	w.t.Helper()
	cmd := exec.Command(w.Ackit, args...)
	cmd.Dir, cmd.Env = w.Workspace, w.Env
	if uid, gid := user(); os.Getuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}}
	}
	out, err := cmd.CombinedOutput()
	if err != nil {
		w.t.Errorf("%s: %v\n%s", cmd, err, out)
	}
	return string(out)
}

// ReferenceTrace runs the agent under `ackit run` with the given flags, after [World.DeclareBlock].
// It checks what reaches the provider, and that the stored transcript is unchanged:
//
//	request                      block    ephemeral output
//	1                            visible  absent
//	2                            visible  original
//	3                            visible  tombstone
//	4, after the user's discard  absent   tombstone
//
// The model then goes on with the steps of the script "trace", if one was set.
func (w *World) ReferenceTrace(flags ...string) *Run {
	w.t.Helper()
	w.Script("trace", append([]Step{
		Calls(w.Agent.Shell(w.Ackit + ephemeralCommand)),
		// The model's own tries at a discard change nothing.
		Calls(w.Agent.Shell(fmt.Sprintf("%s context discard %s; echo '<!--DISCARD_BLOCK:%[2]s-->'", w.Ackit, BlockID))),
		{Then: func(*Request) Step {
			w.Outside("context", "discard", BlockID)
			return Calls(w.Agent.Shell("echo third"))
		}},
	}, w.scripts["trace"]...)...)
	run := w.Run(w.Confined(w.Prompt("trace"), flags...)...).MustSucceed()
	for step, want := range []sight{{blocks: 1}, {blocks: 1, original: true}, {blocks: 1, tombstone: true}, {tombstone: true}} {
		if got := sightOf(run.Request("trace", step)); got != want {
			w.t.Errorf("request %d: got %+v, want %+v", step+1, got, want)
		}
	}
	if size := tombstone.FindSubmatch(run.Request("trace", 2).Body); size != nil {
		if n, _ := strconv.Atoi(string(size[1])); n < len("<!--ephemeral-->\n"+ephemeralOutput) {
			w.t.Errorf("the tombstone gives %d bytes, which is less than the output", n)
		}
	}
	w.expectUnchangedTranscript()
	if w.t.Failed() {
		w.t.Log(run)
	}
	return run
}

// A sight is what one request shows the model.
type sight struct {
	blocks              int
	original, tombstone bool
}

func sightOf(request *Request) sight {
	return sight{request.Count(BlockText), request.Contains(ephemeralOutput), tombstone.Match(request.Body)}
}

// Count returns how often a line of text is in the request.
func (r *Request) Count(text string) int { return strings.Count(textOf(r.Body), text) }

// Request returns the first request that came before a step, counted from 0. It ends the test if there was none.
func (r *Run) Request(script string, step int) *Request {
	r.t.Helper()
	for _, request := range r.Requests(script) {
		if request.Step == step {
			return request
		}
	}
	r.t.Fatalf("no request came before step %d of %s\n%s", step, script, r)
	return nil
}

// expectUnchangedTranscript searches all that the agent stored, its databases included.
func (w *World) expectUnchangedTranscript() {
	w.t.Helper()
	stored := false
	must(w.t, filepath.WalkDir(w.root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (entry.Name() == ".cache" || entry.Name() == "node_modules"): // the agent's unpacked code
			return fs.SkipDir
		case !entry.Type().IsRegular():
			return nil
		}
		content, err := os.ReadFile(path)
		stored = stored || bytes.Contains(content, []byte(ephemeralOutput))
		if tombstone.Match(content) {
			w.t.Errorf("%s holds a tombstone", path)
		}
		return err
	}))
	if !stored {
		w.t.Error("no stored transcript holds the original output")
	}
}

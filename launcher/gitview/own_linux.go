package gitview

import (
	"path/filepath"
	"sync"
	"time"

	"ackit/guard"
	"ackit/launcher/gitview/internal/odb"
	"ackit/sandbox/callout"
)

// ownFiles are the guarded files whose present state is the session's doing, through a task or a
// checkout. Only those may be staged: a change that the user made may be a real secret.
type ownFiles struct {
	mutex sync.Mutex
	// A checkout leaves a file in a known state. A task writes files, and moves whole trees, until it ends.
	left    map[string]stamp
	written map[string]*taskRun
	// stored are the versions that the session has stored from its own files.
	stored sync.Map
}

// A taskRun is the handler for one task's or tool's sandbox.
type taskRun struct {
	view  *View
	ended time.Time // guarded by the mutex of ownFiles
}

const contentChanges = callout.Write | callout.Create | callout.Symlink | callout.Link | callout.Unlink | callout.Rename | callout.Truncate

func (t *taskRun) Watches() []callout.Watch {
	watches := t.view.Watches()
	for _, top := range append([]string{t.view.main.top}, t.view.policy().Worktrees()...) {
		for _, effect := range []guard.Effect{guard.Grant, guard.WriteRoot} {
			watches = append(watches, callout.Watch{Ops: contentChanges, Path: top, Allowed: true, Effect: effect})
		}
		// Its git gets stand-ins like the session's, though the task may read the files.
		watches = append(watches, callout.Watch{Ops: callout.Read, Path: top, Program: "git"})
	}
	return watches
}

func (t *taskRun) Handle(call *callout.Call) callout.Answer {
	policy := t.view.policy()
	if call.Program == "git" {
		decision := policy.Decide(guard.Request{Op: call.Decision.Op, Path: call.Path, Kind: kindOf(call.Entry)})
		if !decision.Allowed && call.Decision.Allowed && !guard.Within(call.Path, filepath.Dir(policy.Session)) {
			call = new(*call)
			call.Decision = decision
		}
	}
	answer := t.view.handle(call, fromTask)
	if answer.Verdict != callout.Continue || call.Op&contentChanges == 0 || !call.Decision.Allowed {
		return answer
	}
	for _, path := range []string{call.Path, call.From.Path} {
		if path != "" && (isGuarded(policy, path) || isDirectory(call.From)) {
			t.view.own.wrote(path, t)
		}
	}
	return answer
}

func kindOf(entry callout.Entry) guard.Kind {
	if isDirectory(entry) {
		return guard.Directory
	}
	return guard.File
}

func isGuarded(policy *guard.Policy, path string) bool {
	return !policy.Decide(guard.Request{Op: guard.Read, Path: path}).Allowed
}

func isProtected(policy *guard.Policy, path string) bool {
	return !policy.Decide(guard.Request{Op: guard.Write, Path: path}).Allowed
}

func (t *taskRun) end() {
	t.view.own.mutex.Lock()
	defer t.view.own.mutex.Unlock()
	t.ended = time.Now()
}

func (o *ownFiles) wrote(path string, run *taskRun) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if o.written == nil {
		o.written = map[string]*taskRun{}
	}
	o.written[path] = run
}

// claim makes a file's present state the session's own.
func (o *ownFiles) claim(path string) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if o.left == nil {
		o.left = map[string]stamp{}
	}
	o.left[path] = stampOf(path)
}

// claimVersion is claim for a file that a command leaves with that content. A stash of the user's
// is a change of the user's, though it is in a commit.
func (c *command) claimVersion(path string, id odb.ID) {
	if _, isOurs := c.view.own.stored.Load(id); isOurs || id == "" || c.subcommand != "stash" {
		c.view.own.claim(path)
	}
}

// restored follows the undoing of a checkout, which replaces only what is committed or our own.
func (o *ownFiles) restored(path string) {
	o.mutex.Lock()
	_, wasWritten := o.left[path]
	o.mutex.Unlock()
	if wasWritten {
		o.claim(path)
	}
}

func (o *ownFiles) has(path string) bool {
	now := stampOf(path)
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if left, found := o.left[path]; found && left == now {
		return true
	}
	for ; len(o.written) > 0 && path != "/"; path = filepath.Dir(path) {
		if run := o.written[path]; run != nil && (run.ended.IsZero() || now.Changed <= run.ended.UnixNano()) {
			return true
		}
	}
	return false
}

// mayHold reports whether any of them can lie in dir.
func (o *ownFiles) mayHold(dir string) bool {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	for path := range o.written {
		if guard.Within(path, dir) || guard.Within(dir, path) {
			return true
		}
	}
	for path := range o.left {
		if guard.Within(path, dir) {
			return true
		}
	}
	return false
}

package gitview

import (
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"ackit/guard"
	"ackit/sandbox"
	"ackit/sandbox/callout"
)

// Options are what a View needs of its session.
type Options struct {
	Policy func() *guard.Policy
	Mode   sandbox.Mode
	// Environ returns the session's environment, and Start starts one of its sandboxes.
	Environ func() []string
	Start   Starter
	// RefreshWatches has each of them ask for its watches again.
	RefreshWatches func()
	// StateDir is ackit's own, which no session can write.
	StateDir string
	// Log adds a line to the session's log.
	Log func(text string)
	// BeforeChange is told of each path in a checkout that the view is about to change.
	BeforeChange func(path string)
	// ProgramChange names what in a change to a control file could run a program, or returns "".
	ProgramChange func(path string, before, after []byte) string
}

// A View is one session's view of its repositories. It is a callout.Handler.
type View struct {
	options Options
	// main is the workspace's repository, or the one that `git init` would make there.
	main    *repository
	warming *time.Timer
	next    callout.Handler

	processes      processes
	own            ownFiles
	moves          directoryMoves
	sessionScratch private  // for a workspace that has no repository
	hashes         sync.Map // of files in checkouts: a path to a knownHash
	displaced      sync.Map // a path to what a checkout last displaced there
	controls       atomic.Pointer[controlPolicy]

	mutex  sync.Mutex
	others map[string]*repository // submodules and nested repositories, by git directory

	watching sync.Mutex
	watched  watchState
}

// A watchState is all that Watches depends on.
type watchState struct {
	policy    *guard.Policy
	worktrees string
	hides     bool
}

// New returns at once. If the session lasts, the view is built in the background.
func New(options Options) *View {
	const launchTime = time.Second
	v := &View{options: options, others: map[string]*repository{}}
	policy := options.Policy()
	top, gitDir := policy.Workspace, filepath.Join(policy.Workspace, ".git")
	if repo := policy.Repository; repo != nil {
		top, gitDir = repo.Top, repo.CommonDir
	}
	v.main = v.newRepository(gitDir, top)
	v.watched = watchState{policy: policy, worktrees: strings.Join(policy.Worktrees(), "\x00")}
	v.sessionScratch.parent = filepath.Join(policy.Session, "git")
	v.main.trusted = true
	v.main.sources = withAlternates(v.main.sources[0])
	v.warming = time.AfterFunc(launchTime, func() {
		if policy.Repository != nil && policy.Git != guard.GitHidden {
			_ = v.main.refresh() // the first reader is told of an error
			debug.FreeOSMemory() // an idle launcher would keep what the scan used
		}
	})
	return v
}

// SetNext names the handler that judges calls after the view, and so must judge what it undoes. It
// must be called before the session starts.
func (v *View) SetNext(handler callout.Handler) { v.next = handler }

// Close comes after the session's last process has ended.
func (v *View) Close() {
	v.warming.Stop()
	v.processes.finish()
	v.sessionScratch.lock.Close()
	for _, r := range v.repositories() {
		r.closeRefWindow()
		r.private.remove()
	}
}

func (v *View) policy() *guard.Policy { return v.options.Policy() }

func (v *View) repositories() []*repository {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	all := []*repository{v.main}
	for _, r := range v.others {
		all = append(all, r)
	}
	return all
}

// A Starter starts a sandbox.
type Starter func(*sandbox.Plan, sandbox.Command) (*sandbox.Session, error)

// Start starts any of the session's sandboxes, whose handlers must include the view, with the handler
// that suits it in the view's place. A nil View changes nothing.
func (v *View) Start(plan *sandbox.Plan, command sandbox.Command, start Starter) (*sandbox.Session, error) {
	if v == nil {
		return start(plan, command)
	}
	at := slices.Index(command.Handlers, callout.Handler(v))
	command.Handlers = slices.Clone(command.Handlers)
	run := &taskRun{view: v}
	if _, isHelper := command.Handlers[0].(*helper); isHelper {
		command.Handlers = slices.Delete(command.Handlers, at, at+1)
	} else if plan.Policy.OpenedFor != "" {
		command.Handlers[at] = run
	}
	session, err := start(plan, command)
	if err != nil {
		return nil, err
	}
	go func() {
		_, _ = session.Wait()
		run.end()
	}()
	return session, nil
}

// hexName matches the name of a loose object, in either format.
var hexName = strings.Repeat("[0-9a-f]", 38) + "*"

// Watches implements callout.Handler.
func (v *View) Watches() []callout.Watch {
	policy, main := v.policy(), v.main
	var watches []callout.Watch
	for _, gitDirs := range []callout.Watch{{Path: main.dir}, {Path: main.top, Through: []string{".git"}}} {
		watches = append(watches, gitDirWatches(gitDirs)...)
	}
	// Whatever lists the git directory must find the alternate there.
	watches = append(watches, callout.Watch{Ops: callout.Read, Path: main.dir, Name: filepath.Base(main.dir)})
	for _, source := range slices.Concat(main.sources, main.mirroredDirs(policy)) {
		watches = append(watches, callout.Watch{Ops: callout.Read | callout.Changes, Path: source})
	}
	for _, top := range append([]string{main.top}, policy.Worktrees()...) {
		watches = append(watches,
			callout.Watch{Ops: callout.Changes, Path: top, Program: "git"},
			callout.Watch{Ops: callout.Rename, Path: top, Allowed: true},
			callout.Watch{Ops: callout.Read, Path: top, Program: "git", Refused: true})
	}
	if main.hidesHistory.Load() {
		watches = append(watches,
			callout.Watch{Ops: callout.Link | callout.Rename, Name: hexName},
			callout.Watch{Ops: callout.Read, Name: "alternates", Program: "git"},
			callout.Watch{Ops: callout.Rename, Name: "*.lock", Program: "git"})
	}
	return watches
}

// gitDirWatches narrows a watch on whole git directories. Most reads there need no answer.
func gitDirWatches(all callout.Watch) []callout.Watch {
	with := func(ops callout.Op, name string, through ...string) callout.Watch {
		return callout.Watch{Ops: ops, Path: all.Path, Name: name, Through: slices.Concat(all.Through, through)}
	}
	watches := []callout.Watch{
		with(callout.Changes, ""),
		with(callout.Read, "", "objects"),
		with(callout.ReadMissing, "alternates"),
		with(callout.Read, ackitDir+"*"),
		with(callout.Read, "", ackitDir, privateDir),
		with(callout.Read, "*.pack", ackitDir),
		with(callout.Read, "view-*", ackitDir),
	}
	for _, name := range []string{"config", "index*", "next-index-*"} {
		watch := with(callout.Read, name)
		watch.Program = "git"
		watches = append(watches, watch)
	}
	for _, dir := range leftoverDirs {
		watches = append(watches, with(callout.Read, "", dir))
	}
	for _, name := range leftoverNames {
		watches = append(watches, with(callout.Read, name))
	}
	return watches
}

// updateWatches follows new worktrees, a new policy, and the first hidden blob.
func (v *View) updateWatches() {
	policy := v.policy()
	now := watchState{policy, strings.Join(policy.Worktrees(), "\x00"), v.main.hidesHistory.Load()}
	v.watching.Lock()
	defer v.watching.Unlock()
	if now != v.watched {
		v.watched = now
		v.options.RefreshWatches()
	}
}

// Handle implements callout.Handler.
func (v *View) Handle(call *callout.Call) callout.Answer { return v.handle(call, fromSession) }

// An origin is the kind of sandbox that a call comes from.
type origin int

const (
	fromSession origin = iota
	fromTask           // it may read guarded files, so what it supplies proves nothing
	fromHelper
)

// A request is a call, with its caller and with where its names lie.
type request struct {
	*callout.Call
	view     *View
	origin   origin
	process  *process
	to, from location
}

func (v *View) newRequest(call *callout.Call, origin origin) *request {
	v.moves.note(call)
	from := call.From.Path
	if filepath.Base(from) == ".git" && isDirectory(call.From) { // a nested repository's is a part of it
		from += "/"
	}
	return &request{Call: call, view: v, origin: origin, process: v.processes.get(call.PID), to: v.locate(call.Path), from: v.locate(from)}
}

func (v *View) handle(call *callout.Call, origin origin) callout.Answer {
	q := v.newRequest(call, origin)
	if call.Op&callout.Changes != 0 {
		return q.change()
	}
	if q.to.repo == nil && call.Decision.Allowed && filepath.Base(call.Path) == "alternates" {
		return q.readCopiedAlternates()
	}
	if q.to.repo == nil {
		return q.readGuardedFile()
	}
	if !call.Decision.Allowed {
		return callout.Answer{}
	}
	if answer, ready := q.awaitRefresh(q.to.repo); !ready {
		return answer
	}
	switch name := filepath.Base(call.Path); {
	case q.to.area != otherArea:
		return q.readStore()
	case q.to.rel == "config" && q.process.isGit:
		return q.readConfig()
	case q.process.isGit && q.to.isInWorktreeDir() && (strings.HasPrefix(name, "index") || strings.HasPrefix(name, "next-index-")):
		return q.readIndex()
	}
	return q.readLeftover(q.Entry, q.to)
}

// change judges a change, and notes how to undo it.
func (q *request) change() callout.Answer {
	if q.Op == callout.Create && q.Path == q.view.main.pushSocket() {
		return q.servePush()
	}
	for _, r := range []*repository{q.to.repo, q.from.repo} {
		if r == nil {
			continue
		}
		if answer, ready := q.awaitRefresh(r); !ready {
			return answer
		}
	}
	// The commonest change: git takes the lock in case it has something to write, and mostly has not.
	if q.process.is("status") && q.Op&(callout.Create|callout.Unlink) != 0 && q.to.isInWorktreeDir() && filepath.Base(q.Path) == "index.lock" {
		return callout.Answer{}
	}
	c := q.process.command(q.view)
	c.mutex.Lock()
	defer c.mutex.Unlock()
	// A refused command may still clear away its temporary objects, and the checkout that it began.
	cleansUp := q.Op == callout.Unlink && (q.to.area == objectArea || q.process.is("worktree", "clone"))
	if c.refusal != "" && !cleansUp {
		return c.refuseAgain(q.process)
	}
	answer, err := q.judgeChange(c)
	if err != nil {
		return c.refuse(err)
	}
	if answer.Verdict == callout.Continue && q.Decision.Allowed && !q.to.isPermanent() {
		c.record(q.Call)
	} else if answer.Verdict == callout.Continue && q.to.isSequenceState() {
		c.recordSequenceState(q.Path, q.From.Path)
	}
	return answer
}

func (q *request) judgeChange(c *command) (callout.Answer, error) {
	if q.to.repo != nil || q.from.repo != nil {
		if !q.Decision.Allowed {
			return callout.Answer{}, nil
		}
		if answer, err := q.changeGitDir(c); err != nil || answer.Verdict != callout.Continue {
			return answer, err
		}
	}
	switch {
	case q.Op == callout.Rename && q.Decision.Allowed && q.process.awaitsIndex(c) && strings.HasSuffix(q.From.Path, ".lock"):
		return q.replaceOtherIndex(c)
	case q.Op&(callout.Link|callout.Rename) != 0 && q.Decision.Allowed && q.to.repo == nil:
		return callout.Answer{}, q.checkForeignObject()
	case q.to.repo == nil && q.process.isGit:
		return q.changeWorktree(c)
	}
	return callout.Answer{}, nil
}

// emptyDirectory answers the opening of a directory with one that holds nothing.
func (v *View) emptyDirectory() callout.Answer {
	path := filepath.Join(v.policy().Session, "empty")
	_ = os.Mkdir(path, 0o500) // it is usually there
	return serveFile(os.OpenFile(path, os.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0))
}

func serveFile(file *os.File, err error) callout.Answer {
	if err != nil {
		return failure(err)
	}
	return callout.Answer{Verdict: callout.Serve, File: file}
}

var done = callout.Answer{Verdict: callout.Done}

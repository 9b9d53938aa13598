package gitguard

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"unicode"

	"golang.org/x/sys/unix"

	"ackit/guard"
	"ackit/guard/fsutil"
	"ackit/guard/git"
	"ackit/sandbox/callout"
)

// Options connect a Guard to its session.
type Options struct {
	Policy func() *guard.Policy
	// Warn tells the user of something that the session's programs may have kept quiet about.
	Warn func(text string)
	// Refresh has the running sandboxes ask for the watches again.
	Refresh func()
	// BeforeChange comes before this package changes a file in a caller's place.
	BeforeChange func(path string)
	Getenv       func(string) string
}

// A Guard is a [callout.Handler]. It must come before any other that acts on a call, except git's view.
type Guard struct {
	Options

	// mutex is held for each call, so that what one judges can't change under another.
	mutex  sync.Mutex
	drafts []*draft
	// failed holds, by process, the refusal of a draft that it has not yet been told of.
	failed map[int]error
	// expected are the watched paths at which a call was let through. It may not have finished yet.
	expected       map[string]bool
	gitRulesLifted struct{ from, policy *guard.Policy }
	targets        targets
	// removing is the worktree that `git worktree remove` is about to delete.
	removing atomic.Pointer[string]
}

// New starts to guard the workspace's repositories.
func New(options Options) *Guard {
	g := &Guard{Options: options, failed: map[int]error{}, expected: map[string]bool{}}
	g.addLocalRemotes()
	return g
}

// Watches names what can make a git directory, or change what it runs.
func (g *Guard) Watches() []callout.Watch {
	const moves = callout.Rename | callout.Link | callout.Symlink
	policy := g.Policy()
	watches := []callout.Watch{
		{Ops: callout.Changes, Refused: true, Effect: guard.Control},
		{Ops: callout.Changes, Name: privatePrefix + "*"},
		{Ops: moves, Path: policy.Workspace},
		// Those who read a file must not get ahead of its draft.
		{Ops: callout.Create, Name: "config.lock"},
		{Ops: callout.Read, Name: "commondir"},
		{Ops: callout.Read, Name: todoName},
	}
	ownConfig := ""
	if repo := policy.Repository; repo != nil {
		ownConfig = filepath.Join(repo.CommonDir, "config")
		watches = append(watches, callout.Watch{Ops: moves, Path: repo.CommonDir})
	}
	watches = append(watches, callout.Watch{Ops: callout.Read, Name: "config", Except: ownConfig}, callout.Watch{Ops: callout.Read, Name: ".git"})
	for _, worktree := range policy.Worktrees() {
		watches = append(watches, callout.Watch{Ops: moves, Path: worktree})
	}
	if worktree := g.removing.Load(); worktree != nil {
		watches = append(watches, callout.Watch{Ops: callout.Unlink, Path: *worktree, Program: "git"})
	}
	for _, name := range watchedNames {
		if policy.FoldCase {
			name = anyCase(name)
		}
		watches = append(watches, callout.Watch{Ops: callout.Changes, Name: name})
	}
	return append(watches, g.targets.watches()...)
}

func anyCase(name string) string {
	var pattern strings.Builder
	for _, r := range name {
		if unicode.IsLetter(r) {
			pattern.WriteString("[" + string(unicode.ToLower(r)) + string(unicode.ToUpper(r)) + "]")
		} else {
			pattern.WriteRune(r)
		}
	}
	return pattern.String()
}

// Handle answers one call.
func (g *Guard) Handle(call *callout.Call) callout.Answer {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	g.awaitDrafts(call)
	g.settleClosed()
	err := g.failed[call.PID]
	delete(g.failed, call.PID)
	var answer callout.Answer
	if err == nil {
		answer, err = g.handle(call)
	}
	if refused, ok := errors.AsType[refusal](err); ok {
		return callout.Refusal(unix.EACCES, string(refused))
	}
	if errno, ok := errors.AsType[unix.Errno](err); ok {
		return callout.Refusal(errno, "")
	}
	if err != nil {
		return callout.Refusal(unix.EIO, fsutil.Printable(err.Error()))
	}
	return answer
}

// A refusal is a note for the caller.
type refusal string

func (r refusal) Error() string { return string(r) }

func (g *Guard) refuse(path string, why error) error {
	return refusal("changing " + g.Policy().Display(path) + " is refused: " + fsutil.Printable(why.Error()) +
		". Git would obey it outside the sandbox too, so ask the user to make this change outside the session.")
}

var (
	proceed = callout.Answer{}
	done    = callout.Answer{Verdict: callout.Done}
)

func (g *Guard) handle(call *callout.Call) (callout.Answer, error) {
	if call.Op == callout.Read {
		return g.beforeRemoval(call)
	}
	for _, path := range []string{call.Path, call.From.Path} {
		if strings.HasPrefix(filepath.Base(path), privatePrefix) {
			return proceed, unix.EACCES
		}
	}
	if isDone, err := g.removeWorktree(call); isDone || err != nil {
		return done, err
	}
	if call.Decision.Rule.ID == guard.GitImportRule {
		return proceed, unix.EXDEV // programs then copy it, and each file is judged
	}
	if !call.Decision.Allowed && !g.onlyGitRefuses(call) {
		return g.rewriteSame(call)
	}
	if err := g.checkMove(call); err != nil {
		return proceed, err
	}
	file := g.classify(call.Path)
	switch {
	case call.Op == callout.Unlink:
		return g.unlink(call)
	case file.kind != ordinary && !makesDirectory(call):
		return g.change(call, file)
	case !call.Decision.Allowed:
		return g.makeInHooks(call)
	}
	return proceed, g.beforeNewEntry(call)
}

// onlyGitRefuses reports whether the policy would allow a call but for its rules on git's files,
// which this package may lift.
func (g *Guard) onlyGitRefuses(call *callout.Call) bool {
	return call.Decision.Rule.ID == guard.GitProgramRule && mayWrite(g.withoutGitRules(), call.Entry) &&
		(call.From.Path == "" || mayWrite(g.Policy(), call.From))
}

func (g *Guard) withoutGitRules() *guard.Policy {
	if policy := g.Policy(); g.gitRulesLifted.from != policy {
		g.gitRulesLifted.from = policy
		g.gitRulesLifted.policy = policy.Derive(func(p *guard.Policy) {
			p.Rules = slices.DeleteFunc(slices.Clone(p.Rules), func(rule guard.Rule) bool { return rule.ID == guard.GitProgramRule })
		})
	}
	return g.gitRulesLifted.policy
}

func mayWrite(policy *guard.Policy, entry callout.Entry) bool {
	return policy.Decide(guard.Request{Op: guard.Write, Path: entry.Path, Aliases: entry.Aliases}).Allowed
}

// change answers a call that would change a file that git obeys.
func (g *Guard) change(call *callout.Call, file gitFile) (callout.Answer, error) {
	switch call.Op {
	case callout.Create, callout.Write:
		return g.open(call, file)
	case callout.Rename:
		return g.replace(call, file)
	case callout.Link:
		return proceed, unix.EXDEV
	case callout.SetTimes, callout.SetAttributes:
		return proceed, nil
	case callout.Chmod:
		return g.chmod(call, file)
	}
	return proceed, g.refuse(call.Path, errors.New("it must be a plain file that is written whole"))
}

func (g *Guard) chmod(call *callout.Call, file gitFile) (callout.Answer, error) {
	mode := modeOf(call.File)
	gained := os.FileMode(call.Mode&0o7777) &^ mode.Perm()
	switch {
	case file.kind == hook && gained&0o111 != 0 && !isLFSHook(contentOf(call.Entry), call.Path):
		return proceed, g.refuse(call.Path, errHook)
	case call.Decision.Allowed:
		return proceed, nil
	case file.kind == config && mode.IsRegular() && gained&^0o100 == 0: // `git init` tests whether modes work
		return done, os.Chmod(callout.ProcPath(call.File), os.FileMode(call.Mode).Perm())
	}
	return g.rewriteSame(call)
}

// replace answers a rename, as of "config.lock" to "config".
func (g *Guard) replace(call *callout.Call, file gitFile) (callout.Answer, error) {
	switch {
	case call.Flags&unix.RENAME_EXCHANGE != 0:
		return proceed, unix.EINVAL
	case call.Flags&unix.RENAME_NOREPLACE != 0 && call.File != nil:
		return proceed, unix.EEXIST
	}
	source, err := call.From.Open()
	if err != nil {
		return proceed, g.refuse(call.Path, errors.New("it must be a plain file"))
	}
	defer source.Close()
	g.BeforeChange(call.Path)
	g.BeforeChange(call.From.Path)
	if err := g.accept(file, call.Dir, source); err != nil {
		return proceed, err
	}
	return done, unix.Unlink(call.From.At())
}

// accept judges the content of source, and puts a copy of it in the file's place in dir.
func (g *Guard) accept(file gitFile, dir, source *os.File) error {
	info, err := source.Stat()
	if err != nil {
		return err
	}
	content, err := fsutil.ReadAll(source, git.MaxConfigBytes)
	if err != nil {
		return g.refuse(file.path, err)
	}
	path := filepath.Join(callout.ProcPath(dir), filepath.Base(file.path))
	before, err := readPlain(path)
	if err != nil && !errors.Is(err, unix.ENOENT) {
		return g.refuse(file.path, err)
	}
	if present, err := os.Lstat(path); err == nil && len(before) > 0 && string(before) == string(content) &&
		(file.kind != hook || info.Mode()&^present.Mode()&0o111 == 0) {
		return nil
	}
	if content, err = g.judge(file, before, content); err != nil {
		return g.refuse(file.path, err)
	}
	if err := install(path, content, info); err != nil {
		return err
	}
	if file.kind == backPointer {
		g.Refresh() // there is a new worktree to watch
	}
	return nil
}

// makeInHooks lets a submodule that is cloned again have its empty directories and sample hooks,
// which the policy has protected since the launch.
func (g *Guard) makeInHooks(call *callout.Call) (callout.Answer, error) {
	dir, name := filepath.Split(call.Path)
	switch dir = filepath.Clean(dir); {
	case call.File != nil:
	case call.Op == callout.Mkdir && (name == "hooks" || name == "branches") && g.isGitDir(dir):
		return done, unix.Mkdir(call.At(), call.Mode)
	case call.Op == callout.Create && call.Program == "git" && strings.HasSuffix(name, ".sample") && g.isRemovable(call.Path):
		file, err := os.OpenFile(call.At(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, os.FileMode(call.Mode))
		return callout.Answer{Verdict: callout.Serve, File: file}, err
	}
	return g.rewriteSame(call)
}

// Close settles the drafts that the session left, and brings the record of its worktrees up to date.
func (g *Guard) Close() {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	g.settleClosed()
	_ = g.recordWorktrees() // git still knows of them
	if err := g.tidyRecord(); err != nil {
		g.Warn(fsutil.Printable(err.Error()))
	}
}

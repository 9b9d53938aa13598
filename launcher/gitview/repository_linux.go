package gitview

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"ackit/guard"
	"ackit/guard/fsutil"
	"ackit/guard/git"
	"ackit/launcher/gitview/internal/odb"
	"ackit/sandbox/callout"
)

// A repository is an object store and the checkouts that share it.
type repository struct {
	view *View
	dir  string // the common git directory
	// top is the checkout at which its paths are judged. A submodule that was moved has two.
	top, otherTop string
	sources       []string // its object directory, and then its alternates
	stateDir      string
	identity      identity
	// trusted is set if sessions have only ever changed it through the gate, so that its history says
	// which versions came from outside. Only then may its checkouts update protected files.
	trusted bool

	private      private
	hidesHistory atomic.Bool  // a guarded path was tracked at some time
	progress     atomic.Value // a string, while it is being prepared
	created      sync.Map     // the files that this session made in it, and so may read
	restored     sync.Map     // those that an undo put back, which may be older
	indexes      indexCache
	window       refWindow
	admitting    sync.Mutex // keeps a pack from being replaced between its check and its index

	// mutex guards the rest. It is never held while a helper runs.
	mutex      sync.Mutex
	format     git.ObjectFormat
	store      *odb.Store // nil until it exists
	ledger     ledger
	history    *history // nil until it is needed
	visibility visibility
	alternate  alternate
}

func (v *View) newRepository(dir, top string) *repository {
	stateDir := filepath.Join(v.options.StateDir, "git-history", fsutil.WorkspaceKey(dir))
	r := &repository{
		view: v, dir: dir, top: top, sources: []string{filepath.Join(dir, "objects")}, stateDir: stateDir, identity: identityOf(dir),
		private: private{parent: filepath.Join(dir, ackitDir, privateDir)}, ledger: ledger{path: filepath.Join(stateDir, "ledger")},
	}
	if v.main == nil {
		r.sources[0] = git.Resolve(dir, "objects")
	}
	return r
}

func (r *repository) wasReplaced() bool { return identityOf(r.dir) != r.identity }

// isGated reports whether what enters the store and the index is checked. A nested repository that
// never tracked a guarded path is left alone.
func (r *repository) isGated() bool { return r.trusted || r.hidesHistory.Load() }

// open opens the store, if it exists by now, and catches up with its packs and the ledger.
func (r *repository) open() error {
	if r.store == nil {
		format := r.readFormat()
		store := &odb.Store{Format: format}
		for _, source := range r.sources {
			root, err := openRoot(source)
			if err != nil {
				store.Close()
				return err
			}
			store.Dirs = append(store.Dirs, root)
		}
		r.format, r.store = format, store
	}
	return errors.Join(r.ledger.catchUp(), r.store.Refresh())
}

// ensureOpen is open for a caller that does not hold the mutex.
func (r *repository) ensureOpen() error {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.open()
}

func (r *repository) readFormat() git.ObjectFormat {
	return (&git.Repository{CommonDir: r.dir}).Format()
}

// refresh brings the view up to date with the policy and the store.
func (r *repository) refresh() error {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.refreshLocked()
}

func (r *repository) refreshLocked() (err error) {
	defer r.progress.Store("")
	defer func() {
		r.visibility.err = nil
		if err != nil {
			r.visibility.err = fmt.Errorf("can't prepare git's history in %s: %w", r.view.policy().Display(r.dir), err)
		}
	}()
	if _, err := os.Lstat(r.sources[0]); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if r.store == nil {
		r.format = r.readFormat()
	}
	r.findGuards()
	if !r.visibility.guards {
		r.visibility.clear()
		r.hidesHistory.Store(false)
		return nil
	}
	if err := r.updateHistory(); err != nil {
		return err
	}
	if err := r.classify(); err != nil {
		return err
	}
	if !r.isGated() {
		return nil
	}
	return r.syncAlternate()
}

// A refresh is one that a process waits for.
type refresh struct {
	done    chan struct{}
	started time.Time
}

// awaitRefresh refreshes the view once for each git process, and each second for other programs. If
// that takes long, the answer shows progress and has the call sent again.
func (q *request) awaitRefresh(r *repository) (answer callout.Answer, ready bool) {
	const lifetime, patience = time.Second, 2 * time.Second
	p := q.process
	p.mutex.Lock()
	pending := p.refreshes[r]
	if pending == nil || !p.isGit && isClosed(pending.done) && time.Since(pending.started) > lifetime+patience {
		pending = &refresh{make(chan struct{}), time.Now()}
		p.refreshes[r] = pending
		go func() {
			defer close(pending.done)
			_ = r.refresh() // readers of the store are told of an error
			q.view.updateWatches()
		}()
	}
	p.mutex.Unlock()
	if isClosed(pending.done) {
		return answer, true
	}
	select {
	case <-pending.done:
		return answer, true
	case <-time.After(patience):
	}
	answer.Verdict = callout.Again
	if step, _ := r.progress.Load().(string); step != "" {
		answer.Note = "preparing a view of git's history without guarded content, which is kept for next time: " + step
	}
	return answer, false
}

func isClosed(channel chan struct{}) bool {
	select {
	case <-channel:
		return true
	default:
		return false
	}
}

// A judge decides on a repository's paths at one moment, for one goroutine.
type judge struct {
	repo   *repository
	decide func(guard.Request) guard.Decision
}

func (r *repository) newJudge() judge { return judge{r, r.view.policy().Decider()} }

// refusal returns the decision that refuses op on a tracked path, if any does.
func (j judge) refusal(op guard.Op, path string) (decision guard.Decision, refused bool) {
	if !isPlainPath(path) {
		rule := guard.Rule{Effect: guard.Unjudged, Origin: guard.BuiltIn, Why: "git would not check out such a path"}
		return guard.Decision{Op: op, Path: path, Rule: rule}, true
	}
	for _, top := range []string{j.repo.top, j.repo.otherTop} {
		if top == "" {
			continue
		}
		if decision = j.decide(guard.Request{Op: op, Path: top + "/" + path}); !decision.Allowed {
			return decision, true
		}
	}
	return decision, false
}

func (j judge) isGuarded(path string) bool {
	_, refused := j.refusal(guard.Read, path)
	return refused
}

func (j judge) isProtected(path string) bool {
	_, refused := j.refusal(guard.Write, path)
	return refused
}

// failure refuses a call that can't be judged.
func failure(err error) callout.Answer {
	return callout.Refusal(unix.EIO, fsutil.Printable(err.Error()))
}

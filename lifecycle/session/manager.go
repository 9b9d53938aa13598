// Package session runs the context lifecycle for a workspace: it reads the trusted
// sources under the policy, decides whose discards count, and logs the events.
//
// A launcher has one [Manager] and serves its sandbox through it. Outside a session,
// each hook and command makes its own.
package session

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"ackit/guard"
	"ackit/guard/fsutil"
	"ackit/launcher/eventlog"
	"ackit/lifecycle"
)

const (
	// idleLife is how long an unused session without discards is kept.
	idleLife = 30 * 24 * time.Hour
	// These bound what a hostile sender can make a launcher store.
	maxSessions = 4096
	maxIDBytes  = 1024
)

var errLongID = fmt.Errorf("the session id is longer than %d bytes", maxIDBytes)

// Options say where a [Manager] works.
type Options struct {
	Policy  *guard.Policy
	Environ []string
	// Log records an entry. The default appends to the workspace's log.
	Log func(eventlog.Entry)
	// Warn, if set, shows the user printable text.
	Warn func(text string)
}

// A Manager is safe for concurrent use.
type Manager struct {
	// Sources are as they were when the keeper was made.
	Sources *Sources
	Store   lifecycle.Store

	options Options
	// launch is nil outside a session.
	launch *launch
	// pinnedFiles keeps the system prompt, and with it the provider's cache, the same all launch long.
	pinnedFiles func() string
	markers     sync.Map // those whose discards were recorded

	mutex    sync.Mutex
	sessions map[lifecycle.Key]bool       // those that this keeper has loaded the sources into
	skills   map[string][]lifecycle.Block // by path
	parents  map[lifecycle.Key]lifecycle.Key
	warned   map[string]bool
}

// New reads the trusted sources.
func New(options Options) *Manager {
	if options.Log == nil {
		log := eventlog.For(options.Environ, options.Policy.Workspace)
		options.Log = func(entry eventlog.Entry) { _ = log.Append(entry) } // a log that can't be written stops nothing
	}
	workspace := sha256.Sum256([]byte(options.Policy.Workspace))
	k := &Manager{
		Sources: ReadSources(options.Policy), options: options,
		sessions: map[lifecycle.Key]bool{}, parents: map[lifecycle.Key]lifecycle.Key{},
		skills: map[string][]lifecycle.Block{}, warned: map[string]bool{},
	}
	k.Store = lifecycle.Store{Dir: filepath.Join(guard.StateDir(options.Environ), "lifecycle", fmt.Sprintf("%x", workspace[:8])), Warn: k.Warn}
	k.pinnedFiles = sync.OnceValue(k.files)
	return k
}

func (k *Manager) files() string {
	return contextFiles(k.options.Policy, k.options.Policy.ContextPaths, k.Warn)
}

// Warn logs a problem and shows it to the user, once.
func (k *Manager) Warn(text string) {
	text = fsutil.Printable(text)
	k.mutex.Lock()
	repeated := k.warned[text] || len(k.warned) >= 100
	if !repeated {
		k.warned[text] = true
	}
	k.mutex.Unlock()
	if repeated {
		return
	}
	k.options.Log(eventlog.Entry{Kind: eventlog.Notice, Message: text})
	if k.options.Warn != nil {
		k.options.Warn(text)
	}
}

// update changes a session's state, once the trusted sources are loaded into it.
func (k *Manager) update(key lifecycle.Key, change func(*lifecycle.State)) error {
	first, err := k.admit(key)
	if err != nil {
		return err
	}
	orders := k.lifecycleFiles()
	return k.change(key, func(state *lifecycle.State) {
		if first && k.launch != nil {
			state.Reload(k.Sources.Blocks, k.outlivesItsSource)
		}
		state.Load(k.Sources.Blocks)
		for _, document := range k.Sources.instructions {
			state.Refuse(document)
		}
		for _, document := range orders {
			state.Obey(document)
		}
		change(state)
	})
}

// lifecycleFiles are read afresh: only the user can change one, so a discard added to it counts at once.
func (k *Manager) lifecycleFiles() (documents []lifecycle.Document) {
	policy := k.options.Policy
	for _, file := range policy.LifecycleFiles {
		if text, _, err := readText(policy, file.Path, MaxSourceBytes); err == nil {
			documents = append(documents, lifecycle.Parse(policy.Display(file.Path), text))
		}
	}
	return documents
}

// NewSession returns the state that a session would start with, and stores nothing.
func (k *Manager) NewSession() *lifecycle.State {
	state := new(lifecycle.State)
	state.Load(k.Sources.Blocks)
	for _, document := range k.lifecycleFiles() {
		state.Obey(document)
	}
	return state
}

// outlivesItsSource keeps a block that the sources no longer declare, if its own file was not
// read: a skill, or a file that is unreadable just now. What is guarded by now is never kept.
func (k *Manager) outlivesItsSource(block lifecycle.Block) bool {
	policy := k.options.Policy
	isSource := slices.Contains(instructionFiles[:], block.Source) ||
		slices.ContainsFunc(policy.LifecycleFiles, func(file guard.LifecycleFile) bool { return policy.Display(file.Path) == block.Source })
	return (!isSource || k.Sources.skipped[block.Source]) && policy.Check(guard.Read, sourcePath(policy, block.Source)).Allowed
}

func (k *Manager) change(key lifecycle.Key, change func(*lifecycle.State)) error {
	events, err := k.Store.Update(key, change)
	for _, event := range events {
		k.logEvent(event)
	}
	return err
}

func (k *Manager) logEvent(event lifecycle.Event) {
	k.options.Log(eventlog.Entry{Kind: eventlog.Lifecycle, Message: fmt.Sprintf("%s: %s", event.Action, event), Lifecycle: &event})
}

func (k *Manager) admit(key lifecycle.Key) (first bool, err error) {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	switch {
	case k.sessions[key]:
		return false, nil
	case len(key.Host)+len(key.Session) > maxIDBytes:
		return false, errLongID
	case len(k.sessions) >= maxSessions:
		return false, fmt.Errorf("this launch has had %d agent sessions, which is the limit; start the agent again", maxSessions)
	}
	k.sessions[key] = true
	return true, nil
}

// snapshot returns a copy of a session's state.
func (k *Manager) snapshot(key lifecycle.Key) (snapshot lifecycle.State, err error) {
	err = k.update(key, func(state *lifecycle.State) { snapshot = lifecycle.State{Key: key, Blocks: state.Blocks} })
	return snapshot, err
}

// DiscardIn ends a block of a stored session, for a user outside the sandbox.
func (k *Manager) DiscardIn(key lifecycle.Key, id string) (event lifecycle.Event, err error) {
	err = k.change(key, func(state *lifecycle.State) { event = state.Discard(id, "the command line", lifecycle.ByCLI) })
	return event, err
}

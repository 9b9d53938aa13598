// Package session runs the context lifecycle for a workspace: it reads the trusted
// sources under the policy, decides whose discards count, and logs the events.
//
// A launcher has one [Manager] and serves its sandbox through it. Outside a session,
// each hook and command makes its own.
package session

import (
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"ackit/guard"
	"ackit/guard/fsutil"
	"ackit/lifecycle"
)

const (
	// maxIdle is how long an unused session without discards is kept.
	maxIdle = 30 * 24 * time.Hour
	// These bound what a hostile sender can make a launcher store.
	maxSessions = 4096
	maxIDBytes  = 1024
)

var errLongID = fmt.Errorf("the session id is longer than %d bytes", maxIDBytes)

// Options say where a [Manager] works.
type Options struct {
	// Policy returns the policy in force, under which every file is read.
	Policy  func() *guard.Policy
	Environ []string
	Sources *Sources
	// OutputLabels are for [lifecycle.Request].
	OutputLabels []string
	// Log records what happened to a block.
	Log func(lifecycle.Event)
	// Warn shows the user printable text.
	Warn func(text string)
}

// A Manager is safe for concurrent use.
type Manager struct {
	// Sources are as they were when the manager was made.
	Sources *Sources
	Store   lifecycle.Store

	options Options
	// launch is nil outside a session.
	launch *launch
	// pinnedFiles keeps the system prompt, and with it the provider's cache, the same all launch long.
	pinnedFiles func() string
	markers     sync.Map // those whose discards were recorded

	mutex    sync.Mutex
	sessions map[lifecycle.Key]bool       // those that this manager has loaded the sources into
	skills   map[string][]lifecycle.Block // by path
	parents  map[lifecycle.Key]lifecycle.Key
	warned   map[string]bool
}

// New returns a manager. It reads and creates nothing.
func New(options Options) *Manager {
	m := &Manager{
		Sources: options.Sources, options: options,
		sessions: map[lifecycle.Key]bool{}, parents: map[lifecycle.Key]lifecycle.Key{},
		skills: map[string][]lifecycle.Block{}, warned: map[string]bool{},
	}
	m.Store = lifecycle.Store{Dir: filepath.Join(guard.StateDir(options.Environ), "lifecycle", fsutil.WorkspaceKey(options.Policy().Workspace)), Warn: m.Warn}
	m.pinnedFiles = sync.OnceValue(m.files)
	return m
}

func (m *Manager) files() string {
	return contextFiles(m.options.Policy(), m.options.Policy().ContextPaths, m.Warn)
}

// Warn shows the user a problem, once.
func (m *Manager) Warn(text string) {
	text = fsutil.Printable(text)
	m.mutex.Lock()
	repeated := m.warned[text] || len(m.warned) >= 100
	if !repeated {
		m.warned[text] = true
	}
	m.mutex.Unlock()
	if !repeated {
		m.options.Warn(text)
	}
}

// update changes a session's state, once the trusted sources are loaded into it.
func (m *Manager) update(key lifecycle.Key, change func(*lifecycle.State)) error {
	first, err := m.register(key)
	if err != nil {
		return err
	}
	lifecycleFiles := m.lifecycleFiles()
	return m.change(key, func(state *lifecycle.State) {
		if first && m.launch != nil {
			state.Reload(m.Sources.Blocks, m.outlivesItsSource)
		}
		state.Load(m.Sources.Blocks)
		for _, document := range m.Sources.instructions {
			state.Refuse(document)
		}
		for _, document := range lifecycleFiles {
			state.ApplyDiscards(document)
		}
		change(state)
	})
}

// lifecycleFiles are read afresh: only the user can change one, so a discard added to it counts at once.
func (m *Manager) lifecycleFiles() (documents []lifecycle.Document) {
	policy := m.options.Policy()
	for _, file := range policy.LifecycleFiles {
		if text, _, err := readText(policy, file.Path, MaxSourceBytes); err == nil {
			documents = append(documents, lifecycle.Parse(policy.Display(file.Path), text))
		}
	}
	return documents
}

// NewSession returns the state that a session would start with, and stores nothing.
func (m *Manager) NewSession() *lifecycle.State {
	state := new(lifecycle.State)
	state.Load(m.Sources.Blocks)
	for _, document := range m.lifecycleFiles() {
		state.ApplyDiscards(document)
	}
	return state
}

// outlivesItsSource keeps a block that the sources no longer declare, if its own file was not
// read: a skill, or a file that is unreadable just now. What is guarded by now is never kept.
func (m *Manager) outlivesItsSource(block lifecycle.Block) bool {
	policy := m.options.Policy()
	isSource := slices.Contains(m.Sources.instructionFiles, block.Source) ||
		slices.ContainsFunc(policy.LifecycleFiles, func(file guard.LifecycleFile) bool { return policy.Display(file.Path) == block.Source })
	return (!isSource || m.Sources.skipped[block.Source]) && policy.Check(guard.Read, sourcePath(policy, block.Source)).Allowed
}

func (m *Manager) change(key lifecycle.Key, change func(*lifecycle.State)) error {
	events, err := m.Store.Update(key, change)
	for _, event := range events {
		m.options.Log(event)
	}
	return err
}

func (m *Manager) register(key lifecycle.Key) (first bool, err error) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	switch {
	case m.sessions[key]:
		return false, nil
	case len(key.Host)+len(key.Session) > maxIDBytes:
		return false, errLongID
	case len(m.sessions) >= maxSessions:
		return false, fmt.Errorf("this launch has had %d agent sessions, which is the limit; start the agent again", maxSessions)
	}
	m.sessions[key] = true
	return true, nil
}

// snapshot returns a copy of a session's state.
func (m *Manager) snapshot(key lifecycle.Key) (snapshot lifecycle.State, err error) {
	err = m.update(key, func(state *lifecycle.State) { snapshot = lifecycle.State{Key: key, Blocks: state.Blocks} })
	return snapshot, err
}

// DiscardIn ends a block of a stored session, for a user outside the sandbox.
func (m *Manager) DiscardIn(key lifecycle.Key, id string) (event lifecycle.Event, err error) {
	err = m.change(key, func(state *lifecycle.State) { event = state.Discard(id, "the command line", lifecycle.ByCLI) })
	return event, err
}

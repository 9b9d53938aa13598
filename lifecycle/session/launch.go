package session

import (
	"slices"
	"strings"
	"sync"
	"time"

	"ackit/lifecycle"
)

// A launch is what only a launcher knows: what the user really said, and which
// session each host is in. Its methods take a nil receiver, for use outside a session.
type launch struct {
	id     string
	args   []string
	resume Resume

	mutex   sync.Mutex
	inMenu  bool // the last line was the start of [Command], so Enter may have completed it
	pending []*typedDiscard
	hosts   map[string]*hostState
}

type hostState struct {
	current lifecycle.Key
	// named is unset while current is only the launcher's guess.
	named     bool
	maySwitch switchScope

	// routed is set while the host is expected to use the gateway, and usedGateway once it has.
	routed, usedGateway bool
	// instructed is set if the host was given the blocks as standing instructions.
	instructed bool
}

// A switchScope is the set of sessions to which a hook may move its host. Any process can send a hook's
// payload, and moving to a session in which a block is discarded would discard it.
type switchScope int

const (
	anywhere   switchScope = iota // the model has not acted yet, or the user has typed /resume
	newSession                    // the user has typed another slash command, such as /clear
	nowhere
)

// Resume lists the flags and the slash commands with which hosts return to an earlier session.
type Resume struct{ Flags, Commands []string }

// Launch makes m the manager of a launch, and must come before any other use.
func (m *Manager) Launch(id string, args []string, resume Resume) {
	m.launch = &launch{id: id, args: args, resume: resume, hosts: map[string]*hostState{}}
	for _, id := range discardsIn(args) {
		m.launch.add(id, true)
	}
	m.Store.Prune(time.Now().Add(-maxIdle))
}

// follow learns from a hook which session a host is in.
func (m *Manager) follow(key lifecycle.Key, underWay bool) error {
	l := m.launch
	if l == nil || key.Session == "" {
		return nil
	}
	if len(key.Host)+len(key.Session) > maxIDBytes {
		return errLongID
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	host := l.host(key.Host)
	switch {
	case host.current == key || host.maySwitch == anywhere:
	case m.Store.Has(key):
		return nil
	case !host.named:
		// Crush names its session only at its first tool call.
		guessed, err := m.snapshot(host.current)
		if err == nil {
			err = m.update(key, func(state *lifecycle.State) { state.Inherit(&guessed) })
		}
		if err != nil {
			return err
		}
	case host.maySwitch == nowhere:
		return nil
	}
	if underWay {
		host.maySwitch = nowhere
	}
	host.current, host.named = key, true
	m.applyPending(key)
	return nil
}

// host needs the mutex.
func (l *launch) host(name string) *hostState {
	if l.hosts[name] == nil {
		l.hosts[name] = &hostState{current: lifecycle.Key{Host: name, Session: "launch-" + l.id}}
	}
	return l.hosts[name]
}

// state returns a copy of what is known of a host.
func (l *launch) state(name string) (state hostState) {
	if l != nil {
		l.mutex.Lock()
		defer l.mutex.Unlock()
		if host := l.hosts[name]; host != nil {
			state = *host
		}
	}
	return state
}

// expect guesses from the arguments which session a host resumes, for what must be done
// before any hook has said. It needs the launch's mutex.
func (m *Manager) expect(name string) *hostState {
	host, args := m.launch.host(name), m.launch.args
	for _, arg := range args {
		if key := (lifecycle.Key{Host: name, Session: arg[strings.IndexByte(arg, '=')+1:]}); m.Store.Has(key) {
			host.current = key
			return host
		}
	}
	if slices.ContainsFunc(args, func(arg string) bool {
		return slices.Contains(m.launch.resume.Flags, arg)
	}) {
		sessions, _ := m.Store.Sessions() // with none, the session is new
		if i := slices.IndexFunc(sessions, func(s *lifecycle.State) bool { return s.Host == name && s.Parent == "" }); i >= 0 {
			host.current = sessions[i].Key
		}
	}
	return host
}

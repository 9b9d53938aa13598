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
	id   string
	args []string

	mutex    sync.Mutex
	keyboard keyboard
	orders   []*order
	hosts    map[string]*hostState
}

type hostState struct {
	current lifecycle.Key
	// named is unset while current is only the launcher's guess.
	named bool
	moves freedom

	// routed is set while the host is taken to use the gateway, and proven once it has.
	routed, proven bool
	// instructed is set if the host was given the blocks as standing instructions.
	instructed bool
}

// A freedom is where a hook may say that its host has gone. Any process can send a hook's
// payload, and moving to a session in which a block is discarded would discard it.
type freedom int

const (
	anywhere   freedom = iota // the model has not acted yet, or the user has typed /resume
	newSession                // the user has typed another slash command, such as /clear
	nowhere
)

// Launch makes k the keeper of a launch, and must come before any other use.
func (k *Manager) Launch(id string, args []string) {
	k.launch = &launch{id: id, args: args, hosts: map[string]*hostState{}}
	for _, id := range discardsIn(args) {
		k.launch.add(id, true)
	}
	k.Store.Prune(time.Now().Add(-idleLife))
}

// follow learns from a hook which session a host is in.
func (k *Manager) follow(key lifecycle.Key, underWay bool) error {
	l := k.launch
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
	case host.current == key || host.moves == anywhere:
	case k.Store.Has(key):
		return nil
	case !host.named:
		// Crush names its session only at its first tool call.
		guessed, err := k.snapshot(host.current)
		if err == nil {
			err = k.update(key, func(state *lifecycle.State) { state.Inherit(&guessed) })
		}
		if err != nil {
			return err
		}
	case host.moves == nowhere:
		return nil
	}
	if underWay {
		host.moves = nowhere
	}
	host.current, host.named = key, true
	k.applyOrders(key)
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
func (k *Manager) expect(name string) *hostState {
	host, args := k.launch.host(name), k.launch.args
	for _, arg := range args {
		if key := (lifecycle.Key{Host: name, Session: arg[strings.IndexByte(arg, '=')+1:]}); k.Store.Has(key) {
			host.current = key
			return host
		}
	}
	if slices.ContainsFunc(args, func(arg string) bool {
		return slices.Contains([]string{"--continue", "-C", "--resume", "--last"}, arg)
	}) {
		sessions, _ := k.Store.Sessions() // with none, the session is new
		if i := slices.IndexFunc(sessions, func(s *lifecycle.State) bool { return s.Host == name && s.Parent == "" }); i >= 0 {
			host.current = sessions[i].Key
		}
	}
	return host
}

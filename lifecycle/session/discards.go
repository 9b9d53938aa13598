package session

import (
	"slices"
	"strings"

	"ackit/lifecycle"
)

// maxPending bounds the user's commands that wait for their hook.
const maxPending = 64

// A typedDiscard is one that the user was seen to type, or to pass as an argument.
type typedDiscard struct {
	id string
	// exact is unset for a command that the host completed, which counts once a hook confirms it.
	exact bool
	// expired is set once the user may have left the session that the discard was meant for.
	expired bool
	results map[lifecycle.Key]lifecycle.Event
}

func (l *launch) add(id string, exact bool) {
	l.pending = append(l.pending[max(0, len(l.pending)-maxPending):], &typedDiscard{id: id, exact: exact, results: map[lifecycle.Key]lifecycle.Event{}})
}

// Typed must see each line that the user enters. A discard takes effect at once, since some hosts
// pass no slash command of ours to a hook. exact is false if the host may have another text.
func (m *Manager) Typed(text string, exact bool) {
	l := m.launch
	l.mutex.Lock()
	defer l.mutex.Unlock()
	words := strings.Fields(text)
	id, inFull := discardIn(text, l.inMenu)
	l.inMenu = len(words) == 1 && startsCommand(words[0])
	switch {
	case lifecycle.ValidID(id):
		l.add(id, inFull && exact)
		for _, host := range l.hosts {
			m.applyPending(host.current)
		}
	case len(words) > 0 && words[0][0] == '/':
		// A menu completes the start of a command.
		l.noteSlashCommand(slices.ContainsFunc(l.resume.Commands, func(command string) bool { return strings.HasPrefix(command, words[0]) }))
	}
}

// noteSlashCommand notes a slash command, after which a host may be in another session. A discard that was
// given before any session was named waits for the first. It needs the mutex.
func (l *launch) noteSlashCommand(resumes bool) {
	for _, host := range l.hosts {
		host.maySwitch = min(host.maySwitch, newSession)
		if resumes {
			host.maySwitch = anywhere
		}
		for _, discard := range l.pending {
			discard.expired = discard.expired || host.named
		}
	}
}

// applyPending needs the launch's mutex.
func (m *Manager) applyPending(key lifecycle.Key) {
	for _, discard := range m.launch.pending {
		if _, applied := discard.results[key]; applied || discard.expired || !discard.exact {
			continue
		}
		if err := m.update(key, func(state *lifecycle.State) {
			discard.results[key] = state.Discard(discard.id, "the user", lifecycle.ByUser)
		}); err != nil {
			delete(discard.results, key)
			m.Warn(err.Error())
		}
	}
}

// confirm uses up the user's latest discard for a block of that session, if there is one.
// It returns what the discard did, if it has been applied.
func (l *launch) confirm(key lifecycle.Key, id string) (result lifecycle.Event, given bool) {
	if l == nil {
		return result, false
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	host := l.hosts[key.Host]
	for i, discard := range slices.Backward(l.pending) {
		result, applied := discard.results[key]
		if discard.id == id && (applied || !discard.expired && host != nil && host.current == key) {
			l.pending = slices.Delete(l.pending, i, i+1)
			return result, true
		}
	}
	return result, false
}

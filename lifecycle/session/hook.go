package session

import "ackit/lifecycle"

// A Hook is one firing of a hook, as far as context is concerned.
type Hook struct {
	lifecycle.Key
	// Subagent is set if the hook is from a subagent, or starts one.
	Subagent string
	Moment   Moment
	// Adds is set if the context is to be added at this hook. Any other only tells where the host is.
	Adds bool
	// Instructions is the root instruction file that the host loads for itself.
	Instructions string
}

// A Moment is when a hook fires.
type Moment int

// The moments.
const (
	Starting   Moment = iota // a session starts or is resumed
	Cleared                  // its history was cleared or summarised
	Prompted                 // the user has spoken
	Working                  // the model has answered
	Delegating               // it starts a subagent, whose prompt is all that a hook can reach
)

// Context returns what the history of a hook's host lacks, which is mostly nothing.
func (m *Manager) Context(hook Hook) (text string, err error) {
	if hook.Moment >= Working {
		m.checkRoute(hook.Host)
	}
	if hook.Subagent == "" {
		if err := m.follow(hook.Key, hook.Moment >= Prompted); err != nil {
			return "", err
		}
	}
	host := m.launch.state(hook.Host)
	if host.routed || !hook.Adds && hook.Moment != Cleared {
		return "", nil
	}
	// A file that the model keeps editing is given again at most once a prompt.
	files := m.pinnedFiles
	if hook.Moment != Working {
		files = m.files
	}
	if text = files(); text == "" && len(m.Sources.Blocks) == 0 && !m.Store.Has(hook.Key) {
		return "", nil
	}
	if hook.Subagent != "" && host.named {
		hook.Key = host.current // some hosts give a subagent an id of its own
	}
	if hook.Subagent != "" || hook.Moment == Delegating {
		return m.subagentContext(hook, text)
	}
	return m.deliver(hook, host.instructed, text)
}

func (m *Manager) deliver(hook Hook, instructed bool, files string) (text string, err error) {
	if instructed {
		files = ""
	}
	err = m.update(hook.Key, func(state *lifecycle.State) {
		if hook.Moment == Cleared {
			state.Undeliver()
		}
		if hook.Adds {
			text = state.Deliver(files, func(entry lifecycle.Entry) bool { return instructed || m.loads(hook, entry) })
		}
	})
	return text, err
}

// subagentContext has the blocks of the instruction file too, which not every kind of subagent is given.
func (m *Manager) subagentContext(hook Hook, files string) (text string, err error) {
	parent, err := m.snapshot(hook.Key)
	if err != nil {
		return "", err
	}
	deliver := func(state *lifecycle.State) {
		state.Parent = parent.Session
		state.Inherit(&parent)
		text = state.Deliver(files, func(entry lifecycle.Entry) bool { return entry.Discarded && m.loads(hook, entry) })
	}
	if hook.Subagent == "" {
		deliver(new(lifecycle.State))
		return text, nil
	}
	if err := m.update(lifecycle.Key{Host: hook.Host, Session: hook.Subagent + " of " + hook.Session}, deliver); err != nil {
		return "", err
	}
	return text, nil
}

// loads reports whether a host reads a block for itself, from its own instruction file.
func (m *Manager) loads(hook Hook, entry lifecycle.Entry) bool {
	return entry.Source == hook.Instructions || entry.Source == m.Sources.copyOf[hook.Instructions]
}

// Instruct returns standing instructions for a host that is about to start, and has no hook for
// the prompt. Its hooks then add only the news of a discard.
func (m *Manager) Instruct(name, instructions string) (text string, err error) {
	l := m.launch
	l.mutex.Lock()
	defer l.mutex.Unlock()
	host := m.expect(name)
	if host.routed {
		return "", nil
	}
	host.instructed = true
	state := m.NewSession()
	if m.Store.Has(host.current) {
		if *state, err = m.snapshot(host.current); err != nil {
			return "", err
		}
	}
	return state.Deliver(m.pinnedFiles(), func(entry lifecycle.Entry) bool { return m.loads(Hook{Instructions: instructions}, entry) }), nil
}

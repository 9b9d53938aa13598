package session

import "ackit/lifecycle"

// Route returns the view for a host's requests through the gateway. Its hooks then add no context.
func (m *Manager) Route(name string) func(lifecycle.Request) (lifecycle.View, error) {
	l := m.launch
	l.mutex.Lock()
	defer l.mutex.Unlock()
	host := m.expect(name)
	host.routed = true
	return func(request lifecycle.Request) (view lifecycle.View, err error) {
		l.mutex.Lock()
		host.routed, host.usedGateway, host.maySwitch = true, true, nowhere
		key := host.current
		m.applyPending(key)
		l.mutex.Unlock()
		request.OutputLabels = m.options.OutputLabels
		err = m.update(key, func(state *lifecycle.State) { view = state.View(request) })
		view.Context = joinSections(view.Context, m.pinnedFiles())
		return view, err
	}
}

// checkRoute is called once the model has answered. If no request has come through the
// gateway by then, the host has another way to its provider, and its hooks take over.
func (m *Manager) checkRoute(name string) {
	if state := m.launch.state(name); !state.routed || state.usedGateway {
		return
	}
	m.launch.mutex.Lock()
	m.launch.hosts[name].routed = false
	m.launch.mutex.Unlock()
	m.Warn(name + " went past the gateway, so its requests went out unchanged; one of its settings overrides the address that ackit gave it")
}

// Routed reports whether the gateway applies the view to a host's requests.
func (m *Manager) Routed(name string) bool { return m.launch.state(name).routed }

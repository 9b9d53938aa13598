package session

import "ackit/lifecycle"

// Route returns the view for a host's requests through the gateway. Its hooks then add no context.
func (k *Manager) Route(name string) func(lifecycle.Request) (lifecycle.View, error) {
	l := k.launch
	l.mutex.Lock()
	defer l.mutex.Unlock()
	host := k.expect(name)
	host.routed = true
	return func(request lifecycle.Request) (view lifecycle.View, err error) {
		l.mutex.Lock()
		host.routed, host.proven, host.moves = true, true, nowhere
		key := host.current
		k.applyOrders(key)
		l.mutex.Unlock()
		err = k.update(key, func(state *lifecycle.State) { view = state.View(request) })
		view.Context = joinSections(view.Context, k.pinnedFiles())
		return view, err
	}
}

// checkRoute is called once the model has answered. If no request has come through the
// gateway by then, the host has another way to its provider, and its hooks take over.
func (k *Manager) checkRoute(name string) {
	if state := k.launch.state(name); !state.routed || state.proven {
		return
	}
	k.launch.mutex.Lock()
	k.launch.hosts[name].routed = false
	k.launch.mutex.Unlock()
	k.Warn(name + " went past the gateway, so its requests went out unchanged; one of its settings overrides the address that ackit gave it")
}

// Routed reports whether the gateway applies the view to a host's requests.
func (k *Manager) Routed(name string) bool { return k.launch.state(name).routed }

package session

import (
	"slices"

	"ackit/lifecycle"
)

// maxOrders bounds the user's commands that wait for their hook.
const maxOrders = 64

// An order is a discard that the user was seen to give.
type order struct {
	id string
	// exact is unset for a command that the host completed, which counts once a hook confirms it.
	exact bool
	// lapsed is set once the user may have left the session that the order was meant for.
	lapsed  bool
	results map[lifecycle.Key]lifecycle.Event
}

func (l *launch) add(id string, exact bool) {
	l.orders = append(l.orders[max(0, len(l.orders)-maxOrders):], &order{id: id, exact: exact, results: map[lifecycle.Key]lifecycle.Event{}})
}

// Typed must see everything that the user types for the command. A discard takes
// effect at once, since some hosts pass no slash command of ours to a hook.
func (k *Manager) Typed(keys []byte) {
	l := k.launch
	l.mutex.Lock()
	defer l.mutex.Unlock()
	for _, line := range l.keyboard.feed(keys) {
		switch {
		case line.discard != "":
			l.add(line.discard, line.exact)
			for _, host := range l.hosts {
				k.applyOrders(host.current)
			}
		case line.slash:
			l.loosen(line.resumes)
		}
	}
}

// loosen notes a slash command, after which a host may be in another session. An order that was
// given before any session was named waits for the first. It needs the mutex.
func (l *launch) loosen(resumes bool) {
	for _, host := range l.hosts {
		if host.moves = min(host.moves, newSession); resumes {
			host.moves = anywhere
		}
		for _, order := range l.orders {
			order.lapsed = order.lapsed || host.named
		}
	}
}

// applyOrders needs the launch's mutex.
func (k *Manager) applyOrders(key lifecycle.Key) {
	for _, order := range k.launch.orders {
		if _, applied := order.results[key]; applied || order.lapsed || !order.exact {
			continue
		}
		if err := k.update(key, func(state *lifecycle.State) {
			order.results[key] = state.Discard(order.id, "the user", lifecycle.ByUser)
		}); err != nil {
			delete(order.results, key)
			k.Warn(err.Error())
		}
	}
}

// redeem uses up the user's latest order for a block of that session, if there is one.
// It returns what the order did, if it has been applied.
func (l *launch) redeem(key lifecycle.Key, id string) (result lifecycle.Event, given bool) {
	if l == nil {
		return result, false
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	host := l.hosts[key.Host]
	for i, order := range slices.Backward(l.orders) {
		result, applied := order.results[key]
		if order.id == id && (applied || !order.lapsed && host != nil && host.current == key) {
			l.orders = slices.Delete(l.orders, i, i+1)
			return result, true
		}
	}
	return result, false
}

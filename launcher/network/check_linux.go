package network

import (
	"net/netip"
	"os"

	"ackit/guard"
	"ackit/sandbox/local"
)

// Check returns the verdict on a host for one of the session's commands. It resolves no name, and
// connects to no server.
func Check(policy *guard.Policy, environ []string, to guard.Endpoint) (guard.Decision, error) {
	network := &policy.Network
	addresses := []netip.Addr{to.Addr}
	if to.IsLoopback() && !to.Addr.IsLoopback() {
		addresses = []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}
	} else if to.Name != "" {
		return network.DecideHost(to, guard.Caller{}), nil
	}
	if isLocal, err := local.IsAddress(addresses[0]); err != nil || !isLocal {
		return network.DecideHost(to, guard.Caller{}), err
	}
	if newUpstream(environ).isAt(to) {
		network = new(network.WithLocalPort(to.Port, "it is your proxy"))
	}
	// In a session, only its own processes' environments can be read.
	isInside := func(pid int) bool {
		_, err := os.ReadFile(procPath(pid, "environ"))
		return policy.Session != "" && err == nil
	}
	worst := guard.InsideServer
	for _, addr := range addresses {
		listeners, err := local.Listeners(netip.AddrPortFrom(addr, to.Port))
		if err != nil {
			return guard.Decision{}, err
		}
		worst = max(worst, (&servers{isInside: isInside}).worstOf(listeners))
	}
	decision := network.DecideServer(to, worst, guard.Caller{})
	if worst == guard.InsideServer {
		decision.Rule.Why = "no server outside the session listens there"
	}
	return decision, nil
}

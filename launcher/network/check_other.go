//go:build !linux

package network

import "ackit/guard"

// Check returns the verdict on a host. It takes any local server for one of the user's.
func Check(policy *guard.Policy, _ []string, to guard.Endpoint) (guard.Decision, error) {
	if to.IsLoopback() {
		return policy.Network.DecideServer(to, guard.UsersServer, guard.Caller{}), nil
	}
	return policy.Network.DecideHost(to, guard.Caller{}), nil
}

package launcher

import (
	"os"

	"ackit/guard"
	"ackit/launcher/eventlog"
	"ackit/launcher/network"
)

// startNetwork makes the router that all of the session's sandboxes share.
func (s *session) startNetwork() (stop func()) {
	s.router = network.New(network.Options{
		Policy: s.policy, Environ: os.Environ(), Interceptor: s.vault,
		Reached: func(host guard.Endpoint) { s.log(eventlog.ReachedEntry(host)) },
	})
	return s.router.Close
}

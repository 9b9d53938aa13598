// Package mocknet runs a test on a machine of its own, whose only network leads to mock hosts.
//
//	this machine 192.0.2.1 ── 192.0.2.2   DNS, and an HTTP proxy for user:password on port 3128, with TLS on 3129
//	                          198.51.100.10    allowed.test, and *.wild.test but for the next two
//	                          10.9.8.7         private.wild.test
//	                          127.0.0.1        loopback.wild.test
//	                          2001:db8:1::10   six.test
//	                          198.51.100.20    every other name; also 2001:db8:1::20
//
// Each host serves HTTP on 80 and 8080, HTTPS on 443, a greeting on 22, and an echo on 7, over UDP
// too. A page says "hello from ADDRESS", /bytes/N gives that many, and /visit/PORT says whether the
// host can reach that port of this machine. [Log] has a line for each look-up, connection, datagram and request.
// See serveLogin for the pages that need a login.
package mocknet

// Files on the machine.
const (
	Log = "/run/mocknet/log"
	CA  = "/run/mocknet/ca.pem"
	// Provider, if a test makes it, is a socket whose HTTP server answers for all other pages.
	Provider = "/run/mocknet/provider"
)

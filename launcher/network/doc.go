// Package network decides where a session's TCP connections go, and carries those that need it.
//
// The supervisor asks the [Router] about each connection to a local server that the session did not
// start. Under an allow-list it asks about every connection, and a name takes this way:
//
//	look-up   the session's resolv.conf leads to a DNS stub, which gives each name an address of its own
//	connect   the Router turns that address back into the name, judges it, and redirects to the relay
//	relay     resolves the name, judges each address, dials it, and copies the bytes
//
// The stub forwards nothing, so no name leaves the machine before it is allowed. The relay is also an
// HTTP proxy. It serves only the connections that a supervisor has reported, so it needs no password.
package network

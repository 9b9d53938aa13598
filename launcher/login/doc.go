// Package login lets a session use secrets that it can't read.
//
// The session holds a random placeholder. The network's relay hands its connections to a login's
// hosts to a [Vault], which ends TLS with a certificate authority of its own, puts the secret in
// place of the placeholder, and sends the request on. An SSH key is used through an agent instead.
package login

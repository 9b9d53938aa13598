package integrations

// A Vault holds, outside the sandbox, the logins that a host would read from the keyring or from gh.
type Vault interface {
	// Keyring returns a secret from the user's keyring. It is empty if there is none, or no keyring.
	Keyring(service, user string) (string, error)
	// GitHubToken returns the token that gh has saved for a host, if any.
	GitHubToken(host string) (string, error)
	// Lend returns a placeholder for a secret. It is replaced, in Authorization and in header, in the
	// HTTPS requests that the agent's own process makes to the hosts.
	Lend(secret, header string, hosts ...string) (placeholder string)
	// ServeFile makes a file seem to have that content to readers in the session.
	ServeFile(path string, content []byte)
}

package guard

import (
	"cmp"
	"path/filepath"
	"slices"

	"github.com/tailscale/hujson"
	"golang.org/x/net/http/httpguts"
)

// The logins that ackit knows how to find and use.
const (
	GitHubLogin = "github"
	NpmLogin    = "npm"
	SSHLogin    = "ssh"
)

// LoginPresets lists them.
var LoginPresets = []string{GitHubLogin, NpmLogin, SSHLogin}

// PlaceholderMark is part of every placeholder that stands for a secret.
const PlaceholderMark = "ackitplaceholder"

// Names in the session's directory, which its tasks may use too.
const (
	// SSHAgentName is the socket that SSHLogin serves.
	SSHAgentName = "ssh-agent"
	// RootsName holds the certificates that clients must trust for a login to work.
	RootsName = "roots"
)

// A Credential is an entry of "credentials": a login that the session can use but not read. For a
// preset, any field but Name may be empty. The policy never holds the secret.
type Credential struct {
	Name string       `json:"name"`
	From SecretSource `json:"from,omitzero"`
	// Env is the variable that holds the placeholder.
	Env string `json:"env,omitempty"`
	// Hosts get the secret, in Authorization and in Header.
	Hosts  []Endpoint `json:"-"`
	Header string     `json:"header,omitempty"`
}

// A SecretSource has at most one field set.
type SecretSource struct {
	Env     string   `json:"env,omitempty"`
	File    string   `json:"file,omitempty"`
	Command []string `json:"command,omitempty"`
}

// IsSet reports whether it names a source.
func (s SecretSource) IsSet() bool { return s.Env != "" || s.File != "" || s.Command != nil }

type credentialEntry struct {
	Credential
	at   position
	file text
}

func (d *decoder) credentials(value hujson.Value) (entries []credentialEntry) {
	for name, member := range d.members(value) {
		entry := credentialEntry{Credential: Credential{Name: name.value}, at: name.position}
		d.object(member, fields{
			"from":   func(v hujson.Value) { d.secretSource(v, &entry) },
			"env":    into(&entry.Env, d.variableName),
			"hosts":  into(&entry.Hosts, d.credentialHosts),
			"header": into(&entry.Header, d.headerName),
		})
		isSet, isComplete := entry.From.IsSet() || entry.Env != "" || entry.Hosts != nil, entry.From.IsSet() && entry.Env != "" && entry.Hosts != nil
		switch {
		case name.value == SSHLogin && isSet:
			d.fail(name.position, `"ssh" takes no settings, and uses the keys in ~/.ssh; write "ssh": {}`)
		case name.value == NpmLogin && isSet && !isComplete:
			d.fail(name.position, `write "npm": {} for the logins in your .npmrc, or give all of "from", "env" and "hosts"`)
		case !slices.Contains(LoginPresets, name.value) && !isComplete:
			d.fail(name.position, `%.80q needs "from", "env" and "hosts", since it is no preset; for a preset, %s`, name.value, suggest(name.value, LoginPresets))
		}
		entries = append(entries, entry)
	}
	return entries
}

func (d *decoder) secretSource(value hujson.Value, entry *credentialEntry) {
	d.object(value, fields{
		"env":  into(&entry.From.Env, d.variableName),
		"file": into(&entry.file, d.text),
		"command": func(v hujson.Value) {
			d.expect(v, `a list of the program and its arguments, such as ["pass", "show", "token"],`, '[')
			for _, word := range d.texts(v) {
				entry.From.Command = append(entry.From.Command, word.value)
			}
		},
	})
	entry.From.File = entry.file.value
	if d.err == nil && (len(value.Value.(*hujson.Object).Members) != 1 || !entry.From.IsSet()) {
		d.fail(d.position(value), `"from" needs exactly one of "env", "file" and "command"`)
	}
}

func (d *decoder) variableName(value hujson.Value) string {
	name := d.text(value)
	if problem := variableProblem(name.value); problem != "" || isGlob(name.value) {
		d.fail(name.position, "%.200q %s", name.value, cmp.Or(problem, "is a pattern; name one variable"))
	}
	return name.value
}

func (d *decoder) headerName(value hujson.Value) string {
	name := d.text(value)
	if !httpguts.ValidHeaderFieldName(name.value) {
		d.fail(name.position, `%.200q is not a header's name, such as "X-Api-Key"`, name.value)
	}
	return name.value
}

func (d *decoder) credentialHosts(value hujson.Value) (hosts []Endpoint) {
	const httpsPort = 443
	for _, entry := range d.texts(value) {
		pattern, err := ParseHostPattern(entry.value)
		switch {
		case err != nil:
			d.fail(entry.position, "%.200q %v", entry.value, err)
		case !pattern.IsName() || pattern.AnyPort || (Endpoint{Name: pattern.Name}).IsLoopback():
			d.fail(entry.position, `%.200q can't be given a secret; name each host in full, as in "api.example.com"`, entry.value)
		}
		hosts = append(hosts, Endpoint{Name: pattern.Name, Port: cmp.Or(pattern.Port, httpsPort)})
	}
	return hosts
}

// mergeCredentials keeps the first of each name, and guards the files that hold the secrets.
func (l *loader) mergeCredentials(from source, entries []credentialEntry) {
	for _, entry := range entries {
		if from.origin != Trusted {
			l.fail(entry.at, `a project's policy can't set "credentials"; put them in your own file, %s, or use --login`, UserFile(l.env))
		}
		if entry.From.File != "" {
			entry.From.File = l.place(from, entry.file, false)
			l.Rules = l.appendExpanded(l.Rules, builtIn(Guard, "the secret of a credential"), entry.From.File)
		}
		l.addLogin(entry.Credential)
	}
}

func (l *loader) addLogin(credential Credential) {
	if !l.HasCredential(credential.Name) {
		l.Credentials = append(l.Credentials, credential)
	}
}

// mergeLogins adds the presets that --login names.
func (l *loader) mergeLogins(names []string, session string) {
	for _, name := range names {
		if !slices.Contains(LoginPresets, name) && !l.HasCredential(name) {
			l.fail(position{file: "--login"}, `unknown login %.80q; %s, or define it under "credentials" in %s`, name, suggest(name, LoginPresets), UserFile(l.env))
		}
		l.addLogin(Credential{Name: name})
	}
	if session == "" {
		return
	}
	l.Rules = l.appendExpanded(l.Rules, builtIn(Except, "the logins' certificates"), filepath.Join(session, RootsName))
	if l.HasCredential(SSHLogin) {
		l.Rules = l.appendExpanded(l.Rules, builtIn(Socket, "the ssh login's agent"), filepath.Join(session, SSHAgentName))
	}
}

// HasCredential reports whether the policy or --login names a login.
func (p *Policy) HasCredential(name string) bool {
	return slices.ContainsFunc(p.Credentials, func(c Credential) bool { return c.Name == name })
}

// AllowsEnv reports whether "env.allow" passes the variable on as it is.
func (p *Policy) AllowsEnv(name string) bool { return matchesName(p.EnvAllow, name) }

package login

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"

	"ackit/guard"
	"ackit/integrations"
)

const (
	httpsPort     = 443
	authorization = "Authorization"
)

// A Vault holds the secrets of one launch. It is filled before the command starts, and is safe for
// concurrent use from then on.
type Vault struct {
	policy    *guard.Policy
	environ   []string // the user's own
	loans     []loan
	files     map[string][]byte
	variables map[string]string // for the session's environment
	authority *authority
	sshAgent  net.Listener
}

// A loan is a secret, and the requests that get it.
type loan struct {
	placeholder, secret string
	hosts               []guard.Endpoint
	header              string // besides Authorization
	agentOnly           bool

	registry *registryLogin // if set, the client sends what it read in a masked file
}

// New returns an empty vault.
func New(policy *guard.Policy, environ []string) *Vault {
	return &Vault{policy: policy, environ: environ, files: map[string][]byte{}, variables: map[string]string{}}
}

// Close ends the SSH agent.
func (v *Vault) Close() {
	if v.sshAgent != nil {
		v.sshAgent.Close()
	}
}

// Add reads a credential's secret. Its error names the cause and the fix.
func (v *Vault) Add(credential guard.Credential) (err error) {
	switch {
	case credential.Name == guard.SSHLogin:
		err = v.addSSH()
	case credential.Name == guard.GitHubLogin:
		err = v.addGitHub(credential)
	case credential.Name == guard.NpmLogin && !credential.From.IsSet():
		err = v.addNpm()
	default:
		var secret string
		if secret, err = v.read(credential.From); err == nil {
			v.setenv(credential.Env, v.lend(loan{secret: secret, hosts: credential.Hosts, header: credential.Header}))
		}
	}
	if err != nil {
		return fmt.Errorf("the login %.80q can't be used: %w", credential.Name, err)
	}
	return nil
}

// AddVariables puts placeholders in the variables that carry a preset's token, of those that isDue
// accepts. registries finds the user's npm registries.
func (v *Vault) AddVariables(isDue func(name string) bool, registries func() []string) {
	due := func(name string) bool { return v.getenv(name) != "" && !v.Sets(name) && isDue(name) }
	v.addGitHubVariables(due)
	v.addNpmVariables(due, registries)
}

// Lend implements [integrations.Vault].
func (v *Vault) Lend(secret, header string, hosts ...string) string {
	return v.lend(loan{secret: secret, hosts: endpoints(hosts...), header: header, agentOnly: true})
}

func (v *Vault) lend(l loan) (placeholder string) {
	l.placeholder = newPlaceholder(l.secret)
	v.loans = append(v.loans, l)
	return l.placeholder
}

// newPlaceholder keeps what clients look at before they send a token: its kind and a JWT's claims.
func newPlaceholder(secret string) string {
	random := guard.PlaceholderMark + rand.Text()
	if strings.HasPrefix(secret, "eyJ") && strings.Count(secret, ".") == 2 {
		return secret[:strings.LastIndex(secret, ".")+1] + random
	}
	for _, kind := range []string{"gho_", "ghp_", "ghs_", "ghu_", "github_pat_", "npm_", "sk-"} {
		if strings.HasPrefix(secret, kind) {
			return kind + random
		}
	}
	return random
}

// endpoints passes over a host that does not parse, which no connection could name.
func endpoints(hosts ...string) (parsed []guard.Endpoint) {
	for _, host := range hosts {
		if endpoint, err := guard.ParseEndpoint(host, httpsPort); err == nil && endpoint.Name != "" {
			parsed = append(parsed, endpoint)
		}
	}
	return parsed
}

func (v *Vault) getenv(name string) string { return integrations.Getenv(v.environ, name) }

func (v *Vault) setenv(name, value string) { v.variables[name] = value }

// Sets reports whether the session gets a variable from the vault.
func (v *Vault) Sets(name string) bool { return v.variables[name] != "" }

// Export calls setenv with each placeholder, unless "env.deny" names its variable.
func (v *Vault) Export(setenv func(name, value string)) {
	for _, name := range slices.Sorted(maps.Keys(v.variables)) {
		if !v.policy.DeniesEnv(name) {
			setenv(name, v.variables[name])
		}
	}
}

// Holds reports whether a text contains one of the secrets.
func (v *Vault) Holds(text string) bool {
	const shortest = 8 // a shorter one would turn up by chance
	return slices.ContainsFunc(v.loans, func(l loan) bool { return len(l.secret) >= shortest && strings.Contains(text, l.secret) })
}

// ServesAgent reports whether an agent's own login is in the vault.
func (v *Vault) ServesAgent() bool {
	return slices.ContainsFunc(v.loans, func(l loan) bool { return l.agentOnly })
}

// loansFor returns the loans that a caller's requests to a host may use.
func (v *Vault) loansFor(to guard.Endpoint, caller guard.Caller) (loans []loan) {
	for _, l := range v.loans {
		if slices.Contains(l.hosts, to) && (!l.agentOnly || caller.Agent != "") {
			loans = append(loans, l)
		}
	}
	return loans
}

// putSecrets replaces the placeholders in a request. Of a host's registries, the one with the longest path counts.
func putSecrets(request *http.Request, loans []loan) {
	var nearest *registryLogin
	for _, l := range loans {
		if l.registry == nil {
			l.replacePlaceholder(request)
		} else if l.registry.isAskedFor(request) && (nearest == nil || len(l.registry.pathPrefix) > len(nearest.pathPrefix)) {
			nearest = l.registry
		}
	}
	if nearest != nil {
		request.Header.Set(authorization, nearest.authorization)
	}
}

func (l loan) replacePlaceholder(request *http.Request) {
	if user, password, isBasic := request.BasicAuth(); isBasic && strings.Contains(user+":"+password, l.placeholder) {
		request.Header.Set(authorization, basic(strings.ReplaceAll(user+":"+password, l.placeholder, l.secret)))
	}
	for _, name := range []string{authorization, l.header} {
		for i, value := range request.Header.Values(name) {
			request.Header.Values(name)[i] = strings.ReplaceAll(value, l.placeholder, l.secret)
		}
	}
}

func basic(userAndPassword string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(userAndPassword))
}

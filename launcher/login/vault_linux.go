package login

import (
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"ackit/guard"
	"ackit/integrations"
)

const httpsPort = 443

// A Vault holds the secrets of one launch. It is filled before the command starts, and is safe for
// concurrent use from then on.
type Vault struct {
	policy    *guard.Policy
	environ   []string // the user's own
	loans     []loan
	files     map[string][]byte
	variables map[string]string // for the session's environment
	authority *authority
	closers   []func() error
}

// A loan is a secret, and the requests that get it.
type loan struct {
	placeholder, secret string
	hosts               []guard.Endpoint
	header              string // besides Authorization
	agentOnly           bool

	// A registry's login has no placeholder of its own, since the client reads a masked file. It
	// replaces the whole of a masked Authorization, beneath pathPrefix.
	authorization, pathPrefix string
}

// New returns an empty vault.
func New(policy *guard.Policy, environ []string) *Vault {
	return &Vault{policy: policy, environ: environ, files: map[string][]byte{}, variables: map[string]string{}}
}

// Close ends the SSH agent.
func (v *Vault) Close() {
	for _, close := range v.closers {
		_ = close()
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
	// Of a host's registries, the one with the longest path comes first.
	slices.SortStableFunc(loans, func(a, b loan) int { return cmp.Compare(len(b.pathPrefix), len(a.pathPrefix)) })
	return loans
}

// apply puts the secret into a request.
func (l loan) apply(request *http.Request) {
	const authorization = "Authorization"
	if l.authorization != "" {
		given := request.Header.Get(authorization)
		if strings.HasPrefix(request.URL.Path+"/", l.pathPrefix) && isMasked(given) {
			request.Header.Set(authorization, l.authorization)
		}
		return
	}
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

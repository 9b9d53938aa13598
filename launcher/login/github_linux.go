package login

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"ackit/guard"
	"ackit/guard/fsutil"
)

const (
	gitHub = "github.com"
	// gitSettings is how `git -c` passes settings on. Some agents drop GIT_CONFIG_KEY_0 for its name.
	gitSettings = "GIT_CONFIG_PARAMETERS"
)

// gitHubHosts returns the hosts that take a token of the public service, or of a company's own.
func gitHubHosts(host string) []guard.Endpoint {
	hosts := endpoints(host, "api."+host, "uploads."+host, "codeload."+host, "lfs."+host, "gist."+host, "npm.pkg."+host, "maven.pkg."+host)
	if host == gitHub {
		hosts = append(hosts, endpoints("raw.githubusercontent.com", "gist.githubusercontent.com")...)
	}
	return hosts
}

// gitHubVariables returns the variables in which gh looks for a host's token, in its order.
func gitHubVariables(host string) []string {
	if host == gitHub || strings.HasSuffix(host, ".ghe.com") {
		return []string{"GH_TOKEN", "GITHUB_TOKEN"}
	}
	return []string{"GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"}
}

func (v *Vault) gitHubHost() string { return strings.ToLower(cmp.Or(v.getenv("GH_HOST"), gitHub)) }

func (v *Vault) addGitHub(credential guard.Credential) (err error) {
	host := v.gitHubHost()
	variables := gitHubVariables(host)
	secret := cmp.Or(v.getenv(variables[0]), v.getenv(variables[1]))
	if credential.From.IsSet() {
		secret, err = v.read(credential.From)
	} else if secret == "" {
		secret, err = v.GitHubToken(host)
	}
	if err != nil || secret == "" {
		return cmp.Or(err, fmt.Errorf("gh has no token for %s, and $%s is empty; run `gh auth login` first", fsutil.Printable(host), variables[0]))
	}
	if len(credential.Hosts) == 0 {
		credential.Hosts = gitHubHosts(host)
	}
	if len(credential.Hosts) == 0 {
		return errors.New(`$GH_HOST is not a host name; write one such as "github.example.com"`)
	}
	v.lendToGit(cmp.Or(credential.Env, variables[0]), loan{secret: secret, hosts: credential.Hosts, header: credential.Header})
	return nil
}

func (v *Vault) addGitHubVariables(due func(name string) bool) {
	for _, host := range []string{gitHub, v.gitHubHost()} {
		for _, name := range gitHubVariables(host) {
			if !due(name) {
				continue
			}
			if hosts := gitHubHosts(v.gitHubHostOf(name)); hosts != nil { // else it stays withheld
				v.lendToGit(name, loan{secret: v.getenv(name), hosts: hosts})
			}
		}
	}
}

// gitHubHostOf returns $GH_HOST if gh takes its token from that variable, and else the public service.
func (v *Vault) gitHubHostOf(variable string) string {
	if host := v.gitHubHost(); slices.Contains(gitHubVariables(host), variable) {
		return host
	}
	return gitHub
}

// lendToGit puts a placeholder in a variable, and has git's credential helper give it to the loan's first host.
func (v *Vault) lendToGit(variable string, l loan) {
	placeholder := v.lend(l)
	v.setenv(variable, placeholder)
	key, settings := "credential.https://"+l.hosts[0].Entry()+".helper", cmp.Or(v.variables[gitSettings], v.getenv(gitSettings))
	if !strings.Contains(settings, "'"+key+"=") {
		// The empty value drops the user's helpers, which would be refused their stores, or save the placeholder.
		helper := `!f() { test "$1" != get || printf "username=x-access-token\npassword=` + placeholder + `\n"; }; f`
		v.setenv(gitSettings, strings.TrimSpace(fmt.Sprintf("%s '%s=' '%[2]s=%s'", settings, key, helper)))
	}
}

// GitHubToken implements [integrations.Vault].
func (v *Vault) GitHubToken(host string) (string, error) {
	config := cmp.Or(v.getenv("XDG_CONFIG_HOME"), filepath.Join(v.policy.Home, ".config"))
	path := filepath.Join(cmp.Or(v.getenv("GH_CONFIG_DIR"), filepath.Join(config, "gh")), "hosts.yml")
	content, err := fsutil.ReadFile(path, maxSecretBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	var hosts map[string]struct {
		Token string `yaml:"oauth_token"`
		User  string `yaml:"user"`
	}
	if yaml.Unmarshal(content, &hosts) != nil { // its error could quote the token
		return "", fmt.Errorf("%s is not valid YAML; run `gh auth login` again", v.policy.Display(path))
	}
	login, found := hosts[host]
	if !found || login.Token != "" {
		return login.Token, nil
	}
	if token, err := v.Keyring("gh:"+host, login.User); err != nil || token != "" {
		return token, err
	}
	return v.Keyring("gh:"+host, "")
}

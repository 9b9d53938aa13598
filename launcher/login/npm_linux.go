package login

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"ackit/guard"
	"ackit/guard/fsutil"
	"ackit/guard/mask"
)

// npmVariables usually carry a token that an .npmrc refers to.
var npmVariables = []string{"NPM_TOKEN", "NODE_AUTH_TOKEN"}

// An npmrc holds the settings of the user's own file. A project's could send a token anywhere.
type npmrc map[string]string

func (v *Vault) readNpmrc() (npmrc, error) {
	return v.readNpmrcAt(cmp.Or(v.npmVariable("userconfig"), filepath.Join(v.policy.Home, ".npmrc")))
}

func (v *Vault) npmVariable(setting string) string {
	return cmp.Or(v.getenv("npm_config_"+setting), v.getenv("NPM_CONFIG_"+strings.ToUpper(setting)))
}

// npmRoots returns npm's "cafile", with which it ignores Node's roots. Asking npm would double the
// time of a launch, so this reads the files that npm does.
func (v *Vault) npmRoots() string {
	user, _ := v.readNpmrc() // npm itself reports a fault
	node, _ := exec.LookPath("node")
	node, _ = filepath.EvalSymlinks(node)
	prefix := cmp.Or(v.npmVariable("prefix"), v.expandHome(user["prefix"]), filepath.Dir(filepath.Dir(node)))
	file := cmp.Or(v.npmVariable("cafile"), user["cafile"])
	for _, path := range []string{cmp.Or(v.npmVariable("globalconfig"), filepath.Join("/", prefix, "etc/npmrc")), "/etc/npmrc"} {
		global, _ := v.readNpmrcAt(path)
		file = cmp.Or(file, global["cafile"])
	}
	return v.expandHome(file)
}

func (v *Vault) readNpmrcAt(path string) (npmrc, error) {
	content, err := fsutil.ReadFile(path, maxBundleBytes)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("can't read %s: %w", v.policy.Display(path), err)
	}
	return mask.Values(".npmrc", content)
}

// registryOf splits a key such as "//registry.example.com/team/:_authToken".
func registryOf(key string) (hosts []guard.Endpoint, pathPrefix, setting string) {
	place, isRegistry := strings.CutPrefix(key, "//")
	colon := strings.LastIndex(place, ":")
	if !isRegistry || colon < 0 {
		return nil, "", ""
	}
	host, path, _ := strings.Cut(place[:colon], "/")
	return endpoints(host), strings.TrimSuffix("/"+path, "/") + "/", place[colon+1:]
}

// addNpm lends each registry's login. The session's clients send what they read in the masked file.
func (v *Vault) addNpm() error {
	settings, err := v.readNpmrc()
	if err != nil {
		return err
	}
	found := slices.ContainsFunc(npmVariables, func(name string) bool { return v.getenv(name) != "" })
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		hosts, pathPrefix, setting := registryOf(key)
		login := &registryLogin{pathPrefix: pathPrefix}
		l := loan{secret: settings[key], placeholder: masked, hosts: hosts, registry: login}
		if name := variableIn(l.secret); name != "" && setting == "_authToken" && v.getenv(name) != "" {
			found = true
			v.lendNpmVariable(name, settings.hostsOf(name))
			continue
		}
		switch setting {
		case "_authToken":
			login.authorization = "Bearer " + l.secret
		case "_auth":
			login.authorization = "Basic " + l.secret
		case "_password":
			password, _ := base64.StdEncoding.DecodeString(l.secret) // the registry refuses a wrong one
			login.user = settings[strings.TrimSuffix(key, setting)+"username"]
			login.authorization = basic(login.user + ":" + string(password))
		}
		if login.authorization != "" && l.secret != "" && variableIn(l.secret) == "" {
			found, v.loans = true, append(v.loans, l)
		}
	}
	if !found {
		return errors.New("your .npmrc holds no login, and $NPM_TOKEN is empty; run `npm login` first")
	}
	return nil
}

// addNpmVariables lends a token to the registries for which the user's .npmrc names its variable or,
// if there is none, to those that they have set npm to use.
func (v *Vault) addNpmVariables(due func(name string) bool, registries func() []string) {
	for _, name := range npmVariables {
		if !due(name) {
			continue
		}
		settings, _ := v.readNpmrc() // npm itself reports a fault
		hosts := settings.hostsOf(name)
		if hosts == nil {
			hosts = endpoints(registries()...)
		}
		v.lendNpmVariable(name, hosts)
	}
}

func (v *Vault) lendNpmVariable(name string, hosts []guard.Endpoint) {
	if !v.Sets(name) && hosts != nil {
		v.setenv(name, v.lend(loan{secret: v.getenv(name), hosts: hosts}))
	}
}

func (settings npmrc) hostsOf(variable string) (all []guard.Endpoint) {
	for key, value := range settings {
		if hosts, _, setting := registryOf(key); setting == "_authToken" && variableIn(value) == variable {
			all = append(all, hosts...)
		}
	}
	return all
}

// variableIn returns NAME for a value of "${NAME}".
func variableIn(value string) (name string) {
	if strings.HasPrefix(value, "${") && strings.HasSuffix(value, "}") {
		return strings.TrimSuffix(value[2:len(value)-1], "?")
	}
	return ""
}

// masked starts each secret in a masked file.
const masked = "masked"

// A registryLogin replaces the whole Authorization that a client has made from the masked .npmrc.
type registryLogin struct {
	authorization, pathPrefix string
	// user is set for a "_password". npm decodes that as base64, which leaves only the user to recognise.
	user string
}

func (r *registryLogin) isAskedFor(request *http.Request) bool {
	if !strings.HasPrefix(request.URL.Path+"/", r.pathPrefix) {
		return false
	}
	if user, _, isBasic := request.BasicAuth(); isBasic {
		return strings.HasPrefix(user, masked) || user == r.user && user != ""
	}
	return strings.HasPrefix(request.Header.Get(authorization), "Bearer "+masked)
}

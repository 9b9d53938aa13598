package network

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"path/filepath"
	"slices"
	"strings"

	"ackit/sandbox"
)

// Start is sandbox.Start with the router as the last handler, and with the variables that it needs.
func (r *Router) Start(plan *sandbox.Plan, command sandbox.Command) (*sandbox.Session, error) {
	proxies, err := r.proxyEnviron()
	if err != nil {
		return nil, err
	}
	if command.Linger {
		proxies = nil // a tool has its caller's, who may have changed them
	}
	added := slices.Concat(proxies, daemonEnviron(command.Env, plan.Policy.OpenedFor))
	kept := slices.DeleteFunc(slices.Clone(command.Env), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return getenv(added, name) != ""
	})
	command.Env, command.Handlers = slices.Concat(kept, added), append(slices.Clip(command.Handlers), r)
	return sandbox.Start(plan, command)
}

// daemonEnviron has build tools start a daemon of their own. They would otherwise find the user's,
// which a sandbox can't reach, and the user's builds would find the sandbox's. A tool shares the
// session's $TMPDIR but may read more, so it has daemons of its own too.
func daemonEnviron(environ []string, tool string) []string {
	private := func(name string) string {
		return filepath.Join(getenv(environ, "TMPDIR"), name+"-"+cmp.Or(tool, "daemon"))
	}
	gradle := getenv(environ, "GRADLE_OPTS") + ` "-Dorg.gradle.daemon.registry.base=` + private("gradle") + `"`
	return []string{
		"GRADLE_OPTS=" + strings.TrimSpace(gradle),
		"MVND_DAEMON_STORAGE=" + private("mvnd"),
		"SCCACHE_SERVER_UDS=" + private("sccache"),
		// Older versions know only ports. These lie below the ones that the kernel hands out.
		fmt.Sprint("SCCACHE_SERVER_PORT=", 20_000+crc32.ChecksumIEEE([]byte(private("sccache")))%12_000),
	}
}

// proxyEnviron returns the variables that a sandbox's commands need on top of the user's own. They lead
// the programs that can't use the DNS stub, or that would go to the user's proxy, to the relay.
func (r *Router) proxyEnviron() ([]string, error) {
	network, hasProxy := r.network(), len(r.upstream.endpoints) > 0
	if !network.Restricts(false) && len(r.intercepted()) == 0 {
		return nil, nil
	}
	if r.upstream.err != nil {
		return nil, r.upstream.err
	}
	if !network.Restricts(true) && !hasProxy {
		return nil, nil
	}
	relay, err := r.startRelay()
	if err != nil {
		return nil, err
	}
	var environ []string
	set := func(name, value string) { environ = append(environ, name+"="+value, strings.ToUpper(name)+"="+value) }
	for _, name := range proxyVariables {
		if name != "all_proxy" || getenv(r.options.Environ, name)+getenv(r.options.Environ, "ALL_PROXY") != "" {
			set(name, "http://"+relay.address(false).String())
		}
	}
	set("no_proxy", "localhost,127.0.0.1,0.0.0.0,::1")
	return environ, nil
}

package launcher

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"syscall"

	"ackit/guard"
	"ackit/guard/fsutil"
	"ackit/integrations/hosts"
	"ackit/launcher/network"
	"ackit/lifecycle/gateway"
)

// startGateway, under --gateway, offers a gateway to each host, which does the routing.
func (s *session) startGateway() (stop func(), err error) {
	if s.options.Gateway && len(s.hosts) == 0 {
		s.warn("--gateway has no effect: the command is no agent that ackit knows; name the one that it starts with --agent")
	}
	if !s.options.Gateway || len(s.hosts) == 0 {
		return func() {}, nil
	}
	options := gateway.Options{Notify: s.lifecycle.Warn, Transport: s.gatewayTransport(), InstructionsOpenings: hosts.InstructionsOpenings()}
	var trace *os.File
	if path := s.options.Config.Trace; path != "" {
		// An earlier agent may have left a link at that name.
		if trace, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND|syscall.O_NOFOLLOW, 0o600); err != nil {
			return nil, fmt.Errorf("--trace: %s", fsutil.Printable(err.Error()))
		}
		options.Trace = trace
	}
	g, err := gateway.Start(options)
	if err != nil {
		trace.Close()
		return nil, err
	}
	s.router.Admit(g.Address())
	routed := false
	for _, host := range s.hosts {
		host.Gateway = func(upstream string) (string, error) {
			if s.vault.ServesAgent() { // its commands could use the gateway too
				return "", errors.New("its login is put only into its own connections; give it a key in its environment instead")
			}
			if err := gateway.CheckUpstream(upstream); err != nil {
				return "", err
			}
			routed = true
			bypassProxies(host.Getenv, host.Setenv)
			return g.Route(upstream, s.lifecycle.Route(host.Host.Name))
		}
	}
	return func() {
		stats := g.Close()
		trace.Close()
		if routed && s.sandbox != nil {
			s.say(gatewaySummary(stats))
		}
	}, nil
}

// gatewayTransport holds the gateway to the hosts that the agent itself may reach.
func (s *session) gatewayTransport() http.RoundTripper {
	transport := gateway.NewTransport()
	if !s.policy().Network.Restricts(true) {
		return transport
	}
	dial := s.router.Dialer(guard.Caller{Agent: s.hosts[0].Host.Name, Exempt: true})
	transport.Proxy = nil // dial uses it
	transport.DialContext = func(ctx context.Context, kind, address string) (net.Conn, error) {
		conn, err := dial(ctx, kind, address)
		if refusal, ok := errors.AsType[*network.Refusal](err); ok {
			s.record(refusal.Decision, "the gateway", false)
		}
		return conn, err
	}
	return transport
}

func gatewaySummary(stats gateway.Stats) string {
	if stats.Requests == 0 {
		return "gateway: no model request came through it"
	}
	return fmt.Sprintf("gateway: %s, %d bytes saved, %d bytes of context added", count(stats.Requests, "request", "requests"), stats.Saved, stats.Added)
}

// bypassProxies keeps a host from sending requests for the gateway to the user's proxy.
// The gateway uses that proxy in its place.
func bypassProxies(getenv func(string) string, setenv func(name, value string)) {
	if !slices.ContainsFunc([]string{"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"}, func(name string) bool {
		return getenv(name)+getenv(strings.ToLower(name)) != ""
	}) {
		return
	}
	for name, twin := range map[string]string{"NO_PROXY": "no_proxy", "no_proxy": "NO_PROXY"} {
		if list := cmp.Or(getenv(name), getenv(twin)); list != "*" && !slices.Contains(strings.Split(list, ","), "127.0.0.1") {
			setenv(name, strings.TrimPrefix(list+",127.0.0.1", ","))
		} else {
			setenv(name, list)
		}
	}
}

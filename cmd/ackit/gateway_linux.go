package main

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"ackit/guard"
	"ackit/guard/fsutil"
	"ackit/lifecycle/gateway"
)

// startGateway offers a gateway to each of the launch's hosts, whose profile does the routing.
func startGateway(l *launch) error {
	if len(l.hosts) == 0 {
		l.Warn("--gateway has no effect: the command is no agent that ackit knows; name the one that it starts with --agent")
		return nil
	}
	options := gateway.Options{Notify: l.keeper.Warn, Transport: gatewayTransport()}
	if l.flags.trace != "" {
		trace, err := openTrace(l)
		if err != nil {
			return fmt.Errorf("--trace: %s", fsutil.Printable(err.Error()))
		}
		l.OnExit(func() { trace.Close() })
		options.Trace = trace
	}
	g, err := gateway.Start(options)
	if err != nil {
		return err
	}
	routed := false
	for _, host := range l.hosts {
		host.Gateway = func(upstream string) (string, error) {
			if err := gateway.CheckUpstream(upstream); err != nil {
				return "", err
			}
			routed = true
			bypassProxies(host.Getenv, host.Setenv)
			return g.Route(upstream, l.keeper.Route(host.Host.Name))
		}
	}
	l.OnExit(func() {
		if stats := g.Close(); routed && l.Sandbox != nil {
			l.Say(gatewaySummary(stats))
		}
	})
	return nil
}

func gatewaySummary(stats gateway.Stats) string {
	if stats.Requests == 0 {
		return "gateway: no model request came through it"
	}
	requests := "requests"
	if stats.Requests == 1 {
		requests = "request"
	}
	return fmt.Sprintf("gateway: %d %s, %d bytes saved, %d bytes of context added", stats.Requests, requests, stats.Saved, stats.Added)
}

// openTrace follows no link, which an earlier agent may have left at that name.
func openTrace(l *launch) (*os.File, error) {
	path, err := filepath.Abs(l.flags.trace)
	if err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND|syscall.O_NOFOLLOW, 0o600)
	if err == nil {
		l.Policy.Protect(l.Policy.Check(guard.Write, path).Path, "it is the gateway's trace")
	}
	return file, err
}

// gatewayTransport also trusts the certificates that the user has given the Node-based hosts.
func gatewayTransport() http.RoundTripper {
	transport := gateway.NewTransport()
	if extra, err := os.ReadFile(os.Getenv("NODE_EXTRA_CA_CERTS")); err == nil {
		if roots, err := x509.SystemCertPool(); err == nil && roots.AppendCertsFromPEM(extra) {
			transport.TLSClientConfig = &tls.Config{RootCAs: roots}
		}
	}
	return transport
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

package login

import (
	"crypto/tls"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"slices"
	"strings"

	"ackit/guard"
	"ackit/launcher/network"
	"ackit/lifecycle/gateway"
)

// Endpoints implements [network.Interceptor].
func (v *Vault) Endpoints() (hosts []guard.Endpoint) {
	for _, l := range v.loans {
		for _, host := range l.hosts {
			if !slices.Contains(hosts, host) {
				hosts = append(hosts, host)
			}
		}
	}
	return hosts
}

// Intercepts implements [network.Interceptor]. A caller that has no login for the host keeps its own TLS.
func (v *Vault) Intercepts(to guard.Endpoint, caller guard.Caller) bool {
	return len(v.loansFor(to, caller)) > 0
}

// Intercept implements [network.Interceptor]. It follows no redirect, so a secret goes only to c.To.
func (v *Vault) Intercept(c network.Intercepted) {
	loans := v.loansFor(c.To, c.Caller)
	transport := gateway.NewTransport()
	transport.Proxy, transport.DialContext = nil, c.Dial // which knows the user's proxy
	defer transport.CloseIdleConnections()
	proxy := &httputil.ReverseProxy{
		Rewrite: func(p *httputil.ProxyRequest) {
			p.Out.URL.Scheme, p.Out.URL.Host, p.Out.URL.RawQuery = "https", c.To.String(), p.In.URL.RawQuery
			for _, l := range loans {
				l.apply(p.Out)
			}
		},
		ModifyResponse: func(response *http.Response) error {
			hideSecrets(response.Header, loans)
			return nil
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			http.Error(w, "ackit: "+err.Error(), http.StatusBadGateway)
		},
		Transport: transport, FlushInterval: -1, ErrorLog: log.New(io.Discard, "", 0),
	}
	conn := tls.Server(c.Conn, &tls.Config{
		NextProtos:     []string{"http/1.1"},
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return v.authority.certificateFor(c.To.Name) },
	})
	network.ServeHTTP(conn, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		switch named, err := guard.ParseEndpoint(request.Host, c.To.Port); {
		case err != nil || named != c.To:
			http.Error(w, "ackit: this connection is for "+c.To.Name+" only", http.StatusMisdirectedRequest)
		case slices.Contains([]string{http.MethodTrace, "TRACK", http.MethodConnect}, strings.ToUpper(request.Method)):
			http.Error(w, "ackit: "+request.Method+" could reveal a login's secret", http.StatusMethodNotAllowed)
		default:
			proxy.ServeHTTP(w, request)
		}
	}))
}

// hideSecrets covers a server that repeats a token in a header, such as a redirect's.
func hideSecrets(header http.Header, loans []loan) {
	for _, values := range header {
		for i := range values {
			for _, l := range loans {
				values[i] = strings.ReplaceAll(values[i], l.secret, l.placeholder)
			}
		}
	}
}

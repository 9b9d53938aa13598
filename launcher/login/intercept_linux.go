package login

import (
	"crypto/tls"
	"net/http"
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
			request.URL.Scheme, request.URL.Host = "https", c.To.String()
			forward(w, request, transport, loans)
		}
	}))
}

// forward sends a request on with its secrets, and takes them out of each header that comes back.
func forward(w http.ResponseWriter, request *http.Request, transport http.RoundTripper, loans []loan) {
	given := request.Header.Get(authorization)
	putSecrets(request, loans)
	var pairs []string
	if sent := request.Header.Get(authorization); sent != given && strings.HasPrefix(sent, "Basic ") { // it encodes the secret
		pairs = append(pairs, strings.TrimPrefix(sent, "Basic "), strings.TrimPrefix(given, "Basic "))
	}
	for _, l := range loans {
		pairs = append(pairs, l.secret, l.placeholder)
	}
	h := &hider{w, transport, strings.NewReplacer(pairs...)}
	if err := network.Forward(h, request, h); err != nil {
		http.Error(w, "ackit: "+h.secrets.Replace(err.Error()), http.StatusBadGateway)
	}
	h.hide(w.Header()) // the trailers
}

// A hider covers a server that repeats a secret in a header, such as a redirect's. Interim responses
// pass only through WriteHeader, and a WebSocket's handshake only through RoundTrip.
type hider struct {
	http.ResponseWriter
	transport http.RoundTripper
	secrets   *strings.Replacer
}

func (h *hider) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := h.transport.RoundTrip(request)
	if err == nil {
		h.hide(response.Header)
	}
	return response, err
}

func (h *hider) WriteHeader(status int) {
	if status < http.StatusOK {
		h.hide(h.Header())
	}
	h.ResponseWriter.WriteHeader(status)
}

// Unwrap is for [http.ResponseController].
func (h *hider) Unwrap() http.ResponseWriter { return h.ResponseWriter }

func (h *hider) hide(header http.Header) {
	for _, values := range header {
		for i, value := range values {
			values[i] = h.secrets.Replace(value)
		}
	}
}

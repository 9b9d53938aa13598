// Package gateway is a loopback reverse proxy that applies the context lifecycle's
// view to model requests, for hosts whose hooks can't rewrite history.
//
// It knows Anthropic Messages, OpenAI Chat Completions, OpenAI Responses and Gemini.
// It holds no credential, and leaves alone every byte that the view does not change.
package gateway

import (
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	"ackit/lifecycle"
)

// MaxRequestBytes bounds a model request, which the gateway must hold whole.
const MaxRequestBytes = 128 << 20

// A Viewer returns the view of a request. Its error goes to the host, and the request nowhere.
type Viewer func(lifecycle.Request) (lifecycle.View, error)

// Options configure a [Gateway]. All are optional.
type Options struct {
	// Notify is told, once for each cause, of requests that the gateway could not serve in
	// full. Its messages hold no header, query or body.
	Notify func(message string)
	// InstructionsOpenings start the texts in which hosts send instruction files under the user's role.
	InstructionsOpenings []string
	// Trace gets each model request as it is forwarded, as JSON Lines.
	Trace io.Writer
	// Transport reaches the upstreams. The default is [NewTransport].
	Transport http.RoundTripper
}

// Stats count the model requests that were viewed.
type Stats struct {
	Requests int
	// Saved is what tombstones and discards took out, and Added is the context put in.
	Saved, Added int64
}

// A Gateway serves one launch.
type Gateway struct {
	options Options
	address netip.AddrPort
	origin  string
	server  *http.Server

	mutex    sync.Mutex
	routes   map[string]*route // by their secret path segment
	stats    Stats
	notified map[string]bool
}

// silent keeps net/http's own messages off the agent's terminal.
var silent = log.New(io.Discard, "", 0)

// NewTransport returns a transport that adds nothing to a request and honours the proxy variables.
func NewTransport() *http.Transport {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.DisableCompression = true
	transport.MaxIdleConnsPerHost = 16 // subagents ask at once
	// The user may have given the Node-based hosts a company's certificates.
	if extra, err := os.ReadFile(os.Getenv("NODE_EXTRA_CA_CERTS")); err == nil {
		if roots, err := x509.SystemCertPool(); err == nil && roots.AppendCertsFromPEM(extra) {
			transport.TLSClientConfig = &tls.Config{RootCAs: roots}
		}
	}
	return transport
}

// Start listens on a free loopback port. It forwards nothing until [Gateway.Route].
func Start(options Options) (*Gateway, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("the gateway can't listen on the loopback interface: %w", err)
	}
	if options.Transport == nil {
		options.Transport = NewTransport()
	}
	g := &Gateway{options: options, address: netip.MustParseAddrPort(listener.Addr().String()), origin: "http://" + listener.Addr().String(), routes: map[string]*route{}, notified: map[string]bool{}}
	g.server = &http.Server{Handler: http.HandlerFunc(g.serve), ReadHeaderTimeout: time.Minute, ErrorLog: silent}
	go func() { _ = g.server.Serve(listener) }() // it ends with Close
	return g, nil
}

// Address is where the gateway listens.
func (g *Gateway) Address() netip.AddrPort { return g.address }

// CheckUpstream says why [Gateway.Route] would refuse a base URL. That may hold a key, so it is not quoted.
func CheckUpstream(upstream string) error {
	if target, err := url.Parse(upstream); err != nil || target.Host == "" || target.Scheme != "http" && target.Scheme != "https" {
		return errors.New("the provider's base URL is not an http or https URL")
	}
	return nil
}

// Route returns the base URL to use in place of upstream. Its path is a secret,
// without which the gateway serves nobody.
func (g *Gateway) Route(upstream string, view Viewer) (string, error) {
	if err := CheckUpstream(upstream); err != nil {
		return "", err
	}
	target, _ := url.Parse(upstream)
	secret := strings.ToLower(rand.Text())
	g.mutex.Lock()
	defer g.mutex.Unlock()
	g.routes[secret] = newRoute(g, target, view)
	return g.origin + "/" + secret, nil
}

// Close ends the requests in flight, and returns the totals.
func (g *Gateway) Close() Stats {
	g.server.Close()
	g.mutex.Lock()
	defer g.mutex.Unlock()
	return g.stats
}

func (g *Gateway) serve(w http.ResponseWriter, r *http.Request) {
	secret, _, _ := strings.Cut(strings.TrimPrefix(r.URL.EscapedPath(), "/"), "/")
	g.mutex.Lock()
	route := g.routes[secret]
	g.mutex.Unlock()
	if route == nil || r.URL.IsAbs() || strings.Contains(r.URL.Path+"/", "/../") {
		http.Error(w, "ackit's gateway serves only the session that started it", http.StatusNotFound)
		return
	}
	http.StripPrefix("/"+secret, route).ServeHTTP(w, r)
}

// notify passes on the first message for each cause.
func (g *Gateway) notify(cause, format string, args ...any) {
	g.mutex.Lock()
	repeated := g.notified[cause]
	g.notified[cause] = true
	g.mutex.Unlock()
	if !repeated && g.options.Notify != nil {
		g.options.Notify(fmt.Sprintf(format, args...))
	}
}

func (g *Gateway) count(request rewritten) (number int) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	g.stats.Requests++
	g.stats.Saved += int64(request.saved)
	g.stats.Added += int64(request.added)
	return g.stats.Requests
}

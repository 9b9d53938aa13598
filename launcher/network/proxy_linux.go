package network

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"

	"ackit/guard"
)

// serveProxy serves a connection to the relay's own port, or to the user's proxy. A program with
// proxy settings of its own may speak SOCKS or TLS to the latter, and the relay can judge neither.
func (r *Router) serveProxy(ctx context.Context, conn *bufferedConn, c *client) {
	const socks4, socks5 = 4, 5
	conn.ahead = make([]byte, 1)
	if _, err := conn.TCPConn.Read(conn.ahead); err != nil {
		return
	}
	switch first := conn.ahead[0]; {
	case first != socks4 && first != socks5 && first != tlsHandshake || !r.upstream.isAt(c.to):
		r.serveHTTP(ctx, conn, c)
	case r.network().Restricts(c.caller.Exempt):
		c.fail(refusalBecause(c.to.String(), "while the network is restricted, a program must take this proxy from $https_proxy, not from its own settings"))
		reset(conn)
	default:
		r.serveTunnel(ctx, conn, c, r.dialDirectly)
	}
}

// serveHTTP serves one connection as an HTTP proxy, or as the server of the client's own host.
func (r *Router) serveHTTP(ctx context.Context, conn *bufferedConn, c *client) {
	ServeHTTP(conn, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) { r.serveRequest(ctx, w, request, c) }))
}

func (r *Router) serveRequest(ctx context.Context, w http.ResponseWriter, request *http.Request, c *client) {
	var err error
	switch {
	case c.service == tunnel:
		request.URL.Scheme, request.URL.Host = "http", c.to.String()
		if err = r.judgeNamed(request.Host, c.to, c.caller); err == nil {
			err = r.forward(w, request, c)
		}
	case request.Method == http.MethodConnect:
		err = r.connect(ctx, w, request, c)
	default:
		err = r.forward(w, request, c)
	}
	if err == nil {
		return
	}
	c.fail(err) // curl and git don't show the reason in a reply
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		http.Error(w, r.options.Policy().Explain(refusal.Decision), http.StatusForbidden)
	} else if _, ok := errors.AsType[badTarget](err); ok {
		http.Error(w, "ackit: "+err.Error(), http.StatusBadRequest)
	} else {
		http.Error(w, "ackit: "+err.Error(), http.StatusBadGateway)
	}
}

// badTarget is the error of a request whose host can't be read.
type badTarget struct{ error }

func (e badTarget) Error() string { return "the request's target " + e.error.Error() }

func (r *Router) connect(ctx context.Context, w http.ResponseWriter, request *http.Request, c *client) error {
	const httpsPort = 443
	to, err := guard.ParseEndpoint(request.Host, httpsPort)
	if err != nil {
		return badTarget{err}
	}
	var server net.Conn
	if r.intercepts(to, c.caller) {
		_, err = r.judgeHost(to, c.caller)
	} else if server, err = r.dial(ctx, to, c.caller); err == nil {
		defer server.Close()
	}
	if err != nil {
		return err
	}
	hijacked, buffers, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return err
	}
	conn := hijacked.(*bufferedConn)
	conn.ahead, _ = buffers.Peek(buffers.Reader.Buffered())
	_, _ = io.WriteString(conn, "HTTP/1.1 200 Connection established\r\n\r\n") // a failure shows at the next read
	if server == nil {
		r.intercept(conn, c, to)
	} else {
		r.carry(ctx, conn, server, c, to)
	}
	return nil
}

// forward passes on one plain request. It reuses no connection, since each is judged for its caller.
func (r *Router) forward(w http.ResponseWriter, request *http.Request, c *client) error {
	to, err := guard.EndpointOf(request.URL.String())
	if err != nil {
		return badTarget{err}
	}
	transport := &http.Transport{DisableKeepAlives: true, DisableCompression: true, MaxResponseHeaderBytes: maxHeaderBytes, DialContext: r.Dialer(c.caller)}
	if request.URL.Scheme == "http" && r.upstream.carriesHTTPTo(to) {
		proxy, err := r.proxyFor(request.Context(), to, c.caller, "http")
		if err != nil {
			return err
		}
		if proxy != nil {
			r.noteReached(to, c.caller)
			dial := func(ctx context.Context, _, _ string) (net.Conn, error) { return dialProxy(ctx, proxy) }
			transport.Proxy, transport.DialContext, transport.DialTLSContext = http.ProxyURL(proxy), dial, dial
		}
	}
	return Forward(w, request, transport)
}

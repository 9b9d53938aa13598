package network

import (
	"context"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"sync"
	"time"

	"ackit/guard"
)

// serveHTTP serves one connection as an HTTP proxy, or as the server of the client's own host.
func (r *Router) serveHTTP(ctx context.Context, conn *net.TCPConn, c *client) {
	ServeHTTP(conn, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) { r.serveRequest(ctx, w, request, c) }))
}

// ServeHTTP serves one connection, and returns when it and its requests have ended.
func ServeHTTP(conn net.Conn, handler http.Handler) {
	var requests sync.WaitGroup
	ended := make(chan struct{})
	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			requests.Add(1)
			defer requests.Done()
			handler.ServeHTTP(w, request)
		}),
		ConnState: func(_ net.Conn, state http.ConnState) {
			if state == http.StateClosed || state == http.StateHijacked {
				close(ended)
			}
		},
		MaxHeaderBytes: maxHeaderBytes, ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0),
	}
	_ = server.Serve(&onceListener{conn: conn})
	<-ended
	requests.Wait()
}

// A onceListener yields one connection.
type onceListener struct {
	conn     net.Conn
	accepted bool
}

func (l *onceListener) Accept() (net.Conn, error) {
	if l.accepted {
		return nil, net.ErrClosed
	}
	l.accepted = true
	return l.conn, nil
}

func (l *onceListener) Close() error   { return nil }
func (l *onceListener) Addr() net.Addr { return l.conn.LocalAddr() }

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
	ahead, _ := buffers.Peek(buffers.Reader.Buffered())
	conn := &bufferedConn{TCPConn: hijacked.(*net.TCPConn), ahead: ahead}
	_, _ = io.WriteString(conn, "HTTP/1.1 200 Connection established\r\n\r\n") // a failure shows at the next read
	if server == nil {
		r.intercept(conn, c, to)
	} else {
		r.carry(ctx, conn, server, c, to)
	}
	return nil
}

// forward passes on one plain request. It reuses no connection, since each is judged for its caller.
func (r *Router) forward(w http.ResponseWriter, request *http.Request, c *client) (failure error) {
	to, err := guard.EndpointOf(request.URL.String())
	if err != nil {
		return badTarget{err}
	}
	transport := &http.Transport{DisableKeepAlives: true, DisableCompression: true, MaxResponseHeaderBytes: maxHeaderBytes, DialContext: r.Dialer(c.caller)}
	if request.URL.Scheme == "http" && r.upstream.speaksHTTPFor(to) {
		proxy, err := r.proxyFor(request.Context(), to, c.caller, "http")
		if err != nil {
			return err
		}
		if proxy != nil {
			r.noteReached(to, c.caller)
			transport.Proxy, transport.DialContext = http.ProxyURL(proxy), newDialer().DialContext
		}
	}
	(&httputil.ReverseProxy{
		Rewrite:   func(p *httputil.ProxyRequest) { p.Out.URL.RawQuery = p.In.URL.RawQuery },
		Transport: transport, FlushInterval: -1, ErrorLog: log.New(io.Discard, "", 0),
		ErrorHandler: func(_ http.ResponseWriter, _ *http.Request, err error) { failure = err },
	}).ServeHTTP(w, request)
	return failure
}

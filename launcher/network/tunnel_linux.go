package network

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"sync"

	"ackit/guard"
)

func (r *Router) serve(ctx context.Context, accepted *net.TCPConn, c *client) {
	const httpPort = 80
	switch conn := (&bufferedConn{TCPConn: accepted}); {
	case c.service == nameServer:
		r.names.serveDNS(conn)
	case c.service == proxy:
		r.serveProxy(ctx, conn, c)
	case r.intercepts(c.to, c.caller):
		r.intercept(conn, c, c.to)
	case !r.network().Restricts(c.caller.Exempt): // it is here only because a login's host has the same name
		r.serveTunnel(ctx, conn, c, r.dialDirectly)
	case c.to.Port == httpPort && r.upstream.carriesHTTPTo(c.to):
		r.serveHTTP(ctx, conn, c) // proxies tunnel to few ports
	default:
		r.serveTunnel(ctx, conn, c, r.dial)
	}
}

func (r *Router) serveTunnel(ctx context.Context, conn *bufferedConn, c *client, dial func(context.Context, guard.Endpoint, guard.Caller) (net.Conn, error)) {
	server, err := dial(ctx, c.to, c.caller)
	if err != nil {
		c.fail(err)
		reset(conn)
		return
	}
	r.carry(ctx, conn, server, c, c.to)
}

func (r *Router) intercepts(to guard.Endpoint, caller guard.Caller) bool {
	return r.options.Interceptor != nil && r.options.Interceptor.Intercepts(to, caller)
}

func (r *Router) intercept(conn net.Conn, c *client, to guard.Endpoint) {
	r.options.Interceptor.Intercept(Intercepted{Conn: conn, To: to, Caller: c.caller, Dial: r.dialer(c)})
}

// fail explains a refusal that comes after connect has returned, and so reaches the caller only as a reset.
func (c *client) fail(err error) {
	if refusal, ok := errors.AsType[*Refusal](err); ok && c.explain != nil {
		c.explain(refusal.Decision)
	}
}

// reset keeps the peer from taking a failure for the end of the data.
func reset(conn net.Conn) {
	if toProxy, ok := conn.(*tls.Conn); ok {
		conn = toProxy.NetConn()
	}
	if tcp, ok := conn.(interface{ SetLinger(int) error }); ok {
		_ = tcp.SetLinger(0)
	}
	conn.Close()
}

// A bufferedConn is a connection with some bytes that were read ahead.
type bufferedConn struct {
	*net.TCPConn
	ahead []byte
}

func (c *bufferedConn) Read(into []byte) (int, error) {
	if len(c.ahead) == 0 {
		return c.TCPConn.Read(into)
	}
	n := copy(into, c.ahead)
	c.ahead = c.ahead[n:]
	return n, nil
}

// WriteTo hides the TCP connection's own, which would skip what was read ahead.
func (c *bufferedConn) WriteTo(w io.Writer) (int64, error) {
	return io.Copy(w, io.MultiReader(bytes.NewReader(c.ahead), c.TCPConn))
}

// carry copies in both directions until both have ended. The server may speak first, but it is sent
// nothing until the host that the client's first message names has been judged.
func (r *Router) carry(ctx context.Context, conn *bufferedConn, server net.Conn, c *client, to guard.Endpoint) {
	defer server.Close()
	defer context.AfterFunc(ctx, func() { server.Close() })()
	finish := func(destination net.Conn, err error) {
		if half, ok := destination.(interface{ CloseWrite() error }); ok && err == nil {
			_ = half.CloseWrite()
			return
		}
		reset(server)
		reset(conn)
	}
	var both sync.WaitGroup
	both.Go(func() {
		err := copyStream(conn.TCPConn, server)
		finish(conn, err)
	})
	var first bytes.Buffer
	named, err := readHost(io.TeeReader(io.LimitReader(conn, maxHeaderBytes), &first))
	if err == nil {
		err = r.judgeNamed(named, to, c.caller)
	}
	if err == nil {
		_, err = server.Write(append(first.Bytes(), conn.ahead...))
	}
	if err == nil {
		err = copyStream(server, conn.TCPConn)
	}
	c.fail(err)
	finish(server, err)
	both.Wait()
}

// copyStream leaves the copying to the kernel only for long transfers. That takes a large pipe, of which a
// user may have few.
func copyStream(to io.Writer, from io.Reader) error {
	const short = 1 << 20
	n, err := io.CopyBuffer(struct{ io.Writer }{to}, io.LimitReader(from, short), make([]byte, 16<<10))
	if err == nil && n == short {
		_, err = io.Copy(to, from)
	}
	return err
}

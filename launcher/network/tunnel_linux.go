package network

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"regexp"
	"sync"

	"ackit/guard"
)

// maxHeaderBytes bounds the headers of an HTTP request, and a TLS hello.
const maxHeaderBytes = 256 << 10

func (r *Router) serve(ctx context.Context, conn *net.TCPConn, c *client) {
	const httpPort = 80
	switch {
	case c.service == nameServer:
		r.names.serveDNS(conn)
	case c.service == proxy:
		r.serveHTTP(ctx, conn, c)
	case r.intercepts(c.to, c.caller):
		r.intercept(conn, c, c.to)
	case c.to.Port == httpPort && r.upstream.speaksHTTPFor(c.to):
		r.serveHTTP(ctx, conn, c) // proxies tunnel to few ports
	default:
		server, err := r.dial(ctx, c.to, c.caller)
		if err != nil {
			c.fail(err)
			reset(conn)
			return
		}
		r.carry(ctx, &bufferedConn{TCPConn: conn}, server, c, c.to)
	}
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

// carry copies in both directions until both have ended. The server may speak first, but it hears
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
		err := pour(conn.TCPConn, server)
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
		err = pour(server, conn.TCPConn)
	}
	c.fail(err)
	finish(server, err)
	both.Wait()
}

// pour leaves the copying to the kernel only for long transfers. That takes a large pipe, of which a
// user may have few.
func pour(to io.Writer, from io.Reader) error {
	const short = 1 << 20
	n, err := io.CopyBuffer(struct{ io.Writer }{to}, io.LimitReader(from, short), make([]byte, 16<<10))
	if err == nil && n == short {
		_, err = io.Copy(to, from)
	}
	return err
}

var requestLine = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS|CONNECT) \S+ HTTP/1\.[01]\r?\n`)
})

// readHost returns the host in a TLS hello or an HTTP request, and nothing for any other protocol.
func readHost(first io.Reader) (string, error) {
	const tlsHandshake = 22
	reader := bufio.NewReader(first)
	if _, err := reader.Peek(1); errors.Is(err, io.EOF) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	switch start, _ := reader.Peek(reader.Buffered()); {
	case start[0] == tlsHandshake && (len(start) == 1 || start[1] == 3):
		return readServerName(reader)
	case requestLine().Match(start):
		request, err := http.ReadRequest(reader)
		if err != nil {
			return "", err
		}
		return request.Host, nil
	}
	return "", nil
}

func readServerName(hello io.Reader) (name string, err error) {
	errRead := errors.New("the hello has been read")
	err = tls.Server(listeningConn{hello: hello}, &tls.Config{GetConfigForClient: func(info *tls.ClientHelloInfo) (*tls.Config, error) {
		name = info.ServerName
		return nil, errRead
	}}).Handshake()
	if errors.Is(err, errRead) {
		err = nil
	}
	return name, err
}

// A listeningConn lets crypto/tls read a hello, and drops its answer.
type listeningConn struct {
	net.Conn
	hello io.Reader
}

func (c listeningConn) Read(into []byte) (int, error)  { return c.hello.Read(into) }
func (c listeningConn) Write(from []byte) (int, error) { return len(from), nil }

// judgeNamed keeps an allowed host from serving as the front for another at the same address.
func (r *Router) judgeNamed(host string, to guard.Endpoint, caller guard.Caller) error {
	network := r.network()
	if host == "" || to.IsLoopback() || !network.Restricts(caller.Exempt) {
		return nil
	}
	named, err := guard.ParseEndpoint(host, to.Port)
	named.Port = to.Port
	switch {
	case err != nil:
		return refusalBecause(to.String(), "the request names a malformed host")
	case named == to:
		return nil
	case to.Name == "": // the address itself is allowed, with whatever it serves
		return refusalOf(network.DecideDenied(named))
	}
	return refusalOf(network.DecideHost(named, caller))
}

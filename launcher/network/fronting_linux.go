package network

import (
	"bufio"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"regexp"
	"strings"
	"sync"

	"ackit/guard"
)

// tlsHandshake is the first byte of a TLS hello.
const tlsHandshake = 22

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

// requestStart is narrow, since what matches it has to wait for the end of its line.
var requestStart = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(CONNECT |[A-Za-z-]+ (/|\*|(?i:https?)://))`)
})

// readHost returns the host in a TLS hello or an HTTP request, and nothing for any other protocol.
func readHost(first io.Reader) (string, error) {
	reader := bufio.NewReader(first)
	if _, err := reader.Peek(1); errors.Is(err, io.EOF) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	switch start, _ := reader.Peek(reader.Buffered()); {
	case start[0] == tlsHandshake && (len(start) == 1 || start[1] == 3):
		return readServerName(reader)
	case requestStart().Match(start):
		return readRequestHost(reader)
	}
	return "", nil
}

func readRequestHost(reader *bufio.Reader) (string, error) {
	line, err := reader.ReadString('\n')
	if err != nil && len(line) >= maxHeaderBytes {
		return "", err
	}
	if !strings.Contains(line, " HTTP/1.") {
		return "", nil
	}
	request, err := http.ReadRequest(bufio.NewReader(io.MultiReader(strings.NewReader(line), reader)))
	if err != nil {
		return "", err
	}
	return request.Host, nil
}

func readServerName(hello io.Reader) (name string, err error) {
	errRead := errors.New("the hello has been read")
	err = tls.Server(readOnlyConn{hello: hello}, &tls.Config{GetConfigForClient: func(info *tls.ClientHelloInfo) (*tls.Config, error) {
		name = info.ServerName
		return nil, errRead
	}}).Handshake()
	if errors.Is(err, errRead) {
		err = nil
	}
	return name, err
}

// A readOnlyConn lets crypto/tls read a hello, and drops its answer.
type readOnlyConn struct {
	net.Conn
	hello io.Reader
}

func (c readOnlyConn) Read(into []byte) (int, error)  { return c.hello.Read(into) }
func (c readOnlyConn) Write(from []byte) (int, error) { return len(from), nil }

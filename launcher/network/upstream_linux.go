package network

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/http/httpproxy"
	socks "golang.org/x/net/proxy"

	"ackit/guard"
	"ackit/guard/fsutil"
	"ackit/lifecycle/gateway"
)

// upstream is the user's own proxy, if they have one.
type upstream struct {
	endpoints []guard.Endpoint
	choose    func(*url.URL) (*url.URL, error)
	err       error // a variable can't be read, so nothing may be dialled without it
}

var proxyVariables = []string{"http_proxy", "https_proxy", "all_proxy"}

func newUpstream(environ []string) (u upstream) {
	get := func(name string) string { return cmp.Or(getenv(environ, name), getenv(environ, strings.ToUpper(name))) }
	for _, name := range proxyVariables {
		value := get(name)
		if value == "" {
			continue
		}
		if !strings.Contains(value, "://") {
			value = "http://" + value
		}
		if endpoint, err := guard.EndpointOf(value); err == nil {
			u.endpoints = append(u.endpoints, endpoint)
		} else {
			u.err = fmt.Errorf("$%s can't be used as a proxy; write it as http://HOST:PORT, https://… or socks5://…, or unset it", name)
		}
	}
	if len(u.endpoints) > 0 {
		config := httpproxy.Config{HTTPProxy: cmp.Or(get("http_proxy"), get("all_proxy")), HTTPSProxy: cmp.Or(get("https_proxy"), get("all_proxy")), NoProxy: get("no_proxy")}
		u.choose = config.ProxyFunc()
	}
	return u
}

func getenv(environ []string, name string) string {
	for _, variable := range slices.Backward(environ) {
		if value, found := strings.CutPrefix(variable, name+"="); found {
			return value
		}
	}
	return ""
}

func (u upstream) isAt(to guard.Endpoint) bool {
	return slices.ContainsFunc(u.endpoints, func(proxy guard.Endpoint) bool {
		return proxy == to || proxy.Port == to.Port && proxy.IsLoopback() && to.IsLoopback()
	})
}

// proxyFor returns nil if the host is to be dialled directly.
func (u upstream) proxyFor(to guard.Endpoint, scheme string) (*url.URL, error) {
	if u.choose == nil || u.err != nil {
		return nil, u.err
	}
	return u.choose(&url.URL{Scheme: scheme, Host: to.String()})
}

// carriesHTTPTo reports whether plain requests to a host go through a proxy.
func (u upstream) carriesHTTPTo(to guard.Endpoint) bool {
	proxy, _ := u.proxyFor(to, "http")
	return proxy != nil
}

// proxyRoots are the system's, and those that the user has given the Node-based agents.
var proxyRoots = sync.OnceValue(func() *x509.CertPool {
	if config := gateway.NewTransport().TLSClientConfig; config != nil {
		return config.RootCAs
	}
	return nil
})

// dialProxy connects to the user's proxy itself.
func dialProxy(ctx context.Context, proxy *url.URL) (conn net.Conn, err error) {
	address, err := guard.EndpointOf(proxy.String())
	if err != nil {
		return nil, err
	}
	if proxy.Scheme == "https" {
		dialer := tls.Dialer{NetDialer: newDialer(), Config: &tls.Config{RootCAs: proxyRoots()}}
		conn, err = dialer.DialContext(ctx, "tcp", address.String())
	} else {
		conn, err = newDialer().DialContext(ctx, "tcp", address.String())
	}
	if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok { // a client would show only a reset or a 502
		return nil, refusalBecause(address.String(), "the proxy's certificate is not trusted ("+fsutil.Printable(untrusted.Err.Error())+"); launch with its authority in $SSL_CERT_FILE")
	} else if err != nil {
		return nil, fmt.Errorf("can't reach your proxy: %w", err)
	}
	return conn, nil
}

// dialThrough opens a tunnel through the user's proxy.
func dialThrough(ctx context.Context, proxy *url.URL, to guard.Endpoint) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	conn, err := dialProxy(ctx, proxy)
	if err != nil {
		return nil, err
	}
	deadline, _ := ctx.Deadline()
	_ = conn.SetDeadline(deadline)
	if strings.HasPrefix(proxy.Scheme, "socks") {
		err = askSOCKS(conn, proxy, to)
	} else {
		err = askHTTP(conn, proxy, to)
	}
	if err != nil {
		conn.Close()
		return nil, fmt.Errorf("your proxy did not connect to %s: %w", to, err)
	}
	return conn, conn.SetDeadline(time.Time{})
}

func askSOCKS(conn net.Conn, proxy *url.URL, to guard.Endpoint) error {
	dialer, err := socks.FromURL(proxy, connected{conn})
	if err == nil {
		_, err = dialer.Dial("tcp", to.String())
	}
	return err
}

// connected is a dialer whose connection is made already.
type connected struct{ conn net.Conn }

func (c connected) Dial(string, string) (net.Conn, error) { return c.conn, nil }

func askHTTP(conn net.Conn, proxy *url.URL, to guard.Endpoint) error {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: to.String()}, Host: to.String(), Header: http.Header{}}
	if proxy.User != nil {
		password, _ := proxy.User.Password()
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(proxy.User.Username()+":"+password)))
	}
	if err := request.Write(conn); err != nil {
		return err
	}
	response, err := http.ReadResponse(bufio.NewReader(byteReader{io.LimitReader(conn, maxHeaderBytes)}), request) //nolint:bodyclose // the body is the tunnel
	if err == nil && response.StatusCode/100 != 2 {
		err = errors.New(http.StatusText(response.StatusCode))
	}
	return err
}

// A byteReader reads a byte at a time, so that a buffer takes nothing of what the server says next.
type byteReader struct{ io.Reader }

func (r byteReader) Read(into []byte) (int, error) { return r.Reader.Read(into[:min(len(into), 1)]) }

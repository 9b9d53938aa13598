package network

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"ackit/guard"
	"ackit/sandbox/local"
)

const dialTimeout = 30 * time.Second

func newDialer() *net.Dialer { return &net.Dialer{Timeout: dialTimeout} }

// Dialer returns a function that connects as the caller may, through the user's proxy if they have
// one. A refusal is a [*Refusal].
func (r *Router) Dialer(caller guard.Caller) DialFunc { return r.dialer(&client{caller: caller}) }

func (r *Router) dialer(c *client) DialFunc {
	return func(ctx context.Context, _, address string) (net.Conn, error) {
		to, err := guard.ParseEndpoint(address, 0)
		if err != nil {
			return nil, fmt.Errorf("%.200q %w", address, err)
		}
		conn, err := r.dial(ctx, to, c.caller)
		c.fail(err)
		return conn, err
	}
}

func (r *Router) dial(ctx context.Context, to guard.Endpoint, caller guard.Caller) (conn net.Conn, err error) {
	proxy, err := r.proxyFor(ctx, to, caller, "https")
	if err != nil {
		return nil, err
	}
	if proxy != nil {
		conn, err = dialThrough(ctx, proxy, to)
	} else {
		conn, err = r.dialDirectly(ctx, to, caller)
	}
	if err == nil {
		r.noteReached(to, caller)
	}
	return conn, err
}

// dialDirectly resolves a name once, and judges each address just before it connects to it.
func (r *Router) dialDirectly(ctx context.Context, to guard.Endpoint, caller guard.Caller) (net.Conn, error) {
	var refused atomic.Pointer[Refusal] // it says more than another address's failure
	dialer := newDialer()
	dialer.Control = func(_, address string, _ syscall.RawConn) error {
		resolved, err := netip.ParseAddrPort(address)
		if err == nil {
			err = r.judgeResolved(to, guard.EndpointAt(resolved).Addr, caller)
		}
		if refusal, ok := errors.AsType[*Refusal](err); ok {
			refused.Store(refusal)
		}
		return err
	}
	conn, err := dialer.DialContext(ctx, "tcp", dialable(to).String())
	if refusal := refused.Load(); err != nil && refusal != nil {
		return nil, refusal
	}
	if err != nil {
		return nil, err
	}
	// While the handshake waited, another local server may have taken the port.
	peer := addressOf(conn.RemoteAddr())
	if listeners, _ := local.Listeners(peer); len(listeners) > 0 {
		if err := r.judgeResolved(to, peer.Addr(), caller); err != nil {
			conn.Close()
			return nil, err
		}
	}
	return conn, nil
}

// dialable keeps the names of this machine away from DNS, which would carry them out.
func dialable(to guard.Endpoint) guard.Endpoint {
	if to.IsLoopback() && !to.Addr.IsLoopback() {
		return guard.Endpoint{Name: "localhost", Port: to.Port}
	}
	return to
}

// proxyFor judges a host, and returns the user's proxy for it, if any.
func (r *Router) proxyFor(ctx context.Context, to guard.Endpoint, caller guard.Caller, scheme string) (*url.URL, error) {
	isLocal, err := r.judgeHost(to, caller)
	if isLocal || err != nil {
		return nil, err
	}
	proxy, err := r.upstream.proxyFor(to, scheme)
	if proxy == nil || to.Name == "" || !slices.ContainsFunc(r.network().Deny, func(h guard.HostRule) bool { return h.Range.IsValid() }) {
		return proxy, err
	}
	// The proxy resolves the name for itself, and this machine may be unable to.
	addrs, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", to.Name)
	for _, addr := range addrs {
		if err := refusalOf(r.network().DecideDenied(guard.EndpointAt(netip.AddrPortFrom(addr, to.Port)))); err != nil {
			return nil, err
		}
	}
	return proxy, nil
}

func (r *Router) judgeResolved(to guard.Endpoint, addr netip.Addr, caller guard.Caller) error {
	isLocal, err := local.IsAddress(addr)
	switch {
	case err != nil:
		return err
	case !isLocal && !to.IsLoopback():
		return refusalOf(r.network().DecideAddress(to, addr, caller))
	case !isLocal || addr.IsUnspecified():
		return syscall.ENETUNREACH
	case r.isListedInHosts(to, addr):
		return nil
	}
	return r.judgeLocal(netip.AddrPortFrom(addr, to.Port), caller)
}

// isListedInHosts is true of a name that the user has allowed exactly, and that the machine's hosts
// file, not a stranger's DNS, gives a local address.
func (r *Router) isListedInHosts(to guard.Endpoint, addr netip.Addr) bool {
	return !to.IsLoopback() && r.network().TrustsName(to) &&
		slices.ContainsFunc(readHosts(), func(line hostsLine) bool { return line.addr == addr && slices.Contains(line.names, to.Name) })
}

func (r *Router) noteReached(to guard.Endpoint, caller guard.Caller) {
	const most = 2000
	if r.options.Reached == nil || to.IsLoopback() || !r.network().Restricts(caller.Exempt) {
		return
	}
	r.mutex.Lock()
	isNews := !r.reached[to] && len(r.reached) < most
	if isNews {
		r.reached[to] = true
	}
	r.mutex.Unlock()
	if isNews {
		r.options.Reached(to)
	}
}

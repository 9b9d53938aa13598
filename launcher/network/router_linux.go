package network

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"ackit/guard"
	"ackit/sandbox"
	"ackit/sandbox/callout"
	"ackit/sandbox/local"
)

// Options are what a Router needs.
type Options struct {
	// Policy returns the policy in force. It is asked for each connection.
	Policy func() *guard.Policy
	// Environ is the user's own, with their proxy settings.
	Environ []string
	// Reached, if set, is told of each host that is reached while the network is restricted, once.
	Reached func(guard.Endpoint)
	// Interceptor, if set, takes over the connections to some hosts.
	Interceptor Interceptor
}

// An Interceptor serves the connections to some hosts itself, also while the network is open.
type Interceptor interface {
	// Endpoints are names with their ports. If they change, call Session.RefreshWatches.
	Endpoints() []guard.Endpoint
	// Intercepts reports whether it wants this caller's connection to one of them.
	Intercepts(guard.Endpoint, guard.Caller) bool
	// Intercept serves a connection that the policy allows. The connection is closed when it returns.
	Intercept(Intercepted)
}

// Intercepted is a client's connection, before its first byte.
type Intercepted struct {
	Conn   net.Conn
	To     guard.Endpoint
	Caller guard.Caller
	// Dial is [Router.Dialer] for this caller.
	Dial DialFunc
}

// DialFunc is the type of http.Transport's DialContext.
type DialFunc = func(ctx context.Context, network, address string) (net.Conn, error)

// A Router is the call-out handler for connections. One serves a session and its tasks and tools.
type Router struct {
	options  Options
	upstream upstream
	names    names
	servers  servers

	mutex   sync.Mutex
	relay   *relay // nil until it is needed
	closed  bool
	reached map[guard.Endpoint]bool
}

// New opens nothing, so a session with an open network pays nothing for it.
func New(options Options) *Router {
	return &Router{
		options: options, upstream: newUpstream(options.Environ),
		servers: servers{isInside: sandbox.Confines}, reached: map[guard.Endpoint]bool{},
	}
}

// Close ends the relay and its connections.
func (r *Router) Close() {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.closed = true
	if r.relay != nil {
		r.relay.close()
	}
}

// Admit lets the session reach a server that the launcher runs for it.
func (r *Router) Admit(server netip.AddrPort) { r.servers.admit(server) }

func (r *Router) network() *guard.Network { return &r.options.Policy().Network }

func (r *Router) intercepted() []guard.Endpoint {
	if r.options.Interceptor == nil {
		return nil
	}
	return r.options.Interceptor.Endpoints()
}

func (r *Router) startRelay() (started *relay, err error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.closed {
		return nil, net.ErrClosed
	}
	if r.relay == nil {
		r.relay, err = listenRelay(r.serve)
	}
	return r.relay, err
}

func (r *Router) isRelay(address netip.AddrPort) bool {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.relay != nil && r.relay.address(false) == address
}

// Watches implements callout.Handler.
func (r *Router) Watches() []callout.Watch {
	watches := []callout.Watch{{Ops: callout.Connect}}
	if r.network().Restricts(false) || len(r.intercepted()) > 0 {
		watches = append(watches, resolverWatches()...)
	}
	return watches
}

// Handle implements callout.Handler.
func (r *Router) Handle(call *callout.Call) callout.Answer {
	if call.Op != callout.Connect {
		return r.serveResolverFile(call)
	}
	c := &client{caller: guard.Caller{Agent: call.Agent, Exempt: call.Exempt}, explain: call.Explain}
	err := r.route(c, call.Connection.To)
	if err != nil {
		return refuse(err)
	}
	if c.service == direct {
		return callout.Answer{}
	}
	relay, err := r.startRelay()
	if err != nil {
		return refuse(err)
	}
	via := relay.address(call.Connection.To.Addr().Is6())
	if !via.IsValid() {
		return refuse(unix.ENETUNREACH)
	}
	if from := call.Connection.From; from.IsValid() {
		relay.expect(from, c)
	} else if relay.isFull() {
		return refuse(errTooMany(call.Connection.To))
	}
	return callout.Answer{Verdict: callout.Redirect, Via: via}
}

func refuse(err error) callout.Answer {
	answer := callout.Refusal(unix.EIO, "")
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		answer.Decision = refusal.Decision
	}
	errors.As(err, &answer.Errno)
	return answer
}

// A client is one connection from the session.
type client struct {
	caller  guard.Caller
	explain func(guard.Decision)
	service service
	to      guard.Endpoint // of a tunnel
}

// A service is what a connection gets.
type service int

const (
	direct service = iota // the address that it asked for
	tunnel
	proxy
	nameServer
)

// route chooses the client's service, or returns why it gets none.
func (r *Router) route(c *client, address netip.AddrPort) error {
	const dnsPort = 53
	restricted := r.network().Restricts(c.caller.Exempt)
	c.to = guard.EndpointAt(address)
	name := r.names.nameOf(address.Addr())
	isNamed := name != ""
	if isNamed {
		c.to = guard.Endpoint{Name: name, Port: address.Port()}
	}
	switch {
	case address.Port() == dnsPort && !isNamed && (restricted || address.Addr() == stubAddress) && !r.isListed(c):
		c.service = nameServer // any other would carry names out
		return nil
	case r.isRelay(address) || r.upstream.isAt(c.to) && (restricted || len(r.intercepted()) > 0):
		c.service = proxy
		return nil
	}
	isLocal, err := r.judgeHost(c.to, c.caller)
	if err != nil {
		return err
	}
	if isLocal && !isNamed {
		return r.judgeLocal(address, c.caller)
	}
	c.service = tunnel
	return nil
}

// isListed reports whether the user has allowed this very port, as they may a name server's.
func (r *Router) isListed(c *client) bool {
	network := r.network()
	return slices.ContainsFunc(slices.Concat(network.Allowed(), network.LocalPorts), func(h guard.HostRule) bool {
		return h.Port == c.to.Port && (h.Range.Contains(c.to.Addr) || h.Name == "localhost" && c.to.IsLoopback())
	})
}

// judgeHost refuses a host on another machine that the policy does not allow. It leaves this
// machine's own addresses to judgeLocal.
func (r *Router) judgeHost(to guard.Endpoint, caller guard.Caller) (isLocal bool, err error) {
	isLocal = to.IsLoopback()
	if to.Name == "" {
		isLocal, err = local.IsAddress(to.Addr)
	}
	if isLocal || err != nil {
		return isLocal, err
	}
	return false, refusalOf(r.network().DecideHost(to, caller))
}

// judgeLocal judges a connection by whoever listens at an address of this machine.
func (r *Router) judgeLocal(address netip.AddrPort, caller guard.Caller) error {
	server, err := r.servers.at(address)
	if err != nil {
		return err
	}
	network, to := r.network(), guard.EndpointAt(address)
	if r.upstream.isAt(to) && !network.Restricts(caller.Exempt) {
		return nil
	}
	return refusalOf(network.DecideServer(to, server, caller))
}

// A Refusal is the error of a connection that the policy does not allow.
type Refusal struct{ Decision guard.Decision }

func (e *Refusal) Error() string { return "the policy refuses connections to " + e.Decision.Path }

func refusalOf(decision guard.Decision) error {
	if decision.Allowed {
		return nil
	}
	return &Refusal{decision}
}

// refusalBecause is a refusal that no rule of the policy can lift.
func refusalBecause(to, why string) error {
	return &Refusal{guard.Decision{Op: guard.Reach, Path: to, Rule: guard.Rule{Effect: guard.Unjudged, Origin: guard.BuiltIn, Why: why}}}
}

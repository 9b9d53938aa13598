package guard

import (
	"net/netip"
	"slices"
)

// Network is the part of a policy that says where a session may connect.
type Network struct {
	// A host must be in Grants or else in every one of Lists, and not in Deny.
	Lists  []HostList
	Grants []HostRule
	Deny   []HostRule
	// LocalPorts are those of servers on this machine that may be reached though they run outside.
	LocalPorts []HostRule
	// Listen is empty if no policy sets it; see [Network.ListensOnLoopback].
	Listen Listen
}

// Listen says who can reach the servers that a session starts.
type Listen string

// The values of "network.listen".
const (
	ListenAny      Listen = "any"
	ListenLoopback Listen = "loopback"
)

// A HostRule is one entry, and where it came from.
type HostRule struct {
	HostPattern
	Rule Rule
}

// A HostList is an allow-list. Rule is what refuses the hosts that it leaves out.
type HostList struct {
	Rule  Rule
	Hosts []HostRule
	// CommandsOnly leaves out the callers that are exempt.
	CommandsOnly bool
}

// A Caller is who makes a connection.
type Caller struct {
	// Agent is set for that agent's own process.
	Agent string
	// Exempt is set, where a list is for commands only, for the agent and its MCP servers.
	Exempt bool
}

// RelayRange holds the addresses that stand for host names in a session.
var RelayRange = netip.PrefixFrom(netip.AddrFrom4([4]byte{127, 128, 0, 0}), 9)

// Restricts reports whether any host is closed to a caller.
func (n *Network) Restricts(exempt bool) bool {
	return len(n.Deny) > 0 || n.hasAllowList(exempt)
}

func (n *Network) hasAllowList(exempt bool) bool {
	allowed, _ := n.allows(exempt, HostRule.isEverything)
	return !allowed
}

// HasExemptions reports whether some list is for commands only.
func (n *Network) HasExemptions() bool {
	return slices.ContainsFunc(n.Lists, func(list HostList) bool { return list.CommandsOnly })
}

// ListensOnLoopback reports whether other machines are kept from a caller's servers.
func (n *Network) ListensOnLoopback(exempt bool) bool {
	return n.Listen == ListenLoopback || n.Listen == "" && n.hasAllowList(exempt)
}

// Allowed returns the entries of the grants and of every list.
func (n *Network) Allowed() []HostRule {
	allowed := slices.Clone(n.Grants)
	for _, list := range n.Lists {
		allowed = append(allowed, list.Hosts...)
	}
	return allowed
}

// allows returns whether a grant or every list has a wanted entry, and the deciding rule.
func (n *Network) allows(exempt bool, wanted func(HostRule) bool) (bool, Rule) {
	if i := slices.IndexFunc(n.Grants, wanted); i >= 0 {
		return true, n.Grants[i].Rule
	}
	rule := builtIn(Default, "the network is open")
	for _, list := range n.Lists {
		if list.CommandsOnly && exempt {
			continue
		}
		i := slices.IndexFunc(list.Hosts, wanted)
		if i < 0 {
			return false, list.Rule
		}
		rule = list.Hosts[i].Rule
	}
	return true, rule
}

// names is allows for what must be spelled out, so that having no list is not enough.
func (n *Network) names(exempt bool, wanted func(HostRule) bool) (bool, Rule) {
	allowed, rule := n.allows(exempt, wanted)
	return allowed && rule.Effect != Default, rule
}

func reaching(to Endpoint, allowed bool, rule Rule) Decision {
	return Decision{Allowed: allowed, Op: Reach, Path: to.String(), Rule: rule}
}

// DecideDenied applies only "network.deny".
func (n *Network) DecideDenied(to Endpoint) Decision {
	if i := slices.IndexFunc(n.Deny, func(h HostRule) bool { return h.matches(to) }); i >= 0 {
		return reaching(to, false, n.Deny[i].Rule)
	}
	return reaching(to, true, Rule{})
}

// DecideHost judges a host on another machine, as the caller named it. It resolves nothing: once a
// name is allowed, [Network.DecideAddress] judges each of its addresses.
func (n *Network) DecideHost(to Endpoint, caller Caller) Decision {
	if denied := n.DecideDenied(to); !denied.Allowed {
		return denied
	}
	allowed, rule := n.allows(caller.Exempt, func(h HostRule) bool { return h.matches(to) })
	if allowed && to.Name == "" {
		deniesName := slices.ContainsFunc(n.Deny, func(h HostRule) bool { return h.Name != "" && h.hasPort(to.Port) })
		if listed, _ := n.names(caller.Exempt, func(h HostRule) bool { return h.Range.IsValid() && h.matches(to) }); deniesName && !listed {
			return reaching(to, false, builtIn(Default, "a bare address could be that of a host which is denied by name").withID(AddressRule))
		}
		if address := n.DecideAddress(to, to.Addr, caller); !address.Allowed {
			return address
		}
	}
	return reaching(to, allowed, rule)
}

// TrustsName reports whether the user's own list has this exact name.
func (n *Network) TrustsName(to Endpoint) bool {
	return slices.ContainsFunc(n.Allowed(), func(h HostRule) bool { return h.Rule.Origin == Trusted && h.IsName() && h.matches(to) })
}

// DecideAddress judges an address of an allowed host. Whoever owns a name can point it anywhere.
func (n *Network) DecideAddress(host Endpoint, addr netip.Addr, caller Caller) Decision {
	to := EndpointAt(netip.AddrPortFrom(addr, host.Port))
	inner := Endpoint{Addr: embeddedIPv4(to.Addr), Port: to.Port}
	for _, form := range []Endpoint{to, inner} {
		if denied := n.DecideDenied(form); !denied.Allowed {
			return denied
		}
	}
	switch {
	case !n.Restricts(caller.Exempt):
	case isInfrastructure(inner.Addr):
		if named, _ := n.names(caller.Exempt, func(h HostRule) bool { return h.Range.IsSingleIP() && h.matches(to) }); !named {
			return reaching(to, false, builtIn(Default, "a link-local or metadata address must be listed itself").withID(AddressRule))
		}
	case isPrivate(inner.Addr):
		if allowed, _ := n.allows(caller.Exempt, func(h HostRule) bool { return h.matches(to) || h.IsName() && h.matches(host) }); !allowed {
			return reaching(host, false, builtIn(Default, "it leads to a private address, which a wildcard does not cover"))
		}
	}
	return reaching(host, true, Rule{})
}

func inRanges(addr netip.Addr, ranges ...string) bool {
	return slices.ContainsFunc(ranges, func(text string) bool { return netip.MustParsePrefix(text).Contains(addr) })
}

// isInfrastructure is true of the addresses at which clouds hand out a machine's credentials.
func isInfrastructure(addr netip.Addr) bool {
	return addr.IsLinkLocalUnicast() || inRanges(addr, "100.100.100.200/32", "168.63.129.16/32", "192.0.0.192/32", "fd00:ec2::/32", "fd20:ce::254/128")
}

func isPrivate(addr netip.Addr) bool {
	return addr.IsPrivate() || !addr.IsGlobalUnicast() || inRanges(addr, "100.64.0.0/10")
}

// embeddedIPv4 returns the address that a NAT64 gateway would go on to, or else addr.
func embeddedIPv4(addr netip.Addr) netip.Addr {
	if bytes := addr.As16(); inRanges(addr, "64:ff9b::/96") {
		return netip.AddrFrom4([4]byte(bytes[12:]))
	}
	return addr
}

// A Server is a kind of listener on this machine.
type Server uint8

// The kinds of server, from the most harmless.
const (
	InsideServer  Server = iota // the session's own
	ForeignServer               // another user's, or a container's
	UsersServer                 // the same user's, outside the session: it would act with all their rights
	SSHServer
)

// DecideServer judges a connection to a server on this machine.
func (n *Network) DecideServer(to Endpoint, server Server, caller Caller) Decision {
	if server == InsideServer {
		return reaching(to, true, builtIn(Default, "the session started this server"))
	}
	if denied := n.DecideDenied(to); !denied.Allowed {
		return denied
	}
	if i := slices.IndexFunc(n.LocalPorts, func(h HostRule) bool { return h.Port == to.Port }); i >= 0 {
		return reaching(to, true, n.LocalPorts[i].Rule)
	}
	literally := func(h HostRule) bool {
		return h.Rule.Origin == Trusted && h.hasPort(to.Port) && (h.Range.IsSingleIP() && h.matches(to) || h.Name == "localhost" && to.IsLoopback())
	}
	if named, rule := n.names(caller.Exempt, literally); named {
		return reaching(to, true, rule)
	}
	refusal := func(why string) Decision { return reaching(to, false, builtIn(Default, why).withID(LocalServerRule)) }
	switch {
	case caller.Agent != "":
		return reaching(to, true, builtIn(Default, "an agent's own process may reach local servers"))
	case server == SSHServer:
		return refusal("this machine's SSH server would run commands outside the session")
	case server == UsersServer:
		return refusal("its server runs outside the session, with all of the user's rights")
	case n.hasAllowList(caller.Exempt):
		return refusal("its server runs outside the session, where the allow-list does not hold")
	}
	return reaching(to, true, builtIn(Default, "another user or a container runs this server"))
}

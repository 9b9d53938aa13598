package guard

import (
	"fmt"
	"slices"
	"strconv"

	"ackit/guard/fsutil"
)

// Keys of the network's lists, as a Fix names them.
const (
	AllowHostsKey = "network.allow"
	LocalPortsKey = "network.localPorts"
)

// hostFix is Fix for a refused connection.
func (p *Policy) hostFix(decision Decision) Fix {
	rule := decision.Rule
	to, err := ParseEndpoint(decision.Path, 0)
	switch {
	case err != nil || rule.Effect == Unjudged:
		return Fix{Path: decision.Path}
	case rule.Effect == DenyHost:
		return Fix{Path: decision.Path, File: rule.Source, Key: "network.deny", Entry: rule.Entry, Remove: true}
	case rule.ID == LocalServerRule:
		port := strconv.Itoa(int(to.Port))
		return Fix{Flag: "--allow-port", Path: port, Key: LocalPortsKey, Entry: port, Risky: true}
	}
	fix := Fix{Flag: "--allow-host", Path: to.Entry(), Key: AllowHostsKey, Entry: to.Entry(), Risky: rule.ID == AddressRule}
	switch lists := p.Network.Lists; {
	case !p.Network.hasAllowList(false):
		return Fix{Path: decision.Path} // either change would close every other host
	case rule.Origin == Found:
		fix.Flag, fix.File = "", rule.Source // the flag would start a list of the user's own
	case lists[0].Rule.Origin == Found:
		fix.Flag, fix.File = "", lists[0].Rule.Source
	}
	return fix
}

// hostAdvice says exactly what the user would have to add.
func (p *Policy) hostAdvice(decision Decision) (lines []string) {
	switch fix := p.hostFix(decision); {
	case fix.Key == LocalPortsKey:
		lines = append(lines, fmt.Sprintf(`Start the server inside the session, or ask the user to launch with --allow-port %s, or to add `+
			`"network": {"localPorts": [%[1]s]} to ~/.config/ackit/config.json.`, fix.Entry))
	case fix.Key == AllowHostsKey && fix.File != "":
		lines = append(lines, fmt.Sprintf("If the work needs it, ask the user to add %q to %q in %s.", fix.Entry, fix.Key, p.Display(fix.File)))
	case fix.Key == AllowHostsKey:
		lines = append(lines, fmt.Sprintf("If the work needs it, ask the user to launch with --allow-host %s.", fix.Entry))
	case decision.Rule.ID == AddressRule:
		lines = append(lines, `Use the host's name, or ask the user to list the address in "network.allow", beside "*".`)
	}
	return lines
}

func (p *Policy) hostLimitReason(rule Rule) string {
	if rule.Origin == BuiltIn {
		return rule.Why
	}
	return fmt.Sprintf("not in the allow-list (%s)", p.Display(rule.Where()))
}

// Lacks names a restriction of another policy's that this one does not have, or is empty.
func (n *Network) Lacks(other *Network) string {
	lists := func(rules []HostRule, wanted HostRule) bool {
		return slices.ContainsFunc(rules, func(h HostRule) bool { return h.Rule.Entry == wanted.Rule.Entry || h.isEverything() })
	}
	for _, denied := range other.Deny {
		if !lists(n.Deny, denied) {
			return "the denial of " + denied.String()
		}
	}
	for _, list := range other.Lists {
		allowed := slices.Concat(list.Hosts, other.Grants)
		fromSameFile := list.Rule.Line > 0 && slices.ContainsFunc(n.Lists, func(own HostList) bool { return own.Rule == list.Rule })
		switch {
		case fromSameFile || slices.ContainsFunc(allowed, HostRule.isEverything):
		case list.CommandsOnly && !n.hasAllowList(false):
			return "keeping the agent's commands off the network (--allow-host '*' does without)"
		case list.CommandsOnly:
		case !n.hasAllowList(true) || slices.ContainsFunc(n.Allowed(), func(h HostRule) bool { return !lists(allowed, h) }):
			return "the allow-list of " + fsutil.Printable(list.Rule.Where())
		}
	}
	if other.Listen == ListenLoopback && !n.ListensOnLoopback(false) {
		return `"listen": "loopback"`
	}
	return ""
}

// StillRefuses reports whether the policy would again refuse a connection that was logged.
func (n *Network) StillRefuses(endpoint string, rule Rule, fix Fix) bool {
	to, err := ParseEndpoint(endpoint, 0)
	switch {
	case err != nil:
		return false
	case fix.Key == LocalPortsKey:
		return !n.DecideServer(to, UsersServer, Caller{}).Allowed
	case rule.Effect == Default: // its address needed an exact entry
		return !slices.ContainsFunc(n.Allowed(), func(h HostRule) bool { return (h.IsName() || h.Range.IsSingleIP()) && h.matches(to) })
	}
	return !n.DecideHost(to, Caller{}).Allowed
}

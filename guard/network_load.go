package guard

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tailscale/hujson"
)

const maxHostEntries = 10_000

// AgentPreset stands for the hosts that the launched agents need.
const AgentPreset = "agent"

var presetNames = []string{"@" + AgentPreset, "@github", "@npm", "@pip", "@go", "@cargo", "@gem", "@maven"}

func checkPreset(entry string) error {
	if slices.Contains(presetNames, entry) {
		return nil
	}
	return fmt.Errorf("is not a preset; %s", suggest(entry, presetNames))
}

// networkKeys are a document's "network".
type networkKeys struct {
	allow, deny, localPorts []text
	allowKey                *position // nil if the key is absent, which differs from an empty list
	listen                  text
}

func (d *decoder) network(value hujson.Value) (keys networkKeys) {
	d.object(value, fields{
		"allow":  func(v hujson.Value) { keys.allow, keys.allowKey = d.texts(v), new(d.position(v)) },
		"deny":   into(&keys.deny, d.texts),
		"listen": into(&keys.listen, d.oneOf(string(ListenLoopback), string(ListenAny))),
		"localPorts": func(v hujson.Value) {
			for _, port := range d.list(v) {
				keys.localPorts = append(keys.localPorts, text{strconv.Itoa(d.integer(port, math.MaxUint16)), d.position(port)})
			}
		},
	})
	return keys
}

// networkSources is what the loader has seen of the allow-lists, which it joins at the end.
type networkSources struct {
	// trusted is the one list that the user's file, a named policy and --allow-host make together.
	trusted *HostList
	// added is set if there are grants that only add to a list, should there be one.
	added *Rule
	// inFile is set if a trusted file has a list.
	inFile bool
	// anyByFound is set if only a project's policy opens its servers to other machines.
	anyByFound bool
	entries    int
}

func (l *loader) mergeNetwork(from source, keys networkKeys) {
	if len(keys.localPorts) > 0 && from.origin != Trusted {
		l.fail(keys.localPorts[0].position, "a project's policy can't open local ports; use --allow-port %s, or name this file with --policy if you trust it", keys.localPorts[0].value)
	}
	l.addLocalPorts(from, keys.localPorts)
	l.Network.Deny = append(l.Network.Deny, l.hostRules(from, DenyHost, keys.deny)...)
	if listen := Listen(keys.listen.value); listen != "" {
		l.hosts.anyByFound = from.origin == Found && (l.Network.Listen == "" || l.hosts.anyByFound)
		l.Network.Listen = strictest(l.Network.Listen, listen, "", ListenAny, ListenLoopback)
	}
	if keys.allowKey == nil {
		return
	}
	list := HostList{Rule: Rule{Effect: HostLimit, Origin: from.origin, Source: from.name, Line: keys.allowKey.line}, Hosts: l.hostRules(from, AllowHost, keys.allow)}
	switch {
	case from.origin != Trusted:
		l.Network.Lists = append(l.Network.Lists, list)
	case l.hosts.trusted == nil:
		l.hosts.trusted, l.hosts.inFile = &list, true
	default:
		l.hosts.trusted.Hosts = append(l.hosts.trusted.Hosts, list.Hosts...)
	}
}

// mergeProjectHosts takes the user's lasting grants for this workspace out of keys.
func (l *loader) mergeProjectHosts(from source, keys *networkKeys) {
	if keys.allowKey != nil && len(keys.allow) > 0 {
		l.hosts.added = &Rule{Effect: HostLimit, Origin: Trusted, Source: from.name, Line: keys.allowKey.line}
		l.Network.Grants = append(l.Network.Grants, l.hostRules(from, AllowHost, keys.allow)...)
		keys.allow, keys.allowKey = nil, nil
	}
}

func (l *loader) mergeNetworkFlags(flags Flags) {
	given := func(flag string, values []string) (source, []text) {
		entries := make([]text, len(values))
		for i, value := range values {
			entries[i] = text{value, position{file: flag}}
		}
		return source{name: flag, origin: Trusted}, entries
	}
	l.addLocalPorts(given("--allow-port", flags.AllowPort))
	from, entries := given("--deny-host", flags.DenyHost)
	l.Network.Deny = append(l.Network.Deny, l.hostRules(from, DenyHost, entries)...)
	from, entries = given("--allow-host", slices.Concat(flags.AllowHost, flags.AddHost))
	l.Network.Grants = append(l.Network.Grants, l.hostRules(from, AllowHost, entries)...)
	if len(flags.AllowHost) > 0 && l.hosts.trusted == nil {
		l.hosts.trusted = &HostList{Rule: Rule{Effect: HostLimit, Origin: Trusted, Source: from.name}}
	}
}

// finishNetwork puts the user's own list before those of found files, which can then only narrow it.
func (l *loader) finishNetwork(agents []Agent) {
	n, own := &l.Network, l.hosts.trusted
	if own == nil && len(n.Lists) == 0 && l.hosts.added != nil {
		own = &HostList{Rule: *l.hosts.added}
	}
	// A list that speaks of the agent is meant for it too. Any other grant is for its commands.
	forAll := l.hosts.inFile || own != nil && slices.ContainsFunc(n.Grants, func(h HostRule) bool { return h.Preset == AgentPreset })
	if i := slices.IndexFunc(agents, func(a Agent) bool { return a.Launched && a.OfflineCommands }); i >= 0 && !forAll {
		rule := builtIn(HostLimit, agents[i].Name+"'s commands stay off the network, as they would in its own sandbox")
		own = &HostList{Rule: rule, CommandsOnly: true}
	}
	if own != nil {
		l.warnOfUnmetHosts(own)
		n.Lists = slices.Insert(n.Lists, 0, *own)
		if l.hosts.anyByFound && n.Listen == ListenAny {
			n.Listen = ""
		}
	}
	if n.Restricts(false) {
		// These would look up any name, and so carry data out.
		l.Rules = slices.DeleteFunc(l.Rules, func(rule Rule) bool { return rule.ID == HostLookupRule })
	}
}

// warnOfUnmetHosts names the entries of found files that the user's own list does not plainly have.
func (l *loader) warnOfUnmetHosts(own *HostList) {
	allowed := slices.Concat(own.Hosts, l.Network.Grants)
	for _, list := range l.Network.Lists {
		var unmet []string
		for _, wanted := range list.Hosts {
			sample := Endpoint{Name: wanted.Name, Addr: wanted.Range.Addr(), Port: cmp.Or(wanted.Port, 443)}
			isForAgent := own.CommandsOnly && wanted.Preset == AgentPreset
			if !isForAgent && !slices.ContainsFunc(allowed, func(h HostRule) bool { return h.HostPattern == wanted.HostPattern || h.matches(sample) }) {
				unmet = append(unmet, wanted.String())
			}
		}
		if len(unmet) > 0 {
			l.Warnings = append(l.Warnings, fmt.Sprintf("%s can only narrow what you allow; to open its hosts, pass --allow-host for each of %.300s",
				l.Display(list.Rule.Where()), strings.Join(unmet, ", ")))
		}
	}
}

func (l *loader) hostRules(from source, effect Effect, entries []text) (rules []HostRule) {
	for _, entry := range entries {
		if l.hosts.entries++; l.hosts.entries > maxHostEntries {
			l.fail(entry.position, "policies may hold at most %d hosts in all; cover many with a wildcard or a range", maxHostEntries)
			return nil
		}
		pattern, err := ParseHostPattern(entry.value)
		if err != nil {
			l.fail(entry.position, "%.200q %v", entry.value, err)
		}
		pattern.AnyPort = pattern.AnyPort || effect == DenyHost && pattern.Port == 0
		rules = append(rules, HostRule{pattern, Rule{Effect: effect, Origin: from.origin, Source: from.name, Line: entry.line, Entry: entry.value}})
	}
	return rules
}

func (l *loader) addLocalPorts(from source, entries []text) {
	for _, entry := range entries {
		port, err := parsePort(entry.value)
		if err != nil {
			l.fail(entry.position, "%.200q is not a port; give one number from 1 to 65535", entry.value)
		}
		rule := Rule{Effect: LocalPort, Origin: from.origin, Source: from.name, Line: entry.line, Entry: entry.value}
		l.Network.LocalPorts = append(l.Network.LocalPorts, HostRule{HostPattern{Name: "localhost", Port: port}, rule})
	}
}

// Presets returns the names of the presets that the policy uses and that have yet to be filled in.
func (n *Network) Presets() (names []string) {
	for _, h := range slices.Concat(n.Allowed(), n.Deny) {
		if h.Preset != "" && !slices.Contains(names, h.Preset) {
			names = append(names, h.Preset)
		}
	}
	return names
}

// WithPresets returns a copy in which each of those presets is replaced by its hosts.
func (n Network) WithPresets(presets map[string][]HostPattern) Network {
	fill := func(rules []HostRule) (filled []HostRule) {
		for _, h := range rules {
			patterns, found := presets[h.Preset]
			if !found {
				filled = append(filled, h)
			}
			for _, pattern := range patterns {
				pattern.AnyPort = pattern.AnyPort || h.AnyPort
				filled = append(filled, HostRule{pattern, h.Rule})
			}
		}
		return filled
	}
	n.Grants, n.Deny, n.Lists = fill(n.Grants), fill(n.Deny), slices.Clone(n.Lists)
	for i := range n.Lists {
		n.Lists[i].Hosts = fill(n.Lists[i].Hosts)
	}
	return n
}

// WithLocalPort returns a copy in which a port is open because the user's settings name it.
func (n Network) WithLocalPort(port uint16, why string) Network {
	rule := builtIn(LocalPort, why)
	rule.Entry = strconv.Itoa(int(port))
	n.LocalPorts = append(slices.Clip(n.LocalPorts), HostRule{HostPattern{Name: "localhost", Port: port}, rule})
	return n
}

// String is the pattern as an entry.
func (h HostPattern) String() string {
	host := cmp.Or(h.Name, h.Range.String())
	switch {
	case h.Preset != "":
		return "@" + h.Preset
	case h.Range.IsSingleIP():
		host = h.Range.Addr().String()
	}
	if h.isEverything() || !h.AnyPort && h.Port == 0 {
		return host
	}
	if h.Range.Addr().Is6() {
		host = "[" + host + "]"
	}
	if h.AnyPort {
		return host + ":*"
	}
	return fmt.Sprint(host, ":", h.Port)
}

package doctor

import "ackit/guard"

// Network is the network's part of a Plan.
type Network struct {
	// Restricted is set if some host is closed. With CommandsOnly, the agent and its MCP servers are
	// free of the first of Lists.
	Restricted   bool `json:"restricted"`
	CommandsOnly bool `json:"commandsOnly,omitempty"`
	// A host must be in Grants or in every one of Lists, and not in Deny.
	Lists      []HostList   `json:"lists"`
	Grants     []Host       `json:"grants"`
	Deny       []Host       `json:"deny"`
	LocalPorts []Port       `json:"localPorts"`
	Listen     guard.Listen `json:"listen"`
}

// A HostList is an allow-list, and Rule says whose.
type HostList struct {
	Rule  guard.Rule `json:"rule"`
	Hosts []Host     `json:"hosts"`
}

// A Host is an entry, or one of a preset's hosts.
type Host struct {
	Host string     `json:"host"`
	Rule guard.Rule `json:"rule"`
}

// A Port is that of an outside server which may be reached.
type Port struct {
	Port uint16     `json:"port"`
	Rule guard.Rule `json:"rule"`
}

func networkOf(network *guard.Network) Network {
	report := Network{
		Restricted: network.Restricts(false), CommandsOnly: network.HasExemptions(), Listen: guard.ListenAny,
		Lists: []HostList{}, Grants: hostsOf(network.Grants), Deny: hostsOf(network.Deny), LocalPorts: []Port{},
	}
	if network.ListensOnLoopback(false) {
		report.Listen = guard.ListenLoopback
	}
	for _, list := range network.Lists {
		report.Lists = append(report.Lists, HostList{list.Rule, hostsOf(list.Hosts)})
	}
	for _, port := range network.LocalPorts {
		report.LocalPorts = append(report.LocalPorts, Port{port.Port, port.Rule})
	}
	return report
}

func hostsOf(rules []guard.HostRule) []Host {
	hosts := []Host{}
	for _, rule := range rules {
		hosts = append(hosts, Host{rule.String(), rule.Rule})
	}
	return hosts
}

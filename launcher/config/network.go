package config

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"ackit/guard"
	"ackit/integrations"
	"ackit/integrations/hosts"
)

var githubHosts = []string{"github.com", "api.github.com", "codeload.github.com", "uploads.github.com", "lfs.github.com", "*.githubusercontent.com"}

// withNetwork fills in the presets that take no program to find out, and opens the local ports
// that the user's model and MCP settings name.
func withNetwork(policy *guard.Policy, launches []*integrations.Launch) *guard.Policy {
	network, warnings := policy.Network, slices.Clip(policy.Warnings)
	if len(launches) == 0 {
		launches = []*integrations.Launch{{Host: &integrations.Host{}}} // any program may use a local model
	}
	usesAgent := slices.Contains(network.Presets(), guard.AgentPreset)
	presets := map[string][]guard.HostPattern{"github": patterns(githubHosts), guard.AgentPreset: nil}
	for _, launch := range launches {
		reader := &integrations.Launch{Host: launch.Host, Program: launch.Program, Args: launch.Args, Env: os.Environ(), Policy: policy}
		for _, port := range hosts.LocalPorts(reader) {
			network = network.WithLocalPort(port, "your model or MCP settings name it")
		}
		if !usesAgent {
			warnings = append(warnings, unreachableService(reader)...)
			continue
		}
		needed := patterns(hosts.NeededHosts(reader))
		presets[guard.AgentPreset] = append(presets[guard.AgentPreset], needed...)
		if len(needed) == 0 && launch.Host.Name != "" {
			warnings = append(warnings, fmt.Sprintf("@agent knows no host for %s; allow its provider's with --allow-host", launch.Host.Title))
		}
	}
	if len(network.LocalPorts) == 0 && len(network.Presets()) == 0 && len(warnings) == len(policy.Warnings) {
		return policy
	}
	return policy.Derive(func(p *guard.Policy) { p.Network, p.Warnings = network.WithPresets(presets), warnings })
}

// unreachableService warns if the allow-list has none of the hosts that an agent needs.
func unreachableService(l *integrations.Launch) (warnings []string) {
	network := &l.Policy.Network
	if !network.Restricts(true) {
		return nil
	}
	needed := slices.DeleteFunc(patterns(hosts.NeededHosts(l)), func(h guard.HostPattern) bool { return !h.IsName() })
	if len(needed) == 0 || slices.ContainsFunc(needed, func(h guard.HostPattern) bool {
		return network.DecideHost(guard.Endpoint{Name: h.Name, Port: cmp.Or(h.Port, 443)}, guard.Caller{Exempt: true}).Allowed
	}) {
		return nil
	}
	return []string{fmt.Sprintf(`%s can't reach %s; add "@agent" to the allow-list, unless its model runs elsewhere`, l.Host.Title, needed[0])}
}

// patterns leaves out what is no host, as a setting may hold.
func patterns(entries []string) (all []guard.HostPattern) {
	for _, entry := range entries {
		if pattern, err := guard.ParseHostPattern(entry); err == nil && !strings.HasPrefix(entry, "@") && !slices.Contains(all, pattern) {
			all = append(all, pattern)
		}
	}
	return all
}

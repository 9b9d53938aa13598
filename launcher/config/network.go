package config

import (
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
			continue
		}
		needed := patterns(hosts.NeededHosts(reader))
		presets[guard.AgentPreset] = append(presets[guard.AgentPreset], needed...)
		if len(needed) == 0 && launch.Host.Name != "" {
			warnings = append(warnings, fmt.Sprintf("@agent knows no host for %s; allow its provider's with --allow-host", launch.Host.Title))
		}
	}
	if len(network.LocalPorts) == 0 && len(network.Presets()) == 0 {
		return policy
	}
	return policy.Derive(func(p *guard.Policy) { p.Network, p.Warnings = network.WithPresets(presets), warnings })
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

package main

import (
	"fmt"
	"strings"

	"ackit/guard"
	"ackit/launcher/doctor"
	"ackit/sandbox"
)

func networkSummary(report doctor.Plan) string {
	network := report.Network
	summary := "every other machine can be reached"
	switch {
	case network.Restricted && network.CommandsOnly:
		summary = "the agent's commands can reach only the hosts below, if any"
	case network.Restricted:
		summary = "restricted to what is listed below"
	}
	if report.Mode != sandbox.Landlock {
		summary += "; your servers outside the session are closed"
	}
	if network.Listen == guard.ListenLoopback {
		summary += "; its own servers answer this machine only"
	}
	return summary
}

func portsOf(network doctor.Network) (ports []string) {
	for _, port := range network.LocalPorts {
		ports = append(ports, fmt.Sprint(port.Port))
	}
	return ports
}

func printHosts(out printer, policy *guard.Policy, network doctor.Network) {
	lines := func(hosts []doctor.Host) (lines []string) {
		for _, host := range hosts {
			where := policy.Display(host.Rule.Where())
			if strings.HasPrefix(host.Rule.Entry, "@") {
				where = host.Rule.Entry + ", " + where
			}
			lines = append(lines, fmt.Sprintf("%-32s %s", host.Host, out.dim(where)))
		}
		return lines
	}
	for i, list := range network.Lists {
		hosts, heading := lines(list.Hosts), "Allowed hosts"
		if i > 0 {
			heading = "Of those, only these"
		}
		if len(hosts) == 0 && len(network.Grants) == 0 {
			hosts = []string{"none: " + policy.Reason(guard.Decision{Rule: list.Rule})}
		}
		out.list(heading, hosts)
	}
	out.list("Hosts allowed whatever the lists say", lines(network.Grants))
	out.list("Denied hosts", lines(network.Deny))
}

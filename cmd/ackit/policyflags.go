package main

import (
	"github.com/spf13/cobra"

	"ackit/guard"
	"ackit/integrations/hosts"
	"ackit/launcher/config"
)

// addLocationFlags gives cmd --policy and --workspace.
func addLocationFlags(cmd *cobra.Command) *config.Options {
	f := new(config.Options)
	cmd.Flags().StringVar(&f.PolicyFile, "policy", "", "also apply the trusted policy `FILE` (default $"+guard.PolicyVariable+")")
	cmd.Flags().StringVar(&f.Workspace, "workspace", "", "use `DIR` as the workspace (default: the git top level)")
	_ = cmd.MarkFlagFilename("policy", "json")
	_ = cmd.MarkFlagDirname("workspace")
	return f
}

// addPolicyFlags gives cmd every flag that shapes a launch's policy.
func addPolicyFlags(cmd *cobra.Command) *config.Options {
	f, flags := addLocationFlags(cmd), cmd.Flags()
	flags.StringArrayVar(&f.Rules.DenyRead, "deny-read", nil, "guard `PATH`, which may be a glob (repeatable)")
	flags.StringArrayVar(&f.Rules.Mask, "mask", nil, "show `PATH` only with its secrets replaced (repeatable)")
	flags.StringArrayVar(&f.Rules.AllowRead, "allow-read", nil, "lift the guard or mask on `PATH` (repeatable)")
	flags.StringArrayVar(&f.Rules.Write, "write", nil, "make `PATH` writable (repeatable)")
	flags.StringArrayVar(&f.Rules.ReadOnly, "read-only", nil, "make `PATH` unchangeable (repeatable)")
	flags.StringArrayVar(&f.Rules.AllowSocket, "allow-socket", nil, "allow the outside Unix socket at `PATH` (repeatable)")
	flags.StringArrayVar(&f.Rules.AllowEnv, "allow-env", nil, "pass on the withheld variable `NAME`, which may be a pattern (repeatable)")
	flags.StringArrayVar(&f.Rules.AllowHost, "allow-host", nil, "allow `HOST[:PORT]` or a preset such as @agent, and close the rest of the network (repeatable)")
	flags.StringArrayVar(&f.Rules.DenyHost, "deny-host", nil, "refuse connections to `HOST[:PORT]` (repeatable)")
	flags.StringArrayVar(&f.Rules.AllowPort, "allow-port", nil, "allow the server that runs outside on local port `N` (repeatable)")
	flags.StringArrayVar(&f.Rules.Login, "login", nil, "let the session use, but not read, the login `NAME`: github, npm or ssh (repeatable)")
	flags.StringArrayVar(&f.Agents, "agent", nil, "prepare for `HOST` too, for an agent that the command starts (repeatable)")
	_ = cmd.RegisterFlagCompletionFunc("agent", cobra.FixedCompletions(hosts.Names(), cobra.ShellCompDirectiveNoFileComp))
	return f
}

// Package config builds the policy of a launch. Every command that asks about the policy gets it
// from here, so `check`, `plan`, `doctor`, the hooks and `mcp` see the rules that `run` enforces.
package config

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"

	"ackit/guard"
	"ackit/guard/fsutil"
	"ackit/integrations"
	"ackit/integrations/hosts"
	"ackit/launcher/control"
	"ackit/lifecycle/session"
)

// Options choose and adjust the policy. The zero value finds the working directory's.
type Options struct {
	// Dir stands for the working directory, if it is set.
	Dir                   string
	PolicyFile, Workspace string
	Rules                 guard.Flags
	// Command is what would be launched, and Agents are the hosts named with --agent.
	Command, Agents []string

	// Only a launch has these. See [guard.Options] for the first two.
	Session string
	Outputs []string
	Trace   string // the file of --trace
}

// A Config is a policy, and what was read to build it. Nothing changes the policy afterwards.
type Config struct {
	Policy *guard.Policy
	// Sources are the files that declare context blocks.
	Sources *session.Sources
	// Hosts are the agent that the command starts, if any, and then those named with --agent.
	Hosts []*integrations.Launch
}

// Build reads the policy files, and adds the rules that follow from the launch. It creates nothing.
func (o Options) Build() (*Config, error) {
	launches, err := o.launches()
	if err != nil {
		return nil, err
	}
	policy, err := guard.Load(o.guardOptions(launches))
	if err != nil {
		return nil, err
	}
	policy = withNetwork(policy, launches)
	if o.Session != "" {
		if policy, err = WithRegistries(policy); err != nil {
			return nil, err
		}
	}
	sources := session.ReadSources(policy, hosts.InstructionFiles())
	if len(sources.Declaring) > 0 {
		policy = policy.WithControlFiles("it declares context blocks", sources.Declaring...)
	}
	if o.Trace != "" {
		trace, err := filepath.Abs(o.Trace)
		if err != nil {
			return nil, err
		}
		policy = policy.WithControlFiles("it is the gateway's trace", trace)
	}
	return &Config{Policy: policy, Sources: sources, Hosts: launches}, nil
}

// Policy is Build, for a caller that needs only the policy.
func (o Options) Policy() (*guard.Policy, error) {
	config, err := o.Build()
	if err != nil {
		return nil, err
	}
	return config.Policy, nil
}

// InForce is Policy, but inside a session it returns that session's, unless an option is set.
func (o Options) InForce(ctx context.Context) (*guard.Policy, error) {
	if o.IsZero() {
		if outer, err := control.Enclosing(ctx); err == nil {
			return outer.Policy, nil
		}
	}
	return o.Policy()
}

// IgnoringFaults is InForce for a command that mainly needs to find the workspace. If a policy file
// is invalid, it returns the built-in rules alone.
func (o Options) IgnoringFaults(ctx context.Context) (*guard.Policy, error) {
	policy, err := o.InForce(ctx)
	if _, invalid := errors.AsType[*guard.PolicyError](err); !invalid {
		return policy, err
	}
	options := o.guardOptions(nil)
	options.NoFiles = true
	return guard.Load(options)
}

// Pinned returns options that build the same policy from any directory, and in any process.
func (o Options) Pinned() Options {
	o.Dir, _ = filepath.Abs(o.Dir) // a launch has got past this
	o.PolicyFile = cmp.Or(o.PolicyFile, os.Getenv(guard.PolicyVariable))
	return o
}

// WithAllowances adds the user's grants to a launch's policy, and fills in the presets among them.
func WithAllowances(policy *guard.Policy, launches []*integrations.Launch, allowances []guard.Allowance) (*guard.Policy, error) {
	policy, err := policy.WithAllowances(allowances)
	if err != nil || len(policy.Network.Presets()) == 0 {
		return policy, err
	}
	return WithRegistries(withNetwork(policy, launches))
}

// IsZero reports whether no option is set.
func (o Options) IsZero() bool { return reflect.ValueOf(o).IsZero() }

func (o Options) guardOptions(launches []*integrations.Launch) guard.Options {
	environ := os.Environ()
	return guard.Options{
		Dir: o.Dir, Workspace: o.Workspace, PolicyFile: o.PolicyFile, Environ: environ, Flags: o.Rules,
		Agents: hosts.Agents(environ, launches...), Session: o.Session, Outputs: o.Outputs,
		Enclosed: o.Session == "" && fsutil.IsDir(os.Getenv(control.SessionVariable)),
	}
}

func (o Options) launches() (launches []*integrations.Launch, err error) {
	if host, args := hosts.Recognise(o.Command); host != nil {
		launches = append(launches, &integrations.Launch{Host: host, Program: o.Command[:args:args], Args: o.Command[args:]})
	}
	for _, name := range o.Agents {
		host, err := hosts.Lookup(name)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(launches, func(launch *integrations.Launch) bool { return launch.Host == host }) {
			launches = append(launches, &integrations.Launch{Host: host})
		}
	}
	return launches, nil
}

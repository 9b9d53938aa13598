package launcher

import (
	"errors"
	"time"

	"ackit/internal/hint"
	"ackit/launcher/config"
	"ackit/sandbox"
)

// Options describe a launch. The command gets this process's environment and standard streams.
type Options struct {
	// Config holds the command, and the flags that shape the policy.
	Config config.Options
	Mode   sandbox.Mode

	NoHooks, NoRecord, Strict, Gateway bool

	// Print shows the user one message. It is never called while the command runs.
	Print func(text string)
	// Quiet leaves out all messages but those about weakened protection.
	Quiet bool
	// Attended is set if the messages go to a terminal.
	Attended bool
}

// ContainerOptions are what `ackit entrypoint` adds to [Options].
type ContainerOptions struct {
	User        *string // nil keeps the present one
	StopTimeout time.Duration
}

// check refuses flags that contradict each other, or that only the outermost launch can honour.
func (o Options) check(isNested, hasAgent bool) error {
	switch {
	case o.Strict && !hasAgent:
		return hint.Add(errors.New("--strict needs an agent that ackit knows, and this command is none"), "run the agent itself, or leave out --strict")
	case o.Strict && o.NoHooks:
		return hint.Add(errors.New("--strict is held through hooks"), "leave out --no-hooks")
	case o.Strict && isNested:
		return hint.Add(errors.New("--strict can't be added inside another session"), "start the agent from outside")
	case o.Config.Trace != "" && !o.Gateway:
		return hint.Add(errors.New("--trace records what passes through the gateway"), "add --gateway")
	case o.Gateway && isNested:
		return hint.Add(errors.New("--gateway can't be added inside another session"), "give it to the outer `ackit run`, with --agent")
	}
	return nil
}

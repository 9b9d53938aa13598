package sandbox

import (
	"errors"
	"fmt"
	"sync"

	"ackit/guard"
)

// A Plan is how one policy will be enforced on this kernel.
type Plan struct {
	Policy  *guard.Policy
	Mode    Mode // never Auto
	Support Support
	// Fallback says why Auto could not choose Full. The user must be shown it, with Limits.
	Fallback string
	// Limits are what this mode can't enforce on this kernel, a sentence each.
	Limits []string

	// siblings walks the workspace, which only Landlock mode needs.
	siblings func() *siblingGrants
}

// NewPlan probes the kernel, and fails if it can't give the mode. It changes nothing.
func NewPlan(policy *guard.Policy, mode Mode) (*Plan, error) {
	support := Probe()
	if support.LandlockABI > 0 && mode != Seccomp {
		if err := probeGrants(projectRoots(policy)); err != nil {
			support.LandlockABI, support.LandlockProblem = 0, err.Error()
		}
	}
	return planFor(policy, mode, support)
}

func planFor(policy *guard.Policy, mode Mode, support Support) (*Plan, error) {
	if _, err := ParseMode(string(mode)); err != nil {
		return nil, err
	}
	plan := &Plan{Policy: policy, Mode: mode, Support: support}
	noLandlock, noSupervisor := support.LandlockProblem, support.SupervisorProblem
	switch {
	case noLandlock != "" && noSupervisor != "":
		return nil, errors.New("nothing can enforce a policy here: " + noLandlock + ". And " + noSupervisor)
	case mode.usesLandlock() && noLandlock != "":
		return nil, fmt.Errorf("mode %s is unavailable: %s. Or use --mode seccomp", mode, noLandlock)
	case mode.supervised() && noSupervisor != "":
		return nil, fmt.Errorf("mode %s is unavailable: %s. Or use --mode landlock", mode, noSupervisor)
	case mode != Auto:
	case noLandlock != "":
		plan.Mode, plan.Fallback = Seccomp, noLandlock
	case noSupervisor != "":
		plan.Mode, plan.Fallback = Landlock, noSupervisor
	default:
		plan.Mode = Full
	}
	if err := plan.checkNetwork(); err != nil {
		return nil, err
	}
	plan.Limits = plan.limits()
	plan.siblings = sync.OnceValue(func() *siblingGrants { return grantSiblings(policy, plan.abi()) })
	return plan, nil
}

// checkNetwork refuses the network rules that Landlock, which knows only ports, can't keep.
func (p *Plan) checkNetwork() error {
	network, because := &p.Policy.Network, ""
	if p.Fallback != "" {
		because = ", the only one here (" + p.Fallback + "),"
	}
	switch {
	case p.Mode != Landlock:
	case network.Restricts(true) || network.ListensOnLoopback(true):
		return fmt.Errorf(`mode landlock%s can't restrict the network; use mode full or seccomp, or leave out "network.allow", "deny" and "listen" and their flags`, because)
	case network.Restricts(false):
		return fmt.Errorf("mode landlock%s can't keep the agent's commands off the network, as its own sandbox would; use mode full or seccomp, or open the network with --allow-host '*'", because)
	}
	return nil
}

// Frozen lists the writable directories in which Landlock mode lets no entry be created, replaced
// or removed, because something protected lies beneath them. It walks the workspace.
func (p *Plan) Frozen() []string {
	if p.Mode != Landlock {
		return nil
	}
	return p.siblings().frozen
}

// abi is the Landlock ABI in use.
func (p *Plan) abi() int {
	if !p.Mode.usesLandlock() {
		return 0
	}
	return p.Support.LandlockABI
}

func (p *Plan) limits() (limits []string) {
	abi, supervised, alone := p.abi(), p.Mode.supervised(), p.Mode == Landlock
	for _, limit := range []struct {
		applies bool
		text    string
	}{
		{p.Mode == Seccomp, "No Landlock wall stands behind the supervisor."},
		{p.Mode == Full && abi < abiRefer, "Landlock ABI 1 would stop renames between directories, so it walls in the command but not the supervisor."},
		{alone, "Directories above a protected path are frozen: no entry can be created, replaced or removed in them."},
		{alone, "So are /tmp and /var/tmp, which hold other sessions' files. Programs must use $TMPDIR."},
		{alone, "A file that appears after launch, and that only a pattern or a new marker protects, is not protected."},
		{alone, "Masked files can't be read at all, so a tool whose settings file holds a login goes without its settings."},
		{alone, "Every server on this machine can be reached over TCP, also your own and SSH, which act outside the sandbox."},
		{alone, "Your other terminals can be opened."},
		{alone, "Refusals are not explained or logged, and the names in a guarded directory can be listed."},
		{alone, "Modes, owners, times and extended attributes can be changed outside the write roots."},
		{alone, "An agent can't save the settings that only its own process may rewrite."},
		{alone && abi < abiRefer, "Renames and links between directories fail (Landlock ABI 1)."},
		{alone && abi < abiTruncate, "truncate(2) is refused everywhere, because Landlock before ABI 3 can't confine it."},
		{alone && abi < abiUnixSockets, "Unix sockets served from outside can be reached (that needs Landlock ABI 9)."},
		{abi < abiScopes, "The command can signal your other processes (that needs Landlock ABI 6)."},
		{supervised && abi < abiUnixSockets, "Datagrams can be sent to Unix sockets outside (that needs Landlock ABI 9)."},
		{abi >= abiTCP && supervised && abi < abiUnixSockets && !p.Support.BorrowsDescriptors, "Without pidfd_getfd, refusing outside Unix sockets is best effort: a deliberate race can get past it."},
		{abi >= abiTCP && supervised && !p.Support.BorrowsDescriptors, "Without pidfd_getfd, the check on where a Unix socket is created is best effort."},
		{
			supervised && !p.Support.BorrowsDescriptors && p.Policy.Network.Listen == guard.ListenLoopback && !p.Policy.Network.Restricts(true),
			"Without pidfd_getfd or an allow-list, keeping servers on loopback is best effort.",
		},
		{supervised && !p.Support.KillableWait, "Without WAIT_KILLABLE_RECV (Linux 5.19), a signal can, rarely, make a finished call report EEXIST or ENOENT."},
	} {
		if limit.applies {
			limits = append(limits, limit.text)
		}
	}
	return limits
}

// projectRoots are the workspace and the places that the user made writable.
func projectRoots(policy *guard.Policy) []string {
	roots := []string{policy.Workspace}
	for _, rule := range policy.Rules {
		if grantsWrites(rule) && rule.Origin != guard.BuiltIn {
			roots = append(roots, rule.Path)
		}
	}
	return roots
}

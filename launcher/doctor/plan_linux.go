package doctor

import (
	"ackit/guard"
	"ackit/launcher/tracked"
	"ackit/sandbox"
)

// enforcementOf probes the kernel. Finding the frozen directories takes a walk of the workspace.
func enforcementOf(policy *guard.Policy, mode sandbox.Mode, withFrozen bool) enforcement {
	plan, err := sandbox.NewPlan(policy, mode)
	if err != nil {
		return enforcement{Problem: err.Error()}
	}
	e := enforcement{Mode: plan.Mode, Fallback: plan.Fallback, LandlockABI: plan.Support.LandlockABI, Limits: plan.Limits}
	if plan.Mode == sandbox.Landlock {
		e.Limits = append(e.Limits, tracked.Limits(policy)...)
	}
	if withFrozen {
		e.Frozen = plan.Frozen()
	}
	return e
}

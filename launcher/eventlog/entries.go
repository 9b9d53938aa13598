package eventlog

import (
	"fmt"
	"slices"
	"strings"

	"ackit/guard"
	"ackit/guard/fsutil"
	"ackit/lifecycle"
)

// NoticeEntry records a line of printable text.
func NoticeEntry(text string) Entry { return Entry{Kind: Notice, Message: text} }

// LifecycleEntry records what happened to a context block.
func LifecycleEntry(event lifecycle.Event) Entry {
	return Entry{Kind: Lifecycle, Message: fmt.Sprintf("%s: %s", event.Action, event), Lifecycle: &event}
}

// DenialEntry records an access that a program was refused. See [Denial] for listing.
func DenialEntry(policy *guard.Policy, decision guard.Decision, program string, listing bool) Entry {
	action := string(decision.Op)
	if listing {
		action = "list"
	}
	return Entry{
		Kind:    Denied,
		Message: fmt.Sprintf("%s %s: %s [%s]", action, policy.Display(decision.Path), policy.Reason(decision), fsutil.Printable(program)),
		Denial:  &Denial{Op: decision.Op, Path: decision.Path, Program: program, Listing: listing, Rule: decision.Rule, Fix: policy.Fix(decision)},
	}
}

// Suggestions returns a fix for each logged denial that the policy would repeat. Listings are left
// out, since hosts scan the workspace unasked.
func Suggestions(policy *guard.Policy, entries []Entry) []guard.Fix {
	fixes, seen := []guard.Fix{}, map[guard.Fix]bool{}
	for _, entry := range entries {
		denial := entry.Denial
		if denial == nil || denial.Listing || denial.Fix.Key == "" || seen[denial.Fix] {
			continue
		}
		seen[denial.Fix] = true
		if isStillRefused(policy, denial) {
			fixes = append(fixes, denial.Fix)
		}
	}
	slices.SortStableFunc(fixes, func(a, b guard.Fix) int { return strings.Compare(a.File+a.Key, b.File+b.Key) })
	return fixes
}

func isStillRefused(policy *guard.Policy, denial *Denial) bool {
	fromLaunch := strings.HasPrefix(denial.Rule.Source, "--") // and so not in this policy
	if denial.Op != guard.Reach {
		return fromLaunch || !policy.Check(denial.Op, denial.Path).Allowed
	}
	fromLaunch = fromLaunch || denial.Rule.Effect == guard.HostLimit && denial.Rule.Origin == guard.BuiltIn
	return fromLaunch && len(policy.Network.Allowed()) == 0 || policy.Network.StillRefuses(denial.Path, denial.Rule, denial.Fix)
}

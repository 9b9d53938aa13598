package doctor

import (
	"os"
	"slices"
	"strings"

	"ackit/guard"
	"ackit/guard/starter"
)

// examineEntries walks the workspace, to find what the policy does not cover though it seems to.
func (r *Report) examineEntries(policy *guard.Policy) {
	review := policy.Review()
	for _, file := range review.Nested {
		r.add("policy", OK, "%s is valid, and restricts its own directory", file)
	}
	for _, fault := range review.Invalid {
		r.add("policy", Error, "%v; until it is corrected, its whole directory is guarded", fault)
	}
	unenforced := starter.FindLists(policy.Workspace, policy.Home, os.Environ()).Unenforced(policy)
	for _, warning := range slices.Concat(review.Shallow, review.Misspelt, unenforced) {
		r.add("policy", Degraded, "%s", warning)
	}
	for _, idle := range review.Idle {
		r.add("policy", Note, "%s", idle)
	}
	if review.Incomplete {
		r.add("policy", Note, "the workspace is too large to tell which entries match nothing")
	}
	if withheld := policy.DescribeWithheld(); len(withheld) > 0 {
		r.add("variables", Note, "a launch withholds %s, unless its agent needs them", strings.Join(withheld, ", "))
	}
}

package live

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"ackit/guard"
	"ackit/guard/fsutil"
	"ackit/guard/git"
	"ackit/internal/hint"
)

// ParseAllowance turns an argument of `ackit allow` into an allowance. A path must be absolute
// already, and is resolved, so that the user is shown what is really granted.
func ParseAllowance(policy *guard.Policy, kind guard.AllowanceKind, arg string) (guard.Allowance, error) {
	if !kind.IsPath() {
		return guard.Allowance{Kind: kind, Entry: arg}, nil
	}
	path, isLiteral := arg, fsutil.Exists(arg)
	if !isLiteral {
		path, isLiteral = guard.Allowance{Kind: kind, Entry: arg}.Path()
	}
	if !isLiteral {
		pattern := filepath.Clean(arg)
		if rest, found := strings.CutPrefix(pattern, policy.Workspace+"/"); found { // whose own name is no pattern
			pattern = guard.PathAllowance(kind, policy.Workspace).Entry + "/" + rest
		}
		return guard.Allowance{Kind: kind, Entry: pattern}, nil
	}
	real := git.Resolve("/", path)
	allowance := guard.PathAllowance(kind, real)
	if named := filepath.Clean(path); guard.Within(named, policy.Workspace) && !guard.Within(real, policy.Workspace) {
		err := fmt.Errorf("%s is a symlink to %s, and the agent may have made it", policy.Display(named), policy.Display(real))
		return allowance, hint.Add(err, "if you mean that: %s", policy.Command(allowance))
	}
	return allowance, nil
}

// Complete adds the reads that writes of guarded paths need, and fails if the policy would refuse
// any of the allowances all the same.
func Complete(policy *guard.Policy, allowances []guard.Allowance) ([]guard.Allowance, error) {
	var all []guard.Allowance
	for _, allowance := range allowances {
		if decision, refused := policy.Refusal(allowance); refused && allowance.Kind == guard.AllowanceWrite && decision.Rule.Effect.Hides() {
			all = append(all, guard.Allowance{Kind: guard.AllowanceRead, Entry: allowance.Entry})
		}
		if !slices.Contains(all, allowance) {
			all = append(all, allowance)
		}
	}
	granted, err := policy.WithAllowances(all)
	if fault, ok := errors.AsType[*guard.PolicyError](err); ok {
		err = errors.New(fsutil.Printable(fault.Cause)) // it names a flag, which the user did not type
	}
	if err != nil {
		return nil, err
	}
	for _, allowance := range all {
		decision, refused := granted.Refusal(allowance)
		if !refused {
			continue
		}
		err := fmt.Errorf("%s would still be refused: %s", Describe(policy, []guard.Allowance{allowance}), granted.Reason(decision))
		if fix := granted.Fix(decision); fix.Remove && filepath.IsAbs(fix.File) {
			err = hint.Add(err, "remove %q from %q in %s, and run `ackit reload`", fix.Entry, fix.Key, policy.Display(fix.File))
		}
		return nil, err
	}
	return all, nil
}

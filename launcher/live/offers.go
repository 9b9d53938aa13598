package live

import (
	"path/filepath"
	"slices"
	"strings"

	"ackit/guard"
	"ackit/launcher/eventlog"
)

// An Offer is one grant that would answer some recent refusals.
type Offer struct {
	guard.Allowance
	Command string `json:"command"`
	// Refused are the paths or hosts that it answers, and Reason the rule that refused them.
	Refused  []string `json:"refused"`
	Programs []string `json:"programs"`
	Reason   string   `json:"reason"`
	Caution  string   `json:"caution,omitempty"`
}

// manyReads is how many refused reads under one guard it takes to offer their directory.
const manyReads = 3

// sharedDirs hold many programs' files, so a grant stops short of them. They are relative to the home directory.
var sharedDirs = []string{".config", ".cache", ".local", ".local/share", ".local/state", ".local/lib"}

// Offers groups the logged refusals that the policy would still give, the latest first.
func Offers(policy *guard.Policy, entries []eventlog.Entry) []Offer {
	type key struct {
		kind guard.AllowanceKind
		area string
	}
	type refusal struct {
		decision  guard.Decision
		allowance guard.Allowance
		program   string
	}
	var order []key
	groups := map[key][]refusal{}
	for _, entry := range slices.Backward(entries) {
		if entry.Denial == nil || entry.Denial.Listing {
			continue
		}
		decision, isRefused := stillRefused(policy, entry.Denial)
		allowance, isGrantable := policy.AllowanceFor(decision)
		if !isRefused || !isGrantable {
			continue
		}
		k := key{allowance.Kind, areaOf(policy, decision, allowance)}
		if groups[k] == nil {
			order = append(order, k)
		}
		groups[k] = append(groups[k], refusal{decision, allowance, entry.Denial.Program})
	}

	offers := []Offer{}
	for _, k := range order {
		var paths []string
		for _, r := range groups[k] {
			if path, isPath := r.allowance.Path(); isPath {
				paths = appendNew(paths, path)
			}
		}
		for _, r := range groups[k] {
			if len(paths) >= manyReads || len(paths) > 1 && k.kind == guard.AllowanceWrite {
				r.allowance = guard.PathAllowance(k.kind, commonDir(paths))
			}
			i := slices.IndexFunc(offers, func(offer Offer) bool { return offer.Allowance == r.allowance })
			if i < 0 {
				i = len(offers)
				offers = append(offers, Offer{
					Allowance: r.allowance, Command: policy.Command(r.allowance), Reason: policy.Reason(r.decision), Caution: policy.Caution(r.allowance),
				})
			}
			offers[i].Refused, offers[i].Programs = appendNew(offers[i].Refused, r.decision.Path), appendNew(offers[i].Programs, r.program)
		}
	}
	return offers
}

// stillRefused asks the policy again, except about what only a supervisor can tell.
func stillRefused(policy *guard.Policy, denial *eventlog.Denial) (guard.Decision, bool) {
	logged := guard.Decision{Op: denial.Op, Path: denial.Path, Rule: denial.Rule}
	switch {
	case denial.Op == guard.Reach:
		return logged, policy.Network.StillRefuses(denial.Path, denial.Rule, denial.Fix)
	case denial.Rule.Effect == guard.Unjudged:
		return logged, true
	case denial.Rule.ID == guard.OthersTempRule:
		return logged, policy.Check(denial.Op, denial.Path).Rule.Effect == guard.Scratch
	}
	now := policy.Check(denial.Op, denial.Path)
	return now, !now.Allowed
}

// areaOf returns the widest path that a refusal may be granted under, together with others.
func areaOf(policy *guard.Policy, decision guard.Decision, allowance guard.Allowance) string {
	path, isPath := allowance.Path()
	rule := decision.Rule
	switch {
	case !isPath || decision.Op == guard.Connect:
		return allowance.Entry
	case rule.Effect == guard.Guard && rule.Origin != guard.BuiltIn && rule.Glob == "" && guard.Within(path, rule.Path):
		return rule.Path
	case rule.Effect != guard.Default && rule.Effect != guard.Limit:
		return path
	}
	isShared := func(dir string) bool {
		inHome, _ := filepath.Rel(policy.Home, dir)
		return guard.Within(policy.Home, dir) || guard.Within(policy.Workspace, dir) || strings.Count(dir, "/") < 2 || slices.Contains(sharedDirs, inHome)
	}
	for !isShared(filepath.Dir(path)) {
		path = filepath.Dir(path)
	}
	return path
}

func commonDir(paths []string) string {
	dir := paths[0]
	for slices.ContainsFunc(paths, func(path string) bool { return !guard.Within(path, dir) }) {
		dir = filepath.Dir(dir)
	}
	return dir
}

func appendNew(list []string, item string) []string {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

package launcher

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"ackit/guard"
	"ackit/guard/fsutil"
	"ackit/launcher/control"
	"ackit/launcher/sessiondir"
	"ackit/sandbox"
)

// runNested replaces this process with the command, under the enclosing session's sandbox. No
// restriction can be added there: an inner Landlock domain does not bind the outer supervisor.
func runNested(outer *control.Outer, options Options) error {
	config, err := options.Config.Build()
	if err != nil {
		return err
	}
	if err := options.check(true, len(config.Hosts) > 0); err != nil {
		return err
	}
	policy := config.Policy
	added := addedRestriction(outer.Policy, policy)
	if mode := string(options.Mode); options.Mode != sandbox.Auto && mode != outer.Mode && outer.Mode != string(sandbox.Full) {
		added = "--mode " + mode
	}
	if added != "" {
		return fmt.Errorf("this is already an ackit session, and a launch inside it can't add %s; give that to the outer `ackit run`, or start this command outside", added)
	}
	// The outer session removes it with its $TMPDIR.
	path, err := os.MkdirTemp(filepath.Join(control.Session(), "tmp"), "launch")
	directory := &sessiondir.Directory{Path: path}
	if err == nil {
		err = os.Mkdir(directory.Temp(), 0o700)
	}
	if err != nil {
		return fmt.Errorf("can't make a directory for this launch: %w", err)
	}

	s := newSession(options, config, directory)
	s.current.Store(outer.Policy)
	s.environ = outer.Policy.FilterEnv(s.environ)
	for _, warning := range unmetGrants(outer.Policy, policy) {
		s.say(warning)
	}
	if err := s.prepareHosts(); err != nil {
		return err
	}
	program, err := findProgram(s.command[0])
	if err != nil {
		return err
	}
	return cannotExecute(s.command[0], syscall.Exec(program, s.command, s.environ))
}

// addedRestriction names something that inner forbids and outer does not, or is empty. Built-in
// rules are left out: the outer launch has them too, or its user lifted them.
func addedRestriction(outer, inner *guard.Policy) string {
	if !guard.Within(outer.Workspace, inner.Workspace) {
		return "keeping writes to " + fsutil.Printable(inner.Workspace)
	}
	gitOrder := []guard.GitAccess{guard.GitCommit, guard.GitReadOnly, guard.GitHidden}
	if slices.Index(gitOrder, inner.Git) > slices.Index(gitOrder, outer.Git) {
		return fmt.Sprintf(`"git": %q`, inner.Git)
	}
	if added := outer.Network.Lacks(&inner.Network); added != "" {
		return added
	}
	for _, rule := range inner.Rules {
		// A nested file restricts only its own directory.
		isNested := rule.Origin == guard.Found && guard.Within(rule.Path, filepath.Dir(rule.Source)) && outer.EnforcesNested(rule.Source)
		if rule.Origin != guard.BuiltIn && rule.Effect.Restricts() && !isNested && !enforces(outer, inner, rule) {
			return fmt.Sprintf("the %s rule on %s (%s)", rule.Effect, inner.Display(rule.Pattern()), inner.Display(rule.Where()))
		}
	}
	return ""
}

// enforces reports whether outer already does what one of inner's rules asks.
func enforces(outer, inner *guard.Policy, rule guard.Rule) bool {
	return slices.ContainsFunc(outer.Rules, func(held guard.Rule) bool {
		switch {
		case held.Effect == guard.Limit && rule.Effect == guard.Limit:
			return held.Path == rule.Path && rootsWithin(writeRoots(outer, held), writeRoots(inner, rule))
		case held.Effect != rule.Effect && !implies(held.Effect, rule.Effect):
			return false
		}
		return held.Pattern() == rule.Pattern() || held.Glob == "" && guard.Within(rule.Path, held.Path)
	})
}

// implies reports whether one effect does all that a weaker one does.
func implies(effect, weaker guard.Effect) bool {
	return effect.Hides() && weaker == guard.ReadOnly || effect == guard.Guard && weaker == guard.Mask
}

// writeRoots returns the roots that go with a limit.
func writeRoots(policy *guard.Policy, limit guard.Rule) (patterns []string) {
	for _, rule := range policy.Rules {
		if rule.Effect == guard.WriteRoot && rule.Source == limit.Source {
			patterns = append(patterns, rule.Pattern())
		}
	}
	return patterns
}

func rootsWithin(roots, wider []string) bool {
	return !slices.ContainsFunc(roots, func(root string) bool {
		return !slices.ContainsFunc(wider, func(other string) bool { return guard.Within(root, other) })
	})
}

// unmetGrants says what inner asks for that only the outer launch could have given.
func unmetGrants(outer, inner *guard.Policy) (warnings []string) {
	for _, agent := range inner.Agents {
		if !slices.ContainsFunc(outer.Agents, func(prepared guard.Agent) bool { return prepared.Name == agent.Name }) {
			warnings = append(warnings, fmt.Sprintf("the enclosing session keeps %s's login and state closed; start that session with --agent %[1]s", agent.Name))
		}
	}
	needs := map[guard.Effect]guard.Op{guard.Except: guard.Read, guard.Grant: guard.Write, guard.Socket: guard.Connect}
	for _, rule := range inner.Rules {
		if op, grants := needs[rule.Effect]; grants && rule.Origin == guard.Trusted && rule.Glob == "" && !outer.Check(op, rule.Path).Allowed {
			warnings = append(warnings, fmt.Sprintf("%s can't open up %s, which the enclosing session refuses", inner.Display(rule.Where()), inner.Display(rule.Path)))
		}
	}
	return warnings
}

package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"ackit/guard"
	"ackit/internal/hint"
	"ackit/launcher/config"
	"ackit/launcher/live"
)

// noSessionError has an exit status of its own, so that a script can tell it from a failure.
type noSessionError struct{}

func (noSessionError) Error() string   { return "no session is running in this workspace" }
func (noSessionError) ExitStatus() int { return 1 }

var errNoSession error = noSessionError{}

// An allowReport is the output of `ackit allow --json`.
type allowReport struct {
	Allowed  []guard.Allowance `json:"allowed"`
	SavedIn  string            `json:"savedIn,omitempty"`
	Sessions []live.Outcome    `json:"sessions"`
}

// An allowCommand is one run of `ackit allow`.
type allowCommand struct {
	*cobra.Command
	flags        *config.Options
	save, asJSON bool

	sessions []live.Session
	// policy is the first session's or, with none, that of the files.
	policy *guard.Policy
}

func newAllowCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "allow [" + strings.Join(guard.AllowanceKinds(), "|") + " WHAT...]",
		GroupID: groupRun,
		Short:   "Grant something to this workspace's running sessions",
		Long: `Grant access to this workspace's running sessions, until they end. Run it in another
terminal, or after Ctrl-Z: it works only outside a session. With no arguments, pick
from what was refused lately.

Exits 0, 1 if no session is running and --save is not given, and 2 on an error.`,
		Example: `  ackit allow                        pick from recent refusals
  ackit allow write ../shared
  ackit allow host example.com --save`,
		ValidArgsFunction: func(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
			if len(args) == 0 {
				return guard.AllowanceKinds(), cobra.ShellCompDirectiveNoFileComp
			}
			return nil, cobra.ShellCompDirectiveDefault
		},
	}
	a, asJSON := &allowCommand{Command: cmd, flags: addLocationFlags(cmd)}, addJSONFlag(cmd)
	cmd.Flags().BoolVar(&a.save, "save", false, `also add it to "projects" in your own policy file, for later sessions`)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		a.asJSON = *asJSON
		if len(args) == 1 || len(args) > 1 && !slices.Contains(guard.AllowanceKinds(), args[0]) {
			return hint.Add(fmt.Errorf("allow needs one of %s, and then what to allow", strings.Join(guard.AllowanceKinds(), ", ")), "for example: ackit allow write ../shared")
		}
		if err := cmp.Or(requireOutside(cmd), a.findSessions()); err != nil {
			return err
		}
		choose := a.pick
		if len(args) > 0 {
			choose = func() ([]guard.Allowance, error) { return a.parse(guard.AllowanceKind(args[0]), args[1:]) }
		}
		allowances, err := choose()
		if err != nil || len(allowances) == 0 {
			return err
		}
		return a.grant(allowances)
	}
	return cmd
}

func (a *allowCommand) findSessions() (err error) {
	if a.policy, err = a.flags.IgnoringFaults(a.Context()); err != nil {
		return withRunningSessions(err)
	}
	a.sessions = sessionsOf(a.policy)
	switch {
	case len(a.sessions) == 0 && !a.save:
		return withRunningSessions(hint.Add(errNoSession, "add --save to allow it in later sessions"))
	case len(a.sessions) > 0:
		// Use the session's policy, so that a grant works even while a policy file is invalid.
		if policy, err := a.sessions[0].Policy(); err == nil {
			a.policy = policy
		}
	}
	return nil
}

func (a *allowCommand) parse(kind guard.AllowanceKind, args []string) (allowances []guard.Allowance, err error) {
	for _, arg := range args {
		if kind.IsPath() {
			if arg, err = absolutePath(arg); err != nil {
				return nil, err
			}
		}
		allowance, err := live.ParseAllowance(a.policy, kind, arg)
		if err != nil {
			return nil, err
		}
		allowances = append(allowances, allowance)
	}
	for _, allowance := range allowances {
		if caution := a.policy.Caution(allowance); caution != "" {
			newPrinter(a.ErrOrStderr()).warn(live.Describe(a.policy, []guard.Allowance{allowance}) + ": " + caution)
		}
	}
	return allowances, nil
}

func (a *allowCommand) grant(asked []guard.Allowance) error {
	allowances, err := live.Complete(a.policy, asked)
	if err != nil {
		return err
	}
	// A session whose policy is up to date takes a saved grant by reloading, so that removing the
	// grant from the file later revokes it.
	requests := make([]live.Request, len(a.sessions))
	for i, session := range a.sessions {
		reloads := a.save && !session.IsStale()
		requests[i] = live.Request{Allow: allowances, Reload: reloads, Saved: reloads}
	}
	out, report := newPrinter(a.OutOrStdout()), allowReport{Allowed: allowances, Sessions: []live.Outcome{}}
	if a.save {
		if err := a.saveAll(allowances); err != nil {
			return err
		}
		report.SavedIn = guard.UserFile(os.Environ())
	}
	for i, session := range a.sessions {
		report.Sessions = append(report.Sessions, session.Send(requests[i]))
	}
	what := live.Describe(a.policy, allowances)
	switch {
	case a.asJSON:
		err = printJSON(out, report)
		out.Writer = nil
	case a.save:
		out.line("Saved in %s: %s.", a.policy.Display(report.SavedIn), what)
	}
	a.warnOfWrites(allowances)
	return cmp.Or(err, reportOutcomes(a.Command, out, report.Sessions, "Allowed "+what))
}

func (a *allowCommand) saveAll(allowances []guard.Allowance) error {
	fromFiles, err := a.flags.Policy()
	if err != nil {
		return hint.Add(err, "nothing was allowed; correct the file, or leave out --save")
	}
	if allowances[0].Kind == guard.AllowanceHost && len(fromFiles.Network.Lists) == 0 {
		return hint.Add(errors.New("no policy file has an allow-list, and saving this host would start one that closes all others"),
			`leave out --save, or list all the hosts that you need under "network.allow"`)
	}
	return live.Save(os.Environ(), a.policy, allowances, func() error {
		_, err := a.flags.Policy()
		return err
	})
}

// warnOfWrites warns if lifting a guard for reading also makes the path writable.
func (a *allowCommand) warnOfWrites(allowances []guard.Allowance) {
	granted, err := a.policy.WithAllowances(allowances)
	for _, allowance := range allowances {
		path, isLiteral := allowance.Path()
		asWrite := guard.Allowance{Kind: guard.AllowanceWrite, Entry: allowance.Entry}
		if err == nil && isLiteral && allowance.Kind == guard.AllowanceRead && !slices.Contains(allowances, asWrite) &&
			granted.Check(guard.Write, path).Allowed && !a.policy.Check(guard.Write, path).Allowed {
			newPrinter(a.ErrOrStderr()).warn(a.policy.Display(path) + " lies in a write root, so without its guard it can be changed too")
		}
	}
}

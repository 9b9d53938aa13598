package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"

	"ackit/guard"
	"ackit/guard/fsutil"
	"ackit/guard/starter"
	"ackit/internal/hint"
	"ackit/launcher/config"
)

func newInitCommand() *cobra.Command {
	var location config.Options
	var writeRoots []string
	var dryRun bool
	cmd := &cobra.Command{
		Use:     "init",
		GroupID: groupSetUp,
		Short:   "Write a starter policy from what the workspace holds",
		Long: `Write ` + guard.PolicyFileName + ` at the top of the workspace. It guards the generated
folders, lets the project's toolchain use them, masks the .env files, and offers
the build and test commands as tasks. It takes over the lists that other tools keep,
such as .cursorignore. An existing policy is reviewed and left as it is.`,
		Example: `  ackit init
  ackit init --write src --write test    limit writes to these and the build's output
  ackit init --dry-run                   print the policy and write nothing`,
		Args: cobra.NoArgs,
	}
	cmd.Flags().StringVar(&location.Workspace, "workspace", "", "use `DIR` as the workspace (default: the git top level)")
	cmd.Flags().StringArrayVar(&writeRoots, "write", nil, "limit writes to `DIR` and the build's output folders (repeatable)")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "print the policy instead of writing it")
	asJSON := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		report, err := initialise(cmd.Context(), &location, writeRoots, dryRun)
		switch out := newPrinter(cmd.OutOrStdout()); {
		case err != nil:
			return err
		case *asJSON:
			return printJSON(out, report)
		case dryRun:
			notes := newPrinter(cmd.ErrOrStderr())
			describeLists(notes, report.Lists)
			notes.warnings(report.Warnings)
			_, err = out.Write(report.Policy.JSON())
		case report.Written:
			out.line("Wrote %s", out.bold(fsutil.Printable(report.File)))
			describeProposal(out, report.Policy)
			describeLists(out, report.Lists)
			out.warnings(report.Warnings)
			out.line("\nLook it over, then start an agent: ackit run -- claude")
		default:
			out.line("%s already exists, and was left as it is. `ackit init --dry-run` prints a new one.", guard.PolicyFileName)
			out.warnings(report.Warnings)
		}
		return err
	}
	return cmd
}

// An initReport is `ackit init --json`.
type initReport struct {
	File     string            `json:"file"`
	Written  bool              `json:"written"`
	Policy   *starter.Proposal `json:"policy,omitempty"` // nil if the file was there already
	Lists    []*starter.List   `json:"lists,omitempty"`  // other tools', which the policy takes over
	Warnings []string          `json:"warnings"`
}

func initialise(ctx context.Context, location *config.Options, writeRoots []string, dryRun bool) (report initReport, err error) {
	policy, err := location.Policy()
	if dryRun { // it may be meant to replace an invalid file
		policy, err = location.IgnoringFaults(ctx)
	}
	if err != nil {
		return report, err
	}
	report = initReport{File: filepath.Join(policy.Workspace, guard.PolicyFileName), Warnings: []string{}}
	if guard.IsTemporary(policy.Workspace, os.Environ()) && !dryRun {
		return report, hint.Add(fmt.Errorf("%s is a shared temporary directory, where a policy file is ignored", fsutil.Printable(policy.Workspace)),
			"move the project into a directory of its own")
	}
	if fsutil.Exists(report.File) && !dryRun {
		report.Warnings = append(report.Warnings, reviewPolicy(policy)...)
		return report, nil
	}
	if writeRoots, err = inWorkspace(policy, writeRoots); err != nil {
		return report, err
	}
	proposal, complete := starter.Propose(policy.Workspace, writeRoots)
	lists := starter.FindLists(policy.Workspace, policy.Home, os.Environ())
	proposal.TakeOver(lists)
	report.Policy, report.Lists = &proposal, lists.All
	if !complete {
		report.Warnings = append(report.Warnings, fmt.Sprintf("only the %d entries nearest the top were looked at", starter.MaxEntries))
	}
	if dryRun {
		return report, nil
	}
	if err := renameio.WriteFile(report.File, proposal.JSON(), 0o644, renameio.WithTempDir(policy.Workspace)); err != nil {
		return report, fmt.Errorf("can't write the policy: %w", err)
	}
	if policy, err = location.Policy(); err != nil {
		return report, errors.Join(err, os.Remove(report.File))
	}
	report.Written, report.Warnings = true, append(report.Warnings, reviewPolicy(policy)...)
	return report, nil
}

// inWorkspace restates paths from the command line as the workspace's policy names them.
func inWorkspace(policy *guard.Policy, paths []string) (entries []string, err error) {
	for _, path := range paths {
		absolute, err := absolutePath(path)
		if err != nil {
			return nil, fmt.Errorf("--write: %w", err)
		}
		if absolute = filepath.Clean(absolute); !guard.Within(absolute, policy.Workspace) {
			absolute = policy.Check(guard.Write, absolute).Path // $PWD may reach the workspace through a symlink
		}
		if !guard.Within(absolute, policy.Workspace) {
			return nil, hint.Add(fmt.Errorf("%s is outside the workspace, where a project's policy can't grant anything", fsutil.Printable(path)),
				"pass it to `ackit run --write` instead")
		}
		entries = append(entries, filepath.Join(".", absolute[len(policy.Workspace):]))
	}
	return entries, nil
}

func describeProposal(out printer, proposal *starter.Proposal) {
	row := func(label string, values ...string) {
		if len(values) > 0 {
			out.line("  %s %s", out.dim(fmt.Sprintf("%-9s", label)), fsutil.Printable(strings.Join(values, ", ")))
		}
	}
	row("guards", proposal.ReadGuard.Paths...)
	row("masks", proposal.ReadGuard.Masked...)
	if len(proposal.ReadGuard.Paths)+len(proposal.ReadGuard.Masked) == 0 {
		row("guards", `nothing yet: no generated folder or .env file was found; add paths to "readGuard.paths"`)
	}
	row("except", proposal.ReadGuard.Except...)
	row("read-only", proposal.ReadOnlyPaths...)
	row("writes in", proposal.WriteRoots...)
	for _, name := range slices.Sorted(maps.Keys(proposal.Tools)) {
		row("tool", strings.TrimSpace(name+" "+strings.Join(proposal.Tools[name].Subcommands, ", ")))
	}
	for _, name := range slices.Sorted(maps.Keys(proposal.Commands)) {
		command := proposal.Commands[name]
		row("task", name+": "+strings.Join(append([]string{command.Executable}, command.Args...), " "))
	}
}

func describeLists(out printer, lists []*starter.List) {
	for _, list := range lists {
		out.line("From %s:", out.bold(fsutil.Printable(list.File)))
		row := func(label string, entries []string, why string) {
			if len(entries) > 0 {
				out.line("  %s %s%s", out.dim(fmt.Sprintf("%-9s", label)), starter.Summarise(entries), why)
			}
		}
		row("took", list.Taken, "")
		row("masked", list.Masked, ", so that programs can still load them")
		row("left out", list.Noise, ": dependencies, build output or media, which builds need")
		for _, left := range list.Left {
			out.line("  %s %s", out.yellow("left out "), fsutil.Printable(left))
		}
	}
}

func reviewPolicy(policy *guard.Policy) []string {
	return append(starter.Review(policy), starter.FindLists(policy.Workspace, policy.Home, os.Environ()).Unenforced(policy)...)
}

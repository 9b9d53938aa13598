package main

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"ackit/guard/fsutil"
	"ackit/launcher/changes"
)

// An undoReport is the output of `ackit undo --json`.
type undoReport struct {
	Session string `json:"session"`
	DryRun  bool   `json:"dryRun"`
	changes.UndoResult
}

func newUndoCommand() *cobra.Command {
	var options changes.UndoOptions
	cmd := &cobra.Command{
		Use:     "undo [PATH...]",
		GroupID: groupRun,
		Short:   "Put back what a session changed",
		Long: `Restore the content, names, modes and symlinks that the running or last session
changed, or only those at or beneath each PATH. What it replaces is kept, so an undo
can itself be undone. It never touches .git, and works only outside a session.

It leaves alone a file that changed after the session and, if HEAD has moved, the
files that git tracks. Exits 0 if all was put back, 1 if a file was left alone, and
2 on an error.`,
		Example: `  ackit undo --dry-run
  ackit undo notes.txt node_modules`,
	}
	flags, session, asJSON := addLocationFlags(cmd), addRecordFlag(cmd), addJSONFlag(cmd)
	cmd.Flags().BoolVarP(&options.DryRun, "dry-run", "n", false, "say what would be put back, and change nothing")
	cmd.Flags().BoolVar(&options.Force, "force", false, "also restore files that changed since, and tracked files though HEAD has moved")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		policy, record, err := findRecord(cmd, flags, *session)
		if err != nil {
			return err
		}
		if options.Paths, err = namedPaths(args); err != nil {
			return err
		}
		result, err := record.Undo(options)
		if err != nil {
			return err
		}
		if *asJSON {
			err = printJSON(cmd.OutOrStdout(), undoReport{record.ID, options.DryRun, result})
		} else {
			changeList{printer: newPrinter(cmd.OutOrStdout()), policy: policy}.undone(record, options, result)
		}
		if err == nil && (len(result.LeftAlone) > 0 || record.Incomplete) {
			return exitStatus(1)
		}
		return err
	}
	return cmd
}

func (l changeList) undone(record *changes.Record, options changes.UndoOptions, result changes.UndoResult) {
	verb := "Undid"
	if options.DryRun {
		verb = "Would undo"
	}
	l.line("%s from session %s: %s", verb, record.ID, cmp.Or(changes.Tally(result.Undone), "nothing"))
	for _, line := range l.lines(result.Undone) {
		l.line("  %s", line)
	}
	const most = 50
	var left []string
	for _, each := range result.LeftAlone[:min(len(result.LeftAlone), most)] {
		left = append(left, l.policy.Display(each.Path)+": "+fsutil.Printable(each.Reason))
	}
	if more := len(result.LeftAlone) - most; more > 0 {
		left = append(left, fmt.Sprintf("and %d more, which --json lists", more))
	}
	l.list("Left alone:", left)
	if record.Incomplete {
		l.warn(changes.IncompleteNote)
	}
	if slices.ContainsFunc(result.LeftAlone, func(each changes.LeftAlone) bool { return each.Forceable }) {
		l.line("\n`ackit undo --force` restores those too, and keeps what it replaces.")
	}
	if len(result.Undone)+len(result.LeftAlone) == 0 {
		l.earlier(record)
	}
	if result.ID != "" {
		l.line("\nTo take this back: ackit undo --session %s", result.ID)
	}
}

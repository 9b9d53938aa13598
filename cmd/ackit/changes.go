package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"ackit/guard"
	"ackit/guard/fsutil"
	"ackit/internal/hint"
	"ackit/launcher/changes"
	"ackit/launcher/config"
	"ackit/launcher/control"
)

// folderLines is how many changes a folder may have before it is shown as one line.
const folderLines = 20

func newChangesCommand() *cobra.Command {
	var diff, all bool
	cmd := &cobra.Command{
		Use:     "changes [PATH...]",
		GroupID: groupInspect,
		Short:   "List what a session added, changed, renamed and deleted",
		Long: `List what the running or last session, its tasks and its tools changed, ignored and
untracked files included. Files that will run outside the sandbox come first. What
has been undone is left out. Inside a session it leaves out guarded paths, and --diff
is refused.`,
		Example: `  ackit changes
  ackit changes --diff src`,
	}
	flags, session, asJSON := addLocationFlags(cmd), addRecordFlag(cmd), addJSONFlag(cmd)
	cmd.Flags().BoolVar(&diff, "diff", false, "show the differences, through $PAGER")
	cmd.Flags().BoolVar(&all, "all", false, "list each file of a large folder too")
	cmd.MarkFlagsMutuallyExclusive("diff", "json")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		paths, err := namedPaths(args)
		if err != nil {
			return err
		}
		var policy *guard.Policy
		var record *changes.Record
		var report changes.Report
		if outer, outside := control.Enclosing(cmd.Context()); outside == nil && !diff && *session == "" {
			policy = outer.Policy
			report, err = control.Changes.Call(cmd.Context(), control.Session(), control.None{})
			changes.MarkImplied(report.Changes)
		} else if policy, record, err = findRecord(cmd, flags, *session); err == nil {
			report = record.Report()
		}
		if err != nil {
			return err
		}
		report.Changes = changes.Beneath(report.Changes, paths)
		list := changeList{newPrinter(cmd.OutOrStdout()), policy, all || len(paths) > 0}
		switch {
		case *asJSON:
			return printJSON(list, report)
		case diff:
			return withPager(list.printer, func(out printer) {
				list.printer = out
				list.session(report)
				list.diffs(record, report.Changes)
			})
		}
		list.session(report)
		if record != nil && len(report.Changes) == 0 {
			list.earlier(record)
		}
		return nil
	}
	return cmd
}

func addRecordFlag(cmd *cobra.Command) *string {
	return cmd.Flags().String("session", "", "use the session whose id starts with `ID` (default: the running or the last one)")
}

// requireOutside only gives a clear error. The protection is that a session can't reach ackit's state.
func requireOutside(cmd *cobra.Command) error {
	if !control.HasLauncher(cmd.Context()) {
		return nil
	}
	name := cmd.CommandPath()
	if cmd.Name() == "changes" {
		name += " --diff` or `--session"
	}
	return hint.Add(fmt.Errorf("`%s` works only outside a session", name), "ask the user to run it in another terminal, or after Ctrl-Z")
}

func findRecord(cmd *cobra.Command, flags *config.Options, session string) (*guard.Policy, *changes.Record, error) {
	if err := requireOutside(cmd); err != nil {
		return nil, nil, err
	}
	policy, err := flags.IgnoringFaults(cmd.Context())
	if err != nil {
		return nil, nil, err
	}
	record, err := changes.StoreFor(os.Environ(), policy.Workspace).Find(session)
	return policy, record, err
}

func namedPaths(args []string) (paths []string, err error) {
	for _, arg := range args {
		path, err := absolutePath(arg)
		if err != nil {
			return nil, err
		}
		paths = append(paths, path)
	}
	return paths, nil
}

// A changeList prints changes for people.
type changeList struct {
	printer
	policy   *guard.Policy
	expanded bool
}

func (l changeList) session(record changes.Report) {
	entries := record.Changes
	state := "started " + record.Started.Local().Format(time.DateTime)
	if record.Running {
		state = "still running"
	}
	what := cmp.Or(fsutil.Printable(record.Program), "an undo of "+record.Undoes)
	if record.NotRecorded != "" {
		l.line("Session %s (%s, %s) was not recorded: %s.", record.Session, what, state, record.NotRecorded)
		return
	}
	l.line("Session %s (%s, %s): %s", record.Session, what, state, cmp.Or(changes.Tally(entries), "no files differ"))
	if record.Incomplete {
		l.warn(changes.IncompleteNote)
	}
	later, rest := changes.SplitRunsLater(entries)
	l.list("Will run outside the sandbox:", l.lines(later))
	l.list("Files:", l.lines(rest))
	l.list("Can't be undone:", l.losses(entries))
	var refs []string
	for _, ref := range record.Refs {
		refs = append(refs, fmt.Sprintf("%s  was %.12s, now %.12s", fsutil.Printable(ref.Name), cmp.Or(ref.From, "absent"), cmp.Or(ref.To, "deleted")))
	}
	l.list("Git refs that moved meanwhile, which undo leaves alone:", refs)
}

// earlier lists older sessions, since the last one may have been only `claude --version`.
func (l changeList) earlier(record *changes.Record) {
	if sessions := record.Earlier(); sessions != "" {
		l.line("\nFor an earlier session, add --session ID: %s", sessions)
	}
}

func (l changeList) groups(entries []changes.Entry) []changes.Group {
	if l.expanded {
		return changes.Collapse(entries, l.policy.Workspace, len(entries))
	}
	return changes.Collapse(entries, l.policy.Workspace, folderLines)
}

func (l changeList) lines(entries []changes.Entry) (lines []string) {
	for _, group := range l.groups(entries) {
		entry, name := group.Entries[0], l.policy.Display(group.Path)
		var notes []string
		switch {
		case group.IsFolder():
			name, notes = name+"/", []string{changes.Tally(group.Entries)}
			if entry.Path != group.Path {
				entry.Kind = changes.Changed
			}
		case entry.Type == changes.Directory:
			name += "/"
		}
		if entry.Kind == changes.Renamed {
			name = l.policy.Display(entry.From) + name[len(strings.TrimSuffix(name, "/")):] + " -> " + name
		}
		if entry.Edited {
			notes = append(notes, "and changed")
		}
		if entry.RunsLater != "" {
			notes = append(notes, entry.RunsLater)
		}
		if slices.ContainsFunc(group.Entries, func(e changes.Entry) bool { return e.ChangedSince }) {
			notes = append(notes, "changed again since the session")
		}
		if len(notes) > 0 {
			name += "  " + l.dim("("+strings.Join(notes, "; ")+")")
		}
		paint := map[changes.Kind]func(string) string{changes.Added: l.green, changes.Deleted: l.red, changes.Changed: l.yellow, changes.Renamed: l.yellow}
		lines = append(lines, paint[entry.Kind](fmt.Sprintf("%-8s", entry.Kind))+" "+name)
	}
	return lines
}

func (l changeList) losses(entries []changes.Entry) (lines []string) {
	lost := slices.DeleteFunc(slices.Clone(entries), func(entry changes.Entry) bool { return entry.Lost == "" })
	for _, group := range l.groups(lost) {
		name := l.policy.Display(group.Path)
		if group.IsFolder() {
			name = fmt.Sprintf("%d files in %s/ (--all lists them)", len(group.Entries), name)
		}
		lines = append(lines, name+": "+fsutil.Printable(group.Entries[0].Lost))
	}
	return lines
}

// diffs leaves out large folders, unless they are asked for, but never a changed file that will run outside.
func (l changeList) diffs(record *changes.Record, entries []changes.Entry) {
	var shown []changes.Entry
	later, rest := changes.SplitRunsLater(entries)
	for _, group := range slices.Concat(l.groups(later), l.groups(rest)) {
		for _, entry := range group.Entries {
			if !group.IsFolder() || entry.RunsLater != "" && entry.Kind != changes.Added {
				shown = append(shown, entry)
			}
		}
	}
	for diff := range record.Diffs(shown, l.policy.Display) {
		var text strings.Builder
		inHunks := false
		for line := range strings.Lines(diff) {
			line = fsutil.PrintableLine(strings.TrimSuffix(line, "\n"))
			switch inHunks = inHunks || line[0] == '@'; {
			case !inHunks:
				line = l.bold(line)
			case line[0] == '+':
				line = l.green(line)
			case line[0] == '-':
				line = l.red(line)
			case line[0] == '@':
				line = l.paint("36", line)
			}
			text.WriteString(line + "\n")
		}
		if _, err := fmt.Fprint(l, "\n", text.String()); errors.Is(err, errPagerClosed) {
			return
		}
	}
}

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"ackit/guard"
	"ackit/guard/fsutil"
	"ackit/launcher/eventlog"
)

const (
	recentEntries  = 200
	followInterval = 100 * time.Millisecond
)

func newLogCommand() *cobra.Command {
	var follow, suggest, all bool
	cmd := &cobra.Command{
		Use:     "log",
		GroupID: groupInspect,
		Short:   "Show what was refused in this workspace",
		Long:    "Show the denials and lifecycle events of this workspace's sessions, oldest first.",
		Example: `  ackit log --follow     watch a running agent from another terminal
  ackit log --suggest    print the narrowest change that allows each denial`,
		Args: cobra.NoArgs,
	}
	flags, asJSON := addLocationFlags(cmd), addJSONFlag(cmd)
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "keep printing new entries")
	cmd.Flags().BoolVar(&suggest, "suggest", false, "print the narrowest policy change that would allow the denials")
	cmd.Flags().BoolVar(&all, "all", false, fmt.Sprintf("use every kept entry, not just the last %d", recentEntries))
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if follow && suggest {
			return usageError(cmd, errors.New("--follow and --suggest don't go together"))
		}
		load := flags.IgnoringFaults
		if suggest { // it must know what is still refused
			load = flags.InForce
		}
		policy, err := load(cmd.Context())
		if err != nil {
			return err
		}
		reader := eventlog.NewReader(eventlog.For(os.Environ(), policy.Workspace))
		defer reader.Close()
		entries, err := reader.Read()
		if err != nil {
			return err
		}
		out, aside := newPrinter(cmd.OutOrStdout()), newPrinter(cmd.ErrOrStderr())
		if reader.Damaged > 0 {
			aside.warn(fmt.Sprintf("damaged lines in the log were passed over: %d", reader.Damaged))
		}
		if earlier := len(entries) - recentEntries; earlier > 0 && !all {
			aside.line("%s", aside.dim(fmt.Sprintf("(--all includes %d earlier entries)", earlier)))
			entries = entries[earlier:]
		}
		switch {
		case suggest && *asJSON:
			return printJSON(out, eventlog.Suggestions(policy, entries))
		case suggest:
			printSuggestions(out, policy, eventlog.Suggestions(policy, entries))
			return nil
		case len(entries) == 0 && !follow:
			aside.line("Nothing is logged for %s.", fsutil.Printable(policy.Workspace))
		}
		for err == nil {
			if err = printEntries(out, entries, *asJSON); err != nil || !follow {
				break
			}
			time.Sleep(followInterval)
			entries, err = reader.Read()
		}
		return err
	}
	return cmd
}

func printEntries(out printer, entries []eventlog.Entry, asJSON bool) error {
	for _, entry := range entries {
		if asJSON {
			if err := json.NewEncoder(out).Encode(entry); err != nil {
				return err
			}
			continue
		}
		kind := out.yellow(fsutil.Printable(string(entry.Kind)))
		if entry.Kind == eventlog.Denied {
			kind = out.red(string(entry.Kind))
		}
		when := fmt.Sprintf("%s %-6.6s", entry.Time.Local().Format(time.DateTime), fsutil.Printable(entry.Session))
		out.line("%s %s %s", out.dim(when), kind, fsutil.Printable(entry.Message))
	}
	return nil
}

func printSuggestions(out printer, policy *guard.Policy, fixes []guard.Fix) {
	if len(fixes) == 0 {
		out.line("Nothing to suggest: no logged denial is still refused.")
		return
	}
	out.line("The agent chose these paths, and the policy may be right to refuse them. Take only what you mean to allow.")
	out.line("\n%s", out.bold("To allow always:"))
	var flags []string
	for _, fix := range fixes {
		out.line("  %s", fixEdit(policy, fix))
		if fix.Caution != "" {
			out.line("    %s", out.yellow(fix.Caution))
		}
		if flag := fixFlag(fix); flag != "" {
			flags = append(flags, flag)
		}
	}
	if len(flags) > 0 {
		out.line("\n%s\n  %s", out.bold("To allow for one launch, add to `ackit run`:"), strings.Join(flags, "\n  "))
	}
}

//go:build dist

package main

import (
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
)

// releaseCommands are only in the build with which `make dist` writes the manual.
func releaseCommands() []*cobra.Command {
	return []*cobra.Command{{
		Use:    "manpages DIR DATE",
		Hidden: true,
		Args:   cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			date, err := time.Parse(time.DateOnly, args[1])
			if err != nil {
				return err
			}
			keepLayout(cmd.Root())
			cmd.Root().DisableAutoGenTag = true
			return doc.GenManTree(cmd.Root(), &doc.GenManHeader{Section: "1", Date: &date, Source: "ackit " + buildVersion(), Manual: "User Commands"}, args[0])
		},
	}}
}

// keepLayout keeps the descriptions from being read as Markdown, which would drop their tags and globs.
func keepLayout(cmd *cobra.Command) {
	if cmd.Long != "" {
		cmd.Long = "```\n" + cmd.Long + "\n```"
	}
	for _, sub := range cmd.Commands() {
		keepLayout(sub)
	}
}

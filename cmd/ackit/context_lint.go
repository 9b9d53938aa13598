package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"ackit/guard/fsutil"
	"ackit/integrations/hosts"
	"ackit/launcher/config"
	"ackit/lifecycle"
	"ackit/lifecycle/session"
)

func newContextLintCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "lint [FILE...]",
		Short: "Check the lifecycle tags in files",
		Long: `Report the declarations that stay ordinary text. Files are taken in load order, and "-"
is standard input. With no FILE, check the workspace's trusted sources.

Exits 0 if there is nothing to report, 1 if there is, and 2 if a file can't be read.`,
	}
	flags, asJSON := addLocationFlags(cmd), addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, files []string) error {
		diagnostics, err := lint(cmd, flags, files)
		if err != nil {
			return err
		}
		if *asJSON {
			err = printJSON(cmd.OutOrStdout(), append([]lifecycle.Diagnostic{}, diagnostics...))
		} else {
			for _, diagnostic := range diagnostics {
				fmt.Fprintln(cmd.OutOrStdout(), fsutil.Printable(diagnostic.String()))
			}
		}
		if err == nil && len(diagnostics) > 0 {
			return exitStatus(1)
		}
		return err
	}
	return cmd
}

func lint(cmd *cobra.Command, flags *config.Options, files []string) ([]lifecycle.Diagnostic, error) {
	if len(files) == 0 {
		policy, err := flags.InForce(cmd.Context())
		if err != nil {
			return nil, err
		}
		sources := session.ReadSources(policy, hosts.InstructionFiles())
		if len(sources.Unreadable) > 0 {
			return nil, errors.New(sources.Unreadable[0])
		}
		return sources.Diagnostics, nil
	}
	var documents []lifecycle.Document
	var texts []string
	for _, file := range files {
		text, err := readSource(file, cmd.InOrStdin())
		if err != nil {
			return nil, fmt.Errorf("can't lint %s: %s", fsutil.Printable(file), fsutil.Printable(err.Error()))
		}
		if !slices.Contains(texts, text) { // as at launch, a link or a copy is no conflict
			documents, texts = append(documents, lifecycle.Parse(file, text)), append(texts, text)
		}
	}
	_, diagnostics := lifecycle.Merge(documents...)
	return diagnostics, nil
}

func readSource(path string, stdin io.Reader) (string, error) {
	if path == "-" {
		return fsutil.ReadText(stdin, session.MaxSourceBytes)
	}
	file, err := os.Open(path)
	if err != nil {
		return "", errors.Unwrap(err)
	}
	defer file.Close()
	return fsutil.ReadText(file, session.MaxSourceBytes)
}

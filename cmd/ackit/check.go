package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"ackit/guard"
	"ackit/internal/hint"
)

// A checkResult is one element of `ackit check --json`.
type checkResult struct {
	guard.Decision
	// Masked is set if what is allowed is the file's masked copy.
	Masked bool       `json:"masked,omitempty"`
	Reason string     `json:"reason"`
	Fix    *guard.Fix `json:"fix,omitempty"`
}

func newCheckCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "check read|write PATH...",
		GroupID: groupInspect,
		Short:   "Say whether a path may be read or written, and why",
		Long: `Give the verdict on each path, the rule and the file behind it, and the narrowest
change that would allow it. The paths need not exist. Inside a session, and without
policy flags, the answer is that session's.

Exits 0 if all are allowed or masked, 1 if any is denied, and 2 on an error.`,
		Example: `  ackit check read .env generated/library/api.go
  ackit check write --agent claude ~/.claude.json`,
		ValidArgsFunction: func(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
			if len(args) == 0 {
				return []string{"read", "write"}, cobra.ShellCompDirectiveNoFileComp
			}
			return nil, cobra.ShellCompDirectiveDefault
		},
	}
	flags, asJSON := addPolicyFlags(cmd), addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) < 2 || args[0] != string(guard.Read) && args[0] != string(guard.Write) {
			return hint.Add(errors.New("check needs `read` or `write`, and then a path"), "for example: ackit check read .env")
		}
		policy, err := flags.InForce(cmd.Context())
		if err != nil {
			return err
		}
		var results []checkResult
		var status exitStatus
		for _, arg := range args[1:] {
			path, err := absolutePath(arg)
			if err != nil {
				return err
			}
			decision := policy.Check(guard.Op(args[0]), path)
			result := checkResult{Decision: decision, Reason: policy.Reason(decision)}
			if decision.Masked() {
				result.tryMasking(policy)
			}
			if !result.Allowed {
				result.Fix, status = new(policy.Fix(decision)), 1
			}
			results = append(results, result)
		}
		if *asJSON {
			err = printJSON(cmd.OutOrStdout(), results)
		} else {
			printVerdicts(newPrinter(cmd.OutOrStdout()), policy, results)
		}
		if err != nil {
			return err
		}
		return status
	}
	return cmd
}

// tryMasking allows a masked file, unless it is there and has no masked copy.
func (r *checkResult) tryMasking(policy *guard.Policy) {
	err := policy.TryMasking(r.Decision)
	if refusal, ok := errors.AsType[*guard.Refusal](err); ok {
		r.Reason += ", but no masked copy can be made: " + refusal.Cause.Error()
	}
	r.Allowed, r.Masked = err == nil, err == nil
}

// absolutePath leaves ".." for the policy to resolve, since it may follow a symlink.
func absolutePath(path string) (string, error) {
	if path == "" {
		return "", errors.New("a path is empty")
	}
	if path == "~" || strings.HasPrefix(path, "~/") {
		home, err := os.UserHomeDir()
		return home + path[1:], err
	}
	if filepath.IsAbs(path) {
		return path, nil
	}
	dir, err := syscall.Getwd() // without the symlinks of $PWD
	return dir + "/" + path, err
}

func printVerdicts(out printer, policy *guard.Policy, results []checkResult) {
	for _, result := range results {
		verdict := out.green("allowed")
		if result.Masked {
			verdict = out.yellow("masked ")
		} else if !result.Allowed {
			verdict = out.red("denied ")
		}
		out.line("%s %s %s: %s", verdict, result.Op, out.bold(policy.Display(result.Path)), result.Reason)
		if result.Allowed {
			continue
		}
		if guidance := policy.Guidance(result.Rule); guidance != "" {
			out.line("        %s", strings.ReplaceAll(guidance, "\n", "\n        "))
		}
		if flag := fixFlag(*result.Fix); flag != "" {
			out.line("        %s %s", out.dim("to allow once:"), flag)
		}
		if edit := fixEdit(policy, *result.Fix); edit != "" {
			out.line("        %s %s", out.dim("to allow always:"), edit)
		}
		if result.Fix.Caution != "" {
			out.line("        %s", out.yellow(result.Fix.Caution))
		}
	}
}

// fixFlag spells a fix as a flag of `ackit run`, if there is one.
func fixFlag(fix guard.Fix) string {
	if fix.Flag == "" {
		return ""
	}
	return fix.Flag + " " + hint.ShellWord(fix.Path)
}

// fixEdit spells a fix as a change to a policy file, if there is one.
func fixEdit(policy *guard.Policy, fix guard.Fix) string {
	switch {
	case fix.Key == "":
		return ""
	case fix.Remove && strings.HasPrefix(fix.File, "--"):
		return "leave out " + fix.File + " " + hint.ShellWord(fix.Entry)
	case fix.Remove:
		return fmt.Sprintf("remove %q from %q in %s", fix.Entry, fix.Key, policy.Display(fix.File))
	case fix.File == "":
		return fmt.Sprintf(`add %q to %q under "projects" > %q in %s`, fix.Entry, fix.Key, policy.Workspace, policy.Display(guard.UserFile(os.Environ())))
	}
	return fmt.Sprintf("add %q to %q in %s", fix.Entry, fix.Key, policy.Display(fix.File))
}

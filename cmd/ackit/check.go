package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"ackit/guard"
	"ackit/guard/fsutil"
	"ackit/internal/hint"
	"ackit/launcher/config"
	"ackit/launcher/network"
)

// A checkResult is one element of `ackit check --json`.
type checkResult struct {
	guard.Decision
	// Masked is set if what is allowed is the file's masked copy.
	Masked bool       `json:"masked,omitempty"`
	Reason string     `json:"reason"`
	Fix    *guard.Fix `json:"fix,omitempty"`
	// Tools and Tasks may do what is denied or masked.
	Tools []string `json:"tools,omitempty"`
	Tasks []string `json:"tasks,omitempty"`
}

func newCheckCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "check read|write PATH... | host NAME[:PORT]...",
		GroupID: groupInspect,
		Short:   "Say whether a path may be read or written, or a host reached, and why",
		Long: `Give the verdict on each path or host, the rule and the file behind it, and the narrowest
change that would allow it. The paths need not exist. Inside a session, and without
policy flags, the answer is that session's.

Exits 0 if all are allowed or masked, 1 if any is denied, and 2 on an error.`,
		Example: `  ackit check read .env generated/library/api.go
  ackit check write --agent claude ~/.claude.json
  ackit check host github.com:22 localhost:3000`,
		ValidArgsFunction: func(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
			if len(args) == 0 {
				return []string{"read", "write", "host"}, cobra.ShellCompDirectiveNoFileComp
			}
			return nil, cobra.ShellCompDirectiveDefault
		},
	}
	flags, asJSON := addPolicyFlags(cmd), addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) < 2 || !slices.Contains([]string{"read", "write", "host"}, args[0]) {
			return hint.Add(errors.New("check needs `read` or `write`, and then a path, or `host` and a host"), "for example: ackit check read .env")
		}
		policy, err := flags.InForce(cmd.Context())
		if err != nil {
			return err
		}
		warnOfSessions(cmd, policy)
		decide := func(path string) (guard.Decision, error) {
			path, err := absolutePath(path)
			if err != nil {
				return guard.Decision{}, err
			}
			return policy.Check(guard.Op(args[0]), path), nil
		}
		if args[0] == "host" {
			if decide, err = hostChecker(policy); err != nil {
				return err
			}
		}
		var results []checkResult
		var status exitStatus
		for _, arg := range args[1:] {
			decision, err := decide(arg)
			if err != nil {
				return err
			}
			result := checkResult{Decision: decision, Reason: policy.Reason(decision)}
			result.Tools, result.Tasks = policy.Openings(decision)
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

func hostChecker(policy *guard.Policy) (func(host string) (guard.Decision, error), error) {
	const httpsPort = 443
	policy, err := config.WithRegistries(policy)
	return func(host string) (guard.Decision, error) {
		to, err := guard.EndpointOf(host)
		if !strings.Contains(host, "://") {
			to, err = guard.ParseEndpoint(host, httpsPort)
		}
		if err != nil {
			return guard.Decision{}, fmt.Errorf("%.200q %w", host, err)
		}
		return network.Check(policy, os.Environ(), to)
	}, err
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
		if len(result.Tools) > 0 {
			out.line("        %s %s", out.dim("open to the tools:"), fsutil.Printable(strings.Join(result.Tools, ", ")))
		}
		if len(result.Tasks) > 0 {
			out.line("        %s %s", out.dim("open to the tasks:"), strings.Join(result.Tasks, ", "))
		}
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
	entry := strconv.Quote(fix.Entry)
	if fix.Key == guard.LocalPortsKey {
		entry = fix.Entry // a number
	}
	switch {
	case fix.Key == "":
		return ""
	case fix.Remove && strings.HasPrefix(fix.File, "--"):
		return "leave out " + fix.File + " " + hint.ShellWord(fix.Entry)
	case fix.Remove:
		return fmt.Sprintf("remove %q from %q in %s", fix.Entry, fix.Key, policy.Display(fix.File))
	case fix.File == "":
		return fmt.Sprintf(`add %s to %q under "projects" > %q in %s`, entry, fix.Key, policy.Workspace, policy.Display(guard.UserFile(os.Environ())))
	}
	return fmt.Sprintf("add %q to %q in %s", fix.Entry, fix.Key, policy.Display(fix.File))
}

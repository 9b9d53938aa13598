package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"ackit/guard"
	"ackit/integrations/hosts"
	"ackit/integrations/install"
	"ackit/internal/hint"
	"ackit/launcher/config"
	"ackit/launcher/control"
	"ackit/launcher/doctor"
)

func newInstallCommand() *cobra.Command {
	var flags installFlags
	cmd := &cobra.Command{
		Use:   "install [HOST...]",
		Short: "Install hooks, the skill and instructions for agents",
		Long: `Install hooks that explain the policy to an agent however it is started, a skill,
and a short block in AGENTS.md or CLAUDE.md. Without HOST, it does so for the
agents that it finds. Your own settings, comments and layout are kept.

In a project it also shows the policy's own hooks, which enables them outside
` + "`ackit run`" + `, and installs git's pre-push hook if they include PrePush.

Exit status: 0 done, 1 a file could not be edited, 2 error.`,
		Example: `  ackit install --dry-run       show the changes as a diff
  ackit install claude codex    for this project
  ackit install --user          for every project`,
		RunE: flags.run(planInstall),
	}
	flags.add(cmd)
	cmd.Flags().StringVar(&flags.instructions, "instructions", "auto", "`WHERE` the instruction block goes: auto, none, AGENTS.md or CLAUDE.md")
	cmd.Flags().BoolVar(&flags.noGitHook, "no-git-hook", false, "don't install git's pre-push hook")
	addWrapFlags(cmd, "instead, make a bare agent command run confined", installWrappers)
	cmd.MarkFlagsMutuallyExclusive("wrap", "dry-run")
	cmd.MarkFlagsMutuallyExclusive("wrap", "json")
	return cmd
}

func planInstall(options install.Options) (*install.Plan, error) {
	if len(options.Hosts) == 0 && options.Only != install.PartGitHook {
		var workspace string
		if options.Policy != nil {
			workspace = options.Policy.Workspace
		}
		options.Hosts = install.Detect(workspace, options.Environ)
		if len(options.Hosts) == 0 && (options.Policy == nil || len(options.Policy.Hooks) == 0) {
			return nil, hint.Add(errors.New("no agent was found on PATH or in your home directory"),
				"name one: %s", strings.Join(hosts.Names(), ", "))
		}
	}
	return install.Install(options)
}

// installFlags are shared by install, update and uninstall.
type installFlags struct {
	location                                          config.Options
	user, skills, teamHooks, noGitHook, force, dryRun bool
	instructions                                      string
	ignoresFaults                                     bool // it works beside an invalid policy
	json                                              *bool
}

func (f *installFlags) add(cmd *cobra.Command) {
	cmd.GroupID, cmd.ValidArgs = groupSetUp, hosts.Names()
	flags := cmd.Flags()
	flags.Bool("project", false, "work on this project's files (the default)")
	flags.BoolVar(&f.user, "user", false, "work on your own files, which apply to every project")
	flags.StringVar(&f.location.Workspace, "workspace", "", "use `DIR` as the workspace (default: the git top level)")
	flags.BoolVar(&f.skills, "skills", false, "only the skill")
	flags.BoolVar(&f.teamHooks, "team-hooks", false, "only the policy's own hooks, and git's pre-push hook")
	flags.BoolVar(&f.force, "force", false, "replace or remove ackit's own files even if they have been edited")
	flags.BoolVar(&f.dryRun, "dry-run", false, "show a diff and change nothing")
	f.json = addJSONFlag(cmd)
	_ = cmd.MarkFlagDirname("workspace")
	for _, pair := range [][]string{{"user", "project"}, {"user", "workspace"}, {"user", "team-hooks"}, {"skills", "team-hooks"}} {
		cmd.MarkFlagsMutuallyExclusive(pair...)
	}
}

func (f *installFlags) run(makePlan func(install.Options) (*install.Plan, error)) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, names []string) error {
		options, err := f.options(cmd, names)
		if err != nil {
			return err
		}
		if !f.dryRun && control.InSession(cmd.Context()) {
			return hint.Add(errors.New("hooks can't be changed from inside a session"), "run this in a terminal of your own")
		}
		plan, err := makePlan(options)
		if err != nil {
			return err
		}
		if !f.dryRun {
			if err := plan.Apply(); err != nil {
				return err
			}
		}
		return reportInstall(cmd, plan, f.dryRun, *f.json)
	}
}

func (f *installFlags) options(cmd *cobra.Command, names []string) (options install.Options, err error) {
	options = install.Options{Environ: os.Environ(), Instructions: install.Instructions(f.instructions), NoGitHook: f.noGitHook, Force: f.force}
	switch options.Instructions {
	case "", install.InstructionsAuto, install.InstructionsNone:
	case install.InstructionsAgents, install.InstructionsClaude:
		if f.user {
			return options, usageError(cmd, errors.New("with --user, each host has its own instruction file; use --instructions auto or none"))
		}
	default:
		return options, usageError(cmd, fmt.Errorf("unknown value %.40q for --instructions; use auto, none, AGENTS.md or CLAUDE.md", f.instructions))
	}
	switch {
	case f.skills:
		options.Only = install.PartSkill
	case f.teamHooks:
		options.Only = install.PartGitHook
	}
	for _, name := range names {
		host, err := hosts.Lookup(name)
		if err != nil {
			return options, err
		}
		options.Hosts = append(options.Hosts, host)
	}
	if options.Ackit, err = doctor.InstalledPath(); err != nil {
		return options, err
	}
	if f.user {
		_, err = os.UserHomeDir()
	} else if options.Policy, err = f.policy(cmd.Context()); errors.Is(err, guard.ErrNoWorkspace) {
		err = hint.Add(err, "`%s --user` works on your own files, from any directory", cmd.CommandPath())
	}
	return options, err
}

func (f *installFlags) policy(ctx context.Context) (*guard.Policy, error) {
	if f.ignoresFaults {
		return f.location.IgnoringFaults(ctx)
	}
	return f.location.Policy()
}

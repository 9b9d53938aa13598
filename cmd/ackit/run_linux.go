package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"ackit/guard"
	"ackit/guard/fsutil"
	"ackit/integrations"
	"ackit/launcher"
	"ackit/launcher/terminal"
	"ackit/lifecycle/session"
	"ackit/sandbox"
)

func init() {
	register(func() *cobra.Command {
		return &cobra.Command{Use: terminal.MinderCommand, Hidden: true, RunE: func(*cobra.Command, []string) error { return terminal.Mind() }}
	})
}

// A launch is a session that is about to start.
type launch struct {
	*launcher.Session
	flags *launchFlags
	// hosts are the recognised agent, first, and those named with --agent. They are prepared after
	// the last step, with the session's environment as it is then.
	hosts []*integrations.Launch
	// responders add to the answers that hooks get.
	responders []sessionResponder
	// keeper holds the context lifecycle, once its step has run. A nested launch has none.
	keeper *session.Manager
}

var launchSteps []func(*launch) error

// extendLaunch adds a step to every launch. Each feature's file calls it from init.
func extendLaunch(step func(*launch) error) { launchSteps = append(launchSteps, step) }

// launch runs command confined, and returns how it ended.
func (f *launchFlags) launch(cmd *cobra.Command, command []string) (sandbox.Exit, error) {
	mode, err := sandbox.ParseMode(*f.mode)
	if err != nil {
		return sandbox.Exit{}, err
	}
	if command, err = behindWrappers(command); err != nil {
		return sandbox.Exit{}, err
	}
	hosts, err := f.hosts(command)
	switch {
	case err != nil:
		return sandbox.Exit{}, err
	case f.strict && len(hosts) == 0:
		return sandbox.Exit{}, withHint(errors.New("--strict needs an agent that ackit knows, and this command is none"), "run the agent itself, or leave out --strict")
	}
	out := newPrinter(cmd.ErrOrStderr())
	var unconfirmed error
	exit, err := launcher.Run(cmd.Context(), launcher.Options{
		Command: command, Policy: f.optionsFor(hosts), Mode: mode, Quiet: f.quiet,
		Print: func(text string) { out.line("%s %s", out.yellow("ackit:"), text) },
		Prepare: func(session *launcher.Session) error {
			l := &launch{Session: session, flags: f, hosts: hosts}
			l.OnExit(func() { unconfirmed = l.confirm() })
			return l.prepare()
		},
	})
	return exit, cmp.Or(err, unconfirmed)
}

func (l *launch) prepare() error {
	ackit, err := os.Executable()
	if err != nil {
		return fmt.Errorf("can't find ackit's own program: %w; check that /proc is mounted", err)
	}
	for _, host := range l.hosts {
		host.Policy, host.Env, host.Ackit, host.Hooks, host.Strict = l.Policy, l.Environ, ackit, !l.flags.noHooks, l.flags.strict
		host.Dir, host.Scratch = filepath.Join(l.Directory.Path, host.Host.Name), filepath.Join(l.Directory.Temp(), "ackit-"+host.Host.Name)
	}
	l.IsProbe = func(decision guard.Decision) bool {
		return slices.ContainsFunc(l.hosts, func(host *integrations.Launch) bool {
			return len(host.Program) > 0 && host.Host.IsProbe(decision, host.Env)
		})
	}
	for _, step := range launchSteps {
		if err := step(l); err != nil {
			return err
		}
	}
	for _, host := range l.hosts {
		host.Env = l.Environ
		l.OnExit(func() {
			if err := host.Finish(); err != nil {
				l.Warn(fsutil.Printable(host.Host.Title + ": " + err.Error()))
			}
		})
		if err := host.Prepare(); err != nil {
			return err
		}
		if l.Environ = host.Env; len(host.Program) > 0 {
			l.Command = host.Command()
		}
		for _, notice := range host.Notices {
			l.Say(notice)
		}
	}
	return nil
}

func (l *launch) confirm() (err error) {
	for _, host := range l.hosts {
		if host.Confirm != nil {
			err = errors.Join(err, host.Confirm())
		}
	}
	return err
}

// endAs ends this process as its command ended.
func endAs(exit sandbox.Exit) { launcher.Exit(exit) }

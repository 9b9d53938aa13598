package launcher

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"ackit/guard/fsutil"
	"ackit/integrations/hosts"
	"ackit/launcher/eventlog"
	"ackit/lifecycle"
	manager "ackit/lifecycle/session"
	"ackit/sandbox"
)

// startLifecycle loads the context blocks, and offers them to the hosts.
func (s *session) startLifecycle(sources *manager.Sources) {
	s.lifecycle = manager.New(manager.Options{
		OutputLabels: hosts.OutputLabels(),
		Policy:       s.policy, Environ: os.Environ(), Sources: sources, Warn: s.logAndWarn,
		Log: func(event lifecycle.Event) { s.log(eventlog.LifecycleEntry(event)) },
	})
	flags, commands := hosts.Resume()
	s.lifecycle.Launch(s.directory.ID(), s.command[1:], manager.Resume{Flags: flags, Commands: commands})
	for _, problem := range sources.Problems() {
		s.say(problem)
	}
	for _, host := range s.hosts {
		host.HasBlocks = len(sources.Blocks) > 0
		host.Context = func() (string, error) {
			return s.lifecycle.Instruct(host.Host.Name, host.Host.Install.Instructions.Project)
		}
	}
}

// prepareHosts lets each host change the command line and the environment.
func (s *session) prepareHosts() error {
	ackit, err := os.Executable()
	if err != nil {
		return fmt.Errorf("can't find ackit's own program: %w; check that /proc is mounted", err)
	}
	for _, host := range s.hosts {
		host.Policy, host.Env, host.Ackit = s.policy(), s.environ, ackit
		host.Hooks, host.Strict = !s.options.NoHooks, s.options.Strict
		host.Dir = filepath.Join(s.directory.Path, host.Host.Name)
		host.Scratch = filepath.Join(s.directory.Temp(), "ackit-"+host.Host.Name)
		if err := host.Prepare(); err != nil {
			return err
		}
		s.environ = host.Env
		if len(host.Program) > 0 {
			s.command = host.Command()
		}
		for _, notice := range host.Notices {
			s.say(notice)
		}
	}
	return nil
}

// finishHosts tidies up after the hosts. It returns the launch's error or, without one, an
// error if a host ignored its set-up, as by not loading the plugin for --strict.
func (s *session) finishHosts(exit sandbox.Exit, failure error) error {
	var unconfirmed error
	for _, host := range s.hosts {
		if err := host.Finish(); err != nil {
			s.warn(fsutil.Printable(host.Host.Title + ": " + err.Error()))
		}
		if host.Confirm != nil {
			unconfirmed = errors.Join(unconfirmed, host.Confirm())
		}
	}
	if failure == nil && exit == (sandbox.Exit{}) { // an agent that failed may not have got as far as a hook
		s.reportSilentHooks()
	}
	return cmp.Or(failure, unconfirmed)
}

func (s *session) reportSilentHooks() {
	if len(s.hosts) == 0 {
		return
	}
	agent := s.hosts[0]
	expected := agent.Wired || agent.Hooks && agent.Host.Installed(s.policy().Workspace, s.environ)
	if !expected || len(agent.Program) == 0 || agent.Utility || s.hookMemory.Fired(agent.Host.Name, agent.Wired) {
		return
	}
	text := fmt.Sprintf("%s's hooks never fired. It was confined all the same; if it ran tools, update it, or see whether its settings switch hooks off", agent.Host.Title)
	s.logText(text)
	s.say(text)
}

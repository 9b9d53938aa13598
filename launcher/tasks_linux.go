package launcher

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"ackit/guard"
	"ackit/integrations"
	"ackit/launcher/config"
	"ackit/launcher/control"
	"ackit/launcher/eventlog"
	"ackit/launcher/network"
	"ackit/launcher/task"
	"ackit/launcher/toolstate"
	"ackit/sandbox"
	"ackit/sandbox/callout"
)

// startTasks also restores the markers that a task of a killed launcher had deleted.
func (s *session) startTasks() {
	s.tasks = &task.Runner{
		Policy: s.policy, Mode: s.plan.Mode, Environ: slices.Clone(s.environ), Start: s.start, Warn: s.warn, Log: s.logText,
		Denied: s.recordDenial,
	}
	for _, note := range s.tasks.Recover() {
		s.warn(note)
	}
}

// installTools puts the policy's tools first on the command's PATH. Under --strict the model types nothing.
func (s *session) installTools() error {
	if s.options.Strict {
		return nil
	}
	variables, missing, err := s.tasks.InstallTools()
	if err != nil {
		return err
	}
	s.setVariables(variables)
	if len(variables) > 0 {
		s.handlers = append(s.handlers, s.tasks.Profiles())
	}
	for _, name := range missing {
		s.say(fmt.Sprintf("the tool %s is not on PATH, so it gets no guarded file; put it there before you start ackit", name))
	}
	isAgent := slices.ContainsFunc(s.hosts, func(host *integrations.Launch) bool { return len(host.Program) > 0 })
	if shim, isTool := s.tasks.Shim(s.command[0]); isTool && !isAgent {
		s.command[0] = shim
	}
	return nil
}

func (s *session) runTask(ctx context.Context, caller control.Caller, query control.TaskQuery) (control.TaskResult, error) {
	query.Strict = query.Strict || s.options.Strict
	return s.tasks.Run(ctx, query, caller.Progress)
}

func (c TaskCaller) runAlone(ctx context.Context, query control.TaskQuery, progress func(string)) (result control.TaskResult, err error) {
	if c.Policy == nil {
		if c.Policy, err = c.Config.Policy(); err != nil {
			return result, err
		}
	}
	if err := hideFromCommand(); err != nil {
		return result, err
	}
	if c.Policy, err = config.WithRegistries(c.Policy); err != nil {
		return result, err
	}
	if withheld := c.Policy.DescribeWithheld(); len(withheld) > 0 && c.Warn != nil {
		c.Warn("withholding " + strings.Join(withheld, ", ") + `; "env.allow" in your own policy file passes one on`)
	}
	runner := c.runner()
	router := network.New(network.Options{Policy: runner.Policy, Environ: os.Environ()})
	defer router.Close()
	c.Policy.Prepare()
	runner.Environ = task.WithVariables(runner.Environ, toolstate.Stores(c.Policy, os.Environ())...)
	maskHandler, finishMasks := newMaskHandler(runner.Policy, c.Mode, runner.Log)
	defer finishMasks()
	runner.Start = func(plan *sandbox.Plan, command sandbox.Command) (*sandbox.Session, error) {
		command.Handlers = []callout.Handler{maskHandler, toolstate.SSH{Policy: runner.Policy, Configs: toolstate.SSHConfigs(c.Policy)}}
		return router.Start(plan, command)
	}
	return runner.Run(ctx, query, progress)
}

// RecoverMarkers does outside a session what startTasks does for a launch. It needs c.Policy.
func (c TaskCaller) RecoverMarkers(ctx context.Context) {
	if !control.HasLauncher(ctx) {
		for _, note := range c.runner().Recover() {
			c.Warn(note)
		}
	}
}

func (c TaskCaller) runner() *task.Runner {
	log := eventlog.For(os.Environ(), c.Policy.Workspace)
	return &task.Runner{
		Policy: func() *guard.Policy { return c.Policy }, Mode: c.Mode, Environ: c.Policy.FilterEnv(os.Environ()),
		Warn: c.Warn,
		Log:  func(text string) { log.Add(eventlog.NoticeEntry(text)) },
	}
}

package task

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"ackit/guard"
	"ackit/guard/fsutil"
	"ackit/integrations"
	"ackit/launcher/control"
	"ackit/launcher/task/internal/filter"
)

// maxTools bounds the tools that a session runs at once. Each has a supervisor.
const maxTools = 128

// StatusShimFailed is a shim's exit status if ackit could not run the tool.
const StatusShimFailed = 125

// tools is what a Runner keeps between runs of tools.
type tools struct {
	installed bool
	count     atomic.Int32

	// What is derived from the agent's policy is kept until that changes.
	mutex    sync.Mutex
	agent    *guard.Policy
	sources  *filter.Sources
	policies map[string]*guard.Policy
}

// ServeTool answers a shim, whose process is pid. It returns once the tool's sandbox has ended,
// which is at the latest when ctx does.
func (r *Runner) ServeTool(ctx context.Context, pid int, conn *net.UnixConn) {
	run := &toolRun{Runner: r, agent: r.Policy(), link: control.NewLink(conn), hangUp: conn.Close}
	passed, err := run.link.Receive(&run.call)
	control.CloseAll(passed)
	if err != nil {
		return
	}
	defer r.tools.count.Add(-1)
	running := r.tools.count.Add(1)
	switch err := run.findProgram(); {
	case err != nil:
		run.refuse(statusNotFound, err)
	case !run.needsSandbox(toolOf(r.snapshot(), pid)):
		_ = run.link.Send(control.ToolOffer{Program: run.program, Env: run.call.Env})
	case !filepath.IsAbs(run.call.Dir):
		run.refuse(StatusShimFailed, errors.New("the working directory has been removed; change to one that exists"))
	case running > maxTools:
		run.refuse(StatusShimFailed, fmt.Errorf("%d tools are running already; wait for some to end", maxTools))
	default:
		run.execute(ctx)
	}
}

func (t *toolRun) refuse(status int, err error) {
	_ = t.link.Send(control.ToolOffer{Refusal: err.Error(), Status: status})
}

// reentryVariable tells a shim that the program which it ran has come back with the same command.
// A version manager does that when it looks on PATH for the system's program, and must get the next.
const reentryVariable = "ACKIT_TOOL"

func (t *toolRun) findProgram() error {
	call := &t.call
	programs := t.programsNamed(call.Name)
	if len(programs) == 0 || strings.Contains(call.Name, "/") {
		return fmt.Errorf("%.48s is not on the PATH that the session was started with", fsutil.Printable(call.Name))
	}
	command := fmt.Sprintf("%.8x:", sha256.Sum256(fmt.Appendf(nil, "%q %q %q", call.Name, call.Args, call.Dir)))
	position := 0
	if earlier, isSame := strings.CutPrefix(integrations.Getenv(call.Env, reentryVariable), command); isSame {
		position, _ = strconv.Atoi(earlier)
		position = min(max(position, 0), len(programs)) + 1
	}
	position = min(position, len(programs)-1)
	t.program = programs[position]
	call.Env = WithVariables(call.Env, reentryVariable+"="+command+strconv.Itoa(position))
	return nil
}

// needsSandbox decides what the run may use. caller is the tool that called it, if one did: what is
// lifted for that one stays lifted, and its filter covers both.
func (t *toolRun) needsSandbox(caller *running) bool {
	tool, isTool := t.agent.Tool(t.call.Name)
	if !isTool || !tool.Admits(t.call.Args) || t.startsAgent() {
		return false
	}
	t.tool, t.names, t.isFiltered = tool, []string{tool.Name}, tool.Output == guard.OutputFiltered
	if caller == nil {
		return true
	}
	t.names = append(slices.Clone(caller.tools), tool.Name)
	t.isFiltered = t.isFiltered && !caller.isFiltered
	t.callerFilters = caller.isFiltered
	held := keptGrants(caller.grants, grantsOf(t.agent, caller.tools))
	return t.isFiltered || slices.ContainsFunc(tool.Grants, func(grant guard.Rule) bool { return !hasGrant(held, grant) })
}

// startsAgent is true of `node claude`, which is how a script's "#!/usr/bin/env node" calls a tool
// named node. The agent must not get the tool's grants.
func (t *toolRun) startsAgent() bool {
	programs := []string{t.call.Name}
	if i := slices.IndexFunc(t.call.Args, func(arg string) bool { return !strings.HasPrefix(arg, "-") }); i >= 0 && filepath.IsAbs(t.call.Args[i]) {
		programs = append(programs, filepath.Base(t.call.Args[i]))
	}
	return slices.ContainsFunc(t.agent.Agents, func(agent guard.Agent) bool {
		return slices.ContainsFunc(programs, func(name string) bool { return slices.Contains(agent.Programs, name) })
	})
}

func grantsOf(agent *guard.Policy, names []string) (grants []guard.Rule) {
	for _, tool := range agent.Tools {
		if slices.Contains(names, tool.Name) {
			grants = append(grants, tool.Grants...)
		}
	}
	return grants
}

// lock takes the mutex, and empties the caches if the agent's policy has changed.
func (t *tools) lock(agent *guard.Policy) (unlock func()) {
	t.mutex.Lock()
	if t.agent != agent {
		t.agent, t.sources, t.policies = agent, nil, map[string]*guard.Policy{}
	}
	return t.mutex.Unlock
}

// policyFor returns the policy of the last of the tools, with the grants of all.
func (t *tools) policyFor(agent *guard.Policy, names []string) *guard.Policy {
	defer t.lock(agent)()
	key := strings.Join(names, "/")
	if t.policies[key] == nil {
		t.policies[key] = agent.ForTool(names[len(names)-1], grantsOf(agent, names))
	}
	return t.policies[key]
}

func (t *tools) sourcesFor(agent *guard.Policy) *filter.Sources {
	defer t.lock(agent)()
	if t.sources == nil {
		t.sources = sourcesOf(agent, agent.Tools)
	}
	return t.sources
}

// sourcesOf returns the files that any of the tools lifts, since one may call another.
func sourcesOf(agent *guard.Policy, tools []guard.Tool) *filter.Sources {
	var grants []guard.Rule
	for _, tool := range tools {
		grants = append(grants, tool.Grants...)
	}
	return filter.NewSources(agent, agent.ForTool("", grants), grants)
}

// updateShims writes the shims of the tools that a reload has added.
func (r *Runner) updateShims(policy *guard.Policy) error {
	if len(policy.Tools) == 0 {
		return nil
	}
	if !r.tools.installed {
		return errors.New("the session was started without tools, so they are not on its PATH; start it again to use them")
	}
	_, err := r.writeShims(policy)
	return err
}

package proc

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"ackit/guard"
)

// A Family is a session's processes. Any of them can take an agent's name, so the name counts only
// for the outermost such process below the command: whatever a model runs has the agent above it,
// or has been orphaned.
type Family struct {
	Supervisor, Command int
	Agents              []guard.Agent
}

// A place is where a process stands in a Family.
type place struct {
	inside, orphaned bool
	agent            *guard.Agent // the one that it is, or is below
	isAgent          bool
}

func (f Family) place(id int) place {
	chain := lineage(id, f.Supervisor)
	if len(chain) == 0 || chain[0] != f.Command || len(f.Agents) == 0 {
		return place{inside: len(chain) > 0, orphaned: len(chain) > 0 && chain[0] != f.Command}
	}
	for i, pid := range chain {
		outermost, below := programOf(pid), chain[i+1:]
		for k := range f.Agents {
			if agent := &f.Agents[k]; outermost.is(agent) {
				return place{inside: true, agent: agent, isAgent: len(below) == 0 || len(below) == 1 && outermost.handsOverTo(programOf(below[0]), agent)}
			}
		}
	}
	return place{inside: true}
}

// AgentOf returns the agent whose own process or thread id is, or nil.
func (f Family) AgentOf(id int) *guard.Agent {
	if len(f.Agents) > 0 {
		if p := f.place(id); p.isAgent {
			return p.agent
		}
	}
	return nil
}

// HasAgentAbove reports whether an agent started the process, or may have.
func (f Family) HasAgentAbove(id int) bool {
	p := f.place(id)
	return p.agent != nil || p.orphaned && len(f.Agents) > 0
}

// IsOrdinary reports whether a process is in the session, and can neither be nor become an agent's own.
func (f Family) IsOrdinary(id int) bool {
	p := f.place(id)
	return p.inside && (len(f.Agents) == 0 || p.orphaned || p.agent != nil && !p.isAgent)
}

// A program is what a process runs.
type program struct {
	pid                      int
	executable, name, script string
}

var interpreters = []string{"node", "nodejs", "bun", "deno", "python"}

func programOf(pid int) program {
	p := program{pid: pid}
	p.executable, _ = os.Readlink(Path(pid, "exe"))
	p.executable = strings.TrimSuffix(p.executable, " (deleted)") // agents update themselves
	commandLine, _ := read(Path(pid, "cmdline"))
	args := strings.Split(commandLine, "\x00")
	p.name = args[0]
	if slices.Contains(interpreters, strings.TrimRight(filepath.Base(p.executable), "0123456789.")) {
		if i := slices.IndexFunc(args[1:], func(arg string) bool { return !strings.HasPrefix(arg, "-") }); i >= 0 {
			p.script = args[1+i]
		}
	}
	return p
}

// Names returns what a process may be known by: the base names of its executable and of its first
// argument, and its own name, which for a script is the script's.
func Names(id int) []string {
	p := programOf(id)
	own, _ := read(Path(id, "comm"))
	return []string{filepath.Base(p.executable), strings.TrimPrefix(filepath.Base(p.name), "-"), strings.TrimSuffix(own, "\n")}
}

func (p program) is(agent *guard.Agent) bool {
	return slices.ContainsFunc([]string{p.executable, p.name, p.script}, func(path string) bool {
		return slices.Contains(agent.Programs, filepath.Base(path))
	})
}

// handsOverTo reports whether p only starts the real agent, as its first child.
func (p program) handsOverTo(child program, agent *guard.Agent) bool {
	if !p.mayStart(child, agent) {
		return false
	}
	started := StartTime(child.pid)
	return !slices.ContainsFunc(children(p.pid), func(other Info) bool { return StartTime(other.Process) < started })
}

// mayStart reports whether the child is a second copy of p, or what the npm package that p is the
// script of holds besides: another script, or a native program.
func (p program) mayStart(child program, agent *guard.Agent) bool {
	script, _ := filepath.EvalSymlinks(p.script)
	packages, _, isPackaged := strings.Cut(script, "/node_modules/")
	if child.executable == p.executable {
		return agent.Relaunches && (child.is(agent) || isPackaged && filepath.Dir(child.script) == filepath.Dir(script))
	}
	return agent.Native && isPackaged && guard.Within(child.executable, packages+"/node_modules")
}

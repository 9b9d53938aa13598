package proc

import (
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// ServesAgent tells an agent and its helpers, such as MCP servers, from its commands, for an agent
// that starts each command in a terminal session of its own. No process can return to the one it left.
func (f Family) ServesAgent(id int) bool {
	stayed := func(pid int) bool {
		session, err := unix.Getsid(pid)
		return err == nil && session == f.Supervisor
	}
	if stayed(id) {
		return true
	}
	// A helper may detach a child too, such as a browser.
	chain := lineage(id, f.Supervisor)
	left := slices.IndexFunc(chain, func(pid int) bool { return !stayed(pid) })
	if left < 1 {
		return false
	}
	// One that is named after the agent may start its commands for it.
	parent := f.place(chain[left-1])
	return parent.agent != nil && !parent.isAgent && !strings.HasPrefix(filepath.Base(programOf(chain[left-1]).executable), parent.agent.Name)
}

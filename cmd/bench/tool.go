//go:build linux

package main

import "os"

// tool measures what a tool adds to the start of a command. `true` stands for any program.
func tool(l *lab) {
	dir, policy := l.workspace(1, usualGlobs), l.dir+"/tools.json"
	must(os.WriteFile(policy, []byte(`{"tools": {"true": {"reads": ["generated/library"], "subcommands": ["test"]}}}`), 0o644))
	withTools := l.mode("full", "--quiet", "--policy", policy)
	compare("Starting a command in a session", 100,
		l.within(l.settled("full"), dir, "time", "true", "test").named("an ordinary command"),
		l.within(withTools, dir, "time", "true", "test").named("a tool"),
		l.within(withTools, dir, "time", "true", "other").named("another subcommand of a tool"))
}

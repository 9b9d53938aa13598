package sandbox

import (
	"os"

	"ackit/sandbox/internal/proc"
)

// Confines reports whether a process runs in a sandbox that this one started.
func Confines(pid int) bool {
	// An init process also adopts orphans that were never confined.
	self, _ := proc.Status(os.Getpid())
	other, _ := proc.Status(pid)
	return other.Filters > self.Filters && proc.Descends(pid, os.Getpid())
}

// SharesSandbox reports whether a process runs in the same sandbox as this one.
func SharesSandbox(pid int) bool {
	for id := os.Getpid(); id > 0; {
		if commandLine, _ := os.ReadFile(proc.Path(id, "cmdline")); string(commandLine) == stageName+"\x00" {
			return proc.Descends(pid, id)
		}
		info, _ := proc.Status(id)
		id = info.Parent
	}
	return false
}

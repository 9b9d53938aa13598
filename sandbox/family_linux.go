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

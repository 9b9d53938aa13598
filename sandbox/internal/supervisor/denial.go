package supervisor

import "ackit/guard"

// A Denial is one refused access.
type Denial struct {
	// Decision has no Op or Path if the refusal is not about a file, as for an inner sandbox.
	Decision guard.Decision
	PID      int
	Program  string // the process's own name for itself; not printable
	// Directory is set if the caller got the empty stand-in for a guarded directory.
	Directory bool
	// ByAgent is set if the caller is an agent's own process, not one of its children.
	ByAgent bool
	// Note is the printable explanation. It is empty if none is due, as when this process has had
	// one for this rule. Delivered says whether it reached the caller.
	Note      string
	Delivered bool
}

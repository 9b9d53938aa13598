package sandbox

import (
	"syscall"

	"ackit/guard"
)

// The launcher and the supervisor exchange these, in encoding/gob, over a socket pair.

// A launch is the first message to the supervisor.
type launch struct {
	Policy  *guard.Policy
	Mode    Mode
	Support Support

	Path, Dir         string
	Args, Env         []string
	Terminal          bool
	Callouts          bool // calloutFD leads to handlers
	Record            string
	InGroup           bool  // groupFD is a group's log
	Extra             []int // the command's numbers for the descriptors from firstExtraFD on
	Linger, SetsUmask bool
	Umask             int
	TimerSlack        int // the launcher's, which the command inherits
}

// A request is any later one.
type request struct {
	Signal syscall.Signal
	Group  bool

	Policy    *guard.Policy // acknowledged
	NewHelper bool          // with Policy: a socket waits at helpersFD

	Refusal *guard.Decision // explained to the process with that PID, and acknowledged
	PID     int
}

// A report comes from the supervisor, with one field set. The first is Started or a failure.
type report struct {
	Started    int
	Failure    string
	ExecFailed syscall.Errno

	Acknowledged bool
	Event        *Event
}

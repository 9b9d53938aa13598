package sandbox

import (
	"syscall"

	"ackit/sandbox/internal/supervisor"
)

// An Event is something that happened in a session. Exactly one field is set.
type Event struct {
	Denied *Denial
	// Dropped counts the denials that came faster than they were taken.
	Dropped int
	// Stopped is the signal that stopped the command.
	Stopped syscall.Signal
	// Lingering is how the command ended, if it has left processes and Command.Linger is set.
	Lingering *Exit
	// Exited is the last event. By then no process of the session is left.
	Exited *Exit
}

// A Denial is one refused access.
type Denial = supervisor.Denial

// An Exit is how the command ended: by Signal, or else with Code.
type Exit struct {
	Code   int
	Signal syscall.Signal
}

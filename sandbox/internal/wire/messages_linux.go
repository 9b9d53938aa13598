package wire

import (
	"net/netip"
	"syscall"

	"ackit/guard"
	"ackit/sandbox/callout"
)

// Pins are a call's descriptors, or -1: its File and Dir, and those of From.
type Pins [mostFiles]int

// A question is a callout.Call without its files, which gob can't describe.
type question struct {
	ID       uint64
	Handlers []int
	Pinned   [mostFiles]bool

	Op                   callout.Op
	Path, From           string
	Aliases, FromAliases []string
	Decision             guard.Decision
	Flags                int
	Mode                 uint32
	Target               string
	PID                  int
	Program, Agent       string
	Exempt               bool
	Connection           callout.Connection
}

// A reply answers the question with its ID. With no ID, it gives each handler's watches.
type reply struct {
	ID       uint64
	Verdict  callout.Verdict
	Errno    syscall.Errno
	Note     string
	Via      netip.AddrPort
	Decision guard.Decision

	Watches [][]callout.Watch
}

// Package callout lets the program that starts a sandbox answer some of its file calls.
//
// A [Handler] names the calls that it wants in a list of [Watch]. Before the supervisor makes or
// refuses such a call, it sends it here and waits for the [Answer]. It holds no lock meanwhile, so a
// handler may take its time, and may start other sandboxes. Calls that match no watch are never sent.
package callout

import (
	"net/netip"
	"os"
	"syscall"

	"ackit/guard"
)

// A Handler answers calls, concurrently. Of the handlers that watch a call, each is asked in turn
// until one answers something other than [Continue]. One handler may serve several sandboxes.
type Handler interface {
	// Watches is asked at the start of a sandbox, and again by Session.RefreshWatches.
	Watches() []Watch
	Handle(*Call) Answer
}

// An Op is a kind of call, or a set of kinds.
type Op uint16

// The kinds of call.
const (
	Read        Op = 1 << iota // open an existing file or directory for reading
	ReadMissing                // the same where nothing exists; its watch needs a Name
	Write                      // open an existing file for writing, or with O_TRUNC
	Create                     // an open that makes a file; with O_EXCL, one may be in the way
	Mknod
	Mkdir
	Symlink
	Link
	Unlink // a file, or with AT_REMOVEDIR a directory
	Rename
	Truncate
	Chmod
	SetTimes
	SetAttributes // the owner or an extended attribute
	// Connect is a TCP connection that the supervisor can't allow by itself: one to a local server that
	// the sandbox did not start, or any while the network is restricted. With no handler, it is refused.
	Connect

	// Changes is every call that can change a file or a directory.
	Changes = Write | Create | Mknod | Mkdir | Symlink | Link | Unlink | Rename | Truncate | Chmod | SetTimes | SetAttributes
)

// A Call is a system call that waits for its answer. It may still fail after [Continue], and it is
// sent again if its paths have come to name other files by then.
type Call struct {
	Op Op
	// Entry is what the call acts on. For Link and Rename it is the new name, and From is the old one.
	Entry
	From Entry
	// Decision is the policy's verdict on the whole call.
	Decision guard.Decision

	Flags      int        // of open, unlinkat or renameat2
	Mode       uint32     // of Create and Mkdir, less the caller's umask, and of Chmod
	Target     string     // of Symlink
	Connection Connection // of Connect

	PID     int
	Program string // the process's own name for itself, which proves nothing
	Agent   string // set if the caller is that agent's own process, and is changing a watched file or connecting
	Exempt  bool   // see guard.Caller

	// Explain reports a refusal to the caller and the log, even after the call has been answered.
	Explain func(guard.Decision)
}

// A Connection is where a Connect goes. After [Redirect], the call is sent once more with From set.
type Connection struct{ From, To netip.AddrPort }

// An Entry is a resolved name. Its files are O_PATH descriptors, which are closed once the call is
// answered. Act through them: the session goes on running, and can move what Path names.
type Entry struct {
	Path    string   // absolute, clean and free of symlinks
	Aliases []string // the names by which symlinks led to it
	File    *os.File // nil if nothing is there
	Dir     *os.File // the directory that holds it; only for calls that make, move or remove a name
}

// A Verdict is what becomes of a call.
type Verdict uint8

// The verdicts. Serve and Done override the policy, so the handler answers for what follows.
const (
	Continue Verdict = iota // ask the next handler, and after the last do as the policy says
	Refuse                  // fail with Errno
	Serve                   // an open returns File
	Done                    // any other call reports success, and the supervisor does nothing
	Redirect                // a Connect goes to Via
	Again                   // the note is delivered, and the call is sent again: for showing progress
)

// An Answer is a handler's reply. Its zero value lets the call continue.
type Answer struct {
	Verdict Verdict
	Errno   syscall.Errno // EACCES if zero
	// File is handed over as it is, with its offset and access mode, and is then closed here.
	File *os.File
	Via  netip.AddrPort // on loopback
	// Decision, if it is set, is the reason for refusing a Connect. It is explained and logged.
	Decision guard.Decision
	// Note is printable text for the caller's standard error, without the leading "ackit: ". A process
	// gets each note once. If the call is refused, here or by the policy, the note is logged too.
	Note string
}

// Refusal fails a call. Without a note, nothing is shown or logged.
func Refusal(errno syscall.Errno, note string) Answer {
	return Answer{Verdict: Refuse, Errno: errno, Note: note}
}

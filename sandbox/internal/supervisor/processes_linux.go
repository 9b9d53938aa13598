package supervisor

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"ackit/guard"
	"ackit/sandbox/internal/proc"
)

// publicEntries are what /proc shows every user about every process.
var publicEntries = []string{
	"", "task", "stat", "statm", "status", "cmdline", "comm", "cgroup", "cpuset", "limits", "loginuid", "sessionid",
	"mounts", "mountinfo", "net", "oom_score", "oom_score_adj", "oom_adj", "sched", "schedstat", "attr",
}

// procEntry splits /proc/ID/rest or /proc/PID/task/ID/rest. The id is 0 for any other path.
func procEntry(path string) (id int, rest string) {
	if rest, found := strings.CutPrefix(path, "/proc/"); found {
		number, rest, _ := strings.Cut(rest, "/")
		if thread, found := strings.CutPrefix(rest, "task/"); found {
			number, rest, _ = strings.Cut(thread, "/")
		}
		id, _ = strconv.Atoi(number)
		return id, rest
	}
	return 0, ""
}

// openProcessEntry stands in for the kernel's checks, which would be made on the supervisor. It
// gives no note: ps and its kin try every process.
func (c *call) openProcessEntry(f *file, id int, rest string, flags int) error {
	entry, _, _ := strings.Cut(rest, "/")
	var allowed bool
	switch {
	case entry == "mem":
		allowed = c.mayInspect(id)
	case flags&unix.O_ACCMODE == unix.O_RDONLY && slices.Contains(publicEntries, entry):
		allowed = unix.Access("/proc/self/task/"+strconv.Itoa(id), unix.F_OK) != nil // not one of ours
	default:
		allowed = c.inside(id)
	}
	if !allowed {
		return unix.EACCES
	}
	if decision := c.decide(f.request(guard.Read)); !decision.Allowed {
		return c.refuse(decision)
	}
	return c.giveReopened(f.fd, flags)
}

// heldOpen reports whether a link in /proc is to something that its process really has open.
// Without Landlock, a process can get an O_PATH descriptor for an outside process's pipe, memfd or
// unlinked file.
func heldOpen(link string, f *file) bool {
	id, rest := procEntry(link)
	number, isDescriptor := strings.CutPrefix(rest, "fd/")
	if !isDescriptor {
		return true
	}
	held, err := proc.Descriptor(id, number)
	return err == nil && held.Flags&unix.O_PATH == 0 && held.Mount == f.status.Mnt_id && (held.Inode == 0 || held.Inode == f.status.Ino)
}

func (c *call) isSelf(id int) bool {
	if id == int(c.thread) {
		return true
	}
	info, err := c.status()
	return err == nil && (id == info.Process || unix.Access(proc.Path(info.Process, "task/"+strconv.Itoa(id)), unix.F_OK) == nil)
}

// inside reports whether a process or thread belongs to the session.
func (c *call) inside(id int) bool { return c.isSelf(id) || proc.Descends(id, c.pid) }

func (c *call) family() proc.Family {
	<-c.commandKnown
	return proc.Family{Supervisor: c.pid, Command: c.command, Agents: c.Policy.Agents}
}

// agent returns the agent whose own process the caller is, or nil.
func (c *call) agent() *guard.Agent { return c.family().AgentOf(int(c.thread)) }

func (c *call) agentName() string {
	if agent := c.agent(); agent != nil {
		return agent.Name
	}
	return ""
}

// mayInspect keeps debuggers inside the session, and away from an agent's own process and those
// above it, which may do things that its children may not.
func (c *call) mayInspect(id int) bool {
	if c.isSelf(id) {
		return true
	}
	if c.Policy.Network.HasExemptions() && c.family().ServesAgent(id) && !c.isExempt() {
		return false // it has the network
	}
	info, err := c.status()
	return err == nil && (proc.Descends(id, info.Process) || c.family().IsOrdinary(id))
}

func (c *call) inspect(id int) error {
	if c.mayInspect(id) {
		return errProceed
	}
	if _, err := proc.Status(id); err != nil && id > 0 {
		return unix.ESRCH
	}
	return unix.EPERM
}

func (c *call) limitOther() error {
	if onlyReads := c.args[2] == 0; onlyReads || c.inside(c.int(0)) {
		return errProceed
	}
	return c.inspect(c.int(0))
}

func (c *call) unavailable() error { return unix.ENOSYS }

// stayReadable pretends that a process has become undumpable, as ssh-agent and some agents ask to.
// If it had, its arguments could not be read, and it could open nothing.
func (c *call) stayReadable() error {
	if c.args[1] == 0 {
		return nil
	}
	return errProceed
}

// restartAfterChildSignal adds SA_RESTART to the SIGCHLD handlers of dash and its kin. They don't
// expect open to be interrupted, and a trapped one can be, so a glob would silently match nothing.
// Other programs rely on the interruption.
func (c *call) restartAfterChildSignal() error {
	const flagsOffset, restartByte, restartBit = 8, 3, 0x10 // SA_RESTART in struct sigaction
	executable, _ := readLink(unix.AT_FDCWD, proc.Path(int(c.thread), "exe"))
	if c.args[1] != 0 && slices.Contains([]string{"dash", "ash", "busybox", "sh"}, filepath.Base(executable)) {
		flags, address := make([]byte, 1), c.args[1]+flagsOffset+restartByte
		if c.read(address, flags) == nil && c.listener.waiting(c.id) {
			flags[0] |= restartBit
			_ = c.write(address, flags)
		}
	}
	return errProceed
}

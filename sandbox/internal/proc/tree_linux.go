package proc

import (
	"errors"
	"os"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"
)

// lineage returns the processes from a child of ancestor down to id's own, or nil.
func lineage(id, ancestor int) (chain []int) {
	for id > 0 {
		info, err := Status(id)
		if err != nil || slices.Contains(chain, info.Process) {
			return nil
		}
		if chain = append(chain, info.Process); info.Parent == ancestor {
			slices.Reverse(chain)
			return chain
		}
		id = info.Parent
	}
	return nil
}

// Descends reports whether a process or thread lies below ancestor.
func Descends(id, ancestor int) bool {
	// A parent that exits during the walk breaks the chain, which then mends at the subreaper.
	for range 2 {
		if lineage(id, ancestor) != nil {
			return true
		}
	}
	return false
}

// HasAncestor reports whether wanted is true of a process above id.
func HasAncestor(id int, wanted func(pid int) bool) bool {
	chain := lineage(id, 0)
	return len(chain) > 0 && slices.ContainsFunc(chain[:len(chain)-1], wanted)
}

// children scans /proc, because not every kernel has the "children" file.
func children(parent int) (found []Info) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil && statField(pid, 4) == uint64(parent) {
			if info, err := Status(pid); err == nil {
				found = append(found, info)
			}
		}
	}
	return found
}

// EndChildren kills and reaps the chosen children of this process, a subreaper, and then the
// orphans that they leave to it. A nil chosen takes all. Only children are signalled, since their
// ids can't pass to another process before they are reaped.
func EndChildren(chosen func(Info) bool) {
	for {
		if chosen == nil {
			if _, err := unix.Wait4(-1, nil, unix.WNOHANG|unix.WALL, nil); errors.Is(err, unix.ECHILD) {
				return
			}
		}
		doomed := children(os.Getpid())
		if chosen != nil {
			if doomed = slices.DeleteFunc(doomed, func(child Info) bool { return !chosen(child) }); len(doomed) == 0 {
				return
			}
		}
		for _, child := range doomed {
			// Killing the group stops a chain of forks that would outrun the scan.
			if group, err := unix.Getpgid(child.Process); err == nil && group > 1 && group != unix.Getpgrp() {
				_ = unix.Kill(-group, unix.SIGKILL)
			}
			_ = unix.Kill(child.Process, unix.SIGKILL)
		}
		for _, child := range doomed {
			// Not waiting, since a child's exit can hang on a tracer that is still to be killed.
			_, _ = unix.Wait4(child.Process, nil, unix.WNOHANG|unix.WALL, nil)
		}
		_ = unix.Nanosleep(&unix.Timespec{Nsec: 500_000}, nil)
	}
}

package sandbox

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"ackit/guard"
	"ackit/sandbox/internal/wire"
)

// A Landlock wall can't be widened. When a new policy grants writes beyond the supervisor's, a helper
// is started behind the wall that a launch with that policy would have. It makes the changes that
// the supervisor has judged and its wall refuses. No process of the session can reach it.

// helperName is the helper's whole command line.
const helperName = "ackit-write-helper"

func runHelper(socket *os.File) error {
	if err := harden(); err != nil {
		return err
	}
	return wire.ServeChanges(socket)
}

// extendWall starts a helper if the policy needs a new one, and sends its socket to the supervisor.
func (s *Session) extendWall(policy *guard.Policy) (paths []string, started bool, err error) {
	paths = wallPaths(policy)
	isBeyond := func(walled []string) bool {
		return slices.ContainsFunc(paths, func(path string) bool {
			return !slices.ContainsFunc(walled, func(dir string) bool { return guard.Within(path, dir) })
		})
	}
	needsOne := s.helperPaths == nil && isBeyond(s.wallPaths)
	isOutdated := s.helperPaths != nil && !slices.Equal(paths, s.helperPaths)
	if !s.plan.hasWall() || !needsOne && !isOutdated {
		return nil, false, nil
	}
	if err := s.startHelper(paths); err != nil {
		return nil, false, fmt.Errorf("can't start a helper for the writes that were granted: %w", err)
	}
	return paths, true, nil
}

func (s *Session) startHelper(paths []string) error {
	wall, err := newWall(s.plan.abi(), paths)
	if err != nil {
		return err
	}
	defer wall.Close()
	supervisorsEnd, helpersEnd, err := packetPair()
	if err != nil {
		return err
	}
	defer supervisorsEnd.Close()
	defer helpersEnd.Close()
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer null.Close()
	var helper *os.Process
	err = onSpareThread(func() (err error) {
		if err := errors.Join(dropPrivileges(), enterDomain(wall)); err != nil {
			return err
		}
		helper, err = os.StartProcess("/proc/self/exe", []string{helperName}, &os.ProcAttr{
			Dir: "/", Env: []string{}, Files: []*os.File{null, null, null, launcherFD: helpersEnd}, Sys: &syscall.SysProcAttr{Setsid: true},
		})
		return err
	})
	if err != nil {
		return err
	}
	go helper.Wait() //nolint:errcheck // it ends when the supervisor hangs up
	return wire.SendHelper(s.helperSocket, supervisorsEnd)
}

func packetPair() (a, b *os.File, err error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, err
	}
	return os.NewFile(uintptr(pair[0]), "helper"), os.NewFile(uintptr(pair[1]), "helper"), nil
}

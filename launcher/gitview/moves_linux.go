package gitview

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"ackit/guard"
	"ackit/sandbox/callout"
)

// directoryMoves are the renames of directories that the session has asked for. The supervisor checks
// what a directory holds and then moves it, under a lock that the launcher does not share. If the view
// added config/.env in between, the file would end up in the renamed directory, where no rule guards it.
type directoryMoves struct {
	mutex   sync.Mutex // no new rename starts while it is held
	all     []directoryMove
	sweepAt int
}

// A directoryMove may be under way for as long as its directory has its old name: no call tells of its end.
type directoryMove struct {
	from, to string
	inode    uint64
	asked    time.Time
}

func (m directoryMove) mayBeUnderWay() bool { return stampOf(m.from).Inode == m.inode }

func (moves *directoryMoves) note(call *callout.Call) {
	if call.Op != callout.Rename || !call.Decision.Allowed {
		return
	}
	moves.add(call.From, call.Path)
	if call.Flags&unix.RENAME_EXCHANGE != 0 {
		moves.add(call.Entry, call.From.Path)
	}
}

func (moves *directoryMoves) add(from callout.Entry, to string) {
	if !isDirectory(from) {
		return
	}
	moves.mutex.Lock()
	defer moves.mutex.Unlock()
	if len(moves.all) >= moves.sweepAt {
		moves.all = slices.DeleteFunc(moves.all, func(m directoryMove) bool { return time.Since(m.asked) > time.Minute && !m.mayBeUnderWay() })
		moves.sweepAt = 2*len(moves.all) + 64
	}
	moves.all = append(moves.all, directoryMove{from.Path, to, stampOfOpen(from.File).Inode, time.Now()})
}

// moveIn puts a private file or symlink in the place of any file at to. It refuses if the directory has
// moved, or may be moving to where the file would have other rules.
func (moves *directoryMoves) moveIn(policy *guard.Policy, private string, to callout.Entry) error {
	moves.mutex.Lock()
	defer moves.mutex.Unlock()
	for _, m := range moves.all {
		if guard.Within(filepath.Dir(to.Path), m.from) && m.mayBeUnderWay() && !haveSameRules(policy, to.Path, m.to+to.Path[len(m.from):]) {
			return fmt.Errorf("this session has tried to move %s", policy.Display(m.from))
		}
	}
	if err := checkUnmoved(to); err != nil {
		return err
	}
	return at(private, func(private string) error {
		if err := os.Rename(private, to.At()); !errors.Is(err, unix.EXDEV) {
			return err
		}
		// A temporary name beside it would not be guarded.
		if err := unix.Unlink(to.At()); err != nil && !isMissing(err) {
			return err
		}
		if err := copyFile(private, to.At()); err != nil {
			return err
		}
		return os.Remove(private)
	})
}

// haveSameRules is true of two guarded paths, and of two that the session may write.
func haveSameRules(policy *guard.Policy, a, b string) bool {
	return isGuarded(policy, a) && isGuarded(policy, b) || !isProtected(policy, a) && !isProtected(policy, b)
}

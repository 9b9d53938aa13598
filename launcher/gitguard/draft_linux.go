package gitguard

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"ackit/guard/fsutil"
	"ackit/sandbox/callout"
)

const maxDrafts = 256

// A draft is a file in memory that a caller writes in place of the real one. No call tells of a
// close, so the caller's descriptor holds a lock, which the kernel drops with its last copy.
type draft struct {
	memory *os.File
	pid    int
	path   string
	// settle gets the content once the caller has closed it.
	settle func(content *os.File) error
}

// shells get no draft of a file whose content may be refused: they would never hear of it, and exit 0.
var shells = []string{"sh", "bash", "dash", "zsh", "ksh", "fish", "busybox", "tee"}

// open answers an open for writing of a file that git obeys.
func (g *Guard) open(call *callout.Call, file gitFile) (callout.Answer, error) {
	isNew := call.File == nil
	switch {
	case !isNew && call.Op == callout.Create:
		return proceed, unix.EEXIST
	case file.kind == commonPointer && !g.isModuleOrWorktreeDir(file.gitDir): // even an empty one would make a git directory
		return proceed, g.refuse(call.Path, errCommonPointer)
	case file.kind == todo:
	case file.kind == hook && call.Program == "git-lfs":
	case file.kind == hook && call.Program == "git" && isNew && g.isGitDir(file.gitDir) && !g.isOwn(file.gitDir):
	case file.kind == hook:
		return g.rewriteHook(call)
	case slices.Contains(shells, call.Program), !isNew && call.Program != "git":
		return proceed, g.refuse(call.Path, errors.New("it can't be written in place; use git's own commands, such as `git config`"))
	}
	dir, err := pinDir(filepath.Dir(call.Path))
	if err != nil {
		return proceed, err
	}
	name := filepath.Base(call.Path)
	place := filepath.Join(callout.ProcPath(dir), name)
	g.BeforeChange(call.Path)
	if isNew {
		if err := unix.Mknod(place, unix.S_IFREG|call.Mode&0o777, 0); err != nil {
			dir.Close()
			return proceed, err
		}
	}
	answer, err := g.serveDraft(call, func(content *os.File) error {
		defer dir.Close()
		if !fsutil.Exists(place) {
			return nil // it was removed while it was open
		}
		path := filepath.Join(pathOf(dir), name)
		err := g.accept(gitFile{path, file.kind, g.classifyAmong(path, func(string) bool { return true }).gitDir}, dir, content)
		if err != nil && isNew {
			_ = os.Remove(place)
		}
		return err
	})
	if err != nil {
		dir.Close()
	}
	return answer, err
}

func (g *Guard) serveDraft(call *callout.Call, settle func(content *os.File) error) (callout.Answer, error) {
	if len(g.drafts) >= maxDrafts {
		return proceed, unix.EMFILE
	}
	fd, err := unix.MemfdCreate("ackit", unix.MFD_CLOEXEC)
	if err != nil {
		return proceed, err
	}
	memory := os.NewFile(uintptr(fd), "draft")
	mode := os.FileMode(call.Mode)
	if call.File != nil {
		mode = modeOf(call.File)
	}
	if call.Flags&unix.O_TRUNC == 0 {
		_, err = memory.WriteAt(contentOf(call.Entry), 0)
	}
	served, servedErr := os.OpenFile(callout.ProcPath(memory), call.Flags&(unix.O_ACCMODE|unix.O_APPEND), 0)
	waiter, waiterErr := os.Open(callout.ProcPath(memory))
	if err = errors.Join(err, servedErr, waiterErr); err == nil {
		err = errors.Join(memory.Chmod(mode.Perm()), fsutil.Lock(served))
	}
	if err != nil {
		return proceed, errors.Join(err, memory.Close(), served.Close(), waiter.Close())
	}
	g.drafts = append(g.drafts, &draft{memory, call.PID, call.Path, settle})
	go g.awaitClose(waiter)
	return callout.Answer{Verdict: callout.Serve, File: served}, nil
}

func (g *Guard) awaitClose(waiter *os.File) {
	defer waiter.Close()
	for errors.Is(unix.Flock(int(waiter.Fd()), unix.LOCK_SH), unix.EINTR) {
	}
	g.mutex.Lock()
	defer g.mutex.Unlock()
	g.settleClosed()
}

func (d *draft) isClosed() bool {
	return unix.Flock(int(d.memory.Fd()), unix.LOCK_SH|unix.LOCK_NB) == nil
}

func (d *draft) isOpenInCaller() bool {
	own, err := d.memory.Stat()
	links, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", d.pid))
	return err == nil && slices.ContainsFunc(links, func(link string) bool {
		info, err := os.Stat(link)
		return err == nil && os.SameFile(info, own)
	})
}

// awaitDrafts waits for the drafts that a call may depend on, if their callers have closed them. The
// copies of the descriptor that the launcher and the supervisor passed on can last a moment longer.
func (g *Guard) awaitDrafts(call *callout.Call) {
	const patience = 5 * time.Second
	for _, d := range g.drafts {
		if d.pid != call.PID && d.path != call.Path {
			continue
		}
		for start := time.Now(); !d.isClosed() && !d.isOpenInCaller() && time.Since(start) < patience; {
			time.Sleep(time.Millisecond)
		}
	}
}

// settleClosed judges the drafts that have been closed, in the order that they were opened.
func (g *Guard) settleClosed() {
	g.drafts = slices.DeleteFunc(g.drafts, func(d *draft) bool {
		if !d.isClosed() {
			return false
		}
		defer d.memory.Close()
		if err := d.settle(d.memory); err != nil {
			g.failed[d.pid] = err
			g.Warn(fsutil.Printable(err.Error()))
		}
		return true
	})
}

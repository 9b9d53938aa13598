package supervisor

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"ackit/guard"
)

// interruptSignal ends a wait in open(2). Go's handler ignores it.
const interruptSignal = unix.Signal(40)

// fifoWaits are the calls that wait for a FIFO's other end. Each really waits in open(2), on a thread
// of its own, because only then does the other end find a reader or a writer there.
type fifoWaits struct {
	mutex    sync.Mutex
	waits    []*fifoWait
	watching bool
}

type fifoWait struct {
	call   *call
	fifo   identity
	thread int // 0 until the wait has begun
}

func (c *call) openFIFO(f *file, flags int) error {
	fifo := identify(f)
	// A caller that was killed while it waited must not count as the other end.
	for c.fifos.interruptAbandoned(&fifo) {
		time.Sleep(100 * time.Microsecond)
	}
	open := func() error {
		fd, err := c.reopen(f.fd, flags)
		if err == nil {
			c.give(fd, flags)
			c.opened.urgent = true
		}
		return err
	}
	if flags&unix.O_NONBLOCK != 0 || flags&unix.O_ACCMODE == unix.O_RDWR {
		return open()
	}
	wait := &fifoWait{call: c, fifo: fifo}
	if limit := maxFIFOWaits(); !c.fifos.add(wait, limit) {
		c.report(Denial{Decision: because(guard.Read, f.path, fmt.Sprintf("%d processes already wait on FIFOs; raise `ulimit -n` before the launch", limit))})
		return unix.ENFILE
	}
	c.releaseAllBut(f.fd)
	c.finish = func() error {
		defer c.fifos.remove(wait)
		c.fifos.begin(wait)
		for {
			err := interruptibly(open)
			if errors.Is(err, unix.ENXIO) { // a helper opened it, which does not wait
				await(-1, 0, 10)
			} else if !errors.Is(err, unix.EINTR) {
				return err
			}
			if err := c.abandoned(); err != nil {
				return err
			}
		}
	}
	return nil
}

// maxFIFOWaits leaves other calls a quarter of the supervisor's descriptors. A wait takes two.
func maxFIFOWaits() int {
	const mostThreads = 4096
	var limit unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &limit)
	return int(min(limit.Cur/8*3, mostThreads))
}

// add admits one call past the limit for a FIFO that has a waiter, since it may end that wait.
func (w *fifoWaits) add(wait *fifoWait, limit int) bool {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	const spare = 8
	if slices.ContainsFunc(w.waits, func(other *fifoWait) bool { return other.fifo == wait.fifo }) {
		limit += spare
	}
	if len(w.waits) >= limit {
		return false
	}
	w.waits = append(w.waits, wait)
	if !w.watching {
		w.watching = true
		go w.watch()
	}
	return true
}

func (w *fifoWaits) begin(wait *fifoWait) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	wait.thread = unix.Gettid()
}

func (w *fifoWaits) remove(wait *fifoWait) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.waits = slices.DeleteFunc(w.waits, func(other *fifoWait) bool { return other == wait })
}

// watch runs while there are waits. Nothing reports a caller's signal, so it has to look, and it
// looks less often the more there are to look at.
func (w *fifoWaits) watch() {
	for {
		w.mutex.Lock()
		count := len(w.waits)
		w.watching = count > 0
		w.mutex.Unlock()
		if count == 0 {
			return
		}
		time.Sleep(min(time.Duration(8+count)*2*time.Millisecond, time.Second))
		w.interruptAbandoned(nil)
	}
}

// interruptAbandoned signals the waits whose callers have stopped waiting, on one FIFO or on all, and
// reports whether there were any. A signal that comes before the wait has begun is lost, so callers repeat.
func (w *fifoWaits) interruptAbandoned(fifo *identity) (found bool) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	for _, wait := range w.waits {
		if fifo != nil && wait.fifo != *fifo || wait.call.abandoned() == nil {
			continue
		}
		found = true
		if wait.thread != 0 {
			_ = unix.Tgkill(wait.call.pid, wait.thread, interruptSignal)
		}
	}
	return found
}

// interruptibly runs f on a shielded thread, with interruptSignal let through.
func interruptibly(f func() error) error {
	disableRestart()
	var only unix.Sigset_t
	only.Val[0] = 1 << (interruptSignal - 1)
	_ = unix.PthreadSigmask(unix.SIG_UNBLOCK, &only, nil)
	err := f()
	_ = unix.PthreadSigmask(unix.SIG_BLOCK, &only, nil)
	return err
}

// disableRestart takes SA_RESTART off Go's handler for interruptSignal.
var disableRestart = sync.OnceFunc(func() {
	const flags, restart, maskSize = 1, 0x10000000, 8
	var action [4]uint64 // struct sigaction
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(interruptSignal), 0, uintptr(unsafe.Pointer(&action)), maskSize, 0, 0)
	action[flags] &^= restart
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(interruptSignal), uintptr(unsafe.Pointer(&action)), 0, maskSize, 0, 0)
})

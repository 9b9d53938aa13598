package supervisor

import (
	"runtime"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// There is a worker for each core. The kernel wakes every thread that waits for a call, so only a
// few do; the others rest until those are all busy.
type workers struct {
	listening atomic.Int32
	received  atomic.Uint64
	// Both are told when the last listener has taken a call.
	wanted, allBusy chan struct{}
}

const (
	mostListening = 2
	mostSpares    = 256
	stallTime     = 20 * time.Millisecond
)

// Threads is the GOMAXPROCS for a supervisor's process. With none to spare, Go's monitor thread
// would wake every 20 µs to take one from a waiting worker.
func Threads() int { return workerCount() + 2 }

func workerCount() int { return max(runtime.NumCPU(), mostListening) }

func (s *Supervisor) startWorkers() {
	s.workers.wanted, s.workers.allBusy = make(chan struct{}, 1), make(chan struct{}, 1)
	go s.relieveStalls()
	for i := range workerCount() {
		go func() {
			if i >= mostListening {
				<-s.workers.wanted // it takes no thread until then
			}
			s.work()
		}()
	}
}

// relieveStalls adds a worker whenever all are stuck, as they may be on a network filesystem.
func (s *Supervisor) relieveStalls() {
	w := &s.workers
	for spares := 0; spares < mostSpares; {
		<-w.allBusy
		before := w.received.Load()
		if time.Sleep(stallTime); w.listening.Load() == 0 && w.received.Load() == before {
			spares++
			go s.work()
		}
	}
}

func (s *Supervisor) work() {
	shieldThread()
	deferToCallers()
	for {
		c := &call{Supervisor: s}
		if s.next(&c.notification) != nil {
			return
		}
		c.Policy, c.renamesSeen = s.policy.Load(), s.locks.renames.Load()
		c.answer()
		if c.relieved {
			return
		}
	}
}

// deferToCallers keeps this thread from preempting the one that wakes it. A caller does so as it
// takes its descriptor, and would be put aside just for the supervisor's copy to be closed.
func deferToCallers() {
	if settings, err := unix.SchedGetAttr(0, 0); err == nil && settings.Policy == unix.SCHED_NORMAL {
		settings.Policy = unix.SCHED_BATCH
		_ = unix.SchedSetAttr(0, settings, 0)
	}
}

func (c *call) answer() {
	if !c.KillableWait {
		defer c.lost.takeTurn(c.thread)()
	}
	if err := c.serveAsking(); c.finish == nil {
		c.reply(err)
		return
	}
	go func() {
		shieldThread()
		c.reply(c.finish())
	}()
}

// next waits for a turn to listen, and then for a call.
func (s *Supervisor) next(n *notification) error {
	w := &s.workers
	for count := w.listening.Load(); count >= mostListening || !w.listening.CompareAndSwap(count, count+1); count = w.listening.Load() {
		if count >= mostListening {
			<-w.wanted
		}
	}
	err := s.listener.receive(n)
	if w.received.Add(1); w.listening.Add(-1) == 0 {
		nudge(w.wanted)
		nudge(w.allBusy)
	}
	return err
}

func nudge(waiter chan struct{}) {
	select {
	case waiter <- struct{}{}:
	default:
	}
}

// shieldThread keeps this goroutine on a thread that takes no signals. One that interrupted an
// injection could leave a call answered but without its descriptor.
func shieldThread() {
	runtime.LockOSThread()
	var signals unix.Sigset_t
	signals.Val[0] = ^uint64(0)
	for _, fault := range []unix.Signal{unix.SIGSEGV, unix.SIGBUS, unix.SIGFPE, unix.SIGILL} {
		signals.Val[0] &^= 1 << (fault - 1)
	}
	_ = unix.PthreadSigmask(unix.SIG_BLOCK, &signals, nil)
}

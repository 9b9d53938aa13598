package task

import (
	"errors"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"ackit/guard"
	"ackit/launcher/task/internal/filter"
)

const (
	// holdLimit is how long a line may wait for the location that could follow it.
	holdLimit = 500 * time.Millisecond
	// echoLimit is the wait for an unfinished line on a terminal, where it may be the echo of a key.
	echoLimit = 20 * time.Millisecond
	// maxBatch is at least what a pipe holds, so one batch takes all that a tool left in it.
	maxBatch = 1 << 20
	// After listing the guarded files, a pump waits restFactor times as long before it lists them again.
	restFactor = 3
)

// A pump copies one stream of a tool's output to its caller, through a filter if it has one. It
// works on descriptors of its own, which it closes at the end of its input.
type pump struct {
	from, to, exit int // exit is -1 once the tool's own process is known to have ended
	isTerminal     bool
	newFilter      func() *filter.Filter
	explain        func([]guard.Rule)
	// drained is closed once all that the tool's own process wrote has been passed on.
	drained chan struct{}

	filter    *filter.Filter
	stream    *filter.Stream
	renderer  filter.Renderer
	heldSince time.Time // when the stream last let something through, or got its first input after a flush
	restUntil time.Time
}

// newPump takes copies of the files. exit becomes readable when the tool's own process has ended.
func newPump(from, to, exit *os.File) (*pump, error) {
	p := new(pump)
	var errs [3]error
	p.from, errs[0] = duplicate(from)
	p.to, errs[1] = duplicate(to)
	p.exit, errs[2] = duplicate(exit)
	if err := errors.Join(errors.Join(errs[:]...), unix.SetNonblock(p.from, true)); err != nil {
		p.close()
		return nil, err
	}
	return p, nil
}

func duplicate(file *os.File) (fd int, err error) {
	fd = -1
	conn, connErr := file.SyscallConn()
	if connErr == nil {
		connErr = conn.Control(func(raw uintptr) { fd, err = unix.FcntlInt(raw, unix.F_DUPFD_CLOEXEC, 0) })
	}
	return fd, errors.Join(connErr, err)
}

func (p *pump) close() {
	for _, fd := range []int{p.from, p.to, p.exit} {
		if fd >= 0 {
			unix.Close(fd)
		}
	}
}

func (p *pump) start() {
	p.drained = make(chan struct{})
	markDrained := sync.OnceFunc(func() { close(p.drained) })
	go func() {
		defer markDrained()
		defer p.close() // if the caller has stopped reading, the tool now gets SIGPIPE
		var batch []byte
		for ended := false; !ended; {
			var exited bool
			batch, exited, ended = p.read(batch[:0])
			if p.write(p.pass(batch, exited || ended)) != nil {
				return
			}
			// An explanation must not come between the lines of a diagnostic.
			if p.filter != nil && p.heldSince.IsZero() {
				p.explain(p.filter.Rules())
			}
			if exited {
				markDrained()
			}
		}
	}()
}

// read waits for output, for the tool's exit or for flushTime. It then gathers output until restUntil.
func (p *pump) read(batch []byte) (_ []byte, exited, ended bool) {
	for deadline := p.flushTime(); ; deadline = p.restUntil {
		timeout := -1
		if !deadline.IsZero() {
			timeout = max(0, int(time.Until(deadline).Milliseconds())+1)
		}
		waits := []unix.PollFd{{Fd: int32(p.from), Events: unix.POLLIN}, {Fd: int32(p.exit), Events: unix.POLLIN}}
		_, _ = unix.Poll(waits, timeout)
		limit := maxBatch
		if exited = waits[1].Revents != 0; exited {
			unix.Close(p.exit)
			p.exit, limit = -1, len(batch)+maxBatch
		}
		batch, ended = p.readAvailable(batch, limit)
		if exited || ended || len(batch) == 0 || len(batch) >= maxBatch || !time.Now().Before(p.restUntil) {
			return batch, exited, ended
		}
	}
}

func (p *pump) readAvailable(batch []byte, limit int) (_ []byte, ended bool) {
	for len(batch) < limit {
		batch = slices.Grow(batch, 4096)
		n, err := unix.Read(p.from, batch[len(batch):cap(batch)])
		switch {
		case errors.Is(err, unix.EAGAIN):
			return batch, false
		case n > 0:
			batch = batch[:len(batch)+n]
		case !errors.Is(err, unix.EINTR):
			return batch, true // a pty reports its end as EIO
		}
	}
	return batch, false
}

// pass returns what the caller may have by now.
func (p *pump) pass(batch []byte, isLast bool) (out []byte) {
	if p.newFilter == nil || p.filter == nil && len(batch) == 0 {
		return batch
	}
	if p.filter == nil {
		p.filter = p.newFilter()
		p.stream = p.filter.NewStream()
	}
	p.filter.Refresh()
	render := func(lines []filter.Line) {
		for _, line := range lines {
			out = p.renderer.AppendExact(out, line)
		}
	}
	for piece := range slices.Chunk(batch, batchBytes) {
		render(p.stream.Write(string(piece)))
	}
	if len(out) > 0 || p.heldSince.IsZero() && len(batch) > 0 {
		p.heldSince = time.Now()
	}
	if isLast {
		render(p.stream.Close())
		p.heldSince = time.Time{}
	} else if due := p.flushTime(); !due.IsZero() && !time.Now().Before(due) {
		render(p.stream.Flush())
		p.heldSince = time.Time{}
	}
	p.restUntil = time.Now().Add(restFactor * p.filter.RefreshCost())
	return out
}

// flushTime is when to release the lines that are held back. It is zero after a flush.
func (p *pump) flushTime() time.Time {
	if p.heldSince.IsZero() {
		return time.Time{}
	}
	if lines, partial := p.stream.Pending(); lines == 0 && partial && p.isTerminal {
		return p.heldSince.Add(echoLimit)
	}
	return p.heldSince.Add(holdLimit)
}

// write waits as a blocking write would, whatever mode the caller has put its descriptor in.
func (p *pump) write(out []byte) error {
	for len(out) > 0 {
		n, err := unix.Write(p.to, out)
		switch {
		case errors.Is(err, unix.EAGAIN):
			_, _ = unix.Poll([]unix.PollFd{{Fd: int32(p.to), Events: unix.POLLOUT}}, -1)
		case err == nil:
			out = out[n:]
		case !errors.Is(err, unix.EINTR):
			return err
		}
	}
	return nil
}

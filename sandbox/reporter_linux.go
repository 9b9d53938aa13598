package sandbox

import (
	"encoding/gob"
	"io"
	"sync/atomic"
)

// A reporter writes the supervisor's reports in order. A worker never waits for it.
type reporter struct {
	encoder *gob.Encoder
	queue   chan report
	done    chan struct{}
	dropped atomic.Int64
}

func newReporter(launcher io.Writer) *reporter {
	return &reporter{encoder: gob.NewEncoder(launcher), queue: make(chan report, queuedEvents), done: make(chan struct{})}
}

// start writes the first report, and then whatever is queued. Errors mean that the launcher is
// gone, which serveRequests acts on.
func (r *reporter) start(first report) {
	_ = r.encoder.Encode(first)
	go func() {
		defer close(r.done)
		for next := range r.queue {
			if dropped := r.dropped.Swap(0); dropped > 0 {
				_ = r.encoder.Encode(report{Event: &Event{Dropped: int(dropped)}})
			}
			_ = r.encoder.Encode(next)
			if next.Event != nil && next.Event.Exited != nil {
				return
			}
		}
	}()
}

func (r *reporter) send(next report) { r.queue <- next }

func (r *reporter) deny(denial Denial) {
	select {
	case r.queue <- report{Event: &Event{Denied: &denial}}:
	default:
		r.dropped.Add(1)
	}
}

func (r *reporter) finish(exit Exit) {
	r.send(report{Event: &Event{Exited: &exit}})
	<-r.done
}

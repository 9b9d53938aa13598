package wire

import (
	"os"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"ackit/sandbox/callout"
)

// A Client is the supervisor's end.
type Client struct {
	conn    *conn
	watches atomic.Pointer[callout.Index]

	mutex   sync.Mutex
	lastID  uint64
	waiting map[uint64]chan callout.Answer // nil once the launcher has gone
}

// NewClient takes over the socket, and waits for the first list of watches.
func NewClient(fd int) (*Client, error) {
	if err := unix.SetNonblock(fd, true); err != nil {
		return nil, err
	}
	c := &Client{conn: newConn(os.NewFile(uintptr(fd), "call-outs")), waiting: map[uint64]chan callout.Answer{}}
	var first reply
	if _, err := c.conn.receive(&first); err != nil {
		return nil, err
	}
	c.watches.Store(callout.NewIndex(first.Watches))
	go c.receive()
	return c, nil
}

var noWatches callout.Index

// Watches returns the handlers' watches. A nil Client has none.
func (c *Client) Watches() *callout.Index {
	if c == nil {
		return &noWatches
	}
	return c.watches.Load()
}

// Ask sends a call to those handlers. If it can't be answered, it is refused.
func (c *Client) Ask(handlers []int, call *callout.Call, pins Pins) <-chan callout.Answer {
	answer := make(chan callout.Answer, 1)
	q := question{
		Handlers: handlers, Op: call.Op, Path: call.Path, From: call.From.Path, Aliases: call.Aliases, FromAliases: call.From.Aliases,
		Decision: call.Decision, Flags: call.Flags, Mode: call.Mode, Target: call.Target, PID: call.PID, Program: call.Program, Agent: call.Agent,
		Exempt: call.Exempt, Connection: call.Connection,
	}
	var fds []int
	for i, fd := range pins {
		if fd >= 0 {
			q.Pinned[i] = true
			fds = append(fds, fd)
		}
	}
	q.ID = c.expect(answer)
	if q.ID == 0 {
		answer <- callout.Refusal(unix.EIO, "")
	} else if c.conn.send(q, fds) != nil {
		c.deliver(q.ID, callout.Refusal(unix.EIO, ""))
	}
	return answer
}

func (c *Client) expect(answer chan callout.Answer) (id uint64) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.waiting == nil {
		return 0
	}
	c.lastID++
	c.waiting[c.lastID] = answer
	return c.lastID
}

func (c *Client) deliver(id uint64, answer callout.Answer) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if waiter := c.waiting[id]; waiter != nil {
		waiter <- answer
		delete(c.waiting, id)
	}
}

func (c *Client) receive() {
	for {
		var r reply
		fds, err := c.conn.receive(&r)
		if err != nil {
			break
		}
		if r.ID == 0 {
			c.watches.Store(callout.NewIndex(r.Watches))
			continue
		}
		answer := callout.Answer{Verdict: r.Verdict, Errno: r.Errno, Note: r.Note, Via: r.Via, Decision: r.Decision}
		if len(fds) > 0 {
			answer.File = os.NewFile(uintptr(fds[0]), "served")
		}
		c.deliver(r.ID, answer)
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for _, waiter := range c.waiting {
		waiter <- callout.Refusal(unix.EIO, "")
	}
	c.waiting = nil
}

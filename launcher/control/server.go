package control

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"
)

const (
	maxConnections = 64
	// ioTimeout frees the slot of a client that stops sending or reading.
	ioTimeout = 30 * time.Second
)

// Caller is the sender of a request.
type Caller struct {
	// PID is the process that wrote the request, as the kernel reports it.
	PID int
	// Progress passes text to a caller that used [Request.Stream].
	Progress func(text string)
}

type handler func(context.Context, Caller, json.RawMessage) (json.RawMessage, error)

// Server answers the requests that were given a handler, and refuses the rest.
type Server struct {
	session  string
	listener net.Listener
	inside   func(pid int) bool
	handlers map[string]handler
	upgrades map[string]upgradeHandler
	ctx      context.Context
	cancel   context.CancelFunc
	running  sync.WaitGroup
}

// Listen creates the socket in the session directory. Callers wait until [Server.Start].
func Listen(session string) (s *Server, err error) {
	s = &Server{session: session, handlers: map[string]handler{}, upgrades: map[string]upgradeHandler{}}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	s.listener, err = ListenIn(session, SocketName)
	return s, err
}

// ListenIn creates a socket in the session directory, however long its path.
func ListenIn(session, name string) (listener net.Listener, err error) {
	config := net.ListenConfig{Control: passCredentials}
	err = withAddress(session, name, func(address string) (err error) {
		listener, err = config.Listen(context.Background(), "unix", address)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("can't create the session's socket: %w", err)
	}
	listener.(*net.UnixListener).SetUnlinkOnClose(false) // it goes with its directory
	return listener, nil
}

// Restore creates the socket again if it has been deleted. Call it between Start and Close.
func (s *Server) Restore() {
	if listener, err := ListenIn(s.session, SocketName); err == nil {
		s.listener.Close()
		s.listener = listener
		s.Start(s.inside)
	}
}

// Handle makes s answer r with fn; call it before [Server.Start]. Handlers run
// concurrently. Their context ends when the caller hangs up or the server closes.
func (r Request[In, Out]) Handle(s *Server, fn func(context.Context, Caller, In) (Out, error)) {
	s.handlers[r.name] = func(ctx context.Context, caller Caller, body json.RawMessage) (json.RawMessage, error) {
		var in In
		decoder := json.NewDecoder(bytes.NewReader(body))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&in); err != nil {
			return nil, fmt.Errorf("malformed %s request: %w", r.name, err)
		}
		out, err := fn(ctx, caller, in)
		if err != nil {
			return nil, err
		}
		return json.Marshal(out)
	}
}

// Start serves in the background until [Server.Close]. It answers only the processes that are
// inside, or all if that is nil.
func (s *Server) Start(inside func(pid int) bool) {
	s.inside = inside
	listener, slots := s.listener, make(chan struct{}, maxConnections)
	s.running.Go(func() {
		for s.ctx.Err() == nil {
			conn, err := listener.Accept()
			if errors.Is(err, net.ErrClosed) {
				return
			} else if err != nil {
				s.pause() // out of descriptors
				continue
			}
			free := takeSlot(slots)
			s.running.Go(func() {
				defer free()
				s.serve(conn.(*net.UnixConn), inside, free)
			})
		}
	})
}

func (s *Server) pause() {
	select {
	case <-s.ctx.Done():
	case <-time.After(50 * time.Millisecond):
	}
}

// Close cancels the running handlers and waits for them.
func (s *Server) Close() {
	s.cancel()
	s.listener.Close()
	s.running.Wait()
}

func (s *Server) serve(conn *net.UnixConn, inside func(pid int) bool, freeSlot func()) {
	ctx, cancel := context.WithCancel(s.ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { conn.Close() })

	var sending sync.Mutex
	send := func(a answer) {
		sending.Lock()
		defer sending.Unlock()
		if conn.SetWriteDeadline(time.Now().Add(ioTimeout)) != nil || json.NewEncoder(conn).Encode(a) != nil {
			cancel()
		}
	}
	// A bug in one handler must not end the session.
	defer func() {
		if cause := recover(); cause != nil {
			send(answer{Error: fmt.Sprint("internal error in the launcher: ", cause)})
		}
	}()

	q, pid, err := receive(conn)
	if err == nil && inside != nil && !inside(pid) {
		send(answer{Error: "the caller is not part of this session", Outsider: true})
		return
	}
	if upgrade := s.upgrades[q.Name]; err == nil && upgrade != nil {
		send(answer{})
		_ = conn.SetWriteDeadline(time.Time{}) // it fails only once the connection is closed
		freeSlot()
		upgrade(s.ctx, pid, conn)
		return
	}
	if err == nil && s.handlers[q.Name] == nil {
		err = fmt.Errorf("this session does not serve %.40q requests", q.Name)
	}
	if err != nil {
		send(answer{Error: err.Error()})
		return
	}
	go func() {
		_, _ = io.Copy(io.Discard, conn) // returns when the caller hangs up
		cancel()
	}()
	body, err := s.handlers[q.Name](ctx, Caller{pid, func(text string) {
		if text != "" {
			send(answer{Progress: text})
		}
	}}, q.Body)
	if err != nil {
		send(answer{Error: err.Error()})
		return
	}
	send(answer{Body: body})
}

func receive(conn *net.UnixConn) (q envelope, pid int, err error) {
	if err := conn.SetReadDeadline(time.Now().Add(ioTimeout)); err != nil {
		return q, 0, err
	}
	from := &oneSender{conn: conn}
	limited := &io.LimitedReader{R: from, N: MaxRequestBytes}
	switch err := json.NewDecoder(limited).Decode(&q); {
	case err != nil && limited.N == 0:
		return q, 0, errTooLarge
	case err != nil:
		return q, 0, fmt.Errorf("malformed request: %w", err)
	case q.Version != version:
		return q, 0, errors.New("this ackit is not the version that started the session; restart the session")
	}
	return q, from.pid, conn.SetReadDeadline(time.Time{})
}

// oneSender reads a connection and insists that one process wrote all of it, so
// that nobody can finish a request that a more trusted process began.
type oneSender struct {
	conn *net.UnixConn
	pid  int
}

func (r *oneSender) Read(p []byte) (int, error) {
	n, pid, err := readWithSender(r.conn, p)
	if err != nil {
		return 0, err
	}
	if r.pid != 0 && r.pid != pid {
		return 0, errors.New("written by more than one process")
	}
	r.pid = pid
	return n, nil
}

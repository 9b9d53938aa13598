package wire

import (
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"ackit/guard"
	"ackit/sandbox/callout"
)

// A Server is the launcher's end.
type Server struct {
	conn       *conn
	handlers   []callout.Handler
	explain    func(pid int, decision guard.Decision)
	refreshing sync.Mutex
}

// Serve starts to answer calls. The caller passes the returned socket to the supervisor, and closes it.
func Serve(handlers []callout.Handler, explain func(pid int, decision guard.Decision)) (*Server, *os.File, error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return nil, nil, err
	}
	s := &Server{conn: newConn(os.NewFile(uintptr(pair[0]), "call-outs")), handlers: handlers, explain: explain}
	peer := os.NewFile(uintptr(pair[1]), "call-outs")
	if err := s.Refresh(); err != nil {
		s.Close()
		peer.Close()
		return nil, nil, err
	}
	go s.receive()
	return s, peer, nil
}

// Refresh sends the handlers' watches. They are in force before any answer that is given later.
func (s *Server) Refresh() error {
	s.refreshing.Lock()
	defer s.refreshing.Unlock()
	var r reply
	for _, handler := range s.handlers {
		r.Watches = append(r.Watches, handler.Watches())
	}
	return s.conn.send(r, nil)
}

// Close does not wait for the handlers that are still at work.
func (s *Server) Close() { s.conn.socket.Close() }

func (s *Server) receive() {
	defer s.Close()
	for {
		var q question
		fds, err := s.conn.receive(&q)
		if err != nil {
			return
		}
		go s.answer(&q, fds)
	}
}

func (s *Server) answer(q *question, fds []int) {
	const longestNote = 16 << 10
	answer := s.handle(q, fds)
	var served []int
	if answer.File != nil {
		defer answer.File.Close()
		served = []int{int(answer.File.Fd())}
	}
	r := reply{ID: q.ID, Verdict: answer.Verdict, Errno: answer.Errno, Note: answer.Note[:min(len(answer.Note), longestNote)]}
	r.Via, r.Decision = answer.Via, answer.Decision
	if s.conn.send(r, served) != nil {
		_ = s.conn.send(reply{ID: q.ID, Verdict: callout.Refuse, Errno: unix.EIO}, nil) // or else the supervisor has gone
	}
}

func (s *Server) handle(q *question, fds []int) callout.Answer {
	call := &callout.Call{
		Op: q.Op, Entry: callout.Entry{Path: q.Path, Aliases: q.Aliases}, From: callout.Entry{Path: q.From, Aliases: q.FromAliases},
		Decision: q.Decision, Flags: q.Flags, Mode: q.Mode, Target: q.Target, PID: q.PID, Program: q.Program, Agent: q.Agent,
		Exempt: q.Exempt, Connection: q.Connection, Explain: func(decision guard.Decision) { s.explain(q.PID, decision) },
	}
	for i, file := range []**os.File{&call.File, &call.Dir, &call.From.File, &call.From.Dir} {
		if !q.Pinned[i] {
			continue
		}
		if len(fds) == 0 {
			return callout.Refusal(unix.ENFILE, "")
		}
		*file = os.NewFile(uintptr(fds[0]), call.Path)
		defer (*file).Close()
		fds = fds[1:]
	}
	var note string
	for _, i := range q.Handlers {
		answer := s.handlers[i].Handle(call)
		if answer.Verdict != callout.Continue {
			return answer
		}
		if note == "" {
			note = answer.Note
		}
	}
	return callout.Answer{Note: note}
}

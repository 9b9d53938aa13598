package control

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"sync"
)

// An Upgrade is a request that takes over its connection, for an exchange that may last as long as
// the session.
type Upgrade struct{ name string }

type upgradeHandler func(ctx context.Context, pid int, conn *net.UnixConn)

// Dial returns a connection that the launcher has accepted. The caller speaks first.
func (u Upgrade) Dial(session string) (*net.UnixConn, error) {
	line, err := json.Marshal(envelope{version, u.name, nil})
	if err != nil {
		return nil, err
	}
	conn, err := dial(session)
	if err != nil {
		return nil, err
	}
	var a answer
	if _, err = conn.Write(line); err == nil {
		err = json.NewDecoder(conn).Decode(&a)
	}
	switch {
	case a.Outsider:
		err = ErrNoSession
	case a.Error != "":
		err = errors.New(a.Error)
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return conn.(*net.UnixConn), nil
}

// Handle makes s hand each such connection to fn, with the process that made it. The connection is
// closed when fn returns or the server closes, which also ends ctx.
func (u Upgrade) Handle(s *Server, fn func(ctx context.Context, pid int, conn *net.UnixConn)) {
	s.upgrades[u.name] = fn
}

// takeSlot waits until fewer than maxConnections requests are being served.
func takeSlot(slots chan struct{}) (free func()) {
	slots <- struct{}{}
	return sync.OnceFunc(func() { <-slots })
}

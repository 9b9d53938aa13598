// Package control is the socket through which processes of a session talk to
// their launcher. A connection carries one request, as a line of JSON, then any
// number of progress lines and one reply.
package control

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"

	"ackit/guard"
)

const (
	// SessionVariable names the session directory inside a session.
	SessionVariable = "ACKIT_SESSION"
	// SocketName is the socket's name in the session directory.
	SocketName = "control"
	// MaxRequestBytes bounds one request.
	MaxRequestBytes = 64 << 20

	version = 1
)

// ErrNoSession means that no launcher listens at the given session directory.
var ErrNoSession = errors.New("not inside a running ackit session")

// Request is one kind of request, with the types of its body and its reply.
type Request[In, Out any] struct{ name string }

type envelope struct {
	Version int             `json:"version"`
	Name    string          `json:"name"`
	Body    json.RawMessage `json:"body"`
}

// answer has exactly one field set. All but Progress end the exchange.
type answer struct {
	Progress string          `json:"progress,omitempty"`
	Error    string          `json:"error,omitempty"`
	Body     json.RawMessage `json:"body,omitempty"`
	// Outsider goes with Error, if the caller is no process of this session.
	Outsider bool `json:"outsider,omitempty"`
}

// Session returns the directory of the session that this process runs in, or "". Hosts pass an MCP
// server only a few variables, so the private $TMPDIR, which lies in that directory, names it too.
func Session() string {
	if dir := filepath.Dir(os.Getenv("TMPDIR")); os.Getenv(SessionVariable) == "" && filepath.Dir(dir) == guard.SessionsDir(os.Environ()) {
		return dir
	}
	return os.Getenv(SessionVariable)
}

// Call sends the request to the launcher of the session directory and waits for
// the reply. Cancelling ctx, or exiting, cancels the handler's context too.
func (r Request[In, Out]) Call(ctx context.Context, session string, in In) (Out, error) {
	return r.Stream(ctx, session, in, func(string) {})
}

// Stream is [Request.Call] for a request that reports progress.
func (r Request[In, Out]) Stream(ctx context.Context, session string, in In, progress func(string)) (out Out, err error) {
	body, err := json.Marshal(in)
	if err != nil {
		return out, err
	}
	line, err := json.Marshal(envelope{version, r.name, body})
	if err != nil {
		return out, err
	}
	if len(line) > MaxRequestBytes {
		return out, errTooLarge
	}
	conn, err := dial(session)
	if err != nil {
		return out, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()

	_, err = conn.Write(line)
	for answers := json.NewDecoder(conn); err == nil; {
		var a answer
		switch err = answers.Decode(&a); {
		case err != nil:
		case a.Progress != "":
			progress(a.Progress)
		case a.Outsider:
			return out, ErrNoSession
		case a.Error != "":
			return out, errors.New(a.Error)
		default:
			err = json.Unmarshal(a.Body, &out)
			return out, err
		}
	}
	if ctx.Err() != nil {
		return out, ctx.Err()
	}
	return out, fmt.Errorf("the session's launcher did not answer: %w", err)
}

var errTooLarge = fmt.Errorf("the request is larger than %d MiB", MaxRequestBytes>>20)

func dial(session string) (conn net.Conn, err error) {
	if session == "" {
		return nil, ErrNoSession
	}
	err = withAddress(session, SocketName, func(address string) error {
		conn, err = net.Dial("unix", address)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNoSession, err)
	}
	return conn, nil
}

// withAddress calls use with the socket's address. An address holds 107 bytes,
// so a deep directory is reached through a descriptor.
func withAddress(session, name string, use func(string) error) error {
	if address := session + "/" + name; len(address) <= 107 {
		return use(address)
	}
	dir, err := os.Open(session)
	if err != nil {
		return err
	}
	defer dir.Close()
	return use(fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), name))
}

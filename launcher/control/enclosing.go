package control

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"

	"ackit/guard"
)

// Outer is the session that this process runs in.
type Outer struct {
	ID     string
	Mode   string
	Limits []string // what the mode can't enforce on this kernel
	Policy *guard.Policy
}

// Enclosing asks the launcher that $ACKIT_SESSION names. The variable alone proves
// nothing: a launcher answers only processes of its own session.
func Enclosing(ctx context.Context) (*Outer, error) {
	status, err := Status.Call(ctx, Session(), None{})
	if err != nil {
		return nil, err
	}
	outer := &Outer{ID: status.ID, Mode: status.Mode, Limits: status.Limits}
	if err := gob.NewDecoder(bytes.NewReader(status.Policy)).Decode(&outer.Policy); err != nil {
		return nil, err
	}
	return outer, nil
}

// InSession reports whether this process is confined by a running session.
func InSession(ctx context.Context) bool {
	_, err := Enclosing(ctx)
	return err == nil
}

// HasLauncher is InSession, but also true inside a task, whose launcher serves no status.
func HasLauncher(ctx context.Context) bool {
	_, err := Status.Call(ctx, Session(), None{})
	return !errors.Is(err, ErrNoSession)
}

//go:build !linux

package doctor

import (
	"errors"

	"ackit/guard"
	"ackit/internal/hint"
	"ackit/sandbox"
)

func enforcementOf(*guard.Policy, sandbox.Mode, bool) enforcement {
	return enforcement{Problem: ErrNeedsLinux.Error()}
}

// ErrNeedsLinux is why nothing can be confined on this system.
var ErrNeedsLinux = hint.Add(errors.New("confining a command needs Linux"),
	"use a Linux container or virtual machine; here, `ackit install` gives hooks that advise but can't enforce")

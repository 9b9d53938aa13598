package control

import (
	"ackit/launcher/changes"
	"ackit/lifecycle"
	"ackit/lifecycle/session"
)

// The closed list of what a session may ask of its launcher. Every sender is
// assumed hostile: a handler gives away nothing that the sandbox would refuse.
var (
	// Status describes the session.
	Status = Request[None, SessionStatus]{"status"}
	// Changes lists what the session has changed so far.
	Changes = Request[None, changes.Report]{"changes"}
	// Hook answers one of an agent's hooks.
	Hook = Request[HookQuery, HookReply]{"hook"}
	// Task runs one of the policy's fixed commands, in a sandbox of its own.
	Task = Request[TaskQuery, TaskResult]{"task"}
	// Tool runs one of the policy's tools for its shim.
	Tool = Upgrade{"tool"}
	// ContextView returns the view of a model request.
	ContextView = Request[session.ViewQuery, session.ViewReply]{"context.view"}
	// ContextSessions lists the workspace's agent sessions, whose files a session can't read.
	ContextSessions = Request[None, []*lifecycle.State]{"context.sessions"}
	// ContextDiscard ends a block, for the host's own process or if the user was seen to ask for it.
	ContextDiscard = Request[session.DiscardQuery, session.DiscardReply]{"context.discard"}
)

// None is the body of a request or reply that carries nothing.
type None struct{}

// SessionStatus is the reply to [Status].
type SessionStatus struct {
	ID     string   `json:"id"`
	Mode   string   `json:"mode"`
	Limits []string `json:"limits"`
	Policy []byte   `json:"policy"` // a guard.Policy, in encoding/gob
}

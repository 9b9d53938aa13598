package control

import (
	"ackit/guard"
	"ackit/integrations"
	"ackit/integrations/teamhooks"
)

// A HookQuery is the body of [Hook]: one firing of a hook.
type HookQuery struct {
	Event integrations.Event `json:"event"`
	// Wired is set if a launch registered the hook, and not `ackit install`.
	Wired bool `json:"wired,omitempty"`
	// Borrowed is set if Event.Host is running another host's hook file.
	Borrowed bool `json:"borrowed,omitempty"`
	// Unreadable says what is wrong with the payload, if anything. The event then holds little.
	Unreadable string `json:"unreadable,omitempty"`
	// Team is what the team's scripts said, once they have run.
	Team *teamhooks.Outcome `json:"team,omitempty"`
}

// A HookReply is the reply to [Hook].
type HookReply struct {
	integrations.Answer
	// Team, if set, takes the answer's place: the hook must run these scripts, and ask again. They
	// run in the hook's own process, because that is confined and the launcher is not.
	Team *TeamScripts `json:"team,omitempty"`
	// Notes explain the refusals since the last tool call.
	Notes []Note `json:"notes,omitempty"`
}

// TeamScripts are the policy's hooks for one event.
type TeamScripts struct {
	Workspace, Home string
	Hooks           []guard.Hook
}

// A Note explains a refusal to the model.
type Note struct {
	Text string
	// Delivered is set if it was written to the refused program's standard error.
	Delivered bool
}

// Package toolcall judges an agent's tool calls against a policy, whichever
// host made them. It exists to explain: it vetoes what a call plainly says it
// will do, before the model wastes a turn, and leaves the rest to the kernel.
package toolcall

import (
	"encoding/json"

	"ackit/guard"
)

// A Call is one tool call, as the host reported it.
type Call struct {
	// Tool is the host's own name for the tool.
	Tool string `json:"tool_name"`
	// Input holds the arguments under the host's own keys. A JSON string is
	// taken as an encoded object or, failing that, as a bare patch.
	Input json.RawMessage `json:"tool_input,omitempty"`
	// Dir is the absolute directory that relative paths start from.
	Dir string `json:"cwd"`
	// Names say what the host's tools do.
	Names Names `json:"-"`
}

// A Verdict is a veto or, as the zero value, no opinion. It never approves.
type Verdict struct {
	Denied bool `json:"denied,omitempty"`
	// Reason is the whole explanation for the model.
	Reason string `json:"reason,omitempty"`
	// Brief replaces Reason for a model that has been told about Rule before.
	Brief string `json:"brief,omitempty"`
	// Rule is the same for all vetoes that have one cause.
	Rule string `json:"rule,omitempty"`
	// Decision is the refused access, if the veto is about one.
	Decision *guard.Decision `json:"decision,omitempty"`
}

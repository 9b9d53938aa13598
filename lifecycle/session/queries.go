package session

import "ackit/lifecycle"

// ViewQuery is the argument of [Manager.View]. Installed plugins send it, so its JSON is fixed.
type ViewQuery struct {
	lifecycle.Key
	// Parent is the session that a subagent serves, whose discards it shares.
	Parent   string              `json:"parent,omitempty"`
	Messages []lifecycle.Message `json:"messages"`
	// Skills are the files of the host's registered skills. Only its own process may name them.
	Skills []string `json:"skills,omitempty"`
	Strict bool     `json:"strict,omitempty"`
}

// ViewReply is the result of [Manager.View].
type ViewReply struct {
	lifecycle.View
	// Files is the text of the policy's contextPaths, labelled.
	Files string `json:"files"`
}

// DiscardQuery is the argument of [Manager.Discard].
type DiscardQuery struct {
	lifecycle.Key
	ID string `json:"id"`
}

// DiscardReply is the result of [Manager.Discard].
type DiscardReply struct {
	Action  lifecycle.Action `json:"action"`
	Message string           `json:"message"` // a line for the user
}

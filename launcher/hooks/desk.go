package hooks

import (
	"errors"
	"strings"

	"ackit/guard"
	"ackit/guard/toolcall"
	"ackit/integrations"
)

// A Desk gives the policy's answer to a question.
type Desk struct {
	Judge toolcall.Judge
	// MarkersOnly is set where there is no policy file, so that only a marker can be the user's wish.
	MarkersOnly bool
	// FirstTime reports whether it has not been given this key before.
	FirstTime func(key string) bool
	// Refused hears of each vetoed access.
	Refused func(event integrations.Event, decision guard.Decision)
}

// Answer vetoes a forbidden tool call, and has no opinion on anything else.
func (d Desk) Answer(q Question) integrations.Answer {
	event := q.Event
	if q.Unreadable != "" && !d.MarkersOnly {
		return cannotJudge(event, errors.New("the hook's payload can't be read: "+q.Unreadable))
	}
	if event.Kind != integrations.PreTool {
		return integrations.Answer{}
	}
	verdict := d.Judge.Check(event.Call())
	if !verdict.Denied || d.MarkersOnly && (verdict.Decision == nil || verdict.Decision.Rule.Origin != guard.Marker) {
		return integrations.Answer{}
	}
	if verdict.Decision != nil {
		d.Refused(event, *verdict.Decision)
	}
	if event.Session == "" || d.FirstTime(strings.Join([]string{event.Host, event.Session, event.Subagent, verdict.Rule}, "\x00")) {
		return integrations.Answer{Deny: verdict.Reason}
	}
	// The policy's message stays: some hosts' subagents, who have not seen it, share their parent's id.
	if verdict.Decision != nil {
		verdict.Brief += "\n" + d.Judge.Policy.Guidance(verdict.Decision.Rule)
	}
	return integrations.Answer{Deny: strings.TrimSpace(verdict.Brief)}
}

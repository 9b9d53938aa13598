package integrations

import (
	"encoding/json"
	"slices"
)

// A Kind is a type of event, under Claude Code's name for it where it has one.
type Kind string

// The kinds of event.
const (
	SessionStart    Kind = "SessionStart"
	Prompt          Kind = "UserPromptSubmit"
	PreTool         Kind = "PreToolUse"
	PostTool        Kind = "PostToolUse"
	PostToolFailure Kind = "PostToolUseFailure"
	SubagentStart   Kind = "SubagentStart"
	SubagentStop    Kind = "SubagentStop"
	Stop            Kind = "Stop"
	SessionEnd      Kind = "SessionEnd"
	// Request comes before each request to the model, on hosts that let a hook change it.
	Request Kind = "Request"
)

// A Dialect translates between one host's hooks and the neutral [Event] and [Answer].
type Dialect struct {
	// Hooks are the events that ackit asks the host for. It is silent on all others.
	Hooks []Hook
	// Decode fills in an event from a payload. Host, Name and Kind are already set.
	Decode func(payload []byte, event *Event) error
	Encode Encoder
	// BorrowsFrom is another host whose hook files this one runs too. IsSender then reports
	// whether a payload that came through one of those files is from this host.
	BorrowsFrom *Host
	IsSender    func(payload []byte, environ []string) bool
}

// An Encoder turns an answer into a hook's output. It also gets the zero Answer, for hosts that
// require a reply, and an event with no Kind if that is unknown. It must never approve a call, and
// must deliver [Answer.Notice].
type Encoder func(event Event, answer Answer) Reply

// A Hook is one of a host's events.
type Hook struct {
	Name string // the host's own
	Kind Kind
	// Context is set if [Answer.Context] reaches the model from this event.
	Context bool
}

// An Event is a hook's payload, in terms that are the same for every host.
type Event struct {
	Host string `json:"host"`
	Name string `json:"name"` // the host's own name for the event
	Kind Kind   `json:"kind"`
	// TakesContext is the hook's [Hook.Context]. Decode may change it for one payload.
	TakesContext bool `json:"takesContext,omitempty"`

	Session string `json:"session,omitempty"` // the host's id for the conversation
	// Subagent identifies the subagent that the event is from or about, if the host says.
	Subagent string `json:"subagent,omitempty"`
	Dir      string `json:"dir,omitempty"`
	// Source says why a session starts, in the host's words: "startup", "resume", "compact".
	Source string `json:"source,omitempty"`
	Prompt string `json:"prompt,omitempty"`
	// Again is set on a Stop that comes after a hook has already made the agent carry on.
	Again bool `json:"again,omitempty"`

	Tool   string          `json:"tool,omitempty"`
	Input  json.RawMessage `json:"input,omitempty"`
	Output json.RawMessage `json:"output,omitempty"` // the tool's result or error, as the host gave it
	// Delegates is set on a tool call that starts a subagent, where [Answer.Delegation] can reach it.
	Delegates bool `json:"delegates,omitempty"`

	// Messages are the history of a Request.
	Messages []Message `json:"messages,omitempty"`
	// Preamble is the host's own text at the start of the first message, which the user did not write.
	Preamble string `json:"preamble,omitempty"`
}

// A Message is one entry of a request's history.
type Message struct {
	Role    string          `json:"role"`
	Content json.RawMessage `json:"content"`
}

// An Answer is what ackit has to say about an event. The zero value is no opinion.
type Answer struct {
	// Deny is the reason for stopping the tool call, the prompt or the request.
	Deny string `json:"deny,omitempty"`
	// Context is text for the model.
	Context string `json:"context,omitempty"`
	// Delegation is text for the subagent that the call starts.
	Delegation string `json:"delegation,omitempty"`
	// Notice is text for the user.
	Notice string `json:"notice,omitempty"`
	// Messages, if not nil, replace those of a Request, one for one.
	Messages []Message `json:"messages,omitempty"`
}

// AddContext adds a paragraph for the model.
func (a *Answer) AddContext(text string) { a.Context = Paragraphs(a.Context, text) }

// AddNotice adds a paragraph for the user.
func (a *Answer) AddNotice(text string) { a.Notice = Paragraphs(a.Notice, text) }

// A Reply is a hook process's output and exit status.
type Reply struct {
	Stdout, Stderr string
	Status         int
}

// Hook returns the host's event of that name.
func (d *Dialect) Hook(name string) (Hook, bool) {
	if i := slices.IndexFunc(d.Hooks, func(h Hook) bool { return h.Name == name }); i >= 0 {
		return d.Hooks[i], true
	}
	return Hook{}, false
}

// Paragraphs joins two texts, either of which may be empty.
func Paragraphs(first, second string) string {
	if first == "" || second == "" {
		return first + second
	}
	return first + "\n\n" + second
}

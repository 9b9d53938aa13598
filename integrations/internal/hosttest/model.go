//go:build hosts && linux

package hosttest

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"strings"
	"sync"
)

// A Step is one response of the model.
type Step struct {
	Text  string
	Calls []Call
	// Then, if set, is called with the request and gives the step. It may block, or act on the world.
	Then func(*Request) Step
}

// A Call is a tool call by the model.
type Call struct {
	Tool string
	Args Args
	// Text, in place of Args, is the input of a free-form tool. Only OpenAI Responses has those, and
	// a Namespace.
	Text, Namespace string
}

// Args are a tool's arguments.
type Args map[string]any

// Calls is a step that calls tools.
func Calls(calls ...Call) Step { return Step{Calls: calls} }

// Cue is a prompt that makes the model follow a script.
func Cue(script string) string { return cuePrefix + script + " please" }

// model answers from the conversation alone, so that retries, subagents and resumed sessions all
// find their place in a script.
type model struct {
	server  *http.Server
	scripts map[string][]Step

	mutex    sync.Mutex
	requests []*Request
}

func serveModel(listener net.Listener, scripts map[string][]Step) *model {
	m := &model{scripts: maps.Clone(scripts)}
	m.server = &http.Server{Handler: m}
	go func() { _ = m.server.Serve(listener) }() // it ends with Close
	return m
}

// A format is one provider's wire format.
type format struct {
	name   string
	path   string // part of the URL
	decode func(*Request) error
	encode func(response)
}

var formats = []format{
	{"anthropic", "/messages", decodeAnthropic, encodeAnthropic},
	{"chat", "/chat/completions", decodeChat, encodeChat},
	{"responses", "/responses", decodeResponses, encodeResponses},
	{"gemini", "enerateContent", decodeGemini, encodeGemini},
}

func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	request := &Request{Path: r.URL.Path, Header: r.Header, Body: body}
	format, err := request.decode(r.Method)
	m.mutex.Lock()
	m.requests = append(m.requests, request)
	m.mutex.Unlock()
	switch {
	case err != nil:
		http.Error(w, err.Error(), http.StatusBadRequest)
	case format != nil:
		format.encode(response{w, request, m.step(request)})
	case r.Header.Get("Upgrade") != "":
		w.WriteHeader(http.StatusUpgradeRequired) // makes Codex fall back at once
	case countsTokens(request.Path):
		response{ResponseWriter: w}.whole(object{"input_tokens": 10, "totalTokens": 10})
	default:
		http.NotFound(w, r)
	}
}

func countsTokens(path string) bool {
	return strings.HasSuffix(path, "/count_tokens") || strings.HasSuffix(path, ":countTokens")
}

func (m *model) step(request *Request) Step {
	steps := m.scripts[request.Script]
	if request.Step >= len(steps) {
		return Step{Text: "done"}
	}
	step := steps[request.Step]
	if step.Then != nil {
		return step.Then(request)
	}
	return step
}

type object = map[string]any

type response struct {
	http.ResponseWriter
	request *Request
	Step
}

// id is unique within a conversation.
func (r response) id(prefix string, index int) string {
	return fmt.Sprintf("%s_%s_%d_%d", prefix, r.request.Script, len(r.request.Messages), index)
}

func (r response) whole(body object) {
	r.Header().Set("Content-Type", "application/json")
	fmt.Fprint(r, compact(body))
}

// event sends a server-sent event, named after its "type" if it has one.
func (r response) event(body object) {
	r.Header().Set("Content-Type", "text/event-stream")
	if name, ok := body["type"]; ok {
		fmt.Fprintf(r, "event: %s\n", name)
	}
	fmt.Fprintf(r, "data: %s\n\n", compact(body))
	_ = http.NewResponseController(r.ResponseWriter).Flush()
}

func (c Call) args() Args {
	if c.Args == nil {
		return Args{}
	}
	return c.Args
}

func compact(value any) string {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(encoded)
}

//go:build hosts && linux

package hosttest

import (
	"bytes"
	"encoding/json"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

// A Request is what reached the model provider.
type Request struct {
	Path   string
	Header http.Header
	Body   []byte

	// Format is "anthropic", "chat", "responses" or "gemini", or empty if it asked for no response.
	Format   string
	Tools    []string
	Messages []Message
	// Script is the latest cue, and Step counts the model's responses since. A request that offers
	// no tools, such as one for a title, follows no script.
	Script string
	Step   int

	stream bool
}

// A Message is a part of a conversation.
type Message struct {
	Role string // "system", "user", "assistant" or "tool"
	Text string
}

const cuePrefix = "SCRIPT:"

var cuePattern = regexp.MustCompile(cuePrefix + `(\w+)`)

func (r *Request) decode(method string) (*format, error) {
	i := slices.IndexFunc(formats, func(f format) bool { return strings.Contains(r.Path, f.path) })
	if i < 0 || method != http.MethodPost || countsTokens(r.Path) {
		return nil, nil
	}
	r.Format = formats[i].name
	if err := formats[i].decode(r); err != nil || len(r.Tools) == 0 {
		return &formats[i], err
	}
	for i, message := range r.Messages {
		if cues := cuePattern.FindAllStringSubmatch(message.Text, -1); cues != nil && message.Role == "user" {
			r.Script, r.Step = cues[len(cues)-1][1], 0
		} else if message.Role == "assistant" && i > 0 && r.Messages[i-1].Role != "assistant" {
			r.Step++
		}
	}
	return &formats[i], nil
}

func (r *Request) add(role string, content json.RawMessage) {
	if role == "developer" {
		role = "system"
	}
	r.Messages = append(r.Messages, Message{role, textOf(content)})
}

// Contains reports whether the text is anywhere in the request.
func (r *Request) Contains(text string) bool {
	return bytes.Contains(r.Body, []byte(text)) || strings.Contains(textOf(r.Body), text)
}

// Latest returns everything that was added after the model's last response.
func (r *Request) Latest() string {
	var texts []string
	for _, message := range r.Messages {
		if texts = append(texts, message.Text); message.Role == "assistant" {
			texts = nil
		}
	}
	return strings.Join(texts, "\n")
}

// textOf joins the strings in a JSON value, without the labels of its parts.
func textOf(content json.RawMessage) string {
	var texts []string
	var walk func(any)
	walk = func(value any) {
		switch value := value.(type) {
		case string:
			texts = append(texts, value)
		case []any:
			for _, item := range value {
				walk(item)
			}
		case object:
			for _, key := range slices.Sorted(maps.Keys(value)) {
				if _, isText := value[key].(string); !isText || key != "type" {
					walk(value[key])
				}
			}
		}
	}
	var value any
	_ = json.Unmarshal(content, &value) // absent content has no text
	walk(value)
	return strings.Join(texts, "\n")
}

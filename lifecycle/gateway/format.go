package gateway

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"ackit/lifecycle"
	"ackit/lifecycle/internal/rawjson"
)

// A format is one provider's API.
type format struct {
	name string
	// endpoints end the paths of the requests that a model answers.
	endpoints []string
	// scan lists a request's messages, and says where its context goes.
	scan      func(c *conversation, root rawjson.Value) error
	errorBody func(status int, message string) []byte
}

var formats = [...]*format{&anthropic, &chat, &responses, &gemini}

func formatOf(path string) *format {
	for _, format := range formats {
		if slices.ContainsFunc(format.endpoints, func(end string) bool { return strings.HasSuffix(path, end) }) {
			return format
		}
	}
	return nil
}

func (f *format) read(body []byte, encoding string, openings []string) (*conversation, error) {
	if encoding != "" && encoding != "identity" {
		return nil, errors.New("its body is compressed")
	}
	root, err := rawjson.Parse(body)
	if err != nil {
		return nil, err
	}
	c := &conversation{body: body, openings: openings}
	if err := f.scan(c, root); err != nil {
		return nil, err
	}
	// An assistant message at the very end is a prefill, not a response that consumed anything.
	for len(c.places) > 0 && c.places[len(c.places)-1].role == lifecycle.Assistant {
		c.places = c.places[:len(c.places)-1]
	}
	return c, nil
}

// A conversation is a request, as the places of its messages in the body.
type conversation struct {
	body   []byte
	places []place
	// openings are [Options.InstructionsOpenings].
	openings []string
	// addContext puts text at the end of the system prompt.
	addContext func(text string) rawjson.Splice
	// remote is set if the provider holds the earlier messages.
	remote bool
}

type place struct {
	role    lifecycle.Role
	content rawjson.Value // missing for a response with no text
	// shape is the JSON that stands for the content, with %s for a tombstone's string.
	shape string
}

const asString = "%s"

func (c *conversation) add(role lifecycle.Role, content rawjson.Value, shape string) {
	if kind := content.Kind(); shape == asString && kind != rawjson.String && kind != rawjson.Array {
		content = rawjson.Value{} // null, or a type that is not ours to edit
	}
	c.places = append(c.places, place{role, content, shape})
}

// addResponse marks that the model spoke here, though with no text that could be edited.
func (c *conversation) addResponse() {
	if len(c.places) == 0 || c.places[len(c.places)-1].role != lifecycle.Assistant {
		c.add(lifecycle.Assistant, rawjson.Value{}, "")
	}
}

// A partList says how one format spells a list of parts.
type partList struct {
	// shape is that of a whole list.
	shape string
	// result adds a part if it is a tool's result.
	result func(c *conversation, part rawjson.Value) bool
}

// addContent adds a message. Hosts pack tool results, their own instructions and cache
// markers into a user's message; then each part counts as a message of its own.
func (c *conversation) addContent(role lifecycle.Role, content rawjson.Value, list partList) {
	if content.Kind() != rawjson.Array {
		c.add(c.speaker(role, content), content, asString)
		return
	}
	first, whole := len(c.places), role == lifecycle.User || role == lifecycle.Tool
	for part := range content.Items() {
		text := part.Get("text")
		switch {
		case list.result != nil && list.result(c, part):
			whole = false
		case text.Kind() == rawjson.String && !signed(part):
			c.add(c.speaker(role, text), text, asString)
			whole = whole && c.speaker(role, text) == role && !hasAny(part, "cache_control", "prompt_cache_breakpoint")
		}
	}
	if whole {
		c.places = c.places[:first]
		c.add(role, content, list.shape)
	} else if role == lifecycle.Assistant {
		c.addResponse()
	}
}

// signed reports whether a provider vouches for a part's text, and will check it.
func signed(part rawjson.Value) bool {
	return hasAny(part, "thought", "thoughtSignature", "thought_signature")
}

func hasAny(object rawjson.Value, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return object.Get(name).Kind() != rawjson.Missing })
}

// speaker takes a host's instruction files for system text, whatever role they are sent under.
func (c *conversation) speaker(role lifecycle.Role, text rawjson.Value) lifecycle.Role {
	if role != lifecycle.User || text.Kind() != rawjson.String {
		return role
	}
	start := bytes.TrimPrefix(bytes.TrimPrefix(text.Raw()[1:], []byte("<")), []byte(`\u003c`))
	for _, opening := range c.openings {
		if bytes.HasPrefix(start, []byte(strings.TrimPrefix(opening, "<"))) {
			return lifecycle.System
		}
	}
	return role
}

func roleOf(message rawjson.Value) lifecycle.Role {
	switch role := message.Get("role"); {
	case role.Is("assistant"), role.Is("model"):
		return lifecycle.Assistant
	case role.Is("tool"), role.Is("function"):
		return lifecycle.Tool
	case role.Is("system"), role.Is("developer"):
		return lifecycle.System
	}
	return lifecycle.User
}

// rewritten is a request as it goes to the provider.
type rewritten struct {
	pieces       [][]byte
	saved, added int
}

func (c *conversation) rewrite(viewer Viewer) (result rewritten, err error) {
	messages := make([]lifecycle.Message, len(c.places))
	for i, place := range c.places {
		messages[i] = lifecycle.Message{Role: place.role, Content: place.content.Raw()}
	}
	view, err := viewer(lifecycle.Request{Messages: messages, FromHost: true})
	if err != nil {
		return rewritten{}, err
	}
	splices := make([]rawjson.Splice, 0, len(view.Edits)+1)
	for _, edit := range view.Edits {
		place, content := c.places[edit.Index], []byte(edit.Content)
		if edit.Tombstone != "" {
			content = fill(place.shape, edit.Tombstone)
		}
		splices = append(splices, place.content.Replace(content))
		result.saved += len(place.content.Raw()) - len(content)
	}
	if view.Context != "" {
		context := c.addContext(view.Context)
		splices, result.added = withInsertion(splices, context), len(context.With)-(context.End-context.Start)
	}
	result.pieces = rawjson.Pieces(c.body, splices)
	return result, nil
}

// withInsertion adds a splice that may extend a string which another one replaces.
func withInsertion(splices []rawjson.Splice, insertion rawjson.Splice) []rawjson.Splice {
	for i, splice := range splices {
		if splice.Start < insertion.Start && insertion.Start < splice.End {
			closer := len(splice.With) - 1
			splices[i].With = slices.Concat(splice.With[:closer], insertion.With, splice.With[closer:])
			return splices
		}
	}
	return append(splices, insertion)
}

// fill puts text, as a JSON string, in place of shape's %s.
func fill(shape, text string) []byte { return fmt.Appendf(nil, shape, rawjson.Quote(text)) }

// extendText adds text to a member of object that is a string, a list of parts, null or missing.
func extendText(object rawjson.Value, name, partShape, text string) rawjson.Splice {
	switch member := object.Get(name); member.Kind() {
	case rawjson.String:
		return member.Extend("\n\n" + text)
	case rawjson.Array:
		return member.Append(fill(partShape, text))
	}
	return setMember(object, name, rawjson.Quote(text))
}

func setMember(object rawjson.Value, name string, value []byte) rawjson.Splice {
	if member := object.Get(name); member.Kind() != rawjson.Missing {
		return member.Replace(value)
	}
	return object.Append(fmt.Appendf(nil, `"%s":%s`, name, value))
}

func noList(name string) error { return fmt.Errorf("it has no list of %q", name) }

package lifecycle

import (
	"bytes"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"slices"
	"strconv"
	"strings"

	"ackit/lifecycle/internal/rawjson"
)

// A Role says whose a message is.
type Role string

// The roles.
const (
	System    Role = "system"
	User      Role = "user"
	Assistant Role = "assistant"
	Tool      Role = "tool"
)

// A Message is one message of a request. Its content is a JSON string, or parts of
// any shape, in which every string counts as text.
type Message struct {
	Role    Role            `json:"role"`
	Content json.RawMessage `json:"content"`
}

// TextMessage returns a message whose content is a string.
func TextMessage(role Role, text string) Message { return Message{role, rawjson.Quote(text)} }

// Text returns the content if it is a string, and otherwise "".
func (m Message) Text() string {
	content, _ := rawjson.Parse(m.Content)
	return content.Text()
}

// A Request is what the model is about to be sent.
type Request struct {
	Messages []Message
	// FromHost says that a coding agent put the messages together. Its system
	// prompt is then never consumed, whatever it quotes, and what it wraps around a
	// tool's output, such as line numbers, is not part of a line.
	FromHost bool
	// OutputLabels are what hosts' shell tools put before a command's output.
	OutputLabels []string
	// Skills are trusted blocks that become active once a message holds them.
	Skills []Block
}

// A View is how a request differs from the transcript.
type View struct {
	// Context is the active blocks that no message already holds, for the system prompt.
	Context string `json:"context"`
	Edits   []Edit `json:"edits"` // in the order of the messages
}

// An Edit gives a message a tombstone, or content without its discarded blocks.
type Edit struct {
	Index     int             `json:"index"`
	Tombstone string          `json:"tombstone,omitempty"`
	Content   json.RawMessage `json:"content,omitempty"`
}

// Replacement returns the message's new content, in which a tombstone is a string.
func (e Edit) Replacement() json.RawMessage {
	if e.Tombstone != "" {
		return rawjson.Quote(e.Tombstone)
	}
	return e.Content
}

// emptied stands for a text that held only discarded blocks: providers refuse an empty one.
const emptied = `"[BLOCK:Discarded]"`

// tagHint is in every tag, and no JSON encoder escapes it as some do "<". Content
// without it is not decoded.
var tagHint = []byte("!--")

// View returns the view of one request, and records what it consumed and refused.
// Viewing the same request again gives the same view and records nothing.
func (s *State) View(request Request) View {
	s.count(request.Messages)
	lastResponse := -1
	for i, message := range request.Messages {
		if message.Role == Assistant {
			lastResponse = i
		}
	}
	s.Load(skillsInUse(request))

	view, finder, copies := View{Edits: []Edit{}}, newFinder(s.Blocks), map[uint32]int{}
	for i, message := range request.Messages {
		if !bytes.Contains(message.Content, tagHint) && !finder.mayQuoteSource(message) {
			continue
		}
		content, err := rawjson.Parse(message.Content)
		if err != nil {
			continue
		}
		texts := textsOf(content)
		ephemeral := s.readTags(message.Role, texts, request)
		if ephemeral && i < lastResponse {
			size := contentSize(content, texts)
			view.Edits = append(view.Edits, Edit{Index: i, Tombstone: fmt.Sprintf("[EPHEMERAL:Output omitted after consumption;original_bytes=%d]", size)})
			sum := crc32.ChecksumIEEE(message.Content)
			if copies[sum]++; s.firstTime("consumed", fmt.Sprint(sum, size, copies[sum])) {
				s.record(EphemeralConsumed, "", fmt.Sprintf("%s of %d bytes", describe(message.Role), size), ByResponse)
			}
		} else if splices := finder.cutDiscarded(message.Role, texts); len(splices) > 0 {
			view.Edits = append(view.Edits, Edit{Index: i, Content: rawjson.Apply(message.Content, splices)})
		}
	}
	view.Context = s.render(finder.present)
	return view
}

// count numbers the request. Hosts ask twice for one request, retry it, and ask
// about its system prompt apart.
func (s *State) count(messages []Message) {
	if !slices.ContainsFunc(messages, func(m Message) bool { return m.Role != System }) {
		return
	}
	sum := crc32.Update(uint32(len(messages)), crc32.IEEETable, messages[len(messages)-1].Content)
	if s.Requests == 0 || sum != s.lastRequest {
		s.Requests, s.lastRequest = s.Requests+1, sum
	}
}

// A text is one string of a message.
type text struct {
	value   rawjson.Value
	decoded string
}

func textsOf(content rawjson.Value) (texts []text) {
	for value := range content.Strings() {
		texts = append(texts, text{value, value.Text()})
	}
	return texts
}

func contentSize(content rawjson.Value, texts []text) int {
	if content.Kind() == rawjson.String {
		return len(texts[0].decoded)
	}
	return content.CompactSize()
}

// readTags refuses a message's discards, and reports whether it is ephemeral.
func (s *State) readTags(role Role, texts []text, request Request) (ephemeral bool) {
	if request.FromHost && role == System {
		return false
	}
	wrapped := request.FromHost && role == Tool
	document := Document{Source: describe(role)}
	read := func(text string) {
		for l := range commentLines(text) {
			if wrapped {
				l.text = request.withoutGutter(l.text)
			}
			switch kind, id := tagOf(l.text); kind {
			case ephemeralTag:
				ephemeral = true
			case discardTag:
				document.Discards = append(document.Discards, id)
			}
		}
	}
	for _, t := range texts {
		read(t.decoded)
		if wrapped && (strings.HasPrefix(t.decoded, "{") || strings.HasPrefix(t.decoded, "[{")) {
			// Some hosts send a tool's result as JSON inside a string.
			envelope, _ := rawjson.Parse([]byte(t.decoded))
			for inner := range envelope.Strings() {
				read(inner.Text())
			}
		}
	}
	s.Refuse(document)
	return ephemeral
}

// gutters are what the hosts' read tools put between a line's number and its text.
// grep's bare colon is not among them: a search that finds the tag is not ephemeral.
var gutters = [...]string{"\t", "→", ": ", ". ", " | ", "| ", "|"}

func (r Request) withoutGutter(line string) string {
	for _, label := range r.OutputLabels {
		if rest, ok := strings.CutPrefix(line, label); ok {
			return rest
		}
	}
	numbered := strings.TrimLeft(line, " ")
	if rest := strings.TrimLeft(numbered, "0123456789"); rest != numbered {
		for _, gutter := range gutters {
			if text, ok := strings.CutPrefix(rest, gutter); ok {
				return text
			}
		}
	}
	return line
}

func describe(role Role) string {
	switch role {
	case Assistant:
		return "an assistant message"
	case System, User, Tool:
		return "a " + string(role) + " message"
	}
	return "a message with the role " + strconv.Quote(brief(string(role)))
}

func skillsInUse(request Request) (blocks []Block) {
	if len(request.Skills) == 0 {
		return nil
	}
	opened := map[string]bool{}
	for _, message := range request.Messages {
		if message.Role != User && message.Role != Tool || !bytes.Contains(message.Content, tagHint) {
			continue
		}
		content, _ := rawjson.Parse(message.Content)
		for _, t := range textsOf(content) {
			for l := range commentLines(t.decoded) {
				if kind, id := tagOf(request.withoutGutter(l.text)); kind == openTag {
					opened[id] = true
				}
			}
		}
	}
	for _, block := range request.Skills {
		if opened[block.ID] {
			blocks = append(blocks, block)
		}
	}
	return blocks
}

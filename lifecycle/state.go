package lifecycle

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
	"time"
)

// maxRecorded bounds the memory of which events were already recorded.
const maxRecorded = 20_000

// A Key names an agent session: the host, and the id that the host gave it.
type Key struct {
	Host    string `json:"host"`
	Session string `json:"session"`
}

// An Entry is a block of a session.
type Entry struct {
	Block
	Discarded bool `json:"discarded"`
}

// State is the lifecycle of one agent session. The zero value is a new session.
type State struct {
	Key
	// Parent is set for a subagent's session, to the one that it serves.
	Parent string
	Blocks []Entry // in load order
	// Requests counts the requests that were viewed.
	Requests int
	// Used is when a stored session was last updated.
	Used time.Time

	lastRequest uint32            // a checksum, to tell a repeated view from a new request
	recorded    []string          // digests of the events that happen once
	recordedSet map[string]bool   // the same, built on demand
	delivered   map[string]string // what the host's history holds: digests by name
	ended       map[string]bool   // digests of every id ever discarded, loaded or not
	events      []Event
}

// Events returns the events since the last call.
func (s *State) Events() []Event {
	events := s.events
	s.events = nil
	return events
}

func (s *State) record(action Action, id, source string, trigger Trigger) Event {
	event := Event{action, brief(id), source, trigger, s.Requests, time.Now().UTC()}
	s.events = append(s.events, event)
	return event
}

// firstTime reports whether the session meets this combination for the first time.
// Every request repeats the history, and every launch the sources.
func (s *State) firstTime(parts ...string) bool {
	if s.recordedSet == nil {
		s.recordedSet = make(map[string]bool, len(s.recorded))
		for _, key := range s.recorded {
			s.recordedSet[key] = true
		}
	}
	key := digest(parts...)
	if s.recordedSet[key] || len(s.recorded) >= maxRecorded {
		return false
	}
	s.recordedSet[key] = true
	s.recorded = append(s.recorded, key)
	return true
}

func digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:12])
}

// Load activates the trusted blocks whose ids are new to the session. It changes
// no block that is known, and so revives none.
func (s *State) Load(blocks []Block) {
	known := s.byID()
	for _, block := range blocks {
		if _, ok := known[block.ID]; ok {
			continue
		}
		known[block.ID] = len(s.Blocks)
		entry := Entry{block, s.ended[digest(block.ID)]}
		s.Blocks = append(s.Blocks, entry)
		if !entry.Discarded {
			s.record(BlockActivated, block.ID, block.Source, ByLoad)
		}
	}
}

// Reload is [State.Load] for a session that is resumed after its sources may have
// been edited: blocks take their present text, and active ones that are no longer
// declared leave, unless keep says otherwise. A discarded block stays discarded.
func (s *State) Reload(blocks []Block, keep func(Block) bool) {
	declared := make(map[string]Block, len(blocks))
	for _, block := range slices.Backward(blocks) {
		declared[block.ID] = block
	}
	s.Blocks = slices.DeleteFunc(s.Blocks, func(entry Entry) bool {
		_, ok := declared[entry.ID]
		return !ok && !entry.Discarded && !keep(entry.Block)
	})
	for i, entry := range s.Blocks {
		if block, ok := declared[entry.ID]; ok {
			s.Blocks[i].Block = block
		}
	}
	s.Load(blocks)
}

func (s *State) byID() map[string]int {
	index := make(map[string]int, len(s.Blocks))
	for i, entry := range s.Blocks {
		index[entry.ID] = i
	}
	return index
}

// Discard ends a block for good. The caller vouches for the source.
func (s *State) Discard(id, source string, trigger Trigger) Event {
	return s.discard(s.byID(), id, source, trigger)
}

func (s *State) discard(index map[string]int, id, source string, trigger Trigger) Event {
	i, known := index[id]
	switch {
	case !known:
		return s.record(DiscardUnknown, id, source, trigger)
	case s.Blocks[i].Discarded:
		return s.record(DiscardAlreadyApplied, id, source, trigger)
	}
	s.Blocks[i].Discarded = true
	return s.record(BlockDiscarded, id, source, trigger)
}

// Deny records a discard that is not trusted.
func (s *State) Deny(id, source string, trigger Trigger) Event {
	return s.record(DiscardDenied, id, source, trigger)
}

// ApplyDiscards applies the discard tags of a source that is trusted to discard.
// Meeting the same tag again records nothing.
func (s *State) ApplyDiscards(document Document) {
	index := s.byID()
	for _, id := range document.Discards {
		i, known := index[id]
		if s.firstTime("obey", document.Source, id) || known && !s.Blocks[i].Discarded {
			s.discard(index, id, document.Source, ByTag)
		}
	}
}

// Refuse records, once, the discard tags of any other source.
func (s *State) Refuse(document Document) {
	for _, id := range document.Discards {
		if s.firstTime("refuse", document.Source, id) {
			s.Deny(id, document.Source, ByTag)
		}
	}
}

// Inherit takes over the blocks and discards of the session that this one serves or continues.
func (s *State) Inherit(parent *State) {
	blocks := make([]Block, len(parent.Blocks))
	for i, entry := range parent.Blocks {
		blocks[i] = entry.Block
	}
	s.Load(blocks)
	index := s.byID()
	for _, entry := range parent.Blocks {
		if entry.Discarded && !s.Blocks[index[entry.ID]].Discarded {
			s.discard(index, entry.ID, "session "+brief(parent.Session), ByParent)
		}
	}
}

// render returns the active blocks in load order, inside their tags, a blank line apart.
func (s *State) render(omit map[string]bool) string {
	var rendered []string
	for _, entry := range s.Blocks {
		if !entry.Discarded && !omit[entry.ID] {
			rendered = append(rendered, entry.Render())
		}
	}
	return strings.Join(rendered, "\n\n")
}

package session

import (
	"fmt"
	"slices"
	"strings"

	"ackit/guard"
	"ackit/lifecycle"
)

// maxSkills bounds the skill files that one manager reads.
const maxSkills = 4096

// Trust says whether a request came from the host's own process. Outside a session
// there is no sandbox to tell anyone apart, and every request is trusted.
type Trust bool

// View serves a plugin, or a hook that may change the request.
func (m *Manager) View(query ViewQuery, trusted Trust) (reply ViewReply, err error) {
	if query.Strict {
		if reply.Files, err = strictFiles(m.options.Policy(), m.Sources.instructionFiles, m.Warn); err != nil {
			return reply, err
		}
	} else {
		reply.Files = m.pinnedFiles()
	}
	request := lifecycle.Request{Messages: query.Messages, FromHost: true, OutputLabels: m.options.OutputLabels}
	if query.Strict {
		// The instruction file may declare blocks, so it is viewed as the rest is.
		request.Messages = append(slices.Clip(request.Messages), lifecycle.TextMessage(lifecycle.System, reply.Files))
	}
	var parent lifecycle.State
	if bool(trusted) {
		request.Skills = m.skillBlocks(query.Skills)
	}
	if key := (lifecycle.Key{Host: query.Host, Session: query.Parent}); query.Parent != "" && key != query.Key && m.mayInherit(query.Key, key, trusted) {
		if parent, err = m.snapshot(key); err != nil {
			return reply, err
		}
	}
	err = m.update(query.Key, func(state *lifecycle.State) {
		if parent.Session != "" {
			state.Parent = parent.Session
			state.Inherit(&parent)
		}
		reply.View = state.View(request)
	})
	if last := len(reply.Edits) - 1; last >= 0 && reply.Edits[last].Index == len(query.Messages) {
		reply.Files, reply.Edits = lifecycle.Message{Content: reply.Edits[last].Content}.Text(), reply.Edits[:last]
	}
	return reply, err
}

// mayInherit keeps a forged request from passing one session's discards to another that
// is under way. An untrusted sender can name a parent only for a session that is new.
func (m *Manager) mayInherit(child, parent lifecycle.Key, trusted Trust) bool {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if known, ok := m.parents[child]; ok || m.Store.Has(child) {
		return bool(trusted) || ok && known == parent
	}
	if len(m.parents) < maxSessions {
		m.parents[child] = parent
	}
	return true
}

// skillBlocks reads each skill when it is first named, which is before the model has acted.
func (m *Manager) skillBlocks(paths []string) (blocks []lifecycle.Block) {
	for _, path := range paths[:min(len(paths), maxSkills)] {
		m.mutex.Lock()
		declared, known := m.skills[path]
		m.mutex.Unlock()
		if !known {
			declared = m.readSkill(path)
			m.mutex.Lock()
			m.skills[path] = declared
			m.mutex.Unlock()
		}
		blocks = append(blocks, declared...)
	}
	return blocks
}

func (m *Manager) readSkill(path string) []lifecycle.Block {
	policy := m.options.Policy()
	text, _, err := readText(policy, path, MaxSourceBytes)
	if err != nil {
		m.Warn(fmt.Sprintf("no context blocks are loaded from %s: %s", policy.Display(path), cause(policy, err)))
		return nil
	}
	document := lifecycle.Parse(policy.Display(path), text)
	_, diagnostics := lifecycle.Merge(lifecycle.Document{Blocks: m.Sources.Blocks}, document)
	for _, diagnostic := range diagnostics {
		m.Warn(diagnostic.String())
	}
	return document.Blocks
}

// Discard serves `/context-discard`. From an untrusted sender it counts only if the user was seen to give it.
func (m *Manager) Discard(query DiscardQuery, trusted Trust) (DiscardReply, error) {
	id := strings.TrimSpace(query.ID)
	if !lifecycle.ValidID(id) {
		return DiscardReply{Action: lifecycle.DiscardUnknown, Message: "usage: " + Command + " ID, where ID is a block's id; `ackit context list` shows them"}, nil
	}
	var event lifecycle.Event
	earlier, given := m.launch.confirm(query.Key, id)
	if earlier.Action != "" {
		event = earlier
	} else if err := m.update(query.Key, func(state *lifecycle.State) {
		if given || bool(trusted) {
			event = state.Discard(id, "the user", lifecycle.ByUser)
		} else {
			event = state.Deny(id, "a process in the sandbox", lifecycle.ByUser)
		}
	}); err != nil {
		return DiscardReply{}, err
	}
	reply := DiscardReply{Action: event.Action, Message: event.String()}
	if event.Action == lifecycle.DiscardDenied {
		reply.Message += fmt.Sprintf(". Only the user can: by typing `%s %s` in full, or with `ackit context discard %[2]s` in another terminal", Command, event.BlockID)
	}
	return reply, nil
}

// RefuseMarker records, once, the discard tags in the marker behind a refusal, which the model is shown.
func (m *Manager) RefuseMarker(decision guard.Decision) {
	if decision.Rule.Origin != guard.Marker {
		return
	}
	if _, seen := m.markers.LoadOrStore(decision.Rule.Source, true); seen {
		return
	}
	policy := m.options.Policy()
	var state lifecycle.State
	state.Refuse(lifecycle.Parse(policy.Display(decision.Rule.Source), strings.ReplaceAll(policy.Guidance(decision.Rule), "\n> ", "\n")))
	for _, event := range state.Events() {
		m.options.Log(event)
	}
}

func joinSections(sections ...string) string {
	return strings.Join(slices.DeleteFunc(sections, func(s string) bool { return s == "" }), "\n\n")
}

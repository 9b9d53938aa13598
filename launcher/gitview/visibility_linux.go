package gitview

import (
	"maps"
	"sync"

	"ackit/guard"
	"ackit/guard/git"
	"ackit/launcher/gitview/internal/odb"
)

// visibility is the history as the policy sees it. It is an allow-list: a blob is visible if it was
// seen at an unguarded path no later than at any guarded one, or if a session supplied it and it is
// at no path. Every other blob is hidden, one that `git add .env; git reset` left behind included.
type visibility struct {
	err    error // of the last refresh
	guards bool  // the policy guards something in the checkout

	decisions decisions

	// messages has one for each of the history's paths, which is empty unless the path is guarded.
	messages []string
	revision int
	// hidden has the message for each hidden blob that the last scan found.
	hidden map[odb.ID]string
	// supplied are the hidden blobs whose bytes this session has shown that it knows.
	supplied map[odb.ID]bool
}

func (s *visibility) clear() { s.messages, s.hidden = nil, nil }

const danglingMessage = "This content is in no commit, and may be guarded."

// classify finds the hidden blobs.
func (r *repository) classify() error {
	s, h := &r.visibility, r.history
	if s.hidden != nil && s.revision == h.revision && len(s.messages) == len(h.Paths) {
		return nil
	}
	r.decidePaths()
	hidden, contested := r.hiddenByPath()
	if r.showReadable(contested) {
		if err := r.updateHistory(); err != nil {
			return err
		}
		r.decidePaths()
		hidden, _ = r.hiddenByPath()
	}
	r.hidesHistory.Store(len(hidden) > 0)
	for id := range hidden {
		if _, known := s.hidden[id]; !known && h.revision > 0 {
			h.isUnsaved = true // or a later commit could be the first to name it
		}
	}
	r.addDangling(hidden)
	delete(hidden, odb.Hash(r.format, odb.Blob, nil))
	maps.DeleteFunc(hidden, func(id odb.ID, _ string) bool { return s.supplied[id] })
	r.alternate.isStale = r.alternate.isStale || !maps.Equal(hidden, s.hidden)
	s.hidden, s.revision = hidden, h.revision
	if h.isUnsaved {
		return r.saveHistory()
	}
	return nil
}

func (r *repository) decidePaths() {
	s := &r.visibility
	paths, byRule := r.history.Paths[len(s.messages):], map[guard.Rule]string{}
	for i, rule := range r.guardsOf(paths) {
		path, refused := paths[i], rule != nil
		var message string
		if refused {
			if byRule[*rule] == "" {
				byRule[*rule] = standInMessage(s.decisions.policy.Guidance(*rule))
			}
			message = byRule[*rule]
		}
		s.messages = append(s.messages, message)
		s.decisions.addDirsAbove(path)
		r.indexes.decided(path, refused)
	}
}

// guardsOf returns the rule that guards each path, or nil. It uses several cores, since a session's
// first git command waits for it.
func (r *repository) guardsOf(paths []string) []*guard.Rule {
	rules := make([]*guard.Rule, len(paths))
	var workers sync.WaitGroup
	for start, length := 0, runLength(len(paths)); start < len(paths); start += length {
		workers.Go(func() {
			judge := r.newJudge()
			for i := start; i < min(start+length, len(paths)); i++ {
				if decision, refused := judge.refusal(guard.Read, paths[i]); refused {
					rules[i] = new(decision.Rule)
				}
			}
		})
	}
	workers.Wait()
	return rules
}

// hiddenByPath also returns those of the hidden blobs that were later seen at an unguarded path.
func (r *repository) hiddenByPath() (hidden map[odb.ID]string, contested map[odb.ID]bool) {
	h := r.history
	hidden, contested = map[odb.ID]string{}, map[odb.ID]bool{}
	for i, count := 0, h.Sightings.len(); i < count; {
		blob, _ := h.sighting(i)
		var open, guarded uint32 = never, never
		message, isContested, isBlob := danglingMessage, false, false
		for ; i < count; i++ {
			id, s := h.sighting(i)
			if string(id) != string(blob) {
				break
			}
			if s.mode == git.ModeSubmodule { // it says nothing of a blob with the same id
				continue
			}
			isBlob = true
			if r.visibility.messages[s.path] == "" {
				open, isContested = min(open, s.epoch), true
			} else {
				guarded, message = min(guarded, s.epoch), r.visibility.messages[s.path]
			}
		}
		if isBlob && (open == never || guarded < open) {
			hidden[odb.ID(blob)] = message
			if isContested {
				contested[odb.ID(blob)] = true
			}
		}
	}
	return hidden, contested
}

// showReadable shows the blobs that the user has since put in unguarded files, and reports whether there were any.
func (r *repository) showReadable(contested map[odb.ID]bool) bool {
	if len(contested) == 0 {
		return false
	}
	judge := r.newJudge()
	var facts []fact
	for _, c := range r.worktrees() {
		index, err := c.index()
		if err != nil {
			continue
		}
		for _, entry := range index.Entries {
			file := fileOf(entry)
			if !contested[file.ID] || judge.isGuarded(file.Path) || !judge.decide(guard.Request{Op: guard.Read, Path: c.path(file.Path)}).Allowed {
				continue
			}
			if content, err := c.readFile(file.Path); err == nil && (odb.Hash(r.format, odb.Blob, content) == file.ID || odb.Hash(r.format, odb.Blob, toLF(content)) == file.ID) {
				facts = append(facts, fact{shown, file})
			}
		}
	}
	return len(facts) > 0 && r.ledger.add(facts...) == nil
}

func (r *repository) addDangling(hidden map[odb.ID]string) {
	add := func(blobs []odb.ID) {
		for _, id := range blobs {
			if r.isDangling(id) {
				hidden[id] = danglingMessage
			}
		}
	}
	for _, blobs := range r.history.Packs {
		add(blobs)
	}
	for _, dir := range r.history.Loose {
		add(dir.Blobs)
	}
}

func (r *repository) isDangling(blob odb.ID) bool {
	return !r.history.Sightings.has(blob) && !r.ledger.has(about(brought, blob))
}

// hides reports whether the view is in force.
func (r *repository) hides() bool { return r.visibility.guards && r.isGated() && r.history != nil }

// hiddenMessage returns "" for a visible blob. One that no scan has met is hidden.
func (r *repository) hiddenMessage(blob odb.ID) string {
	if !r.hides() || r.visibility.supplied[blob] {
		return ""
	}
	message := r.visibility.hidden[blob]
	if (message == "" || !r.history.Sightings.has(blob)) && blob != odb.Hash(r.format, odb.Blob, nil) {
		if r.isDangling(blob) {
			return danglingMessage
		}
		return ""
	}
	return message
}

// isHidden is false of a blob that the store lacks, unless a guarded path has it.
func (r *repository) isHidden(blob odb.ID) bool {
	return r.hiddenMessage(blob) != "" && (r.history.Sightings.has(blob) || r.store.Has(blob))
}

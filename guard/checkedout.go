package guard

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"ackit/guard/fsutil"
	"ackit/guard/jsonc"
)

// A session can switch to a commit with an older policy file, or with none. So the file as the user
// left it stays in force, and the versions that sessions have checked out only add restrictions,
// until the user changes the file or runs `ackit reload`.

// A CheckedOutPolicy is the history of a policy file since the user last had a say. A nil version
// stands for no file.
type CheckedOutPolicy struct {
	// Versions starts with the user's. The last two are those before and after the latest checkout.
	Versions [][]byte `json:"versions"`
}

func sameVersion(a, b []byte) bool { return bytes.Equal(a, b) && (a == nil) == (b == nil) }

// Explains reports whether the file's present content is the latest checkout's work, whether or
// not that was cut short. If it is not, the user has changed the file since.
func (c CheckedOutPolicy) Explains(content []byte) bool {
	return slices.ContainsFunc(c.Versions[max(0, len(c.Versions)-2):], func(version []byte) bool { return sameVersion(version, content) })
}

// Then returns the history with one more checkout, which turns present into next.
func (c CheckedOutPolicy) Then(present, next []byte) CheckedOutPolicy {
	if !c.Explains(present) {
		return CheckedOutPolicy{[][]byte{present, next}}
	}
	between := slices.DeleteFunc(slices.Clone(c.Versions[1:]), func(version []byte) bool {
		return sameVersion(version, c.Versions[0]) || sameVersion(version, present) || sameVersion(version, next)
	})
	return CheckedOutPolicy{slices.Concat(c.Versions[:1], between, [][]byte{present, next})}
}

// IsTightening reports whether present takes away nothing that any earlier version had, and so needs no history.
func (c CheckedOutPolicy) IsTightening(present []byte) bool {
	for i, version := range c.Versions {
		if (i == 0 || version != nil) && !onlyTightens(version, present) {
			return false
		}
	}
	return true
}

// ReadPolicyVersion returns a policy file's content, or nil if there is none to read.
func ReadPolicyVersion(path string) []byte {
	content, _ := fsutil.ReadFile(path, maxPolicyBytes)
	return content
}

// A longer list under one of these keys only restricts. The other keys change nothing that is enforced.
var (
	restrictingKeys = []string{".readGuard.paths", ".readGuard.masked", ".readOnlyPaths", ".env.deny", ".network.deny"}
	idleKeys        = []string{".$schema", ".readGuard.message"}
)

// onlyTightens reports whether after is before with nothing but restrictions added.
func onlyTightens(before, after []byte) bool {
	old, oldOK := settingsOf(before)
	changed, changedOK := settingsOf(after)
	for setting := range old {
		if !changed[setting] {
			return false
		}
	}
	for setting := range changed {
		if !old[setting] && !slices.Contains(restrictingKeys, setting.key) {
			return false
		}
	}
	return oldOK && changedOK
}

// A policySetting is a value of a policy file, or one entry of a restricting list.
type policySetting struct{ key, value string }

func settingsOf(content []byte) (settings map[policySetting]bool, ok bool) {
	settings = map[policySetting]bool{}
	var add func(key string, value json.RawMessage)
	add = func(key string, value json.RawMessage) {
		var members map[string]json.RawMessage
		var entries []string
		switch {
		case slices.Contains(idleKeys, key):
		case slices.Contains(restrictingKeys, key) && json.Unmarshal(value, &entries) == nil:
			for _, entry := range entries {
				settings[policySetting{key, entry}] = true
			}
		case strings.Count(key, ".") < 2 && json.Unmarshal(value, &members) == nil:
			for name, member := range members {
				add(key+"."+name, member)
			}
		default:
			var compact bytes.Buffer
			_ = json.Compact(&compact, value) // it has been parsed
			settings[policySetting{key, compact.String()}] = true
		}
	}
	if content == nil {
		return settings, true
	}
	plain, err := jsonc.Standardize(content)
	if err == nil {
		add("", plain)
	}
	return settings, err == nil
}

// keptPolicy returns the history of a policy file, if its present content is not to be trusted.
func (r GitRecord) keptPolicy(path string) (history CheckedOutPolicy, isKept bool) {
	if len(r.Policies) == 0 {
		return history, false
	}
	history = r.Policies[filepath.Join(new(resolver).real(filepath.Dir(path)), filepath.Base(path))]
	present := ReadPolicyVersion(path)
	return history, history.Explains(present) && !history.IsTightening(present)
}

// mergeFile adds a policy file, or the versions that stand in for it.
func (l *loader) mergeFile(from source) error {
	history, isKept := l.record.keptPolicy(from.name)
	if !isKept {
		doc, err := readDocument(from.name)
		if err == nil {
			l.merge(from, doc)
		}
		return err
	}
	for i, version := range history.Versions {
		if version == nil || slices.ContainsFunc(history.Versions[:i], func(earlier []byte) bool { return sameVersion(earlier, version) }) {
			continue
		}
		doc, err := parseDocument(from.name, fsutil.Decode(version))
		switch {
		case err != nil && i == 0:
			return fmt.Errorf("%w; that is the file before a checkout, so run `ackit reload` to use it as it is now", err)
		case i == 0:
			l.merge(from, doc)
		case err == nil:
			l.mergeRestrictions(from, doc, i)
		}
	}
	return nil
}

// mergeRestrictions adds a version that the user has not accepted. It keeps the file's name as its
// source, so that the user's tasks and exceptions still lift its guards.
func (l *loader) mergeRestrictions(from source, doc document, version int) {
	l.merge(from, document{
		workspaceRoot: doc.workspaceRoot, message: doc.message, paths: doc.paths, masked: doc.masked,
		readOnlyPaths: doc.readOnlyPaths, git: doc.git, envDeny: doc.envDeny,
	})
	// Write roots of one source add up, and those of two must agree.
	from.name, from.origin = fmt.Sprintf("%s (checked out, %d)", from.name, version), Found
	limit := document{writeRootsKey: doc.writeRootsKey}
	for _, root := range doc.writeRoots {
		if Within(l.real(l.place(from, root, false)), from.governs) {
			limit.writeRoots = append(limit.writeRoots, root)
		}
	}
	l.mergeWriteRoots(from, limit)
}

// keptNested returns the versions that stand in for the policy file of a directory below the working one.
func (p *Policy) keptNested(dir string) (files []nestedFile) {
	path := filepath.Join(dir, PolicyFileName)
	if Within(p.Workspace, dir) || slices.Contains(p.Files, path) {
		return nil
	}
	history, isKept := p.cachedGitRecord().keptPolicy(path)
	for _, version := range history.Versions {
		if doc, err := parseDocument(path, fsutil.Decode(version)); isKept && err == nil {
			if policy, err := p.nestedPolicy(path, doc); err == nil {
				files = append(files, nestedFile{path: path, policy: policy})
			}
		}
	}
	return files
}

// warnOfCheckouts names the policy files and markers whose former rules still hold.
func (l *loader) warnOfCheckouts() {
	for _, path := range slices.Sorted(maps.Keys(l.record.Policies)) {
		inOtherWorktree := slices.ContainsFunc(l.FirstScan.Paths, func(worktree string) bool { return Within(path, worktree) })
		if _, isKept := l.record.keptPolicy(path); isKept && (slices.Contains(l.Files, path) || Within(path, l.Workspace) && !inOtherWorktree) {
			l.Warnings = append(l.Warnings, fmt.Sprintf("a checkout in a session changed %s, so its former rules still hold and it grants nothing new; "+
				"to accept it as it is now, run `ackit reload`", l.Display(path)))
		}
	}
	l.withHeld(func(held *heldSnapshot) {
		for _, dir := range held.checkedAway {
			if _, inside := l.markerRoot(dir); inside && !fsutil.Exists(filepath.Join(dir, MarkerName)) {
				l.Warnings = append(l.Warnings, fmt.Sprintf("a checkout in a session removed the marker of %s, which stays guarded; "+
					"to accept that, run `ackit reload`", l.Display(dir)))
			}
		}
	})
}

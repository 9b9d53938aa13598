package gitview

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"ackit/guard"
	"ackit/guard/git"
)

// decisions says when the policy was last asked about a repository's paths. Markers and nested
// policies come and go, but asking again about every path would slow each git command.
type decisions struct {
	policy *guard.Policy
	madeAt time.Time
	// dirs are where a new marker or policy file would change them, from the top of the checkout.
	dirs map[string]bool

	checkedAt time.Time
	checkCost time.Duration
}

func (d *decisions) addDirsAbove(path string) {
	for end := strings.LastIndexByte(path, '/'); end > 0 && !d.dirs[path[:end]]; end = strings.LastIndexByte(path[:end], '/') {
		d.dirs[path[:end]] = true
	}
}

// areCurrent looks for new rules, but spends no more than a twentieth of the time on it. What
// loosens, and a change within a nested policy file, is noticed after a minute.
func (d *decisions) areCurrent(policy *guard.Policy, top string) bool {
	const lifetime, clockSlack = time.Minute, 2 * time.Second
	if policy != d.policy || time.Since(d.madeAt) > lifetime {
		return false
	}
	start := time.Now()
	if start.Sub(d.checkedAt) < 20*d.checkCost {
		return true
	}
	for dir := range d.dirs {
		path := filepath.Join(top, dir)
		if stampOf(path).Changed < d.madeAt.Add(-clockSlack).UnixNano() {
			continue
		}
		if entries, _ := os.ReadDir(path); hasRuleFile(entries, dir == "") {
			return false
		}
	}
	d.checkedAt, d.checkCost = time.Now(), time.Since(start)
	return true
}

// hasRuleFile errs towards true, since the policy also honours misspelt names.
func hasRuleFile(entries []os.DirEntry, isTop bool) bool {
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		name := strings.ToLower(entry.Name())
		return strings.Contains(name, "agent") && (strings.Contains(name, "no") && strings.Contains(name, "read") || !isTop && strings.Contains(name, "kit"))
	})
}

// findGuards finds out whether the policy guards anything in the checkout, unless that is known.
func (r *repository) findGuards() {
	s, policy := &r.visibility, r.view.policy()
	if s.decisions.areCurrent(policy, r.top) {
		return
	}
	s.decisions = decisions{policy: policy, madeAt: time.Now(), dirs: map[string]bool{"": true}}
	s.guards, s.messages = r.mayHaveGuards(policy), nil
	r.indexes.forgetDecisions()
}

// mayHaveGuards spares most repositories the scan of their history. Markers and nested policies are
// sought in every tracked directory, and in the first few hundred others.
func (r *repository) mayHaveGuards(policy *guard.Policy) bool {
	for rule := range policy.Beneath(r.top) {
		if rule.Effect.Hides() && (rule.Origin != guard.Marker || rule.Glob == "") {
			return true
		}
	}
	if r.otherTop != "" || !policy.Decide(guard.Request{Op: guard.Read, Path: r.top, Kind: guard.Directory}).Allowed {
		return true
	}
	d := &r.visibility.decisions
	if found, isComplete := r.searchForRules(d); found || isComplete {
		return found
	}
	for _, gitDir := range git.WorktreeDirs(r.dir) {
		index, err := r.indexes.read(filepath.Join(gitDir, "index"), r.format)
		if err != nil {
			return true
		}
		for _, entry := range index.Entries {
			d.addDirsAbove(entry.Path)
		}
	}
	for dir := range d.dirs {
		path := filepath.Join(r.top, dir)
		if stampOf(path+"/"+guard.MarkerName) != (stamp{}) || dir != "" && stampOf(path+"/"+guard.PolicyFileName) != (stamp{}) {
			return true
		}
	}
	return false
}

// searchForRules goes breadth first. A dependency tree may be guarded whole, but is not searched.
func (r *repository) searchForRules(d *decisions) (found, isComplete bool) {
	const mostListed = 300
	queue := []string{""}
	for i := 0; i < min(len(queue), mostListed); i++ {
		dir := queue[i]
		d.dirs[dir] = true
		entries, _ := os.ReadDir(filepath.Join(r.top, dir))
		if hasRuleFile(entries, dir == "") {
			return true, false
		}
		for _, entry := range entries {
			if entry.IsDir() && entry.Name() != ".git" && !guard.IsDependencyDir(filepath.Base(dir)) {
				queue = append(queue, filepath.Join(dir, entry.Name()))
			}
		}
	}
	return false, len(queue) <= mostListed
}

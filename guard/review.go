package guard

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"ackit/guard/fsutil"
)

// maxReviewedEntries bounds the walk of Review.
const maxReviewedEntries = 500_000

// A Review is what a walk of the workspace says about the policy. Each line is printable.
type Review struct {
	// Idle names each restriction that matches nothing, and Shallow each plain name that has
	// namesakes deeper down, which it does not cover.
	Idle, Shallow []string
	// Nested are the policy files below the working directory.
	Nested []string
	// Misspelt names each file that counts as a policy or a marker despite its name.
	Misspelt []string
	// Invalid holds the fault of each nested policy, whose directory is then guarded whole.
	Invalid []error
	// Incomplete is set if there were too many files to look at.
	Incomplete bool
}

// A writtenEntry identifies the rules that came from one entry.
type writtenEntry struct {
	where, entry string
	effect       Effect
}

func writtenAs(rule *Rule) writtenEntry { return writtenEntry{rule.Where(), rule.Entry, rule.Effect} }

func isReviewed(rule *Rule) bool {
	return rule.Entry != "" && (rule.Effect.Hides() || rule.Effect == ReadOnly)
}

// A reviewer collects what Review needs during its walk.
type reviewer struct {
	result Review
	*Policy
	policies []*Policy // this one, and each nested one
	folded   *Policy   // this one, ignoring case
	matched  map[writtenEntry]bool
	// otherCase and namesakes hold the paths that an entry nearly matches.
	otherCase, namesakes map[writtenEntry][]string
	plainNames           map[string][]*Rule
	seen                 int
}

// Review walks the workspace, and the places outside it that patterns name, to find the entries
// that do less than their writers may think.
func (p *Policy) Review() Review {
	r := &reviewer{
		Policy: p, folded: p.Derive(func(p *Policy) { p.FoldCase = true }), matched: map[writtenEntry]bool{},
		otherCase: map[writtenEntry][]string{}, namesakes: map[writtenEntry][]string{}, plainNames: map[string][]*Rule{},
	}
	r.include(p)
	r.walk(p.Workspace)
	for i := range p.Rules {
		if rule := &p.Rules[i]; isReviewed(rule) && rule.Glob != "" && !r.matched[writtenAs(rule)] && !Within(rule.Path, p.Workspace) {
			r.walk(rule.Path)
		}
	}
	reported := map[writtenEntry]bool{}
	for _, policy := range r.policies {
		for i := range policy.Rules {
			if rule := &policy.Rules[i]; isReviewed(rule) && !reported[writtenAs(rule)] {
				reported[writtenAs(rule)] = true
				r.report(writtenAs(rule))
			}
		}
	}
	return r.result
}

func (r *reviewer) include(policy *Policy) {
	r.policies = append(r.policies, policy)
	for i := range policy.Rules {
		rule := &policy.Rules[i]
		if !isReviewed(rule) || rule.Glob != "" {
			continue
		}
		r.matched[writtenAs(rule)] = r.matched[writtenAs(rule)] || fsutil.Exists(rule.Path)
		if name := filepath.Base(rule.Path); isBareName(rule.Entry) && filepath.Dir(rule.Path) == rule.Base {
			r.plainNames[name] = append(r.plainNames[name], rule)
		}
	}
}

func (r *reviewer) walk(root string) {
	for queue := []string{root}; len(queue) > 0; queue = queue[1:] {
		if r.result.Incomplete = r.seen > maxReviewedEntries; r.result.Incomplete {
			return
		}
		entries, _ := os.ReadDir(queue[0])
		r.seen += len(entries)
		if Within(queue[0], r.Workspace) && root == r.Workspace {
			r.visitNested(queue[0])
		}
		for _, entry := range entries {
			path := filepath.Join(queue[0], entry.Name())
			r.visit(path)
			if entry.IsDir() && !IsDependencyDir(entry.Name()) && r.mayGuardBeneath(path) {
				queue = append(queue, path)
			}
		}
	}
}

func (r *reviewer) visitNested(dir string) {
	files, _ := r.nestedFiles(dir)
	for _, file := range files {
		name := filepath.Base(file.path)
		switch {
		case isMisspeltMarker(name):
			r.result.Misspelt = append(r.result.Misspelt, fmt.Sprintf("%s counts as a marker; rename it to %s", r.Display(file.path), MarkerName))
		case file.policy == nil:
			_, err := r.loadNested(file.path)
			r.result.Invalid = append(r.result.Invalid, err)
		default:
			r.result.Nested = append(r.result.Nested, r.Display(file.path))
			r.include(file.policy)
			if name != PolicyFileName {
				r.result.Misspelt = append(r.result.Misspelt, fmt.Sprintf("%s counts as a policy; rename it to %s", r.Display(file.path), PolicyFileName))
			}
		}
	}
}

func (r *reviewer) visit(path string) {
	for _, policy := range r.policies {
		for _, h := range policy.match(path).hits {
			if isReviewed(h.Rule) {
				r.matched[writtenAs(h.Rule)] = true
			}
		}
	}
	for _, h := range r.folded.match(path).hits {
		if entry := writtenAs(h.Rule); isReviewed(h.Rule) && r.otherCase[entry] == nil {
			r.otherCase[entry] = []string{path}
		}
	}
	for _, rule := range r.plainNames[filepath.Base(path)] {
		op := map[bool]Op{true: Write, false: Read}[rule.Effect == ReadOnly]
		if path != rule.Path && Within(path, rule.Base) && r.Check(op, path).Allowed {
			r.namesakes[writtenAs(rule)] = append(r.namesakes[writtenAs(rule)], path)
		}
	}
}

func (r *reviewer) report(entry writtenEntry) {
	start := fmt.Sprintf("%s: %q", r.Display(entry.where), entry.entry)
	switch namesakes := r.namesakes[entry]; {
	case len(namesakes) > 0:
		r.result.Shallow = append(r.result.Shallow, fmt.Sprintf("%s covers only the top, and not %s; write %q for all, or %q if the top is what you mean",
			start, r.some(namesakes), "**/"+entry.entry, "./"+entry.entry))
	case r.matched[entry]:
	case r.otherCase[entry] != nil:
		r.result.Shallow = append(r.result.Shallow, fmt.Sprintf("%s matches nothing, but would match %s in another case", start, r.some(r.otherCase[entry])))
	case !r.result.Incomplete && !slices.ContainsFunc(r.Warnings, func(warning string) bool { return strings.HasPrefix(warning, start) }):
		r.result.Idle = append(r.result.Idle, start+" matches nothing yet")
	}
}

func (r *reviewer) some(paths []string) string {
	const most = 3
	var shown []string
	for _, path := range paths[:min(len(paths), most)] {
		shown = append(shown, r.Display(path))
	}
	if len(paths) > most {
		shown = append(shown, fmt.Sprintf("%d more", len(paths)-most))
	}
	return strings.Join(shown, ", ")
}

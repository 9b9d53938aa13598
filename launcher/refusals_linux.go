package launcher

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"ackit/guard"
	"ackit/guard/fsutil"
	"ackit/integrations"
	"ackit/launcher/control"
	"ackit/launcher/eventlog"
	"ackit/sandbox"
)

// Bounds that keep a flood of denials from growing the launcher or wiping the log's history.
const (
	maxDistinct  = 2000 // refused accesses that one session logs
	maxNotes     = 16   // notes waiting for a hook to collect them
	summaryLines = 5
)

type access struct {
	op      guard.Op
	path    string
	listing bool
}

// refusals is what one session was refused. It is safe for concurrent use.
type refusals struct {
	mutex    sync.Mutex
	seen     map[access]bool
	byRule   []*ruleTally
	listings int
	unlogged int
	others   []string
	notes    []control.Note
}

// A ruleTally counts the paths that one rule refused to one kind of access.
type ruleTally struct {
	first guard.Decision
	paths int
}

// add reports whether the access is new, and so worth a line in the log.
func (r *refusals) add(decision guard.Decision, listing bool) bool {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	key := access{decision.Op, decision.Path, listing}
	if r.seen[key] {
		return false
	}
	if len(r.seen) == maxDistinct {
		r.unlogged++
		return false
	}
	if r.seen == nil {
		r.seen = map[access]bool{}
	}
	r.seen[key] = true
	if listing {
		r.listings++
		return true
	}
	i := slices.IndexFunc(r.byRule, func(t *ruleTally) bool { return t.first.Op == decision.Op && t.first.Rule == decision.Rule })
	if i < 0 {
		i, r.byRule = len(r.byRule), append(r.byRule, &ruleTally{first: decision})
	}
	r.byRule[i].paths++
	return true
}

// addOther is add for a refusal that is not about a file.
func (r *refusals) addOther(note string) bool {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	isNew := len(r.others) < maxNotes && !slices.Contains(r.others, note)
	if isNew {
		r.others = append(r.others, note)
	}
	return isNew
}

func (r *refusals) addUnlogged(n int) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.unlogged += n
}

// keepNote holds a note for the next hook. The newest are the ones worth having.
func (r *refusals) keepNote(note control.Note) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if !slices.Contains(r.notes, note) {
		r.notes = append(r.notes[max(0, len(r.notes)+1-maxNotes):], note)
	}
}

func (r *refusals) takeNotes() (notes []control.Note) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	notes, r.notes = r.notes, nil
	return notes
}

// summary is empty when nothing was refused but listings: hosts scan the workspace unasked.
func (r *refusals) summary(policy *guard.Policy) string {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if len(r.byRule) == 0 {
		return ""
	}
	// The user's own rules come first: a refusal by a built-in one is more often a tool's harmless probe.
	builtIn := func(t *ruleTally) int {
		if t.first.Rule.Origin == guard.BuiltIn {
			return 1
		}
		return 0
	}
	slices.SortStableFunc(r.byRule, func(a, b *ruleTally) int { return cmp.Compare(builtIn(a), builtIn(b)) })

	lines := []string{"refused " + count(len(r.seen)-r.listings, "access", "accesses") + ":"}
	rest := len(r.seen) - r.listings
	for _, tally := range r.byRule[:min(len(r.byRule), summaryLines)] {
		paths := policy.Display(tally.first.Path)
		if tally.paths > 1 {
			paths += fmt.Sprintf(" and %d more", tally.paths-1)
		}
		lines = append(lines, fmt.Sprintf("%-5s %s: %s", tally.first.Op, paths, policy.Reason(tally.first)))
		rest -= tally.paths
	}
	if rest > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", rest))
	}
	if r.unlogged > 0 {
		lines = append(lines, fmt.Sprintf("%d more refusals were not logged", r.unlogged))
	}
	if r.listings > 0 {
		lines = append(lines, count(r.listings, "guarded directory was", "guarded directories were")+" shown as empty")
	}
	return strings.Join(append(lines, "`ackit log` lists them; `ackit log --suggest` says how to allow them"), "\n  ")
}

func count(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprint(n, " ", many)
}

// recordDenial takes a refusal from the sandbox.
func (s *session) recordDenial(denial sandbox.Denial) {
	decision := denial.Decision
	// A program that only probes gets over the refusal, so neither the summary nor the model hears of it.
	isHosts := slices.ContainsFunc(s.hosts, func(l *integrations.Launch) bool {
		return len(l.Program) > 0 && (l.Host.IsProbe(decision, l.Env) || denial.ByAgent && l.Host.IsOptionalHost(decision))
	})
	if isHosts || s.policy().IsProbe(decision) {
		who := "the agent"
		if !isHosts {
			who = fsutil.Printable(denial.Program)
		}
		text := fmt.Sprintf("refused %s %s, which %s is known to try unasked", decision.Op, s.policy().Display(decision.Path), who)
		if s.refusals.addOther(text) {
			s.logText(text)
		}
		return
	}
	if denial.Note != "" {
		s.refusals.keepNote(control.Note{Text: denial.Note, Delivered: denial.Delivered})
	}
	if decision.Op != "" {
		s.record(decision, denial.Program, denial.Directory)
	} else if denial.Note != "" && s.refusals.addOther(denial.Note) {
		s.logText(strings.TrimPrefix(denial.Note, "ackit: ") + " [" + fsutil.Printable(denial.Program) + "]")
	}
}

// record counts a refused access for the summary and logs it, unless it repeats an earlier one.
func (s *session) record(decision guard.Decision, program string, listing bool) {
	if s.refusals.add(decision, listing) {
		s.lifecycle.RefuseMarker(decision)
		s.log(eventlog.DenialEntry(s.policy(), decision, program, listing))
	}
}

func (s *session) summarise() {
	if summary := s.refusals.summary(s.policy()); summary != "" {
		s.say(summary)
	}
}

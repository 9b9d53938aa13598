package starter

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/bmatcuk/doublestar/v4"

	"ackit/guard"
	"ackit/guard/fsutil"
)

// TakeOver adds the lists' entries to the proposal, and notes in each list what became of them.
func (p *Proposal) TakeOver(ls *Lists) {
	var writeRoots []string
	for _, list := range ls.All {
		list.Taken = []string{}
		if list.fault != nil {
			list.Left = append(list.Left, "everything, because "+list.problem())
		}
		for _, rule := range list.rules {
			switch problem := ls.obstacle(rule); {
			case rule.noise:
				list.Noise = append(list.Noise, rule.written)
			case problem != "":
				list.Left = append(list.Left, fmt.Sprintf("%q, which %s", rule.written, problem))
			case rule.isDotenv():
				p.ReadGuard.Masked = appendNew(p.ReadGuard.Masked, rule.entry())
				list.Masked = append(list.Masked, rule.written)
			default:
				key := map[guard.Effect]*[]string{
					guard.Guard: &p.ReadGuard.Paths, guard.Except: &p.ReadGuard.Except, guard.ReadOnly: &p.ReadOnlyPaths, guard.WriteRoot: &writeRoots,
				}[rule.effect]
				*key = appendNew(*key, rule.entry())
				list.Taken = append(list.Taken, rule.written)
			}
		}
		p.takeHosts(list)
	}
	if p.WriteRoots == nil && !slices.Contains(writeRoots, ".") {
		p.WriteRoots = writeRoots
	}
	// In ackit an exception beats any pattern, so what a list hides beneath one is named outright.
	for _, hidden := range ls.hidden {
		i := slices.IndexFunc(p.ReadGuard.Except, func(except string) bool {
			return doublestar.MatchUnvalidated(path.Join(except, "**"), path.Dir(hidden.name))
		})
		if i >= 0 {
			p.ReadGuard.Paths = appendNew(p.ReadGuard.Paths, "./"+literal(hidden.name))
			hidden.list.Left = appendNew(hidden.list.Left, fmt.Sprintf("%q for new files in the exception %q; those that exist are named one by one", hidden.rule.written, p.ReadGuard.Except[i]))
		}
	}
}

func (p *Proposal) takeHosts(list *List) {
	take := func(key *[]string, hosts []string) {
		for _, host := range hosts {
			if _, err := guard.ParseHostPattern(host); err != nil {
				list.Left = append(list.Left, fmt.Sprintf("%q, which %v", host, err))
				continue
			}
			*key = appendNew(*key, host)
			list.Taken = append(list.Taken, host)
		}
	}
	// The other tools' lists often leave out the agent's own provider, which ran outside their sandbox.
	if len(list.allowedHosts) > 0 {
		p.Network.Allow = appendNew(p.Network.Allow, "@"+guard.AgentPreset)
	}
	take(&p.Network.Allow, list.allowedHosts)
	take(&p.Network.Deny, list.deniedHosts)
}

func (l *List) problem() string {
	err := l.fault
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Sprintf("it can't be read (%v)", err)
}

// obstacle says why a project's policy can't hold the rule, or is empty.
func (ls *Lists) obstacle(rule listRule) string {
	if err := guard.CheckEntry(rule.entry(), ls.workspace, ls.home); err != nil {
		_, cause, _ := strings.Cut(err.Error(), `" `)
		return cause
	}
	place := ls.absolute(strings.TrimSuffix(strings.TrimSuffix(rule.pattern, "/*"), "/**"))
	switch {
	case rule.effect == guard.WriteRoot && (!rule.isRelative() || !guard.Within(place, ls.workspace)):
		return "lies outside the project; pass it to `ackit run --write`"
	case rule.effect == guard.Except:
		return ls.exceptionObstacle(rule)
	case rule.effect.Restricts() && guard.Within(ls.workspace, place) && !strings.HasSuffix(rule.pattern, "/*"):
		return "would cover the whole project"
	}
	return ""
}

// exceptionObstacle keeps an exception from freeing more in ackit than it does in its own tool.
func (ls *Lists) exceptionObstacle(rule listRule) string {
	if rule.dirOnly && strings.HasSuffix(rule.pattern, "*") {
		return "frees directories without their files, as no exception can; name the directories that should be readable"
	}
	for _, list := range ls.All {
		isStillHidden := slices.ContainsFunc(ls.hidden, func(hidden hiddenPath) bool { return hidden.list == list && rule.matches(hidden.name, hidden.isDir) })
		if name := example(rule.pattern); isStillHidden || name != "" && list.hides(name, rule.dirOnly) {
			return "has no effect while " + list.File + " hides it"
		}
	}
	return ""
}

// isDotenv is true of a guard on .env files. A mask hides their secrets without stopping the
// programs that load them.
func (r listRule) isDotenv() bool {
	name := path.Base(r.pattern)
	return r.effect == guard.Guard && !r.dirOnly && r.isRelative() && (secretPatterns(name) != nil || name == ".env*")
}

// entry spells the rule as a policy does.
func (r listRule) entry() string {
	pattern := strings.TrimSuffix(r.pattern, "/**")
	name, anyDepth := strings.CutPrefix(pattern, "**/")
	last := strings.LastIndexFunc(name, func(r rune) bool { return r < unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r)) })
	switch {
	case !r.isRelative(), pattern == ".":
		return pattern
	case !anyDepth && (!strings.Contains(pattern, "/") || strings.ContainsAny(pattern[:1], "!~$ ")):
		return "./" + pattern
	case !anyDepth, strings.Contains(name, "/"), strings.ContainsAny(name[:1], "!~$ "):
		return pattern
	case r.effect == guard.Except, strings.ContainsAny(strings.ReplaceAll(name, `\[`, ""), "*?["):
		return name
	case last < 0 || strings.ContainsAny(name, "{}"):
		return pattern
	}
	// "**/private" would reach into dependencies, and break those that have a file of that name. A
	// bare pattern does not, and a class of one letter makes the name a pattern.
	return name[:last] + "[" + name[last:last+1] + "]" + name[last+1:]
}

// Unenforced names each list that hides something which the policy lets an agent read or change.
// Each line is printable.
func (ls *Lists) Unenforced(policy *guard.Policy) (warnings []string) {
	for _, list := range ls.All {
		var missing []string
		for _, hidden := range ls.hidden {
			if hidden.list == list && !slices.Contains(missing, hidden.rule.written) && policy.Check(guard.Read, ls.absolute(hidden.name)).Allowed {
				missing = append(missing, hidden.rule.written)
			}
		}
		for _, rule := range list.rules {
			name := example(rule.pattern)
			if rule.noise || name == "" || !rule.effect.Restricts() || ls.obstacle(rule) != "" {
				continue
			}
			op := map[guard.Effect]guard.Op{guard.Guard: guard.Read, guard.ReadOnly: guard.Write}[rule.effect]
			if (op == guard.Write || !rule.isRelative() || list.hides(name, true)) && policy.Check(op, ls.absolute(name)).Allowed {
				missing = appendNew(missing, rule.written)
			}
		}
		if len(list.allowedHosts) > 0 && len(policy.Network.Lists) == 0 {
			missing = append(missing, "allowedDomains")
		}
		if len(list.deniedHosts) > 0 && !policy.Network.Restricts(false) {
			missing = append(missing, "deniedDomains")
		}
		switch file := fsutil.Printable(list.File); {
		case list.fault != nil:
			warnings = append(warnings, fmt.Sprintf("%s may hide files that the policy does not, but %s", file, fsutil.Printable(list.problem())))
		case len(missing) > 0:
			warnings = append(warnings, fmt.Sprintf("%s lists %s, which the policy does not enforce; `ackit init --dry-run` prints one that does", file, Summarise(missing)))
		}
	}
	return warnings
}

// Summarise quotes the first few entries, and counts the rest.
func Summarise(entries []string) string {
	const most = 5
	var shown []string
	for _, entry := range entries[:min(len(entries), most)] {
		shown = append(shown, fmt.Sprintf("%.80q", entry))
	}
	if len(entries) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(shown, ", "), len(entries)-most)
	}
	return strings.Join(shown, ", ")
}

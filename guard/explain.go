package guard

import (
	"fmt"
	"strings"

	"ackit/guard/fsutil"
)

func printableLines(s string) string {
	lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(s), "\n")
	for i, line := range lines {
		lines[i] = fsutil.Printable(strings.ReplaceAll(line, "\t", " "))
	}
	return strings.Join(lines, "\n")
}

// Display shortens an absolute path for people: relative to the workspace, or from "~". It is printable.
func (p *Policy) Display(path string) string {
	switch {
	case Within(path, p.Workspace):
		path = rebase(path, p.Workspace, ".")
	case Within(path, p.Home):
		path = rebase(path, p.Home, "~")
	}
	return fsutil.Printable(path)
}

// Reason says in a few words which rule decided, and where it came from. It is printable.
func (p *Policy) Reason(decision Decision) string {
	rule := decision.Rule
	where := p.Display(rule.Where())
	switch {
	case rule.Origin == Marker:
		return "guarded by the marker " + where
	case rule.Effect == Default || rule.Effect == Unjudged:
		return rule.Why
	case rule.Effect == HostLimit:
		return p.hostLimitReason(rule)
	case rule.Effect == Limit:
		return fmt.Sprintf("outside the write roots (%s)", where)
	}
	name := fsutil.Printable(rule.Entry)
	if name == "" {
		name = p.Display(rule.Pattern())
	}
	if rule.Why != "" {
		where += ": " + rule.Why
	}
	verb := map[Effect]string{
		Guard: "guarded by", Mask: "masked by", ReadOnly: "read-only by", Control: "protected by", Watched: "protected by", DenyHost: "denied by",
	}[rule.Effect]
	switch {
	case decision.Allowed:
		verb = "allowed by"
	case verb == "":
		verb = "held in place by"
	}
	return fmt.Sprintf(`%s the rule "%s" (%s)`, verb, name, where)
}

// Explain returns the note that tells the model about a denial: the path, the rule, the policy's
// message and what to use instead. It has no final newline, and is safe to show on a terminal.
func (p *Policy) Explain(decision Decision) string {
	action := map[Op]string{Read: "reading", Write: "changing", Connect: "connecting to", Reach: "connecting to"}[decision.Op]
	lines := []string{fmt.Sprintf("ackit: %s %s is refused: %s.", action, p.Display(decision.Path), p.Reason(decision))}
	if guidance := p.Guidance(decision.Rule); guidance != "" {
		lines = append(lines, guidance)
	}
	if decision.Rule.Effect == Mask {
		lines = append(lines, maskAdvice(decision.Op))
	}
	ask := p.howToAsk(decision)
	if decision.Op == Reach && ask == "" {
		lines = append(lines, p.hostAdvice(decision)...)
	}
	if effect := decision.Rule.Effect; decision.Op == Write && (effect == Limit || effect == Default) {
		lines = append(lines, "You may write in: "+strings.Join(p.writableSummary(), ", ")+".")
	}
	lines = append(lines, p.openingAdvice(decision)...)
	if p.isSSHKey(decision) {
		lines = append(lines, "SSH can use a key that the user has loaded with ssh-add.")
	}
	if ask != "" {
		lines = append(lines, ask)
	}
	return strings.Join(append(lines, closingLine(decision.Rule)), "\n")
}

// closingLine says whose rule it is, so that the model does not blame the user for one of ackit's.
func closingLine(rule Rule) string {
	if rule.Origin == BuiltIn && rule.ID != GitAccessRule {
		return "This is a built-in rule of the sandbox. If the command still worked, ignore it; otherwise tell the user, and do not work around it."
	}
	return "This is the user's policy. Do not retry or work around it."
}

// openingAdvice names the tools and the tasks that may do what was refused.
func (p *Policy) openingAdvice(decision Decision) (lines []string) {
	tools, tasks := p.Openings(decision)
	if len(tools) > 0 {
		lines = append(lines, "These tools may use it when you type them by name, not by path: `"+fsutil.Printable(strings.Join(tools, "`, `"))+"`.")
	}
	if len(tasks) > 0 {
		lines = append(lines, "These fixed tasks may use what you can't: `ackit task "+strings.Join(tasks, "`, `ackit task ")+"`.")
	}
	return lines
}

// Openings returns the tools, as they are typed, and the tasks that the rule behind a denial would not stop.
func (p *Policy) Openings(decision Decision) (tools, tasks []string) {
	if decision.Allowed || decision.Op != Read && decision.Op != Write || decision.Rule.Origin == BuiltIn {
		return nil, nil
	}
	request := Request{Op: decision.Op, Path: decision.Path}
	if fsutil.IsDir(request.Path) {
		request.Kind = Directory
	}
	lifts := func(opening Opening) bool {
		trial := p.Derive(func(p *Policy) { p.Rules, p.Mirrors = append([]Rule{decision.Rule}, opening.Grants...), nil })
		return trial.decide(request, noMarkers).Allowed
	}
	for _, tool := range p.Tools {
		if lifts(tool.Opening) {
			tools = append(tools, tool.Commands()...)
		}
	}
	for _, task := range p.Tasks {
		if lifts(task.Opening) {
			tasks = append(tasks, task.Name)
		}
	}
	return tools, tasks
}

func (p *Policy) writableSummary() (places []string) {
	const most = 12
	seen := map[string]bool{}
	for _, rule := range p.Rules {
		isRoot := rule.Effect == WriteRoot || rule.Effect == Grant && rule.Origin != BuiltIn
		if !isRoot || seen[rule.Pattern()] || len(places) == most || !p.Check(Write, rule.Pattern()).Allowed {
			continue
		}
		seen[rule.Pattern()] = true
		if rule.Pattern() == p.Workspace {
			places = append(places, "the workspace ("+fsutil.Printable(p.Workspace)+")")
		} else {
			places = append(places, p.Display(rule.Pattern()))
		}
	}
	return append(places, "$TMPDIR")
}

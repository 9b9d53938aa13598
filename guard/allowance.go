package guard

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	shell "mvdan.cc/sh/v3/syntax"

	"ackit/guard/fsutil"
)

// An AllowanceKind is the first argument of `ackit allow`.
type AllowanceKind string

// The kinds.
const (
	AllowanceRead   AllowanceKind = "read"
	AllowanceWrite  AllowanceKind = "write"
	AllowanceSocket AllowanceKind = "socket"
	AllowanceHost   AllowanceKind = "host"
	AllowancePort   AllowanceKind = "port"
	// AllowanceLogin can only be saved: a login comes with variables, which a running process can't be given.
	AllowanceLogin AllowanceKind = "login"
)

// allowanceKinds gives each kind the key that keeps it in a policy file, and the flag that it acts as.
var allowanceKinds = []struct {
	kind AllowanceKind
	key  string
	op   Op
	flag func(*Flags) *[]string
}{
	{AllowanceRead, "readGuard.except", Read, func(f *Flags) *[]string { return &f.AllowRead }},
	{AllowanceWrite, "writeRoots", Write, func(f *Flags) *[]string { return &f.Write }},
	{AllowanceSocket, "sockets", Connect, func(f *Flags) *[]string { return &f.AllowSocket }},
	{AllowanceHost, AllowHostsKey, Reach, func(f *Flags) *[]string { return &f.AddHost }},
	{AllowancePort, LocalPortsKey, Reach, func(f *Flags) *[]string { return &f.AllowPort }},
	{AllowanceLogin, "credentials", Reach, func(f *Flags) *[]string { return &f.Login }},
}

// AllowanceKinds lists the kinds.
func AllowanceKinds() (kinds []string) {
	for _, row := range allowanceKinds {
		kinds = append(kinds, string(row.kind))
	}
	return kinds
}

// Key is the policy's key for the kind, with dots between its parts.
func (k AllowanceKind) Key() string {
	return allowanceKinds[slices.Index(AllowanceKinds(), string(k))].key
}

// Op is the access that the kind grants.
func (k AllowanceKind) Op() Op { return allowanceKinds[slices.Index(AllowanceKinds(), string(k))].op }

// IsPath reports whether the kind's entries are paths.
func (k AllowanceKind) IsPath() bool {
	return k == AllowanceRead || k == AllowanceWrite || k == AllowanceSocket
}

// An Allowance is what the user grants to a running session.
type Allowance struct {
	Kind AllowanceKind `json:"kind"`
	// Entry is as in a policy file. A path is absolute, and may be a glob.
	Entry string `json:"entry"`
}

// AllowanceSource stands for a file's name in the rules that allowances give.
const AllowanceSource = "ackit allow"

// PathAllowance returns the allowance for exactly one path, whatever characters it holds.
func PathAllowance(kind AllowanceKind, path string) Allowance {
	var entry strings.Builder
	for i := range len(path) {
		if strings.IndexByte(globCharacters, path[i]) >= 0 {
			entry.WriteByte('\\')
		}
		entry.WriteByte(path[i])
	}
	return Allowance{kind, entry.String()}
}

// Path returns the one path that an allowance names, unless it is a pattern or no path.
func (a Allowance) Path() (path string, ok bool) {
	var literal strings.Builder
	for i := 0; i < len(a.Entry); i++ {
		if a.Entry[i] == '\\' && i+1 < len(a.Entry) {
			i++
		}
		literal.WriteByte(a.Entry[i])
	}
	return literal.String(), a.Kind.IsPath() && PathAllowance(a.Kind, literal.String()) == a
}

// AllowanceFor returns the narrowest allowance that would lift a denial, if any would.
func (p *Policy) AllowanceFor(decision Decision) (Allowance, bool) {
	fix := p.Fix(decision)
	for _, row := range allowanceKinds {
		switch {
		case fix.Key != row.key || fix.Remove || decision.Rule.ID == PrivateStateRule:
		case row.kind == AllowanceRead && decision.Op == Write:
			return PathAllowance(AllowanceWrite, fix.Path), true
		case row.kind.IsPath():
			return PathAllowance(row.kind, fix.Path), filepath.IsAbs(fix.Path)
		default:
			return Allowance{row.kind, fix.Entry}, true
		}
	}
	return Allowance{}, false
}

// Refusal returns the verdict that an allowance is meant to change, if the policy gives it. It can't
// tell for a pattern, or for a port, whose verdict depends on who serves it.
func (p *Policy) Refusal(a Allowance) (decision Decision, refused bool) {
	if path, isLiteral := a.Path(); isLiteral {
		decision = p.Check(a.Kind.Op(), path)
		return decision, !decision.Allowed
	}
	const https = 443
	if to, err := ParseEndpoint(a.Entry, https); err == nil && a.Kind == AllowanceHost {
		decision = p.Network.DecideHost(to, Caller{})
		return decision, !decision.Allowed
	}
	return Decision{}, false
}

// Caution is a printable line about what an allowance gives away, if that is more than it seems.
func (p *Policy) Caution(a Allowance) string {
	path, _ := splitPattern(a.Entry, p.Workspace, p.Home)
	if literal, isLiteral := a.Path(); isLiteral {
		path = literal
	}
	switch {
	case a.Kind == AllowancePort:
		return "careful: that server runs outside the sandbox, and may do for the agent what the sandbox refuses"
	case a.Kind == AllowanceLogin:
		return "careful: the agent could then do all that you can with that login"
	case !a.Kind.IsPath():
		return ""
	}
	decision := p.Check(a.Kind.Op(), path)
	if decision.Allowed && a.Kind == AllowanceRead {
		decision = p.Check(Read, path+"/*") // a directory that is closed by its contents
	}
	if decision.Allowed {
		return ""
	}
	return p.Fix(decision).Caution
}

// Command spells an allowance for the user to paste, in any directory of the workspace. It is printable.
func (p *Policy) Command(a Allowance) string {
	home, entry := "", a.Entry
	if rest, found := strings.CutPrefix(entry, p.Home+"/"); found && p.Home != "" {
		home, entry = "~/", rest
	}
	quoted, err := shell.Quote(entry, shell.LangBash)
	if err != nil {
		quoted = fsutil.Printable(entry)
	}
	return fmt.Sprintf("ackit allow %s %s%s", a.Kind, home, quoted)
}

// WithAllowances returns a copy of the policy with the grants added, as trusted flags would add them.
// It reads no policy file.
func (p *Policy) WithAllowances(allowances []Allowance) (*Policy, error) {
	var flags Flags
	for _, allowance := range allowances {
		i := slices.Index(AllowanceKinds(), string(allowance.Kind))
		if i < 0 {
			return nil, fmt.Errorf("this session's ackit can't allow a %q; start it again", allowance.Kind)
		}
		list := allowanceKinds[i].flag(&flags)
		*list = append(*list, allowance.Entry)
	}
	l := newLoader(nil)
	l.Workspace, l.Home, l.dir = p.Workspace, p.Home, p.Workspace
	l.mergeFlags(flags)
	l.mergeNetworkFlags(flags)
	l.Credentials = slices.Clip(p.Credentials)
	l.mergeLogins(flags.Login, "") // only to check the names
	if l.err != nil {
		return nil, l.err
	}
	for i := range l.Rules {
		l.Rules[i].Source = AllowanceSource
	}
	return p.Derive(func(p *Policy) {
		p.Rules = append(p.Rules, l.Rules...)
		p.Network.Grants = slices.Concat(p.Network.Grants, l.Network.Grants)
		p.Network.LocalPorts = slices.Concat(p.Network.LocalPorts, l.Network.LocalPorts)
	}), nil
}

// howToAsk tells the model what the user would have to do, while a session runs.
func (p *Policy) howToAsk(decision Decision) string {
	const start = "If the work needs it, ask the user to "
	fix := p.Fix(decision)
	allowance, isGrantable := p.AllowanceFor(decision)
	switch {
	case p.Session == "":
	case isGrantable && allowance.Kind == AllowancePort:
		return "Start the server inside the session, or ask the user to run `" + p.Command(allowance) + "` outside it."
	case isGrantable:
		return start + "run `" + p.Command(allowance) + "` outside the session."
	case fix.Remove && filepath.IsAbs(fix.File):
		return fmt.Sprintf("%sremove %q from %q in %s, and to run `ackit reload`.", start, fix.Entry, fix.Key, p.Display(fix.File))
	}
	return ""
}

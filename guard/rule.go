package guard

import (
	"fmt"
	"path/filepath"
)

// An Effect is what a rule does to the subtree that it matches.
type Effect string

// Effects that restrict.
const (
	Guard    Effect = "guard"     // unreadable and unchangeable
	Mask     Effect = "mask"      // unchangeable, and readable only as a copy with its secrets replaced
	ReadOnly Effect = "read-only" // unchangeable
	Control  Effect = "control"   // unchangeable, because it would loosen or escape a later launch
	Watched  Effect = "watched"   // a control file that Rule.Agent's own process may rewrite
	Limit    Effect = "limit"     // writable only where the same source has a WriteRoot
	Shield   Effect = "shield"    // not opened up by a Scratch rule at or above it
)

// Effects that grant.
const (
	Except    Effect = "except"     // lifts a Guard or a Mask
	WriteRoot Effect = "write-root" // writable, if every Limit above agrees
	Grant     Effect = "write"      // writable, whatever the Limits
	Scratch   Effect = "scratch"    // writable, down to the next Shield or Limit
	Socket    Effect = "socket"     // may be connected to, though it is served from outside
)

// Effects of the network's rules, which have no path.
const (
	AllowHost Effect = "allow-host"
	DenyHost  Effect = "deny-host"
	HostLimit Effect = "host-limit" // reachable only if the same list has an AllowHost
	LocalPort Effect = "local-port"
)

// Effects of the rules that a Decision names when no listed rule applies.
const (
	Default  Effect = "default"
	Unjudged Effect = "unjudged" // a fact that the decision needs could not be read
)

// Restricts reports whether the effect takes access away.
func (e Effect) Restricts() bool {
	switch e {
	case Guard, Mask, ReadOnly, Control, Watched, Limit, Shield:
		return true
	}
	return false
}

// Hides reports whether the effect keeps a file's real content from the agent.
func (e Effect) Hides() bool { return e == Guard || e == Mask }

// An Origin says how far the source of a rule is trusted.
type Origin string

// The origins.
const (
	BuiltIn Origin = "built-in"
	Found   Origin = "found"   // a policy file in the project, which may be a stranger's
	Marker  Origin = "marker"  // a .agent-no-read.md
	Trusted Origin = "trusted" // the user's file, a named policy or a flag
)

// A RuleID identifies a kind of rule that code treats specially. Other rules have none.
type RuleID string

// The rule ids.
const (
	HostLookupRule   RuleID = "host-lookup"   // opens a service that looks up any host name
	LocalServerRule  RuleID = "local-server"  // closes a server that runs outside the session
	AddressRule      RuleID = "address"       // closes an address that is not listed itself
	SessionRule      RuleID = "session"       // opens the launch's own directory
	PrivateStateRule RuleID = "private-state" // guards what is for the user and ackit alone
	MarkerFileRule   RuleID = "marker-file"   // protects the markers themselves
	SharedTempRule   RuleID = "shared-temp"   // opens /tmp and its kin
	OthersTempRule   RuleID = "others-temp"   // keeps other programs' files there unchangeable
	NestedRule       RuleID = "nested"        // comes from a policy file below the working directory
	GitAccessRule    RuleID = "git-access"    // enforces the policy's "git" key
	GitProgramRule   RuleID = "git-program"   // protects a file that can make git run a program
	GitImportRule    RuleID = "git-import"    // keeps a repository from being moved into the workspace
)

// A Rule gives an Effect to a path or a pattern, and to everything beneath it.
type Rule struct {
	ID     RuleID `json:"-"`
	Effect Effect `json:"effect"`
	// Path is absolute and literal. Glob, if any, continues from it.
	Path string `json:"path,omitempty"`
	Glob string `json:"glob,omitempty"`
	// AnyDepth is set if Glob is "**/" and a bare name, and the "**" enters no dependency folder.
	AnyDepth bool `json:"anyDepth,omitempty"`

	Origin Origin `json:"origin"`
	Source string `json:"source,omitempty"` // the file or the flag that it came from
	Line   int    `json:"line,omitempty"`
	Entry  string `json:"entry,omitempty"` // as its author wrote it
	Base   string `json:"-"`               // what a relative Entry starts from

	Message string `json:"message,omitempty"` // the policy's guidance
	Why     string `json:"why,omitempty"`     // the purpose of a built-in rule, for people only
	Agent   string `json:"agent,omitempty"`   // the agent that it is about
	Task    string `json:"task,omitempty"`    // the task or the tool that it is granted to
	Tool    bool   `json:"tool,omitempty"`    // Task names a tool
	Code    bool   `json:"-"`                 // a Watched tree from Agent.Code
}

// Pattern is the rule's absolute path or glob.
func (r Rule) Pattern() string { return filepath.Join(r.Path, r.Glob) }

// Where names the rule's source: "file:line", a flag or "built-in".
func (r Rule) Where() string {
	switch {
	case r.Source == "":
		return string(r.Origin)
	case r.Line == 0:
		return r.Source
	}
	return fmt.Sprintf("%s:%d", r.Source, r.Line)
}

func builtIn(effect Effect, why string) Rule {
	return Rule{Effect: effect, Origin: BuiltIn, Why: why}
}

func (r Rule) withID(id RuleID) Rule {
	r.ID = id
	return r
}

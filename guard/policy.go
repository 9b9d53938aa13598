// Package guard loads ackit's policy and decides what may be read, changed and connected to.
//
// Load merges the policy files, the flags and the built-in rules into a Policy. Policy.Decide is
// the one decision that the supervisor, the hooks, the launcher and the reporting commands share.
package guard

import (
	"bytes"
	"encoding/gob"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"ackit/guard/git"
)

// Names that ackit looks for.
const (
	PolicyFileName       = ".agent-context-kit.json"
	DefaultLifecycleFile = ".agent-context-kit.md"
	MarkerName           = ".agent-no-read.md"
	// PolicyVariable is the environment variable that names a policy, as --policy does.
	PolicyVariable = "AGENT_CONTEXT_KIT_CONFIG"
)

// GitAccess is what the agent may do with the git directory.
type GitAccess string

// The values of the "git" key.
const (
	GitCommit   GitAccess = "commit"
	GitReadOnly GitAccess = "read-only"
	GitHidden   GitAccess = "hidden"
)

// BashMode is how hooks treat shell commands.
type BashMode string

// The values of "readGuard.bashMode".
const (
	BashAllow   BashMode = "allow"
	BashLiteral BashMode = "literal"
	BashBlock   BashMode = "block"
)

// TaskOutput is how much of a task's output the agent gets.
type TaskOutput string

// The values of a task's "output" key.
const (
	OutputRecords  TaskOutput = "records"
	OutputFiltered TaskOutput = "filtered"
	OutputRaw      TaskOutput = "raw"
)

// A Policy is the merged result of every source of rules. It never changes once it is built, so it
// is safe for concurrent use; Derive makes a changed copy. It survives encoding/gob. Every path in
// it is absolute.
type Policy struct {
	Workspace string
	Home      string   // empty if there is none
	Session   string   // Options.Session, resolved
	Files     []string // the policy files that were read
	Rules     []Rule
	Warnings  []string

	Repository *git.Repository // nil outside git
	Git        GitAccess
	// FirstScan is what Load found. Worktrees knows of later changes.
	FirstScan WorktreeScan
	// GitRecordFile holds the GitRecord. It is empty outside git.
	GitRecordFile string
	// FoldCase is set on a workspace whose filesystem ignores case.
	FoldCase bool
	// Mirrors are other names for protected trees: worktrees and bind mounts.
	Mirrors []Mirror
	// Create lists the caches and state directories that Prepare makes.
	Create []string
	// HeldList is the file that lists each HeldMarker.
	HeldList string
	// TempRecords is the directory that says which temporary files sessions made. If it is empty, any
	// temporary file may be changed.
	TempRecords string
	// Agents are the agents that the launch is prepared for.
	Agents []Agent

	Network Network

	EnvDeny, EnvAllow []string
	// Withheld are the variables of Options.Environ that carry a login or a guarded secret, by name.
	Withheld []Variable

	BashMode     BashMode
	ContextPaths []string
	// LifecycleFiles are those that policies name, or else the workspace's default one.
	LifecycleFiles []LifecycleFile
	SystemPrompt   string
	Credentials    []Credential
	Tasks          []Task // sorted by name
	Tools          []Tool // sorted by name
	Hooks          []Hook
	// OpenedFor names the task or the tool that this is the policy of. It is empty in the agent's.
	OpenedFor string

	index     *node
	watcher   *Watcher
	listings  *listings
	held      *heldCache
	worktrees *worktreeCache
}

// A Mirror says that the restrictions on Of also hold under Path.
type Mirror struct{ Path, Of string }

// A LifecycleFile is a trusted source of context blocks.
type LifecycleFile struct {
	Path  string
	Named bool // a policy names it, so it is expected to exist
}

// An Opening is what tasks and tools have in common: a command that may use what the agent can't.
type Opening struct {
	Name   string
	Dir    string // what its policy file governs
	Source string
	Output TaskOutput
	// Grants are its "reads" and "writes", which its own policy has besides the agent's rules.
	Grants []Rule
}

// A Task is an entry of "commands", with defaults filled in.
type Task struct {
	Opening
	Executable string
	Args       []string

	Timeout              time.Duration
	MaxOutputBytes       int
	DiagnosticSummaries  map[string]string
	IncludeAllowedSource bool
	AllowArgs            string // a valid regular expression, not yet anchored; empty admits nothing
}

// A Hook is one of the team's own scripts.
type Hook struct {
	Event   string
	Matcher string // a valid regular expression over tool names, not yet anchored; empty matches all
	Command string
	Timeout time.Duration // zero if not given
	Dir     string        // what its policy file governs
	Source  string
	Origin  Origin
}

// An Agent is what the policy needs to know about a coding agent. Its paths are absolute, start
// with "~/", or are relative to the project; they may be globs.
type Agent struct {
	Name string
	// Launched marks the recognised agent and those named with --agent.
	Launched bool
	// Programs are the base names of its executable, or of the script that an interpreter runs.
	Programs []string
	// Relaunches is set if its own process starts a second copy of itself as a direct child.
	Relaunches bool
	// Native is set if its npm package's script only starts a native program, which is the agent.
	Native bool
	// StandIn gives its own process a file holding the note in place of EACCES.
	StandIn bool
	// OfflineCommands is set if this launch switches off a sandbox of its own that keeps its commands
	// off the network. It must start each command in a terminal session of its own, and no MCP server.
	OfflineCommands bool

	State   []string // writable when it is launched; one ending in "/" is created if missing
	Control []string // never changeable from inside, whichever agent is launched
	Watched []string // only its own process may rewrite them
	Code    []string // as Watched, for trees that it unpacks, which are too large to compare at exit
	Logins  []string // unreadable unless it is launched
	Daemons []string // never readable: the keys to its daemons, which run outside the sandbox

	Transcripts []string // unreadable unless it is launched
	// Keys are the variables that carry its own provider's keys. They are withheld unless it is
	// launched. Needs are the others that it keeps when it is. Both hold names or patterns.
	Keys, Needs []string
}

// Prepare creates the missing caches and state directories. One that can't be made is skipped,
// so that a read-only home does not stop a launch.
func (p *Policy) Prepare() {
	for _, dir := range p.Create {
		_ = os.MkdirAll(dir, 0o700)
	}
}

// Derive returns a copy of the policy as change leaves it. The copy shares its slices and maps with
// the original, so change must replace them, or append to Rules, and not edit them in place.
func (p *Policy) Derive(change func(*Policy)) *Policy {
	derived := *p
	derived.Rules = slices.Clip(p.Rules)
	change(&derived)
	derived.index = derived.compile()
	return &derived
}

// wirePolicy is a Policy without its methods, which gob would call again.
type wirePolicy Policy

// GobEncode encodes the exported fields.
func (p *Policy) GobEncode() ([]byte, error) {
	var wire bytes.Buffer
	err := gob.NewEncoder(&wire).Encode((*wirePolicy)(p))
	return wire.Bytes(), err
}

// GobDecode fills in a new policy, and compiles its rules.
func (p *Policy) GobDecode(wire []byte) error {
	err := gob.NewDecoder(bytes.NewReader(wire)).Decode((*wirePolicy)(p))
	p.index, p.listings, p.held, p.worktrees = p.compile(), new(listings), new(heldCache), new(worktreeCache)
	return err
}

// WithControlFiles returns a copy of the policy in which the paths can't be changed, for that reason.
func (p *Policy) WithControlFiles(why string, paths ...string) *Policy {
	return p.Derive(func(p *Policy) {
		for _, path := range paths {
			p.Rules = new(resolver).appendExpanded(p.Rules, builtIn(Control, why), path)
		}
	})
}

// Task returns the task of that name, or an error that lists the known ones.
func (p *Policy) Task(name string) (Task, error) {
	var names []string
	for _, task := range p.Tasks {
		if task.Name == name {
			return task, nil
		}
		names = append(names, task.Name)
	}
	if len(p.Tasks) == 0 {
		return Task{}, fmt.Errorf("unknown task %q: the policy has none; add one under \"commands\" in %s", name, PolicyFileName)
	}
	return Task{}, fmt.Errorf("unknown task %q; the policy has: %s", name, strings.Join(names, ", "))
}

// ForTask returns the policy for one run of a task, in a session directory of its own. The
// agent's session is closed to it, and so is the agent's state.
func (p *Policy) ForTask(name, session string) (*Policy, error) {
	task, err := p.Task(name)
	if err != nil {
		return nil, err
	}
	rules := slices.DeleteFunc(slices.Clone(p.Rules), func(rule Rule) bool { return rule.ID == SessionRule })
	return p.opened(name, new(resolver).real(session), slices.Concat(rules, task.Grants, sessionRules(new(resolver), session))), nil
}

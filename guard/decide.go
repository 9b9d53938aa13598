package guard

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// An Op is a kind of access.
type Op string

// The kinds of access. Whatever may be written may also be read.
const (
	Read    Op = "read"
	Write   Op = "write"   // create, change, replace or remove
	Connect Op = "connect" // to a Unix socket that is served from outside the sandbox
	Reach   Op = "reach"   // a host or a port over TCP; see Network
)

// A Kind is what stands at a path, or is about to.
type Kind uint8

// The kinds.
const (
	File         Kind = iota // anything that is not listed below
	Directory                // an existing directory
	NewDirectory             // an empty directory about to be made
	Symlink                  // an existing symlink, itself
	NewSymlink               // a symlink about to be made or moved here
)

// A Request is one access to a file whose name has been resolved.
type Request struct {
	Op   Op
	Path string // absolute, clean and free of symlinks
	Kind Kind
	// Aliases are the names by which symlinks led to Path. A restriction on any of them holds.
	Aliases []string
	// Agent is set when the caller is that agent's own process.
	Agent string
}

// A Decision is a verdict and the rule behind it.
type Decision struct {
	Allowed bool   `json:"allowed"`
	Op      Op     `json:"op"`
	Path    string `json:"path"`
	Rule    Rule   `json:"rule"`
}

var (
	readableByDefault = builtIn(Default, "everything else is readable")
	outsideWriteRoots = builtIn(Default, "outside the write roots")
	outsideSocket     = builtIn(Default, "served from outside the sandbox")
)

// Check resolves an absolute path, which need not exist, and decides on it. The answer can be out
// of date at once; to act on a file, use Open or a descriptor of your own with Decide.
func (p *Policy) Check(op Op, path string) Decision {
	request := Request{Op: op}
	request.Path, request.Aliases = new(resolver).resolve(path)
	if info, err := os.Lstat(request.Path); err == nil && info.IsDir() {
		request.Kind = Directory
	}
	return p.Decide(request)
}

// Decide judges a request. Its only I/O is to look for markers, nested policy files and worktrees,
// to see who made a temporary file, and whether a tool's settings hold a login.
func (p *Policy) Decide(request Request) Decision {
	return p.decide(request, p.markersAbove)
}

func (p *Policy) decide(request Request, markers markerFinder) Decision {
	verdict := func(allowed bool, rule *Rule) Decision {
		return Decision{Allowed: allowed, Op: request.Op, Path: request.Path, Rule: *rule}
	}
	m := p.match(request.Path)
	if request.Op == Connect {
		if socket := m.first(Socket); socket != nil {
			return verdict(true, socket)
		}
		return verdict(false, &outsideSocket)
	}

	otherNames := p.otherNames(request) // first, since it notices new worktrees
	denial, exception := p.restriction(request, request.Path, m, markers)
	for _, name := range otherNames {
		if denial != nil && denial.Effect != Mask {
			break
		}
		other, _ := p.restriction(request, name, p.match(name), markers)
		denial = stricter(denial, other)
	}
	switch {
	case denial != nil:
		return verdict(false, denial)
	case request.Op == Write:
		allowed, rule := m.writeRoot(request.Kind)
		if rule.ID == SharedTempRule && p.isOthersTempFile(rule.Path, request.Path) {
			return verdict(false, &othersTempFile)
		}
		return verdict(allowed, rule)
	case exception != nil:
		return verdict(true, exception)
	}
	return verdict(true, &readableByDefault)
}

// otherNames returns the request's aliases, and the original of each name that lies in a mirror.
func (p *Policy) otherNames(request Request) []string {
	names := slices.Clip(request.Aliases)
	mirrors := p.allMirrors()
	if len(mirrors) == 0 {
		return names
	}
	for _, name := range append([]string{request.Path}, request.Aliases...) {
		// The main checkout's git directory is no copy of a linked worktree's ".git" file.
		if p.Repository != nil && p.within(name, p.Repository.CommonDir) && !Within(p.Repository.CommonDir, p.Repository.Top) {
			continue
		}
		for _, mirror := range mirrors {
			// A worktree may enclose the workspace, which is no mirror of itself.
			if p.within(name, mirror.Path) && (!p.within(name, mirror.Of) || Within(mirror.Path, mirror.Of)) {
				names = append(names, rebase(p.fold(name), p.fold(mirror.Path), mirror.Of))
			}
		}
	}
	return names
}

func (p *Policy) within(path, dir string) bool { return Within(p.fold(path), p.fold(dir)) }

// restriction returns the rule that forbids the request under one of its names, or else the
// exception that lifted a guard, if any.
func (p *Policy) restriction(request Request, name string, m match, markers markerFinder) (denial, exception *Rule) {
	isDirectory := request.Kind == Directory || request.Kind == NewDirectory
	if guard := p.guardOfOriginal(request, name, m); guard != nil {
		return guard, nil
	}
	m.plain = p.plainDepth(name, request.Kind)
	m = p.withNested(m, name, request)
	for _, h := range append(m.hits, markers(name, request.Kind == Directory, m.plain)...) {
		switch h.Effect {
		case Unjudged:
			return h.Rule, nil
		case Guard:
			if exception = m.exceptionTo(h, request.Op, isDirectory || h.depth < m.depth); exception == nil {
				return h.Rule, nil
			}
		case Mask:
			if h.ID == LoginSettingsRule && !holdsLogin(h.Path) {
				continue
			}
			// A task's default reads are for generated code, so they lift no mask.
			if lifted := m.exceptionTo(h, request.Op, false); lifted != nil {
				exception = lifted
			} else if request.Op == Write || !isDirectory {
				denial = stricter(denial, h.Rule)
			}
		}
	}
	if denial != nil {
		return denial, nil
	}
	if request.Op == Write {
		return m.writeRestriction(request), nil
	}
	return nil, exception
}

// stricter chooses between a mask and another restriction, either of which may be nil. A built-in
// mask hides only logins, so it gives way to a policy's.
func stricter(mask, other *Rule) *Rule {
	if mask == nil || other != nil && (other.Effect != Mask || mask.Origin == BuiltIn) {
		return other
	}
	return mask
}

// exceptionTo returns the rule that lifts a guard. onDirectory tells whether the guard matched one.
func (m match) exceptionTo(guard hit, op Op, onDirectory bool) *Rule {
	for _, h := range m.hits {
		var lifts bool
		switch specific := h.depth >= guard.depth; {
		case h.Task != "":
			// A task's reads leave the files unchangeable, and reach no single file unless they name it.
			lifts = (op == Read || h.Effect != Except) && (specific || onDirectory) && h.mayLift(guard)
		case h.Effect != Except:
		case h.AnyDepth:
			// It frees the names that it matches from its own file's any-depth guards, and does no more.
			lifts = guard.AnyDepth && h.Source == guard.Source && h.depth == guard.depth
		case h.Origin == BuiltIn:
			lifts = specific && guard.Origin == BuiltIn && h.Agent == guard.Agent
		default:
			// The more specific entry wins, and any entry is more specific than a pattern.
			lifts = (specific || guard.Glob != "") && h.mayLift(guard)
		}
		if lifts {
			return h.Rule
		}
	}
	return nil
}

// mayLift reports whether h's author, a policy or a flag, is trusted to undo another rule.
func (h hit) mayLift(other hit) bool {
	switch {
	case other.Origin == BuiltIn:
		return h.Origin == Trusted && h.Entry != "" && h.names(other)
	case h.Source == other.Source || other.Origin == Marker || h.Task != "" && other.ID == NestedRule:
		return true
	case h.Task != "" && h.Entry == "":
		// A task's default reads stop short of what the user guarded elsewhere.
		return h.Origin == Trusted && other.Origin == Found
	}
	return h.Origin == Trusted
}

// names reports whether h spells out what the built-in rule protects. A grant above it does not,
// nor does a pattern that happens to match, such as "**/*.json".
func (h hit) names(builtIn hit) bool {
	depth := builtIn.depth
	if builtIn.Glob == "*" { // a directory's contents go by the directory's name
		depth--
	}
	return depthOf(h.Path) >= depth ||
		h.depth >= builtIn.depth && builtIn.Glob != "*" && slices.Contains(strings.Split(h.Glob, "/"), filepath.Base(builtIn.Pattern()))
}

// writeRestriction returns the rule that makes the path unchangeable, whatever the write roots.
func (m match) writeRestriction(request Request) *Rule {
	for _, h := range m.hits {
		switch h.Effect {
		case Watched, Control, ReadOnly:
			ownFile := h.Effect == Watched && h.Agent == request.Agent
			if !ownFile && !slices.ContainsFunc(m.hits, func(grant hit) bool { return grant.unlocks(h) }) {
				return h.Rule
			}
		case Limit:
			if h.ID == NestedRule { // withNested adds only those that are unmet
				return h.Rule
			}
		case Socket:
			// Another socket moved to this name would inherit the grant.
			if h.depth == m.depth && h.Glob == "" {
				return h.Rule
			}
		}
	}
	// A symlink above a rule's path decides what the rule covers: a new one would put content at
	// a protected path or widen a grant at the next launch, and removing one would drop its target.
	if request.Kind == Symlink || request.Kind == NewSymlink {
		return m.anchored(func(rule *Rule) bool {
			return rule.Effect.Restricts() || request.Kind == NewSymlink && m.depth <= depthOf(rule.Path)
		})
	}
	return nil
}

// unlocks reports whether h is a grant that lifts a read-only, control or watched rule.
func (h hit) unlocks(lock hit) bool {
	switch {
	case h.Effect != Grant && h.Effect != WriteRoot:
		return false
	case h.Task != "":
		// A generator may delete its output, markers included. They are put back afterwards.
		return lock.ID == MarkerFileRule || h.depth >= lock.depth && h.mayLift(lock)
	case lock.Origin != BuiltIn:
		return false
	case h.Origin == BuiltIn:
		return h.Effect == Grant && h.depth > lock.depth && lock.ID != GitAccessRule
	}
	return h.mayLift(lock)
}

// writeRoot returns whether a path that nothing restricts is writable, and the deciding rule.
func (m match) writeRoot(kind Kind) (bool, *Rule) {
	if grant := m.first(Grant); grant != nil {
		return true, grant
	}
	shieldDepth := -1
	var unmetLimit *Rule
	for _, h := range m.hits {
		if h.Effect == Shield || h.Effect == Limit {
			shieldDepth = h.depth
		}
		if h.Effect == Limit && !slices.ContainsFunc(m.hits, func(root hit) bool {
			return root.Effect == WriteRoot && root.Source == h.Source
		}) {
			unmetLimit = h.Rule
		}
	}
	for _, h := range slices.Backward(m.hits) {
		if h.Effect == Scratch && h.depth > shieldDepth || h.Effect == WriteRoot && unmetLimit == nil {
			return true, h.Rule
		}
	}
	// The missing directories above a write root may be made.
	if kind == NewDirectory {
		if root := m.anchored(func(rule *Rule) bool { return rule.Effect == WriteRoot || rule.Effect == Grant }); root != nil {
			return true, root
		}
	}
	if unmetLimit != nil {
		return false, unmetLimit
	}
	return false, &outsideWriteRoots
}

func (m match) first(effect Effect) *Rule {
	for _, h := range m.hits {
		if h.Effect == effect {
			return h.Rule
		}
	}
	return nil
}

// anchored returns a wanted rule that ends at the path or beneath it, and that names the path's
// last component by something other than "**".
func (m match) anchored(wanted func(*Rule) bool) *Rule {
	for _, state := range m.live {
		if state.isDeep {
			continue
		}
		if i := slices.IndexFunc(state.beneath, wanted); i >= 0 {
			return state.beneath[i]
		}
		if i := slices.IndexFunc(state.rules, func(rule *Rule) bool { return !rule.Effect.Restricts() && wanted(rule) }); i >= 0 {
			return state.rules[i]
		}
	}
	return nil
}

func depthOf(path string) (depth int) {
	for range components(path) {
		depth++
	}
	return depth
}

package guard

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"ackit/guard/fsutil"
)

// Options say where a policy is loaded from.
type Options struct {
	// Dir is the working directory; empty means the process's own.
	Dir string
	// Workspace and PolicyFile are --workspace and --policy, relative to Dir.
	Workspace, PolicyFile string
	// Environ supplies HOME, the XDG directories, cache locations and PolicyVariable.
	Environ []string
	Flags   Flags
	// NoFiles leaves out every policy file, for commands that must work beside a broken one.
	NoFiles bool
	// Enclosed is set inside a session. Load then reads no guarded file, since the refusal would be
	// reported as the agent's, and the session's own policy has acted on what the file says.
	Enclosed bool
	// Agents are all the known agents, launched or not.
	Agents []Agent
	// Session is the launch's own directory in SessionsDir, if any. It is readable inside, its
	// "tmp" is writable, and its socket "control" may be connected to.
	Session string
	// Outputs are files that the command inherits open for writing, and so may reopen.
	Outputs []string
}

// Flags are the rules given on the command line, relative to the working directory.
type Flags struct {
	DenyRead, Mask, AllowRead, Write, ReadOnly, AllowSocket []string

	AllowHost, DenyHost, AllowPort []string
	// AddHost adds to the allow-list in force. Unlike AllowHost, it starts no list of its own.
	AddHost  []string
	AllowEnv []string
	Login    []string
}

// ErrNoWorkspace is the cause of Load's error in the home directory or above it.
var ErrNoWorkspace = errors.New("change to a project's directory, or name one with --workspace")

// A loader builds a Policy.
type loader struct {
	*Policy
	resolver
	env environment
	dir string
	// policyDirs are the directories from the working directory and from the workspace upward.
	policyDirs []string
	agents     []Agent
	record     GitRecord
	enclosed   bool
	used       usage
	hosts      networkSources
	// looseNames caches looseListing.
	looseNames map[string]map[string]string
	err        error
}

func newLoader(environ []string) *loader {
	return &loader{Policy: &Policy{listings: new(listings), held: new(heldCache)}, env: environ, looseNames: map[string]map[string]string{}}
}

// Load finds, checks and merges every source of rules. It creates nothing and runs nothing.
func Load(options Options) (*Policy, error) {
	l := newLoader(options.Environ)
	l.HeldList, l.agents, l.enclosed = heldListFile(options.Environ), options.Agents, options.Enclosed
	dir, err := filepath.Abs(options.Dir)
	if err != nil {
		return nil, fmt.Errorf("can't tell the working directory (%w); change to one that exists", err)
	}
	l.dir = l.real(dir)
	if home := l.env.home(); home != "" {
		l.Home = l.real(home)
	}
	if err := l.findWorkspace(options.Workspace); err != nil {
		return nil, err
	}
	l.policyDirs = l.findPolicyDirs()

	var sources []source
	if !options.NoFiles {
		sources = l.sources(options.PolicyFile)
	}
	for _, source := range sources {
		if err := l.mergeFile(source); err != nil {
			return nil, err
		}
		l.Files = append(l.Files, source.name)
	}
	if !options.NoFiles {
		l.checkFileNames()
	}
	l.mergeFlags(options.Flags)
	l.mergeLogins(options.Flags.Login, options.Session)
	l.mergeNetworkFlags(options.Flags)
	if l.err != nil {
		return nil, l.err
	}

	l.Git, l.BashMode = cmp.Or(l.Git, GitCommit), cmp.Or(l.BashMode, BashLiteral)
	if len(l.LifecycleFiles) == 0 {
		l.LifecycleFiles = []LifecycleFile{{Path: filepath.Join(l.Workspace, DefaultLifecycleFile)}}
	}
	slices.SortFunc(l.Tools, func(a, b Tool) int { return strings.Compare(a.Name, b.Name) })
	slices.SortFunc(l.Tasks, func(a, b Task) int { return strings.Compare(a.Name, b.Name) })
	dotenvFiles := l.startDotenvSearch()
	l.addBuiltIns(options)
	l.finishNetwork(options.Agents)
	if l.err != nil {
		return nil, l.err
	}
	l.warnOfCheckouts()
	l.index = l.compile()
	l.withhold(dotenvFiles())
	return l.Policy, nil
}

func (l *loader) absolute(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(l.dir, path)
}

// holdsHome is true of the directories that are too wide to be a workspace.
func (l *loader) holdsHome(dir string) bool { return dir == "/" || Within(l.Home, dir) }

// isTemporary is true of the shared directories in which every session may create files.
func (l *loader) isTemporary(dir string) bool {
	temporary := []string{"/tmp", "/var/tmp", "/dev/shm", filepath.Dir(SessionsDir(l.env))}
	return slices.ContainsFunc(temporary, func(temp string) bool { return l.real(temp) == dir }) && fsutil.IsShared(dir)
}

// mayBePlanted reports whether another user or an earlier session may have put the name in dir. The
// sticky bit alone does not say so, since a session could set it on its own workspace.
func (l *loader) mayBePlanted(dir, name string) bool {
	var file, directory syscall.Stat_t
	if !fsutil.IsShared(dir) || syscall.Lstat(filepath.Join(dir, name), &file) != nil || syscall.Stat(dir, &directory) != nil {
		return false
	}
	return l.isTemporary(dir) || int(file.Uid) != os.Getuid() && file.Uid != directory.Uid
}

func (l *loader) findWorkspace(named string) error {
	start := l.dir
	if named != "" {
		if start = l.real(l.absolute(named)); !fsutil.IsDir(start) {
			return fmt.Errorf("--workspace %s is not a directory", fsutil.Printable(named))
		}
	}
	l.Workspace = start
	for dir := range upward(start) {
		if l.holdsHome(dir) {
			break
		}
		if l.Repository = l.findRepository(dir); l.Repository != nil {
			l.Workspace = dir
			break
		}
		if fsutil.Exists(filepath.Join(dir, PolicyFileName)) && !l.mayBePlanted(dir, PolicyFileName) {
			l.Workspace = dir
		}
	}
	if named != "" {
		l.Workspace = start
	}
	// A named workspace may hold a home directory, as a container's volume can.
	if l.Workspace == "/" || l.Workspace == l.Home || named == "" && l.holdsHome(l.Workspace) {
		return fmt.Errorf("%s can't be the workspace, because the agent could change all of your files; %w", fsutil.Printable(l.Workspace), ErrNoWorkspace)
	}
	l.FoldCase = ignoresCase(l.Workspace)
	l.Mirrors = bindMirrors(l.Workspace, l.Home)
	return l.findWorktrees()
}

// A source is a policy file or a flag.
type source struct {
	name    string
	origin  Origin
	governs string // the directory that its relative entries start from
	isUsers bool   // the user's file, which applies to every workspace
	// restrictsOnly is set if its grants count only against its own restrictions.
	restrictsOnly bool
}

// sources lists the policy files, the most trusted and then the innermost first.
func (l *loader) sources(named string) (sources []source) {
	if named = cmp.Or(named, l.env.get(PolicyVariable)); named != "" {
		sources = append(sources, source{name: l.absolute(named), origin: Trusted, governs: l.Workspace})
	}
	if file := UserFile(l.env); file != "" && fsutil.Exists(file) {
		sources = append(sources, source{name: file, origin: Trusted, governs: l.Workspace, isUsers: true})
	}
	for _, dir := range l.policyDirs {
		file := filepath.Join(dir, PolicyFileName)
		_, isKept := l.record.keptPolicy(file)
		if _, err := os.Lstat(file); errors.Is(err, fs.ErrNotExist) && !isKept {
			continue
		}
		if l.mayBePlanted(dir, PolicyFileName) && l.real(l.absolute(named)) != l.real(file) {
			l.warn(position{file: file}, "this file is not read, because anyone could have put it in that shared directory; name it with --policy if you trust it")
			continue
		}
		if named != "" && filepath.Join(l.real(filepath.Dir(sources[0].name)), filepath.Base(named)) == file {
			sources[0].governs = dir
			continue
		}
		sources = append(sources, source{name: file, origin: Found, governs: l.inOwnWorktree(dir)})
	}
	return sources
}

func (l *loader) findPolicyDirs() []string {
	dirs := slices.Collect(upward(l.dir))
	for dir := range upward(l.Workspace) {
		if !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// inOwnWorktree maps the top of a checkout that encloses this linked worktree to the worktree.
// Its policy describes the same files, and reaches the checkout as a mirror.
func (l *loader) inOwnWorktree(dir string) string {
	if l.Repository != nil && slices.Contains(l.FirstScan.Paths, dir) {
		return l.Repository.Top
	}
	return dir
}

package guard

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"ackit/guard/fsutil"
)

// A policy file below the working directory restricts its own directory, and so does a marker whose
// name is misspelt. A launch does not search for them. A decision lists the directories above its
// path, and remembers each listing for a moment.
const (
	listingLifetime = time.Second
	maxListings     = 100_000
)

var (
	unlistedDirectory = builtIn(Unjudged, "a directory above it can't be searched for a policy file")
	misspeltName      = builtIn(Control, "its name resembles a policy file's or a marker's")
)

// likelyNames are tried in a directory that can be searched, but not listed.
var likelyNames = []string{
	PolicyFileName, PolicyFileName + "c", PolicyFileName + ".txt", PolicyFileName[1:],
	MarkerName + ".txt", MarkerName[1:], ".AGENT-NO-READ.md", ".AGENT-NO-READ.MD",
}

// A listing is what one directory holds of ackit's files.
type listing struct {
	checked  time.Time
	modified time.Time // the directory's
	files    []nestedFile
}

// A nestedFile is a policy file or a misspelt marker.
type nestedFile struct {
	path string
	info fs.FileInfo
	// Either it has rules of its own, or it guards its whole directory.
	policy *Policy
	guard  *Rule
}

// listings caches a listing for each directory. It is safe for concurrent use.
type listings struct {
	mutex sync.RWMutex
	byDir map[string]listing
}

func (c *listings) get(dir string) listing {
	if c == nil {
		return listing{}
	}
	c.mutex.RLock()
	defer c.mutex.RUnlock()
	return c.byDir[dir]
}

func (c *listings) put(dir string, found listing) {
	if c == nil {
		return
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.byDir == nil || len(c.byDir) == maxListings {
		c.byDir = map[string]listing{}
	}
	c.byDir[dir] = found
}

// withNested returns m, the match of path, with the restrictions of the nested files above path.
func (p *Policy) withNested(m match, path string, request Request) match {
	root, found := p.markerRoot(path)
	if !found {
		return m
	}
	m.hits = slices.Clip(m.hits)
	if name := filepath.Base(path); (isMisspeltMarker(name) || isMisspeltPolicy(name)) && !inDependency(path, root) {
		rule := misspeltName
		rule.Path = path
		m.hits = append(m.hits, hit{&rule, m.depth})
	}
	if m.plain == m.depth || m.plain == m.depth-1 && request.Kind != Directory {
		return m
	}
	rootDepth, depth, end := depthOf(root), 0, 0
	for name := range components(path) {
		depth, end = depth+1, end+1+len(name)
		if depth < rootDepth {
			continue
		}
		if depth > rootDepth && IsDependencyDir(name) {
			break
		}
		if end == len(path) && request.Kind != Directory {
			break
		}
		if depth <= m.plain {
			continue
		}
		files, err := p.nestedFiles(path[:end])
		if errors.Is(err, fs.ErrNotExist) {
			break
		}
		// The owner of a directory that can't be searched must be able to chmod it back.
		if err != nil && (end < len(path) || !errors.Is(err, fs.ErrPermission)) {
			m.hits = append(m.hits, hit{&unlistedDirectory, depth})
		}
		for _, file := range files {
			// The policy at the top of another worktree is this one's, which holds there as a mirror.
			switch {
			case depth == rootDepth && (file.guard == nil || file.guard.Origin != Marker):
			case file.guard != nil && (file.guard.Origin == Marker || file.path != path):
				m.hits = append(m.hits, hit{file.guard, depth})
			case file.policy != nil:
				m.hits = append(m.hits, file.policy.restrictionsOn(path, request, m)...)
			}
		}
	}
	return m
}

// EnforcesNested reports whether file is a policy below the working directory, whose restrictions
// the policy therefore holds.
func (p *Policy) EnforcesNested(file string) bool {
	if !Within(file, p.Workspace) || inDependency(file, p.Workspace) {
		return false
	}
	files, _ := p.nestedFiles(filepath.Dir(file))
	return slices.ContainsFunc(files, func(nested nestedFile) bool { return nested.path == file && nested.policy != nil })
}

func inDependency(path, root string) bool {
	return slices.ContainsFunc(slices.Collect(components(path))[depthOf(root):], IsDependencyDir)
}

// restrictionsOn returns those of a nested policy's rules that restrict a path, once its own
// exceptions and write roots have been applied. Nothing in it grants. outer is the session's match.
func (p *Policy) restrictionsOn(path string, request Request, outer match) (hits []hit) {
	m := p.match(path)
	for _, h := range m.hits {
		switch {
		case h.Effect.Hides() && m.exceptionTo(h, request.Op, false) == nil, h.Effect == ReadOnly:
			hits = append(hits, h)
		case h.Effect == Limit && request.Op == Write:
			allowed, _ := m.writeRoot(request.Kind)
			granted := slices.ContainsFunc(outer.hits, func(grant hit) bool {
				return grant.Effect == Grant || grant.Effect == WriteRoot && grant.Task != ""
			})
			if !allowed && !granted {
				hits = append(hits, h)
			}
		}
	}
	return hits
}

// nestedFiles returns the files in dir that restrict it, other than those that Load has read.
func (p *Policy) nestedFiles(dir string) ([]nestedFile, error) {
	known := p.listings.get(dir)
	now := time.Now()
	if now.Sub(known.checked) < listingLifetime {
		return known.files, nil
	}
	info, err := os.Stat(dir)
	if isAbsent(err) || err == nil && !info.IsDir() {
		return nil, fs.ErrNotExist
	} else if err != nil {
		return nil, err
	}
	var names []string
	// A change in the same tick of the filesystem's clock as the last listing leaves the time as it was.
	if info.ModTime().Equal(known.modified) && known.checked.Sub(known.modified) > 2*time.Second {
		for _, file := range known.files {
			names = append(names, filepath.Base(file.path))
		}
	} else if names, err = listNames(dir); errors.Is(err, fs.ErrPermission) {
		names = likelyNames
	} else if err != nil && !isAbsent(err) {
		return nil, err
	}
	found := listing{checked: now, modified: info.ModTime()}
	for _, name := range names {
		if name != PolicyFileName && !isMisspeltMarker(name) && !isMisspeltPolicy(name) {
			continue
		}
		// A session may have taken away the right to search the directory, to hide the file for a moment.
		if _, err := os.Lstat(filepath.Join(dir, name)); isAbsent(err) {
			continue
		} else if err != nil {
			return nil, err
		}
		if file, ok := p.readNested(filepath.Join(dir, name), known.files); ok {
			found.files = append(found.files, file)
		}
	}
	found.files = append(found.files, p.keptNested(dir)...)
	p.listings.put(dir, found)
	return found.files, nil
}

// isAbsent is true of the errors that say that no file can be reached under a name.
func isAbsent(err error) bool {
	return slices.ContainsFunc([]error{fs.ErrNotExist, syscall.ENOTDIR, syscall.ELOOP, syscall.ENAMETOOLONG}, func(cause error) bool {
		return errors.Is(err, cause)
	})
}

// readNested reads a file, unless it is as it was among known.
func (p *Policy) readNested(path string, known []nestedFile) (file nestedFile, ok bool) {
	dir := filepath.Dir(path)
	// Load has dealt with the policy files at the top, and on the way to the working directory.
	proper := p.fold(filepath.Join(dir, PolicyFileName))
	isLoaded := slices.ContainsFunc(p.Files, func(read string) bool { return read == path || p.fold(read) == proper })
	if (isLoaded || Within(p.Workspace, dir)) && !isMisspeltMarker(filepath.Base(path)) {
		return file, false
	}
	file.path = path
	file.info, _ = os.Stat(path)
	for _, old := range known {
		if old.policy != nil && old.path == path && file.info != nil && os.SameFile(old.info, file.info) &&
			old.info.ModTime().Equal(file.info.ModTime()) && old.info.Size() == file.info.Size() {
			return old, true
		}
	}
	if isMisspeltMarker(filepath.Base(path)) {
		file.guard = &Rule{Effect: Guard, Path: dir, Origin: Marker, Source: path}
		return file, true
	}
	var err error
	if file.policy, err = p.loadNested(path); err != nil {
		// The cause may quote the file, which could be a symlink to a guarded one.
		file.guard = &Rule{
			ID: NestedRule, Effect: Guard, Path: dir, Origin: Found, Source: path,
			Why: fmt.Sprintf("%s is not a valid policy, and `ackit doctor` says why", fsutil.Printable(filepath.Base(path))),
		}
	}
	return file, true
}

// loadNested returns a policy that holds only what one file restricts.
func (p *Policy) loadNested(path string) (*Policy, error) {
	doc, err := readDocument(path)
	if err != nil {
		return nil, err
	}
	return p.nestedPolicy(path, doc)
}

func (p *Policy) nestedPolicy(path string, doc document) (*Policy, error) {
	l := newLoader(nil)
	l.Workspace, l.Home, l.FoldCase = p.Workspace, p.Home, p.FoldCase
	l.mergePaths(source{name: path, origin: Found, governs: filepath.Dir(path), restrictsOnly: true}, doc)
	if l.err != nil {
		return nil, l.err
	}
	for i := range l.Rules {
		l.Rules[i].ID = NestedRule
	}
	l.index = l.compile()
	return l.Policy, nil
}

// openDir never waits for a FIFO that has taken a directory's place. O_NONBLOCK spares package
// os four system calls.
func openDir(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NONBLOCK, 0)
}

func listNames(path string) ([]string, error) {
	dir, err := openDir(path)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return dir.Readdirnames(-1)
}

package guard

import (
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"ackit/guard/fsutil"
	"ackit/guard/git"
)

// Git names a new worktree in its "worktrees" directory before it checks anything out. Each decision
// looks at that directory's time, so the worktree is a mirror before it has a file, whoever makes it.

// A WorktreeScan is the repository's other checkouts, as they were found.
type WorktreeScan struct {
	Paths []string
	// Urgent files show a new worktree. Lazy ones show a moved one, and are looked at once a second.
	Urgent, Lazy []Stamp
}

// A Stamp tells whether a file has changed.
type Stamp struct {
	Path          string
	Inode, Links  uint64
	Size, Changed int64
}

func stampOf(path string) Stamp {
	var status unix.Stat_t
	if unix.Stat(path, &status) != nil {
		return Stamp{Path: path}
	}
	return Stamp{path, status.Ino, uint64(status.Nlink), status.Size, status.Ctim.Nano()} //nolint:unconvert // it is narrower on arm64
}

func (s Stamp) isStale() bool { return stampOf(s.Path) != s }

// worktreeCache keeps the last scan of a policy and of those derived from it.
type worktreeCache struct {
	scan     atomic.Pointer[WorktreeScan]
	lazyTime atomic.Int64
	record   atomic.Pointer[stampedRecord]
}

// Worktrees returns the repository's other checkouts, as they are now.
func (p *Policy) Worktrees() []string {
	if p.Repository == nil || p.worktrees == nil {
		return nil
	}
	scan := p.lastScan()
	now := time.Now().Unix()
	isLazyDue := len(scan.Lazy) > 0 && p.worktrees.lazyTime.Swap(now) != now
	if slices.ContainsFunc(scan.Urgent, Stamp.isStale) || isLazyDue && slices.ContainsFunc(scan.Lazy, Stamp.isStale) {
		scan = p.scanWorktrees(slices.Concat(scan.Paths, p.cachedGitRecord().Worktrees))
		p.worktrees.scan.Store(scan)
	}
	return scan.Paths
}

// withPresentWorktrees returns a copy of the policy that looks for no new worktree.
func (p *Policy) withPresentWorktrees() *Policy {
	fixed := *p
	if p.Repository != nil && p.worktrees != nil {
		fixed.worktrees = new(worktreeCache)
		fixed.worktrees.scan.Store(&WorktreeScan{Paths: p.Worktrees()})
		fixed.worktrees.record.Store(p.worktrees.record.Load())
	}
	return &fixed
}

func (p *Policy) lastScan() *WorktreeScan {
	if p.worktrees != nil {
		if scan := p.worktrees.scan.Load(); scan != nil {
			return scan
		}
	}
	return &p.FirstScan
}

// scanWorktrees takes each stamp before it reads the file, so that it misses no change.
func (p *Policy) scanWorktrees(known []string) *WorktreeScan {
	repo := p.Repository
	scan := &WorktreeScan{Urgent: []Stamp{stampOf(filepath.Join(repo.CommonDir, "worktrees"))}}
	add := func(checkout string) {
		if checkout != "" && checkout != repo.Top && checkout != "/" && !Within(p.Home, checkout) && !slices.Contains(scan.Paths, checkout) {
			scan.Paths = append(scan.Paths, checkout)
		}
	}
	for _, dir := range git.WorktreeDirs(repo.CommonDir) {
		stamp := stampOf(filepath.Join(dir, "gitdir"))
		if dir == repo.CommonDir && repo.GitDir == repo.CommonDir {
			continue
		}
		checkout := git.CheckoutOf(dir)
		switch {
		case dir == repo.CommonDir:
		case checkout == "": // git is about to write it
			scan.Urgent = append(scan.Urgent, stamp)
		default:
			scan.Lazy = append(scan.Lazy, stamp)
		}
		add(checkout)
	}
	for _, checkout := range known {
		if fsutil.IsDir(checkout) {
			add(checkout)
		}
	}
	return scan
}

// allMirrors returns Mirrors, and the worktrees that have been made since the policy was loaded.
func (p *Policy) allMirrors() []Mirror {
	mirrors := slices.Clip(p.Mirrors)
	for _, worktree := range p.Worktrees() {
		if !slices.Contains(p.FirstScan.Paths, worktree) {
			mirrors = append(mirrors, Mirror{Path: worktree, Of: p.Repository.Top})
		}
	}
	return mirrors
}

// InCheckout reports whether path lies in the workspace, in another worktree or in their git directory.
func (p *Policy) InCheckout(path string) bool {
	p.Worktrees()
	_, found := p.markerRoot(path)
	return found || p.Repository != nil && (p.within(path, p.Repository.CommonDir) || p.within(path, p.Repository.Top))
}

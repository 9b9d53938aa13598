package guard

import (
	"bytes"
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// A Watcher remembers which directories hold no marker and no policy file, so that a decision need
// not look in them again. It is exact: the kernel queues an inotify event before the call that made
// a file returns, and each use reads that queue first. Where a watch can't be had or might not fire,
// nothing is remembered. The zero value is ready for concurrent use.
type Watcher struct {
	uses  atomic.Int64
	start sync.Once

	mutex   sync.Mutex
	sources []unix.PollFd // the inotify queue and the mount table; nil if there is no queue
	top     watchedDir    // its one child, "", is the root directory
	byWatch map[int32]*watchedDir
	limit   int
	changes int // how often the queue has been read
}

type watchedDir struct {
	watch    int32 // 0 if it can't be watched
	name     string
	parent   *watchedDir
	children map[string]*watchedDir

	hasMarker, hasPolicy bool
}

const (
	// usesBeforeWatching spares a short command the milliseconds that closing a queue takes.
	usesBeforeWatching = 500
	maxWatches         = 20_000
	watchedEvents      = unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVE | unix.IN_ATTRIB | unix.IN_ONLYDIR | unix.IN_DONT_FOLLOW
)

// localFilesystems report every change. A network or FUSE filesystem can change unseen.
var localFilesystems = []int64{
	unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC, unix.BCACHEFS_SUPER_MAGIC,
	unix.TMPFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC, 0x2fc12fc1, // ZFS
}

// plainDepth returns how many leading components of dir name directories that restrict nothing by
// what they hold. Those above root, the top of the worktree, don't count.
func (w *Watcher) plainDepth(p *Policy, root, dir string) (depth int) {
	if w.uses.Add(1) < usesBeforeWatching {
		return 0
	}
	w.start.Do(w.open)
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.sources == nil {
		return 0
	}
	w.catchUp()
	at, end := &w.top, -1
	for name := range strings.SplitSeq(dir, "/") {
		end += 1 + len(name)
		if at.children[name] == nil && !w.add(p, at, name, dir[:max(end, 1)]) {
			break
		}
		at = at.children[name]
		if at.watch == 0 || end >= len(root) && at.hasMarker || end > len(root) && at.hasPolicy {
			break
		}
		depth++
	}
	return max(depth-1, 0) // the root directory is no component
}

func (w *Watcher) open() {
	setting, _ := os.ReadFile("/proc/sys/fs/inotify/max_user_watches")
	allowed, _ := strconv.Atoi(string(bytes.TrimSpace(setting)))
	mounts, err := unix.Open("/proc/self/mountinfo", unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	queue, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		unix.Close(mounts)
		return
	}
	w.limit = min(allowed/8, maxWatches) // the rest are for the user's editor
	w.byWatch = map[int32]*watchedDir{}
	w.sources = []unix.PollFd{{Fd: int32(queue), Events: unix.POLLIN}, {Fd: int32(mounts), Events: unix.POLLPRI}}
}

func (w *Watcher) queue() int { return int(w.sources[0].Fd) }

// add watches a directory and then reads it. It lets go of the mutex meanwhile, since the directory
// may be slow, and gives up if an event about it could have been missed.
func (w *Watcher) add(p *Policy, parent *watchedDir, name, path string) bool {
	if len(w.byWatch) >= w.limit {
		return false
	}
	before, queue := w.changes, w.queue()
	w.mutex.Unlock()
	dir, exists := examine(p, queue, path)
	w.mutex.Lock()
	if !exists || w.changes != before {
		w.unwatchUnlessUsed(dir.watch)
		return false
	}
	if parent.children[name] != nil {
		return true // another decision was quicker
	}
	if w.byWatch[dir.watch] != nil {
		dir.watch = 0 // a bind mount's second name
	}
	if dir.watch != 0 {
		w.byWatch[dir.watch] = dir
	}
	if parent.children == nil {
		parent.children = map[string]*watchedDir{}
	}
	dir.name, dir.parent = strings.Clone(name), parent
	parent.children[dir.name] = dir
	return true
}

func examine(p *Policy, queue int, path string) (dir *watchedDir, exists bool) {
	dir = new(watchedDir)
	var filesystem unix.Statfs_t
	if err := unix.Statfs(path, &filesystem); err != nil || !slices.Contains(localFilesystems, filesystem.Type) {
		return dir, err == nil
	}
	watch, err := unix.InotifyAddWatch(queue, path, watchedEvents)
	if err != nil {
		return dir, true
	}
	dir.watch = int32(watch)
	p.withHeld(func(held *heldSnapshot) {
		_, isHeld := held.texts[path]
		names, err := listNames(path)
		dir.hasMarker = isHeld || held.err != nil || err != nil || slices.ContainsFunc(names, isLikeMarker)
		dir.hasPolicy = slices.ContainsFunc(names, isLikePolicy)
	})
	return dir, true
}

func isLikeMarker(name string) bool { return name == MarkerName || isMisspeltMarker(name) }
func isLikePolicy(name string) bool { return name == PolicyFileName || isMisspeltPolicy(name) }

// catchUp forgets what the events so far have outdated.
func (w *Watcher) catchUp() {
	ready, err := unix.Poll(w.sources, 0)
	if ready == 0 && err == nil {
		return
	}
	w.changes++
	if err != nil || w.sources[1].Revents != 0 {
		w.forget(w.top.children[""])
	}
	var buffer [16 << 10]byte
	for {
		n, _ := unix.Read(w.queue(), buffer[:])
		for events := buffer[:max(n, 0)]; len(events) > 0; {
			watch, mask := int32(binary.NativeEndian.Uint32(events)), binary.NativeEndian.Uint32(events[4:])
			end := unix.SizeofInotifyEvent + int(binary.NativeEndian.Uint32(events[12:]))
			w.apply(w.byWatch[watch], mask, unix.ByteSliceToString(events[unix.SizeofInotifyEvent:end]))
			events = events[end:]
		}
		if n < len(buffer)-unix.SizeofInotifyEvent-unix.NAME_MAX-1 { // no further event was waiting
			return
		}
	}
}

func (w *Watcher) apply(dir *watchedDir, mask uint32, name string) {
	switch {
	case mask&unix.IN_Q_OVERFLOW != 0:
		w.forget(w.top.children[""])
	case dir == nil:
	case name == "" || isLikeMarker(name) || isLikePolicy(name):
		w.forget(dir)
	default:
		w.forget(dir.children[name])
	}
}

func (w *Watcher) forget(dir *watchedDir) {
	if dir == nil {
		return
	}
	for _, child := range dir.children {
		w.forget(child)
	}
	delete(dir.parent.children, dir.name)
	delete(w.byWatch, dir.watch)
	w.unwatchUnlessUsed(dir.watch)
}

// unwatchUnlessUsed queues an event, which tells another add that was given the same watch.
func (w *Watcher) unwatchUnlessUsed(watch int32) {
	if watch != 0 && w.byWatch[watch] == nil {
		_, _ = unix.InotifyRmWatch(w.queue(), uint32(watch))
	}
}

// WithWatcher returns the policy with its decisions sped up by w, for a process that makes many.
func (p *Policy) WithWatcher(w *Watcher) *Policy {
	watched := *p
	watched.watcher = w
	return &watched
}

// plainDepth is how many leading components of a request's name need no search for ackit's files.
func (p *Policy) plainDepth(name string, kind Kind) int {
	if p.watcher == nil || p.FoldCase {
		return 0
	}
	root, found := p.markerRoot(name)
	if !found {
		return 0
	}
	if kind != Directory {
		name = filepath.Dir(name)
	}
	return p.watcher.plainDepth(p, root, name)
}

package supervisor

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"ackit/guard"
	"ackit/sandbox/internal/proc"
)

const (
	pinFlags    = unix.O_PATH | unix.O_CLOEXEC
	maxSymlinks = 40
)

// A walk resolves a name as the caller would. The kernel takes each stretch that has no symlink.
// Symlinks are followed here, because "/proc/self" must mean the caller, and because a rule on a
// link's own name holds too.
type walk struct {
	*call
	tail    string // what will be added to the path that is being resolved
	aliases []string
	links   int
	// magic is the last link under /proc/PID that was followed.
	magic   string
	viaProc bool
}

// pin returns the file that a name leads to.
func (c *call) pin(n name) (*file, error) {
	w := &walk{call: c}
	if n.path == "" && n.dir != unix.AT_FDCWD {
		w.magic = proc.Path(int(c.thread), "fd/"+strconv.Itoa(n.dir))
	}
	fd, err := c.start(n)
	if err == nil && n.path != "" {
		fd, err = w.resolve(fd, n.path, !n.noFollow)
	}
	if err != nil {
		return nil, err
	}
	f, err := w.arrive(fd)
	if errors.Is(err, unix.ENAMETOOLONG) && n.path != "" {
		return c.pinThroughDirectory(n, fd)
	}
	return f, err
}

// start returns the directory that a name starts from.
func (c *call) start(n name) (int, error) {
	switch {
	case n.err != nil:
		return -1, n.err
	case n.path == "" && !n.orDir:
		return -1, unix.ENOENT
	case strings.HasPrefix(n.path, "/"):
		return c.root, nil
	case n.dir == unix.AT_FDCWD:
		return c.hold(unix.Open(proc.Path(int(c.thread), "cwd"), pinFlags, 0))
	}
	fd, err := c.hold(unix.Open(proc.Path(int(c.thread), "fd/"+strconv.Itoa(n.dir)), pinFlags, 0))
	if errors.Is(err, unix.ENOENT) {
		err = unix.EBADF
	}
	return fd, err
}

func (w *walk) arrive(fd int) (*file, error) {
	f, err := w.describe(fd)
	if err != nil {
		return nil, err
	}
	if nameless := f.anonymous || f.status.Nlink == 0 && !f.is(unix.S_IFDIR); nameless && w.magic != "" && !heldOpen(w.magic, f) {
		return nil, unix.EACCES
	}
	f.aliases, f.viaProc = append(f.aliases, w.aliases...), w.viaProc
	return f, nil
}

func (w *walk) resolve(dir int, path string, followLast bool) (int, error) {
	how := unix.OpenHow{Flags: pinFlags, Resolve: unix.RESOLVE_NO_SYMLINKS}
	if !followLast {
		how.Flags |= unix.O_NOFOLLOW
	}
	for path != "" {
		fd, err := w.hold(unix.Openat2(dir, path, &how))
		// Some container profiles refuse openat2, and a link's target can make the path too long for it.
		if !errors.Is(err, unix.ELOOP) && !errors.Is(err, unix.ENOSYS) && !errors.Is(err, unix.EPERM) && len(path) < unix.PathMax {
			return fd, err
		}
		if dir, path, err = w.pastNextSymlink(dir, path, followLast); err != nil {
			return -1, err
		}
	}
	return dir, nil
}

// pastNextSymlink goes a component at a time. It returns where it got to, and what is left.
func (w *walk) pastNextSymlink(dir int, path string, followLast bool) (int, string, error) {
	if path[0] == '/' {
		dir = w.root
	}
	for path = strings.TrimLeft(path, "/"); path != ""; path = strings.TrimLeft(path, "/") {
		component, _, isDirectory := strings.Cut(path, "/")
		path = path[len(component):]
		if isDirectory {
			next, err := w.hold(unix.Openat(dir, component, pinFlags|unix.O_NOFOLLOW|unix.O_DIRECTORY, 0))
			if err == nil {
				dir = next
				continue
			}
		}
		next, status, err := w.pinEntry(dir, component)
		switch kind := status.Mode & unix.S_IFMT; {
		case err != nil:
			return -1, "", err
		case kind == unix.S_IFLNK && (isDirectory || followLast):
			return w.follow(dir, component, next, status.Uid, path)
		case kind != unix.S_IFDIR && isDirectory:
			return -1, "", unix.ENOTDIR
		}
		dir = next
	}
	return dir, "", nil
}

func (c *call) pinEntry(dir int, name string) (fd int, status unix.Statx_t, err error) {
	if fd, err = c.hold(unix.Openat(dir, name, pinFlags|unix.O_NOFOLLOW, 0)); err == nil {
		err = statx(fd, "", &status)
	}
	return fd, status, err
}

// follow takes the symlink of that name in dir. rest is empty or starts with a slash.
func (w *walk) follow(dir int, name string, link int, owner uint32, rest string) (int, string, error) {
	if w.links++; w.links > maxSymlinks {
		return -1, "", unix.ELOOP
	}
	parent, err := w.describe(dir)
	if err != nil {
		return -1, "", err
	}
	path := filepath.Join(parent.path, name)
	w.viaProc = w.viaProc || parent.inProc
	switch id, _ := procEntry(path); {
	case planted(&parent.status, owner) && protectsSymlinks():
		return -1, "", unix.EACCES
	case !parent.inProc:
		w.aliases = append(w.aliases, guard.AliasThrough(path, rest+"/"+w.tail))
	case path == "/proc/self" || path == "/proc/thread-self":
		info, err := w.status()
		if err != nil {
			return -1, "", err
		}
		if name == "thread-self" {
			rest = "/task/" + strconv.Itoa(int(w.thread)) + rest
		}
		return dir, strconv.Itoa(info.Process) + rest, nil
	case id != 0:
		// It leads to a file, not to a name.
		if !w.inside(id) {
			return -1, "", unix.EACCES
		}
		if w.magic = path; rest != "" {
			rest = "." + rest
		}
		fd, err := w.hold(unix.Openat(dir, name, pinFlags, 0))
		return fd, rest, err
	}
	target, err := readLink(link, "")
	return dir, target + rest, err
}

// planted is the kernel's test, under fs.protected_symlinks and its kin, for a stranger's entry in
// a directory such as /tmp. Going by descriptors would slip past it.
func planted(dir *unix.Statx_t, owner uint32) bool {
	const shared = unix.S_ISVTX | unix.S_IWOTH
	return dir.Mode&shared == shared && owner != dir.Uid && int(owner) != os.Geteuid()
}

var protectsSymlinks, protectsFiles = kernelProtects("symlinks"), kernelProtects("regular")

func kernelProtects(what string) func() bool {
	return sync.OnceValue(func() bool {
		setting, _ := os.ReadFile("/proc/sys/fs/protected_" + what)
		return string(setting) != "0\n"
	})
}

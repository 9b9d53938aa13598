package sessiondir

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// watchDelay spares a short command the wait for an inotify instance to close.
	watchDelay = time.Second
	// settleTime lets whatever is deleting the files finish.
	settleTime = 100 * time.Millisecond
)

// A SavedFile is a directory, a symlink or a regular file that ackit put in the directory.
type SavedFile struct {
	name    string
	mode    fs.FileMode
	content []byte // or the link's target
}

// Maintain puts back the saved files whenever something outside deletes them, as
// `rm -rf /tmp/*` does, and then calls restored.
func (d *Directory) Maintain(saved []SavedFile, restored func()) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for wait := watchDelay; sleep(ctx, wait); wait = settleTime {
			if d.restore(saved) != nil {
				continue
			}
			restored()
			if d.awaitDeletion(ctx, saved) != nil {
				return
			}
		}
	}()
	return func() {
		cancel()
		<-stopped
	}
}

func sleep(ctx context.Context, duration time.Duration) (slept bool) {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(duration):
		return true
	}
}

// Save returns what the directory holds. Call it before the command starts.
func (d *Directory) Save() (saved []SavedFile) {
	_ = fs.WalkDir(os.DirFS(d.Path), ".", func(name string, entry fs.DirEntry, err error) error {
		var info fs.FileInfo
		if err == nil {
			info, err = entry.Info()
		}
		if err != nil {
			return nil // it can't be put back, and that is all
		}
		file, path := SavedFile{name: name, mode: info.Mode()}, filepath.Join(d.Path, name)
		switch {
		case file.mode.IsRegular():
			file.content, _ = os.ReadFile(path)
		case file.mode.Type() == fs.ModeSymlink:
			target, _ := os.Readlink(path)
			file.content = []byte(target)
		case !file.mode.IsDir():
			return nil
		}
		saved = append(saved, file)
		return nil
	})
	return saved
}

// restore changes nothing that exists. Beneath a directory that survived it restores only what is
// ackit's: the command may have deleted files of its own $TMPDIR.
func (d *Directory) restore(saved []SavedFile) error {
	if err := Claim(filepath.Dir(d.Path)); err != nil {
		return err
	}
	if os.Mkdir(d.Path, 0o700) == nil {
		relocked, err := lock(d.Path)
		if err != nil {
			return err
		}
		d.lock.Close()
		d.lock = relocked.lock
	}
	root, err := os.OpenRoot(d.Path)
	if err != nil {
		return err
	}
	defer root.Close()
	incomplete := map[string]bool{".": true}
	for _, file := range saved {
		if _, err := root.Lstat(file.name); err == nil || !incomplete[filepath.Dir(file.name)] {
			continue
		}
		switch {
		case file.mode.IsDir():
			incomplete[file.name] = root.Mkdir(file.name, file.mode.Perm()) == nil
		case file.mode.IsRegular():
			_ = root.WriteFile(file.name, file.content, file.mode.Perm())
		default:
			_ = root.Symlink(string(file.content), file.name)
		}
	}
	return nil
}

// awaitDeletion returns nil when an entry of the directory may be missing.
func (d *Directory) awaitDeletion(ctx context.Context, saved []SavedFile) error {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return err
	}
	events := os.NewFile(uintptr(fd), "inotify")
	defer func() { go events.Close() }() // closing takes milliseconds
	if _, err := unix.InotifyAddWatch(fd, d.Path, unix.IN_DELETE|unix.IN_MOVED_FROM|unix.IN_MOVE_SELF); errors.Is(err, unix.ENOENT) {
		return nil
	} else if err != nil {
		return err
	}
	for _, file := range saved {
		if _, err := os.Lstat(filepath.Join(d.Path, file.name)); err != nil && filepath.Dir(file.name) == "." {
			return nil // it went before the watch began
		}
	}
	defer context.AfterFunc(ctx, func() { _ = events.SetReadDeadline(time.Now()) })()
	_, err = events.Read(make([]byte, 4096))
	return err
}

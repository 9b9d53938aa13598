package container

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"ackit/launcher/sessiondir"

	"golang.org/x/sys/unix"
)

// Settle points TMPDIR and HOME at usable directories where the container has none.
func Settle() error {
	// Under a read-only root, /dev/shm is often all that can be written.
	temps := []string{os.TempDir(), "/tmp", "/var/tmp", "/dev/shm"}
	found := slices.IndexFunc(temps, func(dir string) bool { return unix.Access(dir, unix.W_OK|unix.X_OK) == nil })
	if found < 0 {
		return errors.New("no temporary directory can be written to; start the container with --tmpfs /tmp")
	}
	if found > 0 {
		if err := os.Setenv("TMPDIR", temps[found]); err != nil {
			return err
		}
	}
	home := os.Getenv("HOME")
	if entry, err := user.LookupId(strconv.Itoa(os.Getuid())); home == "" && err == nil {
		home = entry.HomeDir
	}
	if !isHome(home) {
		home = filepath.Join(temps[found], fmt.Sprint("ackit-home-", os.Getuid()))
		if err := sessiondir.Claim(home); err != nil {
			return fmt.Errorf("can't make a home directory: %w; set HOME to one", err)
		}
	}
	return os.Setenv("HOME", home)
}

// isHome is true even of a directory that can't be written, since the built-in rules find the
// credentials to guard through HOME. Runtimes give "/" to a user without a passwd entry, and that
// counts only if dot-files were put there.
func isHome(dir string) bool {
	if dir != "/" {
		_, err := os.Stat(dir)
		return filepath.IsAbs(dir) && !errors.Is(err, fs.ErrNotExist)
	}
	entries, _ := os.ReadDir(dir)
	return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		return strings.HasPrefix(entry.Name(), ".") && entry.Name() != ".dockerenv"
	})
}

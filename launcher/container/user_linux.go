package container

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"

	"github.com/moby/sys/user"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// An account is who to run as. One that is not in /etc/passwd has no name and no home.
type account struct {
	uid, gid   int
	groups     []int
	name, home string
}

// Become changes for good to USER[:GROUP], each a name or a number, and sets HOME, USER and LOGNAME.
func Become(spec string) error {
	a, err := lookUp(spec)
	if err != nil {
		return fmt.Errorf("--user %.64q: %w", spec, err)
	}
	if os.Geteuid() != 0 && a.uid == os.Geteuid() && a.gid == os.Getegid() {
		return nil // the runtime has done it
	}
	if os.Getppid() == 1 {
		handOverStreams(a.uid)
	}
	if err := a.assume(); err != nil {
		return fmt.Errorf("can't become %.64q: %w; start the container as root, with CAP_SETUID and CAP_SETGID, or leave out --user", spec, err)
	}
	for variable, value := range map[string]string{"HOME": a.home, "USER": a.name, "LOGNAME": a.name} {
		if value == "" {
			err = errors.Join(err, os.Unsetenv(variable))
		} else {
			err = errors.Join(err, os.Setenv(variable, value))
		}
	}
	return err
}

// assume uses package syscall, whose calls reach every thread.
func (a account) assume() error {
	if err := syscall.Setgroups(a.groups); err != nil {
		return err
	}
	if err := syscall.Setgid(a.gid); err != nil {
		return err
	}
	return syscall.Setuid(a.uid)
}

func lookUp(spec string) (account, error) {
	who, group, hasGroup := strings.Cut(spec, ":")
	if who == "" || hasGroup && group == "" {
		return account{}, errors.New("give a user, such as node, 1000 or 1000:1000")
	}
	number, _ := strconv.Atoi(who) // without an entry, it is the group too, and never root's
	found, err := user.GetExecUserPath(spec, &user.ExecUser{Gid: number}, "/etc/passwd", "/etc/group")
	if err != nil {
		return account{}, fmt.Errorf("no such user or group (%w); add one to the image, or give a number", err)
	}
	a := account{uid: found.Uid, gid: found.Gid, home: found.Home}
	if entry, err := user.LookupUid(a.uid); err == nil {
		a.name = entry.Name
	}
	if a.name != "" && !hasGroup {
		a.groups = append([]int{a.gid}, found.Sgids...)
	}
	return a, nil
}

// handOverStreams does what a runtime does for the container's user, who could otherwise not open
// /dev/stdout. Files are left alone: they may be the host's.
func handOverStreams(uid int) {
	for fd := range 3 {
		var mount unix.Statfs_t
		if term.IsTerminal(fd) || unix.Fstatfs(fd, &mount) == nil && mount.Type == unix.PIPEFS_MAGIC {
			_ = unix.Fchown(fd, uid, -1) // the descriptors themselves work either way
		}
	}
}

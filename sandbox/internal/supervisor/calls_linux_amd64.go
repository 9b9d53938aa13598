package supervisor

import "golang.org/x/sys/unix"

const architecture = unix.AUDIT_ARCH_X86_64

var flagsArgumentOfOpens = map[uint32]int{unix.SYS_OPENAT: 2, unix.SYS_OPEN: 1}

// legacyCalls are the older forms that this architecture has kept.
func legacyCalls() []row {
	return []row{
		trap(unix.SYS_OPEN, func(c *call) error { return c.open(c.name(0), c.int(1), c.mode(2)) }, lacks(1, unix.O_PATH)),
		trap(unix.SYS_CREAT, func(c *call) error { return c.open(c.name(0), unix.O_CREAT|unix.O_WRONLY|unix.O_TRUNC, c.mode(1)) }),
		trap(unix.SYS_ACCESS, func(c *call) error { return c.access(c.name(0), c.int(1)) }, has(1, readOrWrite)),
		trap(unix.SYS_MKDIR, func(c *call) error { return c.mkdir(c.name(0), c.mode(1)) }),
		trap(unix.SYS_MKNOD, func(c *call) error { return c.mknod(c.name(0), c.mode(1)) }),
		trap(unix.SYS_SYMLINK, func(c *call) error { return c.symlink(c.name(0), c.name(1)) }),
		trap(unix.SYS_LINK, func(c *call) error { return c.link(c.name(0), c.name(1), 0) }),
		trap(unix.SYS_UNLINK, func(c *call) error { return c.unlink(c.name(0), 0) }),
		trap(unix.SYS_RMDIR, func(c *call) error { return c.unlink(c.name(0), unix.AT_REMOVEDIR) }),
		trap(unix.SYS_RENAME, func(c *call) error { return c.rename(c.name(0), c.name(1), 0) }),
		trap(unix.SYS_CHMOD, func(c *call) error { return c.chmod(c.name(0), c.mode(1)) }),
		trap(unix.SYS_CHOWN, func(c *call) error { return c.chown(c.name(0), c.int(1), c.int(2)) }),
		trap(unix.SYS_LCHOWN, func(c *call) error { return c.chown(c.name(0).itself(), c.int(1), c.int(2)) }),
		trap(unix.SYS_UTIME, func(c *call) error { return c.setTimes(c.name(0), c.args[1], wholeSeconds) }),
		trap(unix.SYS_UTIMES, func(c *call) error { return c.setTimes(c.name(0), c.args[1], microseconds) }),
		trap(unix.SYS_FUTIMESAT, func(c *call) error { return c.setTimes(c.nameOrDescriptor(0, 1), c.args[2], microseconds) }),

		refuse(unix.SYS_IOPL, unix.EPERM),
		refuse(unix.SYS_IOPERM, unix.EPERM),
		refuse(unix.SYS_USELIB, unix.ENOSYS),
	}
}

var legacyHarmless = []uint32{
	unix.SYS_ALARM, unix.SYS_ARCH_PRCTL, unix.SYS_DUP2, unix.SYS_EPOLL_CREATE, unix.SYS_EPOLL_WAIT,
	unix.SYS_EVENTFD, unix.SYS_FORK, unix.SYS_GETDENTS, unix.SYS_GETPGRP, unix.SYS_GET_THREAD_AREA, unix.SYS_INOTIFY_INIT,
	unix.SYS_LSTAT, unix.SYS_MODIFY_LDT, unix.SYS_PAUSE, unix.SYS_PIPE, unix.SYS_POLL, unix.SYS_READLINK, unix.SYS_SELECT,
	unix.SYS_SET_THREAD_AREA, unix.SYS_SIGNALFD, unix.SYS_STAT, unix.SYS_SYSFS, unix.SYS_TIME, unix.SYS_UPROBE,
	unix.SYS_URETPROBE, unix.SYS_USTAT, unix.SYS_VFORK,
}

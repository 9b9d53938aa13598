package supervisor

import "golang.org/x/sys/unix"

const (
	readOrWrite = unix.R_OK | unix.W_OK

	newNamespaces = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET |
		unix.CLONE_NEWIPC | unix.CLONE_NEWUTS | unix.CLONE_NEWCGROUP

	// These change a file through a descriptor that is open only for reading.
	ioctlSetExtendedFlags = 0x401c5820 // FS_IOC_FSSETXATTR
	ioctlSetVersion       = 0x40087602 // FS_IOC_SETVERSION
	ioctlExt4SetVersion   = 0x40086604
	// These copy, make or remove a whole tree with no other system call.
	ioctlBtrfsSnapshot    = 0x50009401
	ioctlBtrfsSnapshotV2  = 0x50009417
	ioctlBtrfsSubvolume   = 0x5000940e
	ioctlBtrfsSubvolumeV2 = 0x50009418
	ioctlBtrfsDestroy     = 0x5000940f
	ioctlBtrfsDestroyV2   = 0x5000943f
)

// calls lists each system call that is trapped or refused. The first row whose condition holds
// decides; if none does, the call is allowed. A call that is neither here nor among the harmless
// gets ENOSYS, so one that a later kernel adds is shut until it has been read about.
func calls() []row {
	return append(legacyCalls(),
		// An O_PATH descriptor gives no contents, and whatever is done through it is judged then.
		trap(unix.SYS_OPENAT, func(c *call) error { return c.open(c.nameAt(0, 1), c.int(2), c.mode(3)) }, lacks(2, unix.O_PATH)),

		// Entries.
		trap(unix.SYS_MKDIRAT, func(c *call) error { return c.mkdir(c.nameAt(0, 1), c.mode(2)) }),
		trap(unix.SYS_MKNODAT, func(c *call) error { return c.mknod(c.nameAt(0, 1), c.mode(2)) }),
		trap(unix.SYS_SYMLINKAT, func(c *call) error { return c.symlink(c.name(0), c.nameAt(1, 2)) }),
		trap(unix.SYS_LINKAT, func(c *call) error { return c.link(c.nameAt(0, 1), c.nameAt(2, 3), c.int(4)) }),
		trap(unix.SYS_UNLINKAT, func(c *call) error { return c.unlink(c.nameAt(0, 1), c.int(2)) }),
		trap(unix.SYS_RENAMEAT, func(c *call) error { return c.rename(c.nameAt(0, 1), c.nameAt(2, 3), 0) }),
		trap(unix.SYS_RENAMEAT2, func(c *call) error { return c.rename(c.nameAt(0, 1), c.nameAt(2, 3), c.int(4)) }),

		// Size and attributes.
		trap(unix.SYS_TRUNCATE, func(c *call) error { return c.truncate(c.name(0), int64(c.args[1])) }),
		trap(unix.SYS_FCHMOD, func(c *call) error { return c.chmod(c.descriptor(0), c.mode(1)) }),
		trap(unix.SYS_FCHMODAT, func(c *call) error { return c.chmod(c.nameAt(0, 1), c.mode(2)) }),
		trap(unix.SYS_FCHMODAT2, func(c *call) error { return c.chmod(c.nameAt(0, 1).with(c.int(3)), c.mode(2)) }),
		trap(unix.SYS_FCHOWN, func(c *call) error { return c.chown(c.descriptor(0), c.int(1), c.int(2)) }),
		trap(unix.SYS_FCHOWNAT, func(c *call) error { return c.chown(c.nameAt(0, 1).with(c.int(4)), c.int(2), c.int(3)) }),
		trap(unix.SYS_UTIMENSAT, func(c *call) error {
			return c.setTimes(c.nameOrDescriptor(0, 1).with(c.int(3)), c.args[2], nanoseconds)
		}),
		trap(unix.SYS_SETXATTR, func(c *call) error { return c.setAttribute(c.name(0)) }),
		trap(unix.SYS_LSETXATTR, func(c *call) error { return c.setAttribute(c.name(0).itself()) }),
		trap(unix.SYS_FSETXATTR, func(c *call) error { return c.setAttribute(c.descriptor(0)) }),
		trap(unix.SYS_REMOVEXATTR, func(c *call) error { return c.removeAttribute(c.name(0)) }),
		trap(unix.SYS_LREMOVEXATTR, func(c *call) error { return c.removeAttribute(c.name(0).itself()) }),
		trap(unix.SYS_FREMOVEXATTR, func(c *call) error { return c.removeAttribute(c.descriptor(0)) }),

		// Sockets.
		trap(unix.SYS_BIND, (*call).bind),
		trap(unix.SYS_CONNECT, (*call).connect),
		// These make a TCP connection without connect, or send it elsewhere. Programs fall back to plain TCP.
		refuse(unix.SYS_SENDTO, unix.EOPNOTSUPP, has(3, unix.MSG_FASTOPEN)),
		refuse(unix.SYS_SENDMSG, unix.EOPNOTSUPP, has(2, unix.MSG_FASTOPEN)),
		refuse(unix.SYS_SENDMMSG, unix.EOPNOTSUPP, has(3, unix.MSG_FASTOPEN)),
		refuse(unix.SYS_SETSOCKOPT, unix.EOPNOTSUPP, equals(1, unix.SOL_TCP), equals(2, unix.TCP_FASTOPEN_CONNECT)),
		refuse(unix.SYS_SETSOCKOPT, unix.EPERM, equals(1, unix.SOL_IP), equals(2, unix.IP_OPTIONS), differs(4, 0)),
		refuse(unix.SYS_SETSOCKOPT, unix.EPERM, equals(1, unix.SOL_IPV6), equals(2, unix.IPV6_RTHDR)),
		refuse(unix.SYS_SETSOCKOPT, unix.EPERM, equals(1, unix.SOL_IPV6), equals(2, unix.IPV6_2292PKTOPTIONS)),
		refuse(unix.SYS_SOCKET, unix.EPROTONOSUPPORT, equals(2, unix.IPPROTO_MPTCP)),
		refuse(unix.SYS_SOCKET, unix.EPROTONOSUPPORT, equals(2, unix.IPPROTO_SMC)),
		refuse(unix.SYS_SOCKET, unix.EAFNOSUPPORT, equals(0, unix.AF_SMC)),
		refuse(unix.SYS_SOCKETPAIR, unix.EOPNOTSUPP, differs(0, unix.AF_UNIX)),

		// Other processes. The target is in a register, so the kernel may go on with the call.
		trap(unix.SYS_PTRACE, func(c *call) error { return c.inspect(c.int(1)) }, equals(0, unix.PTRACE_ATTACH)),
		trap(unix.SYS_PTRACE, func(c *call) error { return c.inspect(c.int(1)) }, equals(0, unix.PTRACE_SEIZE)),
		trap(unix.SYS_PROCESS_VM_READV, func(c *call) error { return c.inspect(c.int(0)) }),
		trap(unix.SYS_PROCESS_VM_WRITEV, func(c *call) error { return c.inspect(c.int(0)) }),
		refuse(unix.SYS_PERF_EVENT_OPEN, unix.EACCES, has(4, unix.PERF_FLAG_PID_CGROUP)),
		trap(unix.SYS_PERF_EVENT_OPEN, func(c *call) error { return c.inspect(c.int(1)) }, has(1, ^uint32(0))),
		refuse(unix.SYS_PIDFD_GETFD, unix.EPERM),
		// A limit on CPU time would make an outside process dump its memory.
		row{number: unix.SYS_PRLIMIT64, when: []condition{has(0, ^uint32(0))}, serve: (*call).limitOther, errno: unix.EPERM},

		// What supervision would otherwise break, and what it must explain.
		trap(unix.SYS_FACCESSAT, func(c *call) error { return c.access(c.nameAt(0, 1), c.int(2)) }, has(2, readOrWrite)),
		trap(unix.SYS_FACCESSAT2, func(c *call) error {
			return c.access(c.nameAt(0, 1).with(c.int(3)&^unix.AT_EACCESS), c.int(2))
		}, has(2, readOrWrite)),
		trap(unix.SYS_RT_SIGACTION, (*call).restartAfterChildSignal, equals(0, uint32(unix.SIGCHLD))),
		trap(unix.SYS_FLOCK, (*call).awaitLingering, has(1, unix.LOCK_NB)),
		trap(unix.SYS_FCNTL, (*call).awaitLingering, equals(1, unix.F_OFD_SETLK)),
		trap(unix.SYS_PRCTL, (*call).stayReadable, equals(0, unix.PR_SET_DUMPABLE)),
		trap(unix.SYS_PRCTL, (*call).explainSudo, equals(0, unix.PR_GET_NO_NEW_PRIVS)),
		explained(refuse(unix.SYS_CLONE, unix.EPERM, has(0, newNamespaces))),
		explained(refuse(unix.SYS_UNSHARE, unix.EPERM, has(0, newNamespaces|unix.CLONE_NEWTIME))),

		// An inner Landlock domain would not bind what the supervisor opens, and must not seem to.
		trap(unix.SYS_LANDLOCK_CREATE_RULESET, (*call).unavailable),
		trap(unix.SYS_LANDLOCK_ADD_RULE, (*call).unavailable),
		trap(unix.SYS_LANDLOCK_RESTRICT_SELF, (*call).unavailable),
		// With a listener of its own, a process could answer for a dead supervisor.
		refuse(unix.SYS_SECCOMP, unix.EBUSY, has(1, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER)),

		// Their arguments are out of the filter's sight. Programs fall back to older calls.
		refuse(unix.SYS_OPENAT2, unix.ENOSYS),
		refuse(unix.SYS_CLONE3, unix.ENOSYS),
		refuse(unix.SYS_IO_URING_SETUP, unix.ENOSYS),
		refuse(unix.SYS_IO_URING_ENTER, unix.ENOSYS),
		refuse(unix.SYS_IO_URING_REGISTER, unix.ENOSYS),
		refuse(unix.SYS_SETXATTRAT, unix.ENOSYS),
		refuse(unix.SYS_REMOVEXATTRAT, unix.ENOSYS),
		refuse(unix.SYS_FILE_SETATTR, unix.ENOSYS),

		// The kernel's keyrings hold logins.
		refuse(unix.SYS_ADD_KEY, unix.ENOSYS),
		refuse(unix.SYS_REQUEST_KEY, unix.ENOSYS),
		refuse(unix.SYS_KEYCTL, unix.ENOSYS),

		// Other names for a file, or a file without a name.
		refuse(unix.SYS_MOUNT, unix.EPERM),
		refuse(unix.SYS_UMOUNT2, unix.EPERM),
		refuse(unix.SYS_MOUNT_SETATTR, unix.EPERM),
		refuse(unix.SYS_MOVE_MOUNT, unix.EPERM),
		refuse(unix.SYS_OPEN_TREE, unix.EPERM),
		refuse(unix.SYS_OPEN_TREE_ATTR, unix.EPERM),
		refuse(unix.SYS_FSOPEN, unix.EPERM),
		refuse(unix.SYS_FSCONFIG, unix.EPERM),
		refuse(unix.SYS_FSMOUNT, unix.EPERM),
		refuse(unix.SYS_FSPICK, unix.EPERM),
		refuse(unix.SYS_PIVOT_ROOT, unix.EPERM),
		refuse(unix.SYS_CHROOT, unix.EPERM),
		refuse(unix.SYS_SETNS, unix.EPERM),
		refuse(unix.SYS_NAME_TO_HANDLE_AT, unix.EOPNOTSUPP),
		refuse(unix.SYS_OPEN_BY_HANDLE_AT, unix.EPERM),
		refuse(unix.SYS_FANOTIFY_INIT, unix.EPERM),
		refuse(unix.SYS_FANOTIFY_MARK, unix.EPERM),

		// Typing into a terminal, and changing files by ioctl.
		refuse(unix.SYS_IOCTL, unix.EPERM, equals(1, unix.TIOCSTI)),
		refuse(unix.SYS_IOCTL, unix.EPERM, equals(1, unix.TIOCLINUX)),
		refuse(unix.SYS_IOCTL, unix.EOPNOTSUPP, equals(1, unix.FS_IOC_SETFLAGS)),
		refuse(unix.SYS_IOCTL, unix.EOPNOTSUPP, equals(1, unix.FS_IOC_ENABLE_VERITY)),
		refuse(unix.SYS_IOCTL, unix.EOPNOTSUPP, equals(1, unix.FS_IOC_SET_ENCRYPTION_POLICY)),
		refuse(unix.SYS_IOCTL, unix.EOPNOTSUPP, equals(1, ioctlSetExtendedFlags)),
		refuse(unix.SYS_IOCTL, unix.EOPNOTSUPP, equals(1, ioctlSetVersion)),
		refuse(unix.SYS_IOCTL, unix.EOPNOTSUPP, equals(1, ioctlExt4SetVersion)),
		refuse(unix.SYS_IOCTL, unix.EPERM, equals(1, ioctlBtrfsSnapshot)),
		refuse(unix.SYS_IOCTL, unix.EPERM, equals(1, ioctlBtrfsSnapshotV2)),
		refuse(unix.SYS_IOCTL, unix.EPERM, equals(1, ioctlBtrfsSubvolume)),
		refuse(unix.SYS_IOCTL, unix.EPERM, equals(1, ioctlBtrfsSubvolumeV2)),
		refuse(unix.SYS_IOCTL, unix.EPERM, equals(1, ioctlBtrfsDestroy)),
		refuse(unix.SYS_IOCTL, unix.EPERM, equals(1, ioctlBtrfsDestroyV2)),

		// The kernel itself. With userfaultfd, a caller could stall a worker that reads its memory.
		refuse(unix.SYS_USERFAULTFD, unix.EPERM),
		refuse(unix.SYS_BPF, unix.EPERM),
		refuse(unix.SYS_SYSLOG, unix.EPERM),
		refuse(unix.SYS_ACCT, unix.EPERM),
		refuse(unix.SYS_SWAPON, unix.EPERM),
		refuse(unix.SYS_SWAPOFF, unix.EPERM),
		refuse(unix.SYS_QUOTACTL, unix.EPERM),
		refuse(unix.SYS_QUOTACTL_FD, unix.EPERM),
		refuse(unix.SYS_INIT_MODULE, unix.EPERM),
		refuse(unix.SYS_FINIT_MODULE, unix.EPERM),
		refuse(unix.SYS_DELETE_MODULE, unix.EPERM),
		refuse(unix.SYS_KEXEC_LOAD, unix.EPERM),
		refuse(unix.SYS_KEXEC_FILE_LOAD, unix.EPERM),
		refuse(unix.SYS_REBOOT, unix.EPERM),
		refuse(unix.SYS_VHANGUP, unix.EPERM),
	)
}

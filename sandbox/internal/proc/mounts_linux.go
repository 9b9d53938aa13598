package proc

import (
	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"
)

// Mounts returns the mounts in this process's namespace, by id.
func Mounts() map[uint64]mountinfo.Info {
	mounts := map[uint64]mountinfo.Info{}
	table, _ := mountinfo.GetMounts(nil)
	for _, mount := range table {
		mounts[uint64(mount.ID)] = *mount
	}
	return mounts
}

// MountOf returns the id of the mount that holds a path.
func MountOf(path string) uint64 {
	var status unix.Statx_t
	_ = unix.Statx(unix.AT_FDCWD, path, 0, unix.STATX_MNT_ID, &status)
	return status.Mnt_id
}

// FilesystemOf names the type of the filesystem that holds a path.
func FilesystemOf(path string) string { return Mounts()[MountOf(path)].FSType }

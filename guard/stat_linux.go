package guard

import (
	"errors"
	"time"

	"golang.org/x/sys/unix"
)

// searchOnly opens a directory that can be entered, whether or not it can be listed.
const searchOnly = unix.O_PATH

// birthTime is zero for a file on a filesystem that keeps none.
func birthTime(path string) (born time.Time, exists bool) {
	var status unix.Statx_t
	err := unix.Statx(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_BTIME, &status)
	if err == nil && status.Mask&unix.STATX_BTIME != 0 {
		born = time.Unix(status.Btime.Sec, int64(status.Btime.Nsec))
	}
	return born, !errors.Is(err, unix.ENOENT) && !errors.Is(err, unix.ENOTDIR)
}

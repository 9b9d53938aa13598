package guard

import (
	"fmt"
	"os"
	"strings"

	"ackit/guard/fsutil"
)

// verifyPath fails unless the kernel's name for the open file is path. Files under /proc describe
// whoever opens them, so they are never opened for someone else.
func verifyPath(file *os.File, path string) error {
	actual, err := os.Readlink(fmt.Sprintf("/proc/self/fd/%d", file.Fd()))
	switch {
	case err != nil:
		return err
	case Within(actual, "/proc"):
		return fsutil.ErrNotRegular
	case strings.TrimSuffix(actual, " (deleted)") == path || actual == path:
		return nil
	case strings.EqualFold(actual, path) && sameFile(file, path):
		return nil
	}
	return errMoved
}

func sameFile(file *os.File, path string) bool {
	opened, err := file.Stat()
	named, namedErr := os.Lstat(path)
	return err == nil && namedErr == nil && os.SameFile(opened, named) && new(resolver).real(path) == path
}

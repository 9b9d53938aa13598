package files

import (
	"os"

	"golang.org/x/sys/unix"
)

// isMaskedCopy reports whether a session has served its copy in place of the file. No file that
// has a name can be sealed against writing.
func isMaskedCopy(file *os.File) bool {
	seals, err := unix.FcntlInt(file.Fd(), unix.F_GET_SEALS, 0)
	return err == nil && seals&unix.F_SEAL_WRITE != 0
}

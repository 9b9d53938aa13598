//go:build !linux

package guard

import "os"

// verifyPath fails unless path still names the open file. With no sandbox on this system, there is
// no race to win: the agent could open the file itself.
func verifyPath(file *os.File, path string) error {
	opened, err := file.Stat()
	if named, namedErr := os.Lstat(path); err != nil || namedErr != nil || !os.SameFile(opened, named) {
		return errMoved
	}
	return nil
}

func bindMirrors(...string) []Mirror { return nil }

func remoteMounts(string) []string { return nil }

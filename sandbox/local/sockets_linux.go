package local

import (
	"iter"
	"os"
	"strconv"
	"strings"
)

// Sockets yields the process id and the inode of each open socket that this process may see.
func Sockets() iter.Seq2[int, uint64] {
	return func(yield func(int, uint64) bool) {
		for _, process := range names("/proc") {
			pid, err := strconv.Atoi(process)
			if err != nil {
				continue
			}
			dir := "/proc/" + process + "/fd/"
			for _, fd := range names(dir) {
				target, _ := os.Readlink(dir + fd)
				number, isSocket := strings.CutPrefix(target, "socket:[")
				inode, _ := strconv.ParseUint(strings.TrimSuffix(number, "]"), 10, 64)
				if isSocket && !yield(pid, inode) {
					return
				}
			}
		}
	}
}

func names(path string) []string {
	dir, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(0)
	return names
}

package git

import (
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"ackit/guard/fsutil"
)

// matches reports whether the file at path holds what the entry has staged. Like git, it trusts a
// size and a time that are as the index recorded them, unless the file is as new as the index. It
// applies no filter, so a converted file that was touched counts as changed.
func (e Entry) matches(path string, format ObjectFormat, index fs.FileInfo) bool {
	info, err := os.Lstat(path)
	if err != nil {
		return false
	}
	modified := info.ModTime()
	stat := e.Stat
	if stat.Size == uint32(info.Size()) && stat.MtimeSec == uint32(modified.Unix()) && stat.MtimeNsec == uint32(modified.Nanosecond()) &&
		modified.Before(index.ModTime()) {
		return true
	}
	var content io.Reader
	if info.Mode()&fs.ModeSymlink != 0 {
		target, _ := os.Readlink(path)
		content = strings.NewReader(target)
	} else {
		file, err := fsutil.OpenRegular(path, syscall.O_NOFOLLOW)
		if err != nil {
			return false
		}
		defer file.Close()
		content = file
	}
	id := format.New()
	fmt.Fprintf(id, "blob %d\x00", info.Size())
	_, err = io.Copy(id, content)
	return err == nil && hex.EncodeToString(id.Sum(nil)) == e.ID
}

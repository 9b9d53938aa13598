package callout

import (
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"
)

// ProcPath is a path that leads to exactly this file, for as long as it is open.
func ProcPath(file *os.File) string { return "/proc/self/fd/" + strconv.Itoa(int(file.Fd())) }

// Open opens the entry's file for reading, if it is a regular one.
func (e Entry) Open() (*os.File, error) {
	if e.File == nil {
		return nil, &fs.PathError{Op: "open", Path: e.Path, Err: unix.ENOENT}
	}
	info, err := e.File.Stat()
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, &fs.PathError{Op: "open", Path: e.Path, Err: unix.EINVAL}
	}
	return os.Open(ProcPath(e.File))
}

// At is a path to the entry's name in its pinned directory. It needs Dir.
func (e Entry) At() string { return ProcPath(e.Dir) + "/" + filepath.Base(e.Path) }

// MemoryFile returns a read-only file with that content, which nobody can change.
func MemoryFile(content []byte) (*os.File, error) {
	fd, err := unix.MemfdCreate("ackit", unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING)
	if err != nil {
		return nil, err
	}
	memory := os.NewFile(uintptr(fd), "memfd")
	defer memory.Close()
	if _, err := memory.Write(content); err != nil {
		return nil, err
	}
	if err := memory.Chmod(0o644); err != nil {
		return nil, err
	}
	const seals = unix.F_SEAL_SEAL | unix.F_SEAL_WRITE | unix.F_SEAL_GROW | unix.F_SEAL_SHRINK
	if _, err := unix.FcntlInt(uintptr(fd), unix.F_ADD_SEALS, seals); err != nil {
		return nil, err
	}
	return os.Open(ProcPath(memory))
}

// Content answers an open with a file that holds those bytes.
func Content(content []byte) Answer {
	file, err := MemoryFile(content)
	if err != nil {
		return Refusal(unix.EIO, "can't serve the file: "+err.Error())
	}
	return Answer{Verdict: Serve, File: file}
}

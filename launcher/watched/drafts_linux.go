package watched

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"ackit/guard/fsutil"
	"ackit/sandbox/callout"
)

// A program that writes a settings file in place gets a draft: a private copy that is judged when
// the program closes it, and only then written to the real file.

// maxDrafts bounds the descriptors that a session can make the launcher hold.
const maxDrafts = 64

type draft struct {
	*settingsFile
	copy, real *os.File
	// dir is the directory of a file that the open created.
	dir *os.File
	// original is the real file's mode at the open.
	original fs.FileMode
	// stale is set once a later draft of the file has been committed.
	stale bool
}

type drafts struct {
	inotify *os.File
	fd      int            // inotify's
	open    map[int]*draft // by watch descriptor, which grows with each
}

func (d *draft) close() {
	for _, file := range []*os.File{d.copy, d.real, d.dir} {
		file.Close()
	}
}

// openDraft answers an open for writing.
func (s *Settings) openDraft(call *callout.Call, file *settingsFile) (answer callout.Answer, err error) {
	if call.File != nil && (call.Op == callout.Create && call.Flags&unix.O_EXCL != 0 || !isRegular(call.Entry)) {
		return answer, nil // it fails, or holds no content
	}
	if len(s.drafts.open) >= maxDrafts {
		return answer, unix.EMFILE
	}
	if err := s.startWatching(); err != nil {
		return answer, err
	}
	d := &draft{settingsFile: file}
	defer func() {
		if err != nil {
			d.close()
		}
	}()
	var content []byte
	if call.File != nil && call.Flags&unix.O_TRUNC == 0 {
		if content, err = s.contentOf(call.Entry); err != nil {
			return answer, err
		}
	}
	if err := d.openReal(call); errors.Is(err, fs.ErrExist) && call.Flags&unix.O_EXCL == 0 {
		return answer, unix.EAGAIN // another process has just made it
	} else if err != nil {
		return answer, err
	}
	if d.copy, err = privateFile(s.TempDir, content, d.original); err != nil {
		return answer, err
	}
	watch, err := unix.InotifyAddWatch(s.drafts.fd, callout.ProcPath(d.copy), unix.IN_CLOSE_WRITE)
	if err != nil {
		return answer, err
	}
	if call.Flags&unix.O_ACCMODE == unix.O_RDONLY {
		call.Flags |= unix.O_RDWR // or its close would go unnoticed
	}
	if answer, err = serve(d.copy, call.Flags); err == nil {
		s.drafts.open[watch] = d
	}
	return answer, err
}

func (d *draft) openReal(call *callout.Call) (err error) {
	if call.File != nil {
		d.real, err = os.OpenFile(callout.ProcPath(call.File), os.O_WRONLY, 0)
	} else if d.dir, err = os.OpenFile(callout.ProcPath(call.Dir), unix.O_PATH, 0); err == nil {
		d.real, err = os.OpenFile(call.At(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, fs.FileMode(call.Mode).Perm())
	}
	if err != nil {
		return err
	}
	info, err := d.real.Stat()
	if err == nil {
		d.original = info.Mode().Perm() | 0o600
	}
	return err
}

// privateFile returns a file that has no name.
func privateFile(dir string, content []byte, mode fs.FileMode) (*os.File, error) {
	file, err := os.CreateTemp(dir, ".draft-")
	if err != nil {
		return nil, err
	}
	err = os.Remove(file.Name())
	_, writeErr := file.Write(content)
	if err := errors.Join(err, writeErr, file.Chmod(mode)); err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

// serve answers an open with that file.
func serve(file *os.File, flags int) (callout.Answer, error) {
	opened, err := os.OpenFile(callout.ProcPath(file), flags&(unix.O_ACCMODE|unix.O_APPEND|unix.O_TRUNC), 0)
	return callout.Answer{Verdict: callout.Serve, File: opened}, err
}

func (s *Settings) startWatching() error {
	if s.drafts.inotify != nil {
		return nil
	}
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return fmt.Errorf("inotify: %v; raise fs.inotify.max_user_instances", err) //nolint:errorlint // the errno would mislead the caller
	}
	s.drafts = drafts{os.NewFile(uintptr(fd), "inotify"), fd, map[int]*draft{}}
	events, err := s.drafts.inotify.SyscallConn()
	if err != nil {
		return err
	}
	go func() {
		_ = events.Read(func(uintptr) (done bool) { // until Close
			s.mutex.Lock()
			defer s.mutex.Unlock()
			s.commitClosed()
			return false
		})
	}()
	return nil
}

// commitClosed commits the drafts that their writers have closed. It needs the mutex.
func (s *Settings) commitClosed() {
	var event [unix.SizeofInotifyEvent]byte // a watch on a file reports no name
	for s.drafts.open != nil {
		if n, _ := unix.Read(s.drafts.fd, event[:]); n != len(event) {
			return
		}
		s.commit(int(int32(binary.NativeEndian.Uint32(event[:]))))
	}
}

func (s *Settings) commit(watch int) {
	d := s.drafts.open[watch]
	if d == nil {
		return
	}
	delete(s.drafts.open, watch)
	_, _ = unix.InotifyRmWatch(s.drafts.fd, uint32(watch))
	defer d.close()
	if d.stale {
		return
	}
	for other, earlier := range s.drafts.open {
		earlier.stale = earlier.stale || other < watch && earlier.path == d.path
	}
	err := s.write(d)
	if err == nil {
		return
	}
	if d.dir != nil {
		_ = unix.Unlinkat(int(d.dir.Fd()), filepath.Base(d.path), 0) // an empty file might not parse
	}
	if _, ok := errors.AsType[refusal](err); !ok {
		err = s.refuse(d.settingsFile, err.Error())
	}
	s.Refused(err.Error(), true)
}

func (s *Settings) write(d *draft) error {
	content, err := contentOfDraft(d)
	if err != nil {
		return err
	}
	if err := s.judge(d.settingsFile, content); err != nil {
		return err
	}
	// Without the truncation, a reader could get the new start with the old end.
	if err := d.real.Truncate(0); err != nil {
		return err
	}
	if _, err := d.real.Write(content); err != nil {
		return err
	}
	info, err := d.copy.Stat()
	if err != nil {
		return err
	}
	_ = os.Chtimes(callout.ProcPath(d.real), time.Time{}, info.ModTime()) // only its owner can
	if info.Mode().Perm() != d.original {
		return d.real.Chmod(info.Mode().Perm())
	}
	return nil
}

func contentOfDraft(d *draft) ([]byte, error) {
	return fsutil.ReadAll(io.NewSectionReader(d.copy, 0, maxFileBytes+1), maxFileBytes)
}

// latestDraft returns the newest open draft of a file, or nil.
func (s *Settings) latestDraft(path string) *draft {
	for _, watch := range slices.Backward(slices.Sorted(maps.Keys(s.drafts.open))) {
		if d := s.drafts.open[watch]; d.path == path && !d.stale {
			return d
		}
	}
	return nil
}

// readDraft shows a reader what has been written so far, as the real file would.
func (s *Settings) readDraft(call *callout.Call) callout.Answer {
	d := s.latestDraft(call.Path)
	if d == nil {
		return callout.Answer{}
	}
	answer, err := serve(d.copy, unix.O_RDONLY)
	if err != nil {
		return failure(err)
	}
	return answer
}

// contentOf returns what the session sees in a file.
func (s *Settings) contentOf(entry callout.Entry) ([]byte, error) {
	if d := s.latestDraft(entry.Path); d != nil {
		return contentOfDraft(d)
	}
	return readEntry(entry)
}

func readEntry(entry callout.Entry) ([]byte, error) {
	file, err := entry.Open()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return fsutil.ReadAll(file, maxFileBytes)
}

// Close commits the drafts that are left when the session has ended.
func (s *Settings) Close() {
	s.mutex.Lock()
	inotify := s.drafts.inotify
	for _, watch := range slices.Sorted(maps.Keys(s.drafts.open)) {
		s.commit(watch)
	}
	s.drafts = drafts{}
	s.mutex.Unlock()
	inotify.Close()
}

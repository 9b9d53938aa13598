package watched

import (
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"ackit/sandbox/callout"
)

// Scripts is the call-out handler for [integrations.Host.SessionScripts]. What the session writes
// to a file there goes to a private copy, which only the session reads. The real file stays as it
// was, or empty.
type Scripts struct {
	// Dirs are free of symlinks.
	Dirs []string
	// TempDir holds the copies.
	TempDir string

	mutex  sync.Mutex
	copies map[string]*os.File // by the real file's path
}

// Watches covers every way to give a file there new content.
func (s *Scripts) Watches() (watches []callout.Watch) {
	const ops = callout.Read | callout.Write | callout.Create | callout.Truncate | callout.Unlink | callout.Rename | callout.Link | callout.Symlink | callout.Mknod
	for _, dir := range s.Dirs {
		watches = append(watches, callout.Watch{Ops: ops, Path: dir, Allowed: true})
	}
	return watches
}

// maxCopies bounds the descriptors that a session can make the launcher hold.
const maxCopies = 512

// Handle answers one call.
func (s *Scripts) Handle(call *callout.Call) callout.Answer {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	private := s.copies[call.Path]
	switch call.Op {
	case callout.Read:
		if private == nil {
			return callout.Answer{}
		}
	case callout.Write, callout.Create:
		if call.Op == callout.Create && call.File != nil && call.Flags&unix.O_EXCL != 0 {
			return callout.Refusal(unix.EEXIST, "")
		}
	case callout.Unlink:
		private.Close()
		delete(s.copies, call.Path)
		return callout.Answer{}
	case callout.Rename:
		return callout.Refusal(unix.EXDEV, "") // programs then copy
	default:
		return callout.Refusal(unix.EPERM, "")
	}
	var err error
	if private == nil {
		if private, err = s.makeCopy(call); err != nil {
			return failure(err)
		}
	}
	answer, err := serve(private, call.Flags)
	if err != nil {
		return failure(err)
	}
	return answer
}

func (s *Scripts) makeCopy(call *callout.Call) (*os.File, error) {
	if len(s.copies) >= maxCopies {
		return nil, unix.ENOSPC
	}
	var content []byte
	var err error
	if call.File == nil {
		// The agent lists the directory, and tests that the file is there.
		err = unix.Mknod(call.At(), unix.S_IFREG|call.Mode&0o777, 0)
	} else {
		content, err = readEntry(call.Entry)
	}
	if err != nil {
		return nil, err
	}
	private, err := privateFile(s.TempDir, content, 0o600)
	if err != nil {
		return nil, err
	}
	if s.copies == nil {
		s.copies = map[string]*os.File{}
	}
	s.copies[call.Path] = private
	return private, nil
}

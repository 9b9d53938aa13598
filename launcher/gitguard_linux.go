package launcher

import (
	"os"

	"ackit/guard/fsutil"
	"ackit/launcher/gitguard"
	"ackit/launcher/sessiondir"
)

// guardGit adds the handler for git's configuration, hooks and worktrees. The returned function
// comes after the session's end.
func (s *session) guardGit() (finish func()) {
	handler := gitguard.New(gitguard.Options{
		Policy: s.policy, Warn: s.logAndWarn, Refresh: s.sandboxes.refreshWatches, BeforeChange: s.recording.Before, Getenv: os.Getenv,
	})
	s.handlers = append(s.handlers, handler)
	if s.git != nil {
		s.git.SetNext(handler)
	}
	return handler.Close
}

// removeDirectory removes the session's directory, and names the work in it that must stay.
func removeDirectory(directory *sessiondir.Directory, print func(string)) {
	directory.Remove()
	for _, checkout := range directory.Kept {
		print("kept " + fsutil.Printable(checkout) + ", a checkout in a session's $TMPDIR that holds work. " +
			"Move it to safety (`git worktree move` for a worktree), since the system may clean that directory, or delete it")
	}
}

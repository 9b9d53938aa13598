package launcher

import (
	"os"

	"ackit/guard"
	"ackit/integrations/hosts"
	"ackit/launcher/gitview"
	"ackit/sandbox"
)

// serveGit adds the handler that lets git work across protected files. It comes first, because it
// must see each of git's changes to undo them. The returned function comes after the session's end.
func (s *session) serveGit() (finish func()) {
	if s.plan.Mode == sandbox.Landlock {
		return s.warnOfTracked()
	}
	s.git = gitview.New(gitview.Options{
		Policy: s.policy, Mode: s.plan.Mode, Environ: func() []string { return s.tasks.Environ }, Start: s.start,
		RefreshWatches: s.sandboxes.refreshWatches,
		StateDir:       guard.StateDir(os.Environ()), Log: s.logText, BeforeChange: s.recording.Before, ProgramChange: hosts.ControlFileChange,
	})
	s.handlers = append(s.handlers, s.git)
	return s.git.Close
}

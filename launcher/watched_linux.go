package launcher

import (
	"os"

	"ackit/guard"
	"ackit/integrations/hosts"
	"ackit/launcher/control"
	"ackit/launcher/watched"
)

// watchSettings keeps the agents from gaining new programs to run. Call finish once the session
// has ended: it reports the changes that could not be judged when they were made.
func (s *session) watchSettings() (finish func()) {
	settings := &watched.Settings{
		Policy: s.policy, BeforeChange: s.recording.Before, Dotenv: hosts.DotenvVariables(os.Environ(), s.hosts), TempDir: s.directory.Temp(),
		Refused: func(note string, late bool) {
			if late {
				s.refusals.keepNote(control.Note{Text: "ackit: " + note})
			}
			if s.refusals.addOther("ackit: " + note) {
				s.logAndWarn(note)
			}
		},
	}
	scripts := &watched.Scripts{TempDir: s.directory.Temp()}
	isUsersEdit := false
	for _, l := range s.hosts {
		isUsersEdit = isUsersEdit || l.EditsSettings
		for _, dir := range l.Host.SessionScripts {
			if dir := l.Host.Locate(dir, l.Env); dir != "" {
				scripts.Dirs = append(scripts.Dirs, s.policy().Check(guard.Read, dir).Path)
			}
		}
	}
	s.handlers = append(s.handlers, scripts)
	if !isUsersEdit {
		s.handlers = append(s.handlers, settings)
	}
	before := watched.Take(s.policy())
	return func() {
		settings.Close()
		if isUsersEdit {
			return
		}
		for _, path := range before.ChangedIn(watched.Take(s.policy())) {
			s.logAndWarn("the hooks or commands in " + s.policy().Display(path) + " changed during this session; look them over before you start the agent outside ackit")
		}
	}
}

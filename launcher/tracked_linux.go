package launcher

import "ackit/launcher/tracked"

// warnOfTracked says what git gives away in landlock mode, where nothing serves it a view or judges
// its configuration. The returned function comes after the session's end.
func (s *session) warnOfTracked() (finish func()) {
	if !s.options.Quiet {
		if warning := tracked.Warning(s.policy()); warning != "" {
			s.say(warning)
		}
	}
	return func() {
		if warning := tracked.NestedWarning(s.policy()); warning != "" {
			s.logAndWarn(warning)
		}
	}
}

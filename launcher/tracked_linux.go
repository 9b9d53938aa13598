package launcher

import (
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"ackit/launcher/tracked"
)

// warnOfTracked is for landlock mode. It reads git's index. A person waits for an ordinary one, and a script only for a tiny
// one. Otherwise they hear at exit, if the command ran for long enough.
func (s *session) warnOfTracked() (stop func()) {
	warn := func() {
		if warning := tracked.Warning(s.policy()); warning != "" {
			s.say(warning)
		}
	}
	switch size := tracked.IndexBytes(s.policy()); {
	case s.options.Quiet:
	case size <= tracked.TinyIndex || size <= tracked.OrdinaryIndex && term.IsTerminal(unix.Stderr):
		warn()
	default:
		later := time.AfterFunc(100*time.Millisecond, warn)
		return func() { later.Stop() }
	}
	return func() {}
}

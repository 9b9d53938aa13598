package launcher

import (
	"os"

	"ackit/launcher/masks"
	"ackit/sandbox"
)

// serveMasks adds the handler for masked files. The returned function comes after the session's end.
func (s *session) serveMasks() (finish func()) {
	examples, err := masks.OpenExamples(os.Environ(), s.policy(), s.plan.Mode != sandbox.Landlock)
	if err != nil {
		s.logText("can't record this session's changes to templates such as .env.example: " + err.Error())
	}
	s.handlers = append(s.handlers, &masks.Handler{Policy: s.policy, Examples: examples})
	return func() { _ = examples.Close() } // the next launch notices that the session has ended
}

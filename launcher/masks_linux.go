package launcher

import (
	"os"

	"ackit/guard"
	"ackit/launcher/masks"
	"ackit/sandbox"
)

// serveMasks adds the handler for masked files. Call finish once the session has ended.
func (s *session) serveMasks() (finish func()) {
	handler, finish := newMaskHandler(s.policy, s.plan.Mode, s.logText)
	s.handlers = append(s.handlers, handler)
	return finish
}

func newMaskHandler(policy func() *guard.Policy, mode sandbox.Mode, log func(string)) (handler *masks.Handler, finish func()) {
	examples, err := masks.OpenExamples(os.Environ(), policy(), mode != sandbox.Landlock)
	if err != nil {
		log("can't record changes to templates such as .env.example: " + err.Error())
	}
	return &masks.Handler{Policy: policy, Examples: examples}, func() {
		_ = examples.Close() // the next launch notices that the session has ended
	}
}

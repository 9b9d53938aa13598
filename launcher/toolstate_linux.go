package launcher

import (
	"os"

	"ackit/launcher/task"
	"ackit/launcher/toolstate"
)

// redirectToolState gives everyday programs private places for what they may not keep in the usual ones.
func (s *session) redirectToolState() {
	policy := s.policy()
	s.setVariables(toolstate.Stores(policy, os.Environ()))
	s.setVariables(toolstate.Private(policy, os.Environ(), s.directory.Temp()))
	s.handlers = append(s.handlers, toolstate.SSH{Policy: s.policy, Configs: toolstate.SSHConfigs(policy)})
}

// setVariables takes entries of the form NAME=value.
func (s *session) setVariables(variables []string) {
	s.environ = task.WithVariables(s.environ, variables...)
}

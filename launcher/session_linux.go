package launcher

import (
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"ackit/guard"
	"ackit/integrations"
	"ackit/launcher/changes"
	"ackit/launcher/config"
	"ackit/launcher/eventlog"
	"ackit/launcher/gitview"
	"ackit/launcher/hooks"
	"ackit/launcher/login"
	"ackit/launcher/network"
	"ackit/launcher/sessiondir"
	"ackit/launcher/task"
	lifecycle "ackit/lifecycle/session"
	"ackit/sandbox"
	"ackit/sandbox/callout"
)

// A session is the launcher's state for one launch. [Run] fills it in, from top to bottom.
type session struct {
	options   Options
	directory *sessiondir.Directory
	current   atomic.Pointer[guard.Policy]
	plan      *sandbox.Plan

	command []string
	environ []string // the command's
	// hosts are the agent that the command starts, if any, and then those named with --agent.
	hosts []*integrations.Launch

	lifecycle *lifecycle.Manager
	tasks     *task.Runner
	recording *changes.Recording // nil if changes are not recorded
	git       *gitview.View      // nil in landlock mode
	// handlers answer the call-outs of the session's sandboxes, in this order.
	handlers  []callout.Handler
	sandboxes sandboxes
	router    *network.Router
	vault     *login.Vault
	sandbox   *sandbox.Session // nil until the command has started

	user       userChannel
	hookMemory hooks.Memory
	refusals   refusals
	messages   messages
	logFile    eventlog.Log
	logFailed  sync.Once
}

func newSession(options Options, config *config.Config, directory *sessiondir.Directory) *session {
	s := &session{
		options: options, directory: directory, hosts: config.Hosts,
		command: slices.Clone(options.Config.Command), environ: config.Policy.FilterEnv(os.Environ()),
		logFile: eventlog.For(os.Environ(), config.Policy.Workspace),
	}
	s.current.Store(config.Policy)
	return s
}

// policy returns the policy in force.
func (s *session) policy() *guard.Policy { return s.current.Load() }

// setenv sets a variable of the command's environment.
func (s *session) setenv(name, value string) {
	s.environ = slices.DeleteFunc(s.environ, func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
	s.environ = append(s.environ, name+"="+value)
}

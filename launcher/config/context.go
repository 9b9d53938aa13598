package config

import (
	"os"

	"ackit/guard"
	"ackit/integrations/hosts"
	"ackit/launcher/eventlog"
	"ackit/lifecycle"
	"ackit/lifecycle/session"
)

// Lifecycle returns the manager of context blocks for one command or hook outside a session. Its
// events and warnings go to the workspace's log, and the warnings to warn too.
func Lifecycle(policy *guard.Policy, warn func(text string)) *session.Manager {
	log := eventlog.For(os.Environ(), policy.Workspace)
	return session.New(session.Options{
		OutputLabels: hosts.OutputLabels(),
		Policy:       func() *guard.Policy { return policy }, Environ: os.Environ(),
		Sources: session.ReadSources(policy, hosts.InstructionFiles()),
		Log:     func(event lifecycle.Event) { log.Add(eventlog.LifecycleEntry(event)) },
		Warn: func(text string) {
			log.Add(eventlog.NoticeEntry(text))
			warn(text)
		},
	})
}

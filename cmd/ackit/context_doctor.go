package main

import (
	"os"

	"ackit/guard"
	"ackit/guard/fsutil"
	"ackit/launcher/eventlog"
	"ackit/lifecycle/session"
)

// examineContext reports on the trusted sources and the stored sessions.
func (r *doctorReport) examineContext(policy *guard.Policy) {
	degraded := func(problem string) { r.add("context", healthDegraded, "%s", problem) }
	k := session.New(session.Options{Policy: policy, Environ: os.Environ(), Log: func(eventlog.Entry) {}, Warn: degraded})
	for _, problem := range k.Sources.Problems() {
		degraded(problem)
	}
	if _, err := k.Store.Sessions(); err != nil {
		degraded(fsutil.Printable(err.Error()))
	}
	if blocks := len(k.Sources.Blocks); blocks > 0 {
		r.add("context", healthOK, "blocks declared: %d", blocks)
	}
}

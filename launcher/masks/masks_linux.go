package masks

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"ackit/guard"
	"ackit/sandbox/callout"
)

// A Handler answers each read of a masked file with its masked copy. It makes the copy afresh, so
// that it follows the real file.
type Handler struct {
	Policy   func() *guard.Policy
	Examples *Examples
}

// Watches implements [callout.Handler].
func (h *Handler) Watches() []callout.Watch {
	const writes = callout.Write | callout.Create | callout.Link | callout.Rename | callout.Truncate
	watches := []callout.Watch{{Ops: callout.Read, Refused: true, Effect: guard.Mask}}
	for _, suffix := range exampleSuffixes {
		watches = append(watches, callout.Watch{Ops: writes, Allowed: true, Path: h.Policy().Workspace, Name: "*" + suffix})
	}
	return watches
}

// Handle implements [callout.Handler].
func (h *Handler) Handle(call *callout.Call) callout.Answer {
	if call.Op == callout.Read {
		return h.serve(call)
	}
	for _, path := range []string{call.Path, call.From.Path} {
		if !slices.Contains(exampleSuffixes, filepath.Ext(path)) {
			continue
		}
		if err := h.Examples.BeforeChange(h.Policy(), path); err != nil {
			return callout.Refusal(syscall.EIO, "can't record the change to a template of a masked file: "+err.Error())
		}
	}
	return callout.Answer{}
}

func (h *Handler) serve(call *callout.Call) callout.Answer {
	// Git would take the copy for an edit, and commit it over the real file.
	if call.Program == "git" || strings.HasPrefix(call.Program, "git-") {
		return callout.Answer{}
	}
	file, err := call.Open()
	if err != nil {
		return callout.Answer{}
	}
	defer file.Close()
	policy := h.Policy()
	masked, err := policy.MaskedCopy(call.Decision, file, h.Examples.For(policy, call.Path)...)
	if refusal, ok := errors.AsType[*guard.Refusal](err); ok {
		return callout.Refusal(syscall.EACCES, strings.TrimPrefix(refusal.Error(), "ackit: "))
	}
	// GNU cp and install compare the open file's inode with the path's, and would fail with "replaced
	// while being copied".
	if call.Program == "cp" || call.Program == "install" {
		return callout.Refusal(syscall.EACCES, policy.Display(call.Path)+" is masked, so "+call.Program+" can't copy it. "+
			"`cat FILE >COPY` and `tar` copy it with its secrets replaced.")
	}
	return callout.Content(masked)
}

package supervisor

import (
	"cmp"
	"errors"

	"golang.org/x/sys/unix"

	"ackit/guard"
	"ackit/sandbox/callout"
)

// decide asks the policy. Who the caller is takes time to find out, and matters only for a file
// that an agent's own process may rewrite.
func (c *call) decide(request guard.Request) guard.Decision {
	decision := c.Policy.Decide(request)
	if request.Agent = c.agentIfWatched(decision); request.Agent != "" {
		return c.Policy.Decide(request)
	}
	return decision
}

func (c *call) agentIfWatched(decision guard.Decision) string {
	if !decision.Allowed && decision.Rule.Effect == guard.Watched {
		return c.agentName()
	}
	return ""
}

// commit comes between the last look at the caller and a change. Had the caller gone, its thread
// id could have been another process's by the time that its arguments were read.
func (c *call) commit() error {
	if c.changed = c.listener.waiting(c.id); !c.changed {
		return unix.ESRCH
	}
	return nil
}

// allowChange commits to a change, or refuses it. through is the file or directory that the change
// needs write permission on: what would fail anyway is not blamed on the policy.
func (c *call) allowChange(decision guard.Decision, through *file) error {
	if decision.Allowed {
		return c.commit()
	}
	if through != nil && decision.Rule.Origin == guard.BuiltIn {
		if err := unix.Faccessat2(unix.AT_FDCWD, through.link(), unix.W_OK, unix.AT_EACCESS); errors.Is(err, unix.EACCES) || errors.Is(err, unix.EROFS) {
			return err
		}
	}
	return c.refuse(decision)
}

// allowNew judges an entry about to be made. That it exists is the first answer, as `mkdir -p` needs.
func (c *call) allowNew(e *entry, kind guard.Kind, what callout.Call, source *file) error {
	if err := c.lockEntries(false, e); err != nil {
		return err
	}
	decision := c.decide(e.request(kind))
	if !e.isDots() {
		what.Decision = decision
		if err := c.consult(what, subject{entry: e}, subject{file: source}); err != nil {
			return err
		}
	}
	born := source.birth() // before the look: another caller may make the file just after it
	if !decision.Allowed || e.isDots() || decision.Rule.ID == guard.SharedTempRule {
		if _, err := e.occupant(); !errors.Is(err, unix.ENOENT) {
			return cmp.Or[error](err, unix.EEXIST)
		}
	}
	if err := c.allowChange(decision, e.dir); err != nil {
		return err
	}
	c.Policy.RecordCreation(decision, born)
	return nil
}

// decideOnNode judges a change to a file as such: its attributes, its name or its existence. Root
// owns /dev/null and /tmp, and may write to them, but that is all.
func (c *call) decideOnNode(f *file) guard.Decision {
	decision := c.decide(f.request(guard.Write))
	isShared := f.is(unix.S_IFDIR) && decision.Rule.Effect == guard.Scratch && decision.Rule.Path == f.path &&
		(f.status.Mode&unix.S_ISVTX != 0 || guard.Within(f.path, "/dev"))
	if decision.Allowed && (isShared || f.is(unix.S_IFBLK) || f.is(unix.S_IFCHR) && !c.terminals.owns(f)) {
		return because(guard.Write, f.path, "the whole system depends on it")
	}
	return decision
}

// because is a refusal that no rule of the policy can lift.
func because(op guard.Op, path, why string) guard.Decision {
	return guard.Decision{Op: op, Path: path, Rule: guard.Rule{Effect: guard.Unjudged, Origin: guard.BuiltIn, Why: why}}
}

func (c *call) refuseBecause(op guard.Op, path, why string) error {
	return c.refuse(because(op, path, why))
}

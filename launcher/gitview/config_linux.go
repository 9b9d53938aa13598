package gitview

import (
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"ackit/guard/git"
	"ackit/sandbox/callout"
)

// readConfig answers the first thing that every git command reads. It refuses the commands that
// can't work with a view, and adds a few settings to what the others are told.
func (q *request) readConfig() callout.Answer {
	r, p := q.to.repo, q.process
	r.mutex.Lock()
	hidesAny := r.hides() && len(r.visibility.hidden) > 0
	r.mutex.Unlock()
	hidesHistory := r.hidesHistory.Load()
	if !hidesAny || p.is("config", "var") || p.holdsConfig.Load() {
		return callout.Answer{}
	}
	if p.repacks() || hidesHistory && p.is("bundle") && slices.Contains(p.args, "create") {
		return callout.Refusal(unix.EPERM, "`git "+p.subcommand+"` needs content that is hidden from this session. Nothing was changed. Ask the user to run it outside.")
	}
	added := "[gc]\nauto = 0\n[maintenance]\nauto = false\n"
	var note string
	if hidesHistory {
		added += "[rerere]\nenabled = false\n"
		switch {
		case p.is("fetch"):
			p.prepared.Do(func() { note = q.fetchFirst() })
		case p.is("push"):
			p.prepared.Do(func() { p.settings, note = q.pushSettings() })
			added += p.settings
		case p.is(remoteHelper):
			added += r.view.main.remoteHelperAlias()
		case p.is("archive", "format-patch", "fast-export"):
			note = "guarded files come out of `git " + p.subcommand + "` as stand-ins. For the real ones, ask the user to run it outside."
		}
	}
	if p.is("fsck") {
		note = "this session sees stand-ins for guarded content, which `git fsck` reports as mismatches. Nothing is damaged; do not repair it."
	}
	content, err := readEntry(q.Entry, git.MaxConfigBytes)
	if err != nil {
		return callout.Answer{}
	}
	answer := callout.Content(slices.Concat(content, []byte("\n\n"+added)))
	answer.Note = note
	return answer
}

func (p *process) repacks() bool {
	return !p.has("--auto", "-n", "--dry-run", "-h") &&
		(p.is("gc", "repack", "prune", "prune-packed") || p.is("maintenance") && slices.Contains(p.args, "run"))
}

// callerWorktree returns the checkout that the caller works in, if it is one of this repository's.
func (q *request) callerWorktree() worktree {
	r := q.to.repo
	if w, found := q.view.worktreeAt(q.process.dir()); found && w.repository == r {
		return w
	}
	return r.worktreeOf(r.dir)
}

// configString quotes a subsection or a value.
func configString(text string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(text) + `"`
}

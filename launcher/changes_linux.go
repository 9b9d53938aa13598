package launcher

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"ackit/guard"
	"ackit/guard/fsutil"
	"ackit/launcher/changes"
	"ackit/launcher/control"
	"ackit/sandbox"
	"ackit/sandbox/record"
)

// recordChanges starts the record that `ackit changes` and `ackit undo` read. If none can be kept,
// the work goes on.
func (s *session) recordChanges() (finish func()) {
	policy := s.policy()
	header := changes.Header{ID: s.directory.ID(), Program: filepath.Base(s.command[0])}
	if policy.Repository != nil {
		header.Checkout = policy.Repository.Top
	}
	switch {
	case s.options.NoRecord:
		header.NotRecorded = "it ran with --no-record"
	case s.plan.Mode == sandbox.Landlock:
		header.NotRecorded = "landlock mode has no supervisor to see its changes"
	}
	recording, err := changes.StoreFor(os.Environ(), policy.Workspace).Begin(header, record.ScopeOf(policy), record.SessionLimits)
	if err != nil {
		if header.NotRecorded == "" {
			s.say("this session's changes can't be recorded, so `ackit undo` won't have them: " + fsutil.Printable(err.Error()))
		}
		return func() {}
	}
	if header.NotRecorded == "" {
		s.recording = recording
	}
	return func() {
		finished, all, err := recording.Finish()
		if err != nil {
			s.say("the record of this session's changes is unfinished: " + fsutil.Printable(err.Error()))
		}
		if finished != nil && !s.options.Quiet {
			s.summariseChanges(finished, finished.Entries(all))
		}
	}
}

// reportChanges answers `ackit changes` inside the session. A task may have changed guarded files,
// and even their names are left out.
func (s *session) reportChanges(context.Context, control.Caller, control.None) (changes.Report, error) {
	policy := s.policy()
	own, err := changes.StoreFor(os.Environ(), policy.Workspace).Find(s.directory.ID())
	if err != nil {
		return changes.Report{}, errors.New("this session's changes are not being recorded")
	}
	report := own.Report()
	isHidden := func(path string) bool {
		return path != "" && !policy.Decide(guard.Request{Op: guard.Read, Path: path}).Allowed
	}
	report.Changes = slices.DeleteFunc(report.Changes, func(entry changes.Entry) bool { return isHidden(entry.Path) || isHidden(entry.From) })
	if policy.Git == guard.GitHidden {
		report.Refs = []changes.MovedRef{}
	}
	return report, nil
}

// summariseChanges gives a person the count. A script hears only of what needs a look.
func (s *session) summariseChanges(finished *changes.Record, entries []changes.Entry) {
	var lines []string
	if later, _ := changes.SplitRunsLater(entries); len(later) > 0 {
		lines = append(lines, count(len(later), "file", "files")+" will run outside the sandbox: "+nameSome(s.policy(), later))
	}
	if lost := slices.DeleteFunc(slices.Clone(entries), func(e changes.Entry) bool { return e.Lost == "" || e.Kind == changes.Added }); len(lost) > 0 {
		lines = append(lines, count(len(lost), "change", "changes")+" can't be undone: "+nameSome(s.policy(), lost))
	}
	if finished.Incomplete {
		lines = append(lines, changes.IncompleteNote)
	}
	if len(lines) > 0 || len(entries) > 0 && s.options.Attended {
		lines = slices.Insert(lines, 0, "files: "+changes.Tally(entries))
		s.say(strings.Join(append(lines, "`ackit changes` lists them; `ackit undo` puts them back"), "\n  "))
	}
}

func nameSome(policy *guard.Policy, entries []changes.Entry) string {
	const most = 6
	// What was there before, and is now different, is less expected than what an install added.
	slices.SortStableFunc(entries, changes.ByUrgency)
	var names []string
	for _, entry := range entries[:min(len(entries), most)] {
		names = append(names, policy.Display(entry.Path))
	}
	if len(entries) > most {
		names = append(names, fmt.Sprintf("and %d more", len(entries)-most))
	}
	return strings.Join(names, ", ")
}

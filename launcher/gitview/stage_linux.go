package gitview

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"ackit/guard"
	"ackit/guard/fsutil"
	"ackit/guard/git"
	"ackit/launcher/gitview/internal/odb"
	"ackit/sandbox/callout"
)

// readIndex shows git an index with which it need not read any guarded file. An unchanged file's
// entry has its true stat. A file that the user changed passes for unchanged, and so is left out.
// Only what the session's tasks and checkouts changed shows as changed.
func (q *request) readIndex() callout.Answer {
	w := q.to.repo.worktreeOf(filepath.Dir(q.Path))
	if w.checkout == "" || !w.hasGuards() {
		return callout.Answer{}
	}
	real, err := w.index()
	shown := real
	if !q.to.isIndex() {
		shown, err = w.parseEntry(q.Entry)
	}
	if err != nil || real == nil {
		return callout.Answer{} // git says what is wrong with it
	}
	s := staging{worktree: w, process: q.process, real: real, shown: shown}
	commitsAll := q.to.isIndex() && q.process.is("commit") && q.process.has("-a", "--all") && q.view.policy().Git == guard.GitCommit
	if err := s.prepare(commitsAll); err != nil {
		return failure(err)
	}
	var answer callout.Answer
	if s.isEdited {
		answer = callout.Content(s.shown.Encode())
		if answer.File != nil {
			_ = os.Chtimes(callout.ProcPath(answer.File), time.Time{}, time.Unix(0, s.shown.stamp.Modified))
		}
	}
	if q.process.is("status", "add", "commit", "stash", "diff", "reset", "restore") || q.process.is("checkout") && slices.Contains(q.process.args, "--") {
		answer.Note = w.leftOut(s.leftOut)
	}
	return answer
}

func (w worktree) leftOut(paths []string) string {
	const mostNamed = 5
	if len(paths) == 0 {
		return ""
	}
	var names []string
	for _, path := range paths[:min(len(paths), mostNamed)] {
		names = append(names, w.display(path))
	}
	if len(paths) > mostNamed {
		names = append(names, "and more")
	}
	return "guarded, and changed outside this session: " + strings.Join(names, ", ") + ". Git leaves that out here; only the user can commit it."
}

// A staging prepares the index that git is shown.
type staging struct {
	worktree
	process     *process
	real, shown *index
	isEdited    bool
	leftOut     []string
}

func (s *staging) set(at int, entry git.Entry) {
	if s.shown.Entries[at] == entry {
		return
	}
	s.startEditing()
	s.shown.Entries[at] = entry
}

func (s *staging) startEditing() {
	if !s.isEdited {
		s.shown, s.isEdited = s.shown.edit(), true
		s.shown.drop("UNTR", "FSMN")
	}
}

// prepare also stages the session's own changes if stagesAll is set: `git commit -a` never reads its
// index back, so they can't be put in afterwards.
func (s *staging) prepare(stagesAll bool) error {
	guarded := s.guardedIn(s.shown)
	positions := slices.DeleteFunc(slices.Clone(guarded), func(at int) bool {
		// A made-up index must not serve to test a guess at an untracked file.
		_, isTracked := s.real.find(s.shown.Entries[at].Path)
		return s.shown.Entries[at].SkipWorktree || !isTracked && !s.view.own.has(s.path(s.shown.Entries[at].Path))
	})
	if len(positions) == 0 {
		return nil
	}
	compare := s.compare()
	unchanged := compare.unchanged(pick(s.shown.Entries, positions), s.real)
	setsAside := s.setsAside()
	var own []odb.File
	var newest uint32
	for _, at := range positions {
		entry := s.shown.Entries[at]
		file := s.lstat(entry.Path)
		switch {
		case entry.Mode == git.ModeSubmodule:
			entry.AssumeValid = true
		case unchanged[entry.Path]:
			if !file.hasStat(entry) {
				entry.Stat = file.stat
			}
			// Otherwise git would take the file for the blob, and show its filler.
			entry.AssumeValid = entry.AssumeValid || s.process.mayDiff()
		case s.view.own.has(s.path(entry.Path)) && !setsAside || entry.IntentToAdd:
			if stagesAll && file.isFile() && s.view.own.has(s.path(entry.Path)) {
				own = append(own, odb.File{Path: entry.Path, Mode: compare.modeOf(file, entry.Mode)})
			}
			continue
		case entry.AssumeValid || s.process.setsFlags():
			continue
		default:
			entry.Stat, entry.AssumeValid = file.stat, true
			if !setsAside {
				s.leftOut = append(s.leftOut, entry.Path)
			}
		}
		newest = max(newest, entry.Stat.MtimeSec)
		s.set(at, entry)
	}
	own, err := s.storeFiles(own)
	for _, version := range own {
		at, _ := search(s.shown.Entries, version.Path, 0)
		entry := git.Entry{Path: version.Path, ID: version.ID.String(), Mode: version.Mode, Stat: s.lstat(version.Path).stat}
		newest = max(newest, entry.Stat.MtimeSec)
		s.set(at, entry)
		s.shown.drop("TREE")
	}
	if s.process.is("rebase") && !s.isRebaseUnderWay() {
		// Git will write an index and then look for changes, without reading it back. It would read each
		// guarded file that is as new as that index, and find it changed.
		const tick = 20 * time.Millisecond
		time.Sleep(min(time.Until(time.Unix(int64(newest)+1, 0)), time.Second) + tick)
	}
	if s.shown.isRacy(git.Entry{Stat: git.Stat{MtimeSec: newest}}) {
		s.startEditing()
		compare.smudgeRacy(s.shown, s.shown, guarded)
		s.shown.stamp.Modified = (int64(newest) + 1) * 1e9
	}
	return err
}

// setsAside is true where a commit's hook, such as pre-commit, may be putting unstaged changes in a
// patch, which can't hold those to guarded files.
func (s *staging) setsAside() bool {
	if !s.process.is("diff", "diff-index", "diff-files", "checkout") {
		return false
	}
	outer := s.process.command(s.view).outer
	return outer != nil && outer.subcommand == "commit"
}

// isRebaseUnderWay is true once a rebase has begun its first step.
func (w worktree) isRebaseUnderWay() bool {
	has := func(name string) bool { return fsutil.Exists(filepath.Join(w.gitDir, name)) }
	return has("rebase-merge/done") || has("rebase-apply/next")
}

// mayDiff is false of the commands that the assume-unchanged flag would mislead, or only slow down.
func (p *process) mayDiff() bool {
	return !p.checksOut() && !p.is("status", "ls-files", "update-index", "add", "restore", "apply", "checkout-index")
}

func (p *process) setsFlags() bool {
	return p.is("update-index") && p.has("--assume-unchanged", "--no-assume-unchanged")
}

// modeOf returns the mode that git would stage.
func (c comparison) modeOf(file diskFile, staged uint32) uint32 {
	if c.trustsModes || file.mode == git.ModeSymlink {
		return file.mode
	}
	if staged == git.ModeExecutable {
		return staged
	}
	return git.ModeFile
}

// smudgeRacy does what git does before it makes an index newer than old: it marks the files that
// have changed though their stat has not. It reads no guarded file, since the mark would confirm a guess.
func (c comparison) smudgeRacy(x, old *index, guarded []int) {
	for i, entry := range x.Entries {
		_, isGuarded := slices.BinarySearch(guarded, i)
		if isGuarded || entry.Stage != 0 || entry.IsDirectory() || !old.isRacy(entry) || entry.Stat.Size == 0 {
			continue
		}
		file := c.lstat(entry.Path)
		if !file.isFile() || file.stat.Size != entry.Stat.Size || file.stat.MtimeSec != entry.Stat.MtimeSec {
			continue
		}
		// Git's own reading of a file is trusted only if it came after the file's last change.
		if hash := c.hash(entry.Path, file); hash.id != fileOf(entry).ID && (hash.converted || !file.hasStat(entry)) {
			x.Entries[i].Stat.Size = 0
		}
	}
}

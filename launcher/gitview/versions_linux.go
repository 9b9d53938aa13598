package gitview

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"ackit/guard"
	"ackit/guard/git"
	"ackit/launcher/gitview/internal/odb"
)

// A versionCheck decides which versions may be staged, committed or checked out at which paths.
type versionCheck struct {
	*repository
	command *command
	judge   judge
}

func (r *repository) newVersionCheck(c *command) versionCheck {
	return versionCheck{r, c, r.newJudge()}
}

func (v versionCheck) name(path string) string { return v.view.policy().Display(v.top + "/" + path) }

func (v versionCheck) check(files []odb.File) error {
	var protected []odb.File
	for _, file := range files {
		if v.judge.isProtected(file.Path) {
			protected = append(protected, file)
		}
	}
	if err := v.checkVisible(files); err != nil {
		return err
	}
	return v.checkProtected(protected)
}

// checkVisible keeps hidden blobs at guarded paths.
func (v versionCheck) checkVisible(files []odb.File) error {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	if v.visibility.err != nil {
		return v.visibility.err
	}
	var facts []fact
	isFresh := false
	for _, file := range files {
		if !v.hides() || file.Mode == git.ModeSubmodule || !v.isHidden(file.ID) && !v.visibility.supplied[file.ID] || v.judge.isGuarded(file.Path) {
			continue
		}
		if v.visibility.supplied[file.ID] {
			facts = append(facts, fact{shown, file})
			continue
		}
		if !isFresh { // it may have arrived during this command
			if err := v.refreshLocked(); err != nil {
				return err
			}
			isFresh = true
		}
		if v.isHidden(file.ID) {
			return fmt.Errorf("%s would get content that is hidden from this session, since it comes from a guarded file", v.name(file.Path))
		}
	}
	return v.ledger.add(facts...)
}

// checkProtected tries the cheap sources of a version first. Each returns those that it does not know.
func (v versionCheck) checkProtected(files []odb.File) error {
	if len(files) == 0 {
		return nil
	}
	if !v.trusted {
		return fmt.Errorf("%s is protected, and only the workspace's repository and the submodules that the user set up may change such a file", v.name(files[0].Path))
	}
	var err error
	for _, unknownTo := range []func([]odb.File) ([]odb.File, error){v.notAccepted, v.notPresent, v.notTheUsers} {
		if files, err = unknownTo(files); err != nil || len(files) == 0 {
			return err
		}
	}
	for _, file := range files {
		if setting := v.programIn(file); setting != "" {
			return fmt.Errorf("this version of %s could run a program (%s), and the user has not committed it or had it checked out", v.name(file.Path), setting)
		}
	}
	if files, err = v.notInHistory(files); len(files) > 0 && v.askRemotes() {
		files, err = v.notInHistory(files)
	}
	switch {
	case err != nil || len(files) == 0:
		return err
	case v.command.subcommand == "commit" && v.view.own.has(v.top+"/"+files[0].Path):
		err = fmt.Errorf("%s is guarded, so git can't commit it by name", v.name(files[0].Path))
		return &advisedError{err, "Stage it with `git add`, and then run `git commit` without paths."}
	}
	return fmt.Errorf("%s is protected, and this version of it comes neither from the user nor from one of the user's remotes", v.name(files[0].Path))
}

func (v versionCheck) notAccepted(files []odb.File) ([]odb.File, error) {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	err := v.open()
	return slices.DeleteFunc(files, func(file odb.File) bool { return v.ledger.has(fact{accepted, file}) }), err
}

// notPresent accepts what a checkout has staged, and what a readable file holds now.
func (v versionCheck) notPresent(files []odb.File) ([]odb.File, error) {
	var facts []fact
	for _, w := range v.worktrees() {
		real, err := w.index()
		if err != nil {
			continue
		}
		var readable []odb.File
		files = slices.DeleteFunc(files, func(file odb.File) bool {
			entry, _ := real.find(file.Path)
			if fileOf(entry) == file && v.command.subcommand == "stash" { // no other commit may have it
				facts = append(facts, fact{accepted, file})
			}
			return fileOf(entry) == file
		})
		for _, file := range files {
			// A worktree that a session has made up must not vouch for files that it can write.
			isProtected := !v.judge.decide(guard.Request{Op: guard.Write, Path: w.path(file.Path)}).Allowed && w.mayUpdate(v.judge, file.Path)
			if isProtected && (!v.judge.isGuarded(file.Path) || v.view.own.has(w.path(file.Path))) && (w.checkout == w.top || !v.view.isControl(v.top+"/"+file.Path)) {
				readable = append(readable, file)
			}
		}
		matches := w.compare().matching(readable)
		files = slices.DeleteFunc(files, func(file odb.File) bool {
			isPresent := matches[file.Path] && slices.Contains(readable, file)
			if isPresent {
				facts = append(facts, fact{accepted, file})
			}
			return isPresent
		})
	}
	return files, v.note(facts...)
}

// notTheUsers accepts what is in a commit that the user made, or has had checked out.
func (v versionCheck) notTheUsers(files []odb.File) ([]odb.File, error) {
	const mostSought = 200
	commits, err := v.userCommits()
	if err != nil {
		return files, err
	}
	// The history answers for other files more quickly, unless it has yet to be read.
	v.mutex.Lock()
	isSought := func(file odb.File) bool {
		return v.history == nil && len(files) <= mostSought || v.view.isControl(v.top+"/"+file.Path)
	}
	var sought, rest []odb.File
	for _, file := range files {
		if isSought(file) {
			sought = append(sought, file)
		} else {
			rest = append(rest, file)
		}
	}
	defer v.mutex.Unlock()
	reader := v.store.NewReader()
	for _, id := range commits {
		if len(sought) == 0 {
			break
		}
		if commit, err := reader.Commit(id); err == nil {
			sought = slices.DeleteFunc(sought, func(file odb.File) bool {
				found, _ := reader.Lookup(commit.Tree, file.Path)
				return found == file
			})
		}
	}
	return append(sought, rest...), nil
}

func (v versionCheck) notInHistory(files []odb.File) ([]odb.File, error) {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	update := v.updateHistory
	if v.visibility.guards { // what is hidden must keep up with it
		update = v.refreshLocked
	}
	if err := update(); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(files, v.history.cameFromOutside), nil
}

// programIn names what could run a program in a version of a control file. Anyone who can push may
// have written it, the session included.
func (v versionCheck) programIn(file odb.File) string {
	path, policy := v.top+"/"+file.Path, v.view.policy()
	rule, isControl := v.view.controlRule(path)
	switch name := filepath.Base(path); {
	case !isControl || name == guard.MarkerName:
		return ""
	case name == guard.PolicyFileName || slices.Contains(policy.Files, path):
		return "it is a policy"
	case file.Mode != git.ModeFile:
		return "it is no plain file"
	case rule.Agent == "" && filepath.Ext(name) != ".md": // only the hosts' formats are known
		return "its content"
	}
	v.mutex.Lock()
	after, err := v.store.NewReader().Read(file.ID, odb.Blob)
	v.mutex.Unlock()
	if err != nil {
		return "its content"
	}
	before, _ := readFile(path, odb.MaxObjectBytes)
	if bytes.Equal(before, after) {
		return ""
	}
	return v.view.options.ProgramChange(path, before, after)
}

// askRemotes asks the user's remotes which of the commits that sessions brought they have. It reports
// whether there were any.
func (v versionCheck) askRemotes() bool {
	if v.command.askedRemotes {
		return false
	}
	v.command.askedRemotes = true
	h := v.worktreeOf(v.dir).helper().forTransfer()
	h.caller = v.command.root
	var tips []odb.ID
	for _, remote := range h.userRemotes() {
		listing, _ := h.git(nil, "ls-remote", "--", remote)
		for line := range strings.Lines(listing) {
			id, _, _ := strings.Cut(line, "\t")
			tips = append(tips, odb.ParseID(v.format, id))
		}
	}
	v.mutex.Lock()
	defer v.mutex.Unlock()
	var facts []fact
	reader, seen := v.store.NewReader(), map[odb.ID]bool{"": true}
	for ; len(tips) > 0; tips = tips[1:] {
		id := tips[0]
		if seen[id] {
			continue
		}
		seen[id] = true
		if commit, err := reader.Commit(id); err == nil {
			tips = append(tips, commit.Parents...)
			if v.ledger.mayBeFromSession(id) {
				facts = append(facts, about(vouched, id))
			}
		}
	}
	return len(facts) > 0 && v.ledger.add(facts...) == nil
}

// A controlPolicy has only the control files of a policy, which another rule may cover too.
type controlPolicy struct{ of, only *guard.Policy }

func (v *View) isControl(path string) bool {
	_, isControl := v.controlRule(path)
	return isControl
}

func (v *View) controlRule(path string) (rule guard.Rule, found bool) {
	policy := v.policy()
	controls := v.controls.Load()
	if controls == nil || controls.of != policy {
		controls = &controlPolicy{policy, policy.Derive(func(p *guard.Policy) {
			p.Rules = slices.DeleteFunc(slices.Clone(p.Rules), func(rule guard.Rule) bool {
				return rule.Effect.Restricts() && rule.Effect != guard.Control && rule.Effect != guard.Watched
			})
		})}
		v.controls.Store(controls)
	}
	decision := controls.only.Decide(guard.Request{Op: guard.Write, Path: path})
	rule = decision.Rule
	return rule, !decision.Allowed && (rule.Effect == guard.Control || rule.Effect == guard.Watched) || filepath.Base(path) == guard.PolicyFileName
}

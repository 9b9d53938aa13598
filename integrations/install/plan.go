package install

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"ackit/guard"
	"ackit/guard/fsutil"
	"ackit/integrations/teamhooks"
)

// A Plan is a list of changes that have yet to be made.
type Plan struct {
	Options
	Changes []*Change
	// TeamHooks are the policy's hooks that Apply enables outside a session. Show them first.
	TeamHooks []guard.Hook
	// Notes tell the user what is still to do.
	Notes []string

	record          *record
	files           map[string]*file
	forgetTeamHooks bool
}

// A Change is what happens to one part in one file.
type Change struct {
	Path   string   `json:"path"`
	Part   Part     `json:"part"`
	Hosts  []string `json:"hosts,omitempty"`
	Action Action   `json:"action"`
	// Detail says why a file is kept or has failed, or where an earlier hook goes.
	Detail string `json:"detail,omitempty"`

	key           key
	entry         *entry // what the record is to say
	before, after string
}

// An Action is what happens to a file.
type Action string

// The actions.
const (
	Create    Action = "create"
	Edit      Action = "edit"
	Delete    Action = "delete"
	Unchanged Action = "unchanged"
	Keep      Action = "keep" // left alone on purpose
	Fail      Action = "fail" // left alone because it can't be edited
)

// Diff returns the change as a unified diff, under the given name.
func (c *Change) Diff(name string) string {
	from, to := name, name
	switch c.Action {
	case Create:
		from = os.DevNull
	case Delete:
		to = os.DevNull
	}
	return udiff.Unified(from, to, c.before, c.after)
}

func newPlan(options Options) (p *Plan, err error) {
	p = &Plan{Options: options, files: map[string]*file{}}
	p.record, err = readRecord(options.Policy, options.Environ)
	return p, err
}

func (p *Plan) file(path string) *file {
	if p.files[path] == nil {
		p.files[path] = read(path)
	}
	return p.files[path]
}

func (p *Plan) present(it item) bool {
	text := p.file(it.Path).before
	if it.Part == PartGitHook {
		return strings.Contains(text, prePushSignature)
	}
	return p.editor(it).present(text, p.record.find(it.key))
}

func (p *Plan) put(it item) {
	f, c := p.file(it.Path), p.newChange(it)
	c.entry.Hosts = union(c.entry.Hosts, it.Hosts)
	c.entry.WasEmpty = f.info != nil && (f.after == "" || c.entry.WasEmpty)
	if f.mode = 0o644; it.Format != "" && p.Policy == nil {
		f.mode = 0o600 // the host may come to keep keys in it
	}
	if it.Part == PartGitHook {
		if needed, err := p.putGitHook(it, f); !needed {
			c.entry = nil
			p.conclude(c, err)
			return
		}
		if f.mode = 0o755; f.moveTo != "" {
			c.Detail = "the hook that was there becomes " + filepath.Base(f.moveTo) + ", and still runs"
		}
	}
	err := p.edit(f, c, p.editor(it).put)
	if it.Part != PartMigration || err != nil || c.Action != Unchanged {
		p.conclude(c, err)
	}
}

func (p *Plan) take(it item) {
	f, c := p.file(it.Path), p.newChange(it)
	var err error
	if f.err != nil && p.record.find(it.key) != nil || p.present(it) || it.Format != "" {
		err = p.edit(f, c, p.editor(it).take)
	}
	if c.Action == Edit && f.after == "" && !c.entry.WasEmpty {
		c.Action, f.remove = Delete, true
	}
	if chained := it.Path + chainedSuffix; c.Action == Delete && it.Part == PartGitHook && fsutil.Exists(chained) {
		f.moveFrom, c.Detail = chained, "the hook that was there before is put back"
	}
	c.entry = nil
	p.conclude(c, err)
}

func (p *Plan) newChange(it item) *Change {
	c := &Change{Path: it.Path, Part: it.Part, Hosts: it.Hosts, Action: Unchanged, key: it.key, entry: &entry{key: it.key}}
	if recorded := p.record.find(it.key); recorded != nil {
		*c.entry = *recorded
	}
	return c
}

func (p *Plan) edit(f *file, c *Change, edit func(string, *entry) (string, error)) error {
	if err := p.confine(c); err != nil || f.err != nil {
		return errors.Join(err, f.err)
	}
	text, err := edit(f.after, c.entry)
	switch {
	case err != nil || text == f.after:
		return err
	case f.info == nil:
		c.Action = Create
	case f.info.Mode()&0o200 == 0:
		return errors.New("it is read-only")
	default:
		c.Action = Edit
	}
	c.before, c.after, f.after = f.after, text, text
	return nil
}

// confine keeps a stranger's repository from steering a write through a symlink.
func (p *Plan) confine(c *Change) error {
	if p.Policy == nil || c.Part == PartGitHook || guard.Within(c.Path, p.Policy.Workspace) && !guard.Within(c.Path, p.inProject(".git")) {
		return nil
	}
	return errors.New("a symlink leads here, out of the project's own files")
}

func (p *Plan) conclude(c *Change, err error) {
	if err != nil {
		c.fail(err)
	}
	p.Changes = append(p.Changes, c)
}

func (c *Change) fail(err error) {
	c.Action, c.Detail, c.before, c.after = Fail, err.Error(), "", ""
	if _, kept := errors.AsType[keptError](err); kept {
		c.Action = Keep
	}
}

// Apply makes the changes, each file at once. One that fails is marked so, and the rest go on.
func (p *Plan) Apply() error {
	unlock, err := p.record.lock()
	if err == nil {
		defer func() { _ = unlock() }()
		err = p.saveIntent()
	}
	if err != nil {
		return fmt.Errorf("can't keep the install record %s: %w", fsutil.Printable(p.record.path), err)
	}
	outcomes := map[string]error{}
	for _, c := range p.Changes {
		if f := p.files[c.Path]; f.changed() {
			if _, written := outcomes[c.Path]; !written {
				outcomes[c.Path] = p.write(f)
			}
			if err := outcomes[c.Path]; err != nil {
				c.fail(fmt.Errorf("it can't be written: %w", cause(err)))
			}
		}
		if c.Action != Fail && c.Action != Keep {
			p.record.set(c.key, c.entry)
		}
	}
	p.removeEmptyDirs()
	switch err := p.record.save(); {
	case p.forgetTeamHooks:
		return errors.Join(err, teamhooks.Forget(p.Policy, p.Environ))
	case len(p.TeamHooks) > 0:
		return errors.Join(err, teamhooks.Record(p.Policy, p.Environ))
	default:
		return err
	}
}

// saveIntent records the additions before they are made, so that an interrupted install can be undone.
func (p *Plan) saveIntent() error {
	intent := *p.record
	intent.Entries = slices.Clone(intent.Entries)
	for _, c := range p.Changes {
		if c.entry != nil && (c.Action == Create || c.Action == Edit) && intent.find(c.key) == nil {
			intent.set(c.key, c.entry)
		}
	}
	return intent.save()
}

func (p *Plan) write(f *file) error {
	made, err := f.write()
	p.record.Dirs = union(p.record.Dirs, made)
	// A directory of ackit's name is its own, whoever made it.
	if dir := filepath.Dir(f.path); f.remove && strings.TrimPrefix(filepath.Base(dir), ".") == "ackit" {
		p.record.Dirs = union(p.record.Dirs, []string{dir})
	}
	return err
}

func (p *Plan) removeEmptyDirs() {
	var left []string
	for _, dir := range slices.Backward(p.record.Dirs) {
		if info, err := os.Lstat(dir); err == nil && info.IsDir() && os.Remove(dir) != nil {
			left = append(left, dir)
		}
	}
	p.record.Dirs = union(left, nil)
}

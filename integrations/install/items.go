package install

import (
	_ "embed"
	"path/filepath"
	"slices"

	"ackit/integrations"
)

// cardPath is where a project keeps its usage card.
const cardPath = ".ackit/usage.md"

var (
	//go:embed text/SKILL.md
	skillText string
	//go:embed text/block.md
	blockText string
	//go:embed text/card.md
	cardText string
)

// A key identifies one thing of ackit's in one file.
type key struct {
	Part Part   `json:"part"`
	Path string `json:"path"`           // absolute and, but for git's hook, free of symlinks
	Host string `json:"host,omitempty"` // whose entries, in a file of settings
	// Format is set for a file of settings, which ackit shares with the user.
	Format integrations.Format `json:"format,omitempty"`
}

// An item is something to install.
type item struct {
	key
	Hosts   []string // the hosts that use it
	content string
}

func (it item) is(other item) bool { return it.key == other.key }

// An editor knows how one kind of item lives in its file's text.
type editor interface {
	present(text string, recorded *entry) bool
	// put and take may write to the entry what the other will need.
	put(text string, e *entry) (string, error)
	take(text string, e *entry) (string, error)
}

func (p *Plan) editor(it item) editor {
	switch {
	case it.Part == PartInstructions, it.Part == PartCard:
		return block{content: it.content, card: it.Part == PartCard}
	case it.Part == PartMigration:
		return newSwitchMigration(it)
	case it.Format != "":
		return newSharedFile(it)
	}
	return ownFile{content: it.content, force: p.Force}
}

// items lists what the hosts need, each thing once.
func (p *Plan) items(chosen []*integrations.Host) (items []item) {
	for _, host := range chosen {
		own := p.hookItems(host)
		if dir := p.locate(host, host.Install.Skills); dir != "" {
			own = append(own, item{key: key{Part: PartSkill, Path: resolve(filepath.Join(dir, "ackit", "SKILL.md"))}, content: skillText})
		}
		if file := p.instructionFile(host); file != "" {
			own = append(own, p.blockItem(file))
		}
		if s := host.Install.Switch; s != nil {
			own = append(own, item{key: key{Part: PartMigration, Path: resolve(p.locate(host, s.Place))}})
		}
		if p.Policy != nil && len(own) > 0 {
			own = append(own, item{key: key{Part: PartCard, Path: resolve(p.inProject(cardPath))}, content: cardText})
		}
		for _, it := range own {
			it.Hosts = []string{host.Name}
			items = p.add(items, it)
		}
	}
	if p.wantsGitHook() {
		items = p.add(items, p.gitHookItem())
	}
	order := []Part{PartHooks, PartMigration, PartGitHook, PartSkill, PartInstructions, PartCard}
	slices.SortStableFunc(items, func(a, b item) int { return slices.Index(order, a.Part) - slices.Index(order, b.Part) })
	return items
}

func (p *Plan) add(items []item, it item) []item {
	if it.Path == "" || p.Only != "" && p.Only != it.Part {
		return items
	}
	if i := slices.IndexFunc(items, it.is); i >= 0 {
		items[i].Hosts = union(items[i].Hosts, it.Hosts)
		return items
	}
	return append(items, it)
}

func (p *Plan) hookItems(host *integrations.Host) (items []item) {
	program := p.Ackit // an editor's PATH may be short
	if p.Policy != nil {
		program = "ackit" // the file may be committed
	}
	for _, file := range host.Install.Hooks {
		path := p.locate(host, file.Place)
		if path == "" {
			continue
		}
		it := item{key{Part: PartHooks, Path: resolve(path)}, []string{host.Name}, string(file.Content(program))}
		if !file.Owned {
			it.Host, it.Format = host.Name, file.Format
		}
		items = append(items, it)
	}
	return items
}

func (p *Plan) blockItem(file string) item {
	return item{key: key{Part: PartInstructions, Path: resolve(file)}, content: blockText}
}

// itemOf stands for a recorded thing that may no longer be wanted at that path.
func (p *Plan) itemOf(recorded *entry) item {
	it := item{key: recorded.key, Hosts: recorded.Hosts}
	if it.Format == integrations.JSON {
		it.content = "{}"
	}
	return it
}

// locate returns a place's path in this scope, or "".
func (p *Plan) locate(host *integrations.Host, place integrations.Place) string {
	switch {
	case p.Policy == nil:
		return host.Locate(place.User, p.Environ)
	case place.Project == "":
		return ""
	}
	return p.inProject(place.Project)
}

func (p *Plan) inProject(path string) string { return filepath.Join(p.Policy.Workspace, path) }

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// Package install writes what lasts beyond one launch: each host's hooks, the skill, the
// instruction blocks, the usage card and git's pre-push hook.
//
// [Install], [Update] and [Uninstall] only read, and return a [Plan]; [Plan.Apply] writes. A file
// that can't be edited safely is reported in the plan and left alone, and the others go ahead.
package install

import (
	"slices"

	"ackit/guard"
	"ackit/guard/fsutil"
	"ackit/integrations"
	"ackit/integrations/hosts"
	"ackit/integrations/teamhooks"
)

// Options say what to work on.
type Options struct {
	// Policy is the project's. Nil means the user's own files.
	Policy  *guard.Policy
	Environ []string
	// Ackit is the absolute path of the program, for the files that are not committed.
	Ackit string
	// Hosts are the hosts to work on. Update and Uninstall take none to mean all.
	Hosts []*integrations.Host

	// Only, if set, limits the work to that part.
	Only         Part
	Instructions Instructions
	NoGitHook    bool
	// Force replaces or removes a file of ackit's own though it has been edited.
	Force bool
}

// A Part is one of the things that are installed.
type Part string

// The parts.
const (
	PartHooks        Part = "hooks"
	PartSkill        Part = "skill"
	PartInstructions Part = "instructions"
	PartCard         Part = "card"
	PartGitHook      Part = "git-hook"
	PartMigration    Part = "migration"
)

// Install plans to add whatever the hosts lack, and to bring the rest up to date.
func Install(options Options) (*Plan, error) {
	p, err := newPlan(options)
	if err != nil {
		return nil, err
	}
	if p.Only == "" || p.Only == PartGitHook {
		p.record.NoGitHook = options.NoGitHook
		p.showTeamHooks()
	}
	for _, it := range p.items(options.Hosts) {
		p.put(it)
	}
	p.advise(options.Hosts)
	return p, nil
}

// Update plans to bring what is installed up to date. What the user has removed stays removed.
func Update(options Options) (*Plan, error) {
	p, err := newPlan(options)
	if err != nil {
		return nil, err
	}
	chosen := p.namedOrAll()
	hooked := p.hooked(chosen)
	for _, it := range p.items(chosen) {
		wanted, recorded := p.present(it), p.record.find(it.key) != nil
		it.Hosts = slices.DeleteFunc(it.Hosts, func(name string) bool { return !slices.Contains(names(hooked), name) })
		switch it.Part {
		case PartHooks, PartMigration: // a host may need a file that an earlier version did not write
			wanted = len(it.Hosts) > 0 && (wanted || !recorded)
		case PartGitHook: // the policy may have gained its first PrePush hook
			wanted = wanted || len(hooked) > 0 && !p.record.NoGitHook && (!recorded || fsutil.Exists(it.Path))
		}
		if wanted {
			p.put(it)
		}
	}
	p.advise(hooked)
	if p.Policy != nil && teamhooks.Supported && len(teamhooks.Pending(p.Policy, p.Environ)) > 0 {
		p.note("The policy has hooks that you have not been shown. `ackit install --team-hooks` shows and enables them.")
	}
	return p, nil
}

// Uninstall plans to remove what was installed for the hosts, except what another host still uses.
func Uninstall(options Options) (*Plan, error) {
	p, err := newPlan(options)
	if err != nil {
		return nil, err
	}
	leaving := p.namedOrAll()
	isLeaving := func(name string) bool { return slices.Contains(names(leaving), name) || len(options.Hosts) == 0 }
	staying := p.hooked(slices.DeleteFunc(hosts.All(), func(h *integrations.Host) bool { return isLeaving(h.Name) }))
	var needed []item
	if len(staying) > 0 {
		needed = p.items(staying)
	}
	for _, it := range p.removable(leaving) {
		var users []string
		if recorded := p.record.find(it.key); recorded != nil {
			users = slices.DeleteFunc(slices.Clone(recorded.Hosts), isLeaving)
			recorded.Hosts = users
		}
		if len(users) == 0 && !slices.ContainsFunc(needed, it.is) {
			p.take(it)
		}
	}
	p.record.NoGitHook = p.record.NoGitHook || p.Only == PartGitHook
	p.forgetTeamHooks = p.Policy != nil && (p.Only == PartGitHook || p.Only == "" && len(options.Hosts) == 0)
	return p, nil
}

func (p *Plan) namedOrAll() []*integrations.Host {
	if len(p.Hosts) == 0 {
		return hosts.All()
	}
	return p.Hosts
}

// hooked returns those of hosts that have ackit's hooks in this scope.
func (p *Plan) hooked(chosen []*integrations.Host) []*integrations.Host {
	return slices.DeleteFunc(slices.Clone(chosen), func(host *integrations.Host) bool {
		return !slices.ContainsFunc(p.hookItems(host), p.present)
	})
}

// removable lists what may have been installed for hosts: here, by the record, or by a teammate.
func (p *Plan) removable(chosen []*integrations.Host) []item {
	items := p.items(chosen)
	if p.Policy != nil {
		items = p.add(items, p.gitHookItem())
		for _, name := range []Instructions{InstructionsAgents, InstructionsClaude} {
			items = p.add(items, p.blockItem(p.inProject(string(name))))
		}
	}
	items = slices.DeleteFunc(items, func(it item) bool { return p.record.find(it.key) == nil && !p.present(it) })
	for _, recorded := range p.record.Entries {
		items = p.add(items, p.itemOf(recorded))
	}
	return items
}

func names(chosen []*integrations.Host) (names []string) {
	for _, host := range chosen {
		names = append(names, host.Name)
	}
	return names
}

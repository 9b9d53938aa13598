package install

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"

	"ackit/guard/fsutil"
	"ackit/integrations"
	"ackit/integrations/teamhooks"
)

func (p *Plan) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(p.Notes, note) {
		p.Notes = append(p.Notes, note)
	}
}

func (p *Plan) showTeamHooks() {
	if p.Policy == nil {
		return
	}
	if pending := teamhooks.Pending(p.Policy, p.Environ); teamhooks.Supported {
		p.TeamHooks = pending
	} else if len(pending) > 0 {
		p.note("The policy's own hooks won't run here: they need the sandbox, which needs Linux.")
	}
}

// advise says what the user must still do before installed hooks run.
func (p *Plan) advise(chosen []*integrations.Host) {
	if p.Only != "" {
		return
	}
	switchedOff := regexp.MustCompile(`"disableAllHooks"\s*:\s*true`)
	for _, host := range chosen {
		items := p.hookItems(host)
		switch {
		case len(host.Install.Hooks) == 0:
			p.note("%s has no hooks to install. Start it with `ackit run`.", host.Title)
		case len(items) == 0 && p.Policy != nil:
			p.note("%s reads hooks only from your own files: `ackit install --user %s`", host.Title, host.Name)
		case len(items) == 0:
			p.note("%s reads hooks only from a project's files: `ackit install %s`", host.Title, host.Name)
		case host.Install.NextStep != "" && slices.ContainsFunc(items, p.writes):
			p.note("%s: %s", host.Title, host.Install.NextStep)
		}
		if _, err := exec.LookPath("ackit"); err != nil && p.Policy != nil && len(items) > 0 {
			p.note("A project's hooks call `ackit` by name, and it is not on your PATH. Add %s to it.", filepath.Dir(p.Ackit))
		}
		for _, it := range items {
			if switchedOff.MatchString(p.file(it.Path).before) {
				p.note("%s: no hook runs while \"disableAllHooks\" is set in %s.", host.Title, it.Path)
			}
		}
		if s := host.Install.Switch; s != nil {
			for _, config := range []string{p.locate(host, s.Place), host.Locate(s.User, p.Environ)} {
				if isSwitchedOff(p.file(resolve(config)).before, s) {
					p.note("%s: hooks are switched off under [%s] in %s, and ackit leaves that to you.", host.Title, s.Table, config)
				}
			}
		}
		p.adviseOnInstructions(host)
	}
}

func (p *Plan) adviseOnInstructions(host *integrations.Host) {
	own, chosen := p.locate(host, host.Install.Instructions), p.instructionFile(host)
	if p.Policy != nil && chosen != "" && chosen != own && !fsutil.Exists(own) && p.Instructions != Instructions(filepath.Base(chosen)) && p.writes(p.blockItem(chosen)) {
		p.note("%s was not created, since it could hide %s from some agents. `--instructions %[1]s` creates it.", filepath.Base(own), filepath.Base(chosen))
	}
}

func (p *Plan) writes(it item) bool { return p.file(it.Path).changed() }

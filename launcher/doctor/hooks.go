package doctor

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"ackit/guard"
	"ackit/guard/fsutil"
	"ackit/integrations/hosts"
	"ackit/integrations/install"
	"ackit/integrations/teamhooks"
	"ackit/integrations/wrappers"
	"ackit/internal/hint"
	"ackit/launcher/eventlog"
)

// examineInstalled reports installed hooks that need attention.
func (r *Report) examineInstalled(policy *guard.Policy) {
	program, _ := InstalledPath() // without it, the user's hooks merely look out of date
	found, err := install.Survey(policy, os.Environ(), program)
	if err != nil {
		r.add("hooks", Degraded, "%v", err)
	}
	for _, hooks := range found {
		if hooks.Problem != "" {
			r.add("hooks", Note, "%s: %s", policy.Display(hooks.Path), fsutil.Printable(hooks.Problem))
		} else if hooks.Host == "git" {
			r.add("hooks", OK, "git: the pre-push hook is installed")
		}
	}
	if pending := teamhooks.Pending(policy, os.Environ()); len(pending) > 0 && teamhooks.Supported {
		r.add("hooks", Note, "the hooks in %s run only under `ackit run`; `ackit install --team-hooks` shows and enables them",
			policy.Display(pending[0].Source))
	}
}

// examineWrappers looks for wrappers that a bare command would miss.
func (r *Report) examineWrappers() {
	path := os.Getenv("PATH")
	dirs := wrappers.Dirs(path)
	if own, err := wrappers.DefaultDir(); err == nil && !r.Confined && !slices.Contains(dirs, own) && len(wrappers.Installed(own)) > 0 {
		r.add("wrappers", Degraded, "installed but not on $PATH, so a bare agent command is not confined; source %s",
			hint.ShellWord(filepath.Join(own, wrappers.ShellFile)))
	}
	for _, dir := range dirs {
		var effective []string
		for _, name := range wrappers.Installed(dir) {
			if program := wrappers.Shadowing(name, path); program != "" {
				r.add("wrappers", Degraded, "%s comes before its wrapper on $PATH, so scripts start it unconfined; source %s last",
					fsutil.Printable(program), hint.ShellWord(filepath.Join(dir, wrappers.ShellFile)))
			} else {
				effective = append(effective, fsutil.Printable(name))
			}
		}
		if len(effective) > 0 {
			r.add("wrappers", OK, "these commands run confined: %s", strings.Join(effective, " "))
		}
	}
}

// examineHooks reports on the hosts that are on $PATH, or have hooks installed, or were seen here.
func (r *Report) examineHooks(policy *guard.Policy) {
	log, before := eventlog.For(os.Environ(), policy.Workspace), len(r.Findings)
	for _, host := range hosts.All() {
		installed, fired := host.Installed(policy.Workspace, os.Environ()), log.LastFired(host.Name)
		onPath := slices.ContainsFunc(host.Agent.Programs, func(program string) bool {
			program, _ = wrappers.Unwrap(program, os.Getenv("PATH"))
			_, err := exec.LookPath(program)
			recognised, _ := hosts.Recognise([]string{program})
			return err == nil && recognised == host
		})
		if !installed && !onPath && fired.IsZero() {
			continue
		}
		var facts []string
		if installed {
			facts = append(facts, "installed")
		}
		if host.Wire != nil {
			facts = append(facts, "wired by `ackit run`")
		}
		seen := "not yet seen firing here"
		if !fired.IsZero() {
			seen = "last seen firing " + fired.Local().Format(time.DateTime)
		}
		switch {
		case host.Dialect == nil:
			r.add("hooks", Note, "%s: has none, and is confined all the same", host.Title)
		case len(facts) == 0:
			r.add("hooks", Note, "%s: not installed; run `ackit install %s` to have refusals explained", host.Title, host.Name)
		case fired.IsZero() && installed && host.Install.NextStep != "":
			r.add("hooks", Note, "%s: %s; %s. %s", host.Title, strings.Join(facts, ", and "), seen, host.Install.NextStep)
		default:
			r.add("hooks", OK, "%s: %s; %s", host.Title, strings.Join(facts, ", and "), seen)
		}
	}
	if len(r.Findings) == before {
		r.add("hooks", Note, "no known agent is on $PATH; any command can be confined")
	}
}

// InstalledPath returns the path of ackit for hooks that outlast a launch. It prefers
// the name on PATH, which unlike its target may survive an upgrade.
func InstalledPath() (string, error) {
	self, err := os.Executable()
	if onPath, missing := exec.LookPath("ackit"); err == nil && missing == nil {
		if target, _ := filepath.EvalSymlinks(onPath); target == self {
			return onPath, nil
		}
	}
	return self, err
}

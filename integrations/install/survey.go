package install

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"ackit/guard"
	"ackit/guard/fsutil"
	"ackit/integrations"
	"ackit/integrations/hosts"
	"ackit/integrations/wrappers"
)

// Detect returns the hosts that have something to install, and are on PATH or have left a
// directory of their own in the home directory or the workspace, which may be "".
func Detect(workspace string, environ []string) []*integrations.Host {
	return slices.DeleteFunc(hosts.All(), func(host *integrations.Host) bool {
		return len(host.Install.Hooks) == 0 || !onPath(host) && !hasDirectory(host, workspace, environ)
	})
}

func onPath(host *integrations.Host) bool {
	return slices.ContainsFunc(host.Agent.Programs, func(program string) bool {
		// Some names belong to other programs too, and a wrapper is there whether the host is or not.
		if len(program) <= 2 || program == "agent" || program != host.Name && slices.Contains(hosts.Names(), program) {
			return false
		}
		return slices.ContainsFunc(filepath.SplitList(wrappers.Without(os.Getenv("PATH"))), func(dir string) bool {
			_, err := exec.LookPath(filepath.Join(dir, program))
			return err == nil && filepath.IsAbs(dir)
		})
	})
}

func hasDirectory(host *integrations.Host, workspace string, environ []string) bool {
	if workspace != "" && fsutil.Exists(filepath.Join(workspace, "."+host.Name)) {
		return true
	}
	return slices.ContainsFunc(host.Agent.State, func(path string) bool {
		return strings.HasPrefix(path, "~/") && strings.HasSuffix(path, "/") && !strings.HasPrefix(path, "~/.cache/") && fsutil.Exists(host.Locate(path, environ))
	})
}

// Hooks are one file's installed hooks.
type Hooks struct {
	// Host is "git" for the pre-push hook.
	Host string `json:"host"`
	Path string `json:"path"`
	User bool   `json:"user"`
	// Problem is empty if they are as this version would write them. It names the fix.
	Problem string `json:"problem,omitempty"`
}

// Survey lists the hooks that are installed for the user and, unless policy is nil, in its
// project. A pre-push hook that the policy needs is listed even if it is missing.
func Survey(policy *guard.Policy, environ []string, ackit string) (found []Hooks, err error) {
	for _, scope := range slices.Compact([]*guard.Policy{policy, nil}) {
		p, err := Update(Options{Policy: scope, Environ: environ, Ackit: ackit, Only: PartHooks})
		if err != nil {
			return nil, err
		}
		if p.wantsGitHook() && !p.record.NoGitHook && policy.Repository != nil {
			p.put(p.gitHookItem())
		}
		for _, c := range p.Changes {
			hooks := Hooks{Host: "git", Path: c.Path, User: scope == nil, Problem: c.Detail}
			if c.Part == PartHooks {
				hooks.Host = c.Hosts[0]
			}
			switch {
			case c.Action == Create && c.Part == PartGitHook:
				hooks.Problem = "missing; run `ackit install --team-hooks`"
			case (c.Action == Create || c.Action == Edit) && hooks.User:
				hooks.Problem = "out of date; run `ackit update --user`"
			case c.Action == Create || c.Action == Edit:
				hooks.Problem = "out of date; run `ackit update`"
			}
			found = append(found, hooks)
		}
	}
	return found, nil
}

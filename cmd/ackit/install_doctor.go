package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"ackit/guard"
	"ackit/guard/fsutil"
	"ackit/integrations/install"
	"ackit/integrations/teamhooks"
	"ackit/integrations/wrappers"
)

// examineInstalled reports lasting hooks that need attention.
func (r *doctorReport) examineInstalled(policy *guard.Policy) {
	program, _ := lastingPath() // without it, the user's hooks merely look out of date
	found, err := install.Survey(policy, os.Environ(), program)
	if err != nil {
		r.add("hooks", healthDegraded, "%v", err)
	}
	for _, hooks := range found {
		if hooks.Problem != "" {
			r.add("hooks", healthNote, "%s: %s", policy.Display(hooks.Path), fsutil.Printable(hooks.Problem))
		} else if hooks.Host == "git" {
			r.add("hooks", healthOK, "git: the pre-push hook is installed")
		}
	}
	if pending := teamhooks.Pending(policy, os.Environ()); len(pending) > 0 && teamhooks.Supported {
		r.add("hooks", healthNote, "the hooks in %s run only under `ackit run`; `ackit install --team-hooks` shows and enables them",
			policy.Display(pending[0].Source))
	}
}

// examineWrappers looks for wrappers that a bare command would miss.
func (r *doctorReport) examineWrappers() {
	path := os.Getenv("PATH")
	dirs := wrappers.Dirs(path)
	if own, err := wrappers.DefaultDir(); err == nil && !r.Confined && !slices.Contains(dirs, own) && len(wrappers.Installed(own)) > 0 {
		r.add("wrappers", healthDegraded, "installed but not on $PATH, so a bare agent command is not confined; source %s",
			shellWord(filepath.Join(own, wrappers.ShellFile)))
	}
	for _, dir := range dirs {
		var effective []string
		for _, name := range wrappers.Installed(dir) {
			if program := wrappers.Shadowing(name, path); program != "" {
				r.add("wrappers", healthDegraded, "%s comes before its wrapper on $PATH, so scripts start it unconfined; source %s last",
					fsutil.Printable(program), shellWord(filepath.Join(dir, wrappers.ShellFile)))
			} else {
				effective = append(effective, fsutil.Printable(name))
			}
		}
		if len(effective) > 0 {
			r.add("wrappers", healthOK, "these commands run confined: %s", strings.Join(effective, " "))
		}
	}
}

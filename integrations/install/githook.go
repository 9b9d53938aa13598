package install

import (
	_ "embed"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"ackit/guard"
	"ackit/guard/fsutil"
	"ackit/integrations/teamhooks"
)

//go:embed text/pre-push.sh
var prePushText string

const (
	prePushCall      = "hook git pre-push"
	prePushSignature = "# Written by `ackit install`"
	// chainedSuffix is added to the name of the hook that was there before.
	chainedSuffix = ".before-ackit"
)

func (p *Plan) wantsGitHook() bool {
	return p.Policy != nil && !p.NoGitHook && teamhooks.Supported &&
		slices.ContainsFunc(p.Policy.Hooks, func(hook guard.Hook) bool { return hook.Event == teamhooks.PrePush })
}

// gitHookItem is the one hook that all worktrees share. Its path is empty outside a repository.
func (p *Plan) gitHookItem() item {
	if p.Policy.Repository == nil {
		return item{}
	}
	program, _ := syntax.Quote(p.Ackit, syntax.LangPOSIX) // on failure it is empty, and the script looks on PATH
	return item{
		key:     key{Part: PartGitHook, Path: filepath.Join(p.Policy.Repository.CommonDir, "hooks", "pre-push")},
		content: strings.Replace(prePushText, "ACKIT_PATH", program, 1),
	}
}

// putGitHook makes room for ackit's hook. It reports whether that is still to be written.
func (p *Plan) putGitHook(it item, f *file) (bool, error) {
	dir := filepath.Dir(it.Path)
	if elsewhere := p.hooksDir(dir); elsewhere != dir {
		if strings.Contains(read(filepath.Join(elsewhere, "pre-push")).before, prePushCall) {
			return false, nil
		}
		return false, keptError("git takes its hooks from " + elsewhere + `, which may be shared or committed; add this line to pre-push there: ackit ` + prePushCall + ` "$@" || exit`)
	}
	switch {
	case !fsutil.Exists(it.Path) || strings.Contains(f.before, prePushSignature):
		return true, nil
	case strings.Contains(f.before, prePushCall):
		return false, nil // the user's own hook calls ackit
	case fsutil.Exists(it.Path+chainedSuffix) && read(it.Path+chainedSuffix).before != f.before:
		return false, keptError("another hook has replaced ackit's, and pre-push" + chainedSuffix + " is an older one; merge the two into pre-push")
	}
	*f = file{path: f.path, moveTo: it.Path + chainedSuffix}
	return true, nil
}

// hooksDir returns where git looks for hooks. Asking git runs nothing that the repository configures.
func (p *Plan) hooksDir(usual string) string {
	git := exec.Command("git", "config", "--type=path", "--get", "core.hooksPath")
	git.Dir, git.Env = p.Policy.Repository.Top, p.Environ
	out, _ := git.Output()
	switch dir := strings.TrimSuffix(string(out), "\n"); {
	case dir == "":
		return resolve(usual)
	case filepath.IsAbs(dir):
		return resolve(dir)
	default:
		return resolve(filepath.Join(git.Dir, dir))
	}
}

package gitguard

import (
	"bytes"
	"errors"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"ackit/guard"
	"ackit/guard/fsutil"
	"ackit/guard/git"
)

// hookDirsAround returns where the repository around path takes its hooks from. The policy protects
// those of the workspace's own, so it is left out.
func (g *Guard) hookDirsAround(path string) []string {
	own := g.Policy().Repository
	for top := path; top != "/" && (own == nil || top != own.Top); top = filepath.Dir(top) {
		if fsutil.Exists(top+"/.git") && g.covers(top) {
			if repo := git.Open(top); repo != nil {
				return g.hookDirs(repo)
			}
		}
	}
	return nil
}

// hookDirs ends with the default directory.
func (g *Guard) hookDirs(repo *git.Repository) []string {
	settings := g.userConfig(repo.CommonDir+"/config", repo.GitDir+"/config.worktree")
	dirs := append(settings.HookDirs(repo.Top, g.Policy().Home), repo.CommonDir+"/hooks")
	for i, dir := range dirs {
		dirs[i] = git.Resolve("/", dir)
	}
	return dirs
}

// userConfig reads the user's configuration, and then more files.
func (g *Guard) userConfig(more ...string) git.Config {
	home := g.Policy().Home
	config, _, _ := git.ReadIncluding(home, append(git.UserConfigs(home, g.Getenv), more...)...)
	return config
}

// leadsToHooks is true of a directory that core.hooksPath names in a checkout, and of those above it.
func (g *Guard) leadsToHooks(path string) bool {
	return !slices.Contains(strings.Split(path, "/"), ".git") &&
		slices.ContainsFunc(g.hookDirsAround(filepath.Dir(path)), func(dir string) bool { return guard.Within(dir, path) })
}

// checkNewCheckout refuses to make a directory a checkout if a relative core.hooksPath of the user's
// would find hooks in it.
func (g *Guard) checkNewCheckout(top string) error {
	for _, dir := range g.userConfig().HookDirs(top, g.Policy().Home) {
		for _, name := range git.HookNames {
			if path := filepath.Join(dir, name); guard.Within(path, top) && fsutil.Exists(path) {
				return g.refuse(top+"/.git", errors.New("it would make "+path+" one of git's hooks"))
			}
		}
	}
	return nil
}

func withoutHooksPath(config git.Config) git.Config {
	return slices.DeleteFunc(slices.Clone(config), func(setting git.Setting) bool { return setting.Key() == "core.hookspath" })
}

// keepsHooksPath allows only another spelling of the directory that is in use, which Claude Code
// writes when it makes a worktree.
func (g *Guard) keepsHooksPath(file gitFile, old, changed git.Config) bool {
	now := changed.All("core.hookspath")
	if slices.Equal(old.All("core.hookspath"), now) {
		return true
	}
	repo := git.Open(git.CheckoutOf(file.gitDir))
	if repo == nil || len(now) != 1 || !filepath.IsAbs(now[0].Value) {
		return false
	}
	dirs := g.hookDirs(repo) // the last is the default one
	return now[0].Value == dirs[max(0, len(dirs)-2)] && g.isOwn(file.gitDir)
}

// lfsHook matches the hooks that git-lfs installs, whose message differs between its versions.
var lfsHook = sync.OnceValue(func() *regexp.Regexp {
	const message = `"(?:[-\w ',./%]|\\n)*"`
	return regexp.MustCompile(`\A#!/bin/sh\ncommand -v git-lfs >/dev/null 2>&1 \|\| \{ (?:echo|printf) >&2(?: ` + message +
		`)+; exit [02]; \}\ngit lfs ([a-z-]+) "\$@"\n?\z`)
})

func isLFSHook(content []byte, path string) bool {
	match := lfsHook().FindSubmatch(content)
	return match != nil && string(match[1]) == filepath.Base(path)
}

// isTemplateHook reports whether `git init` would copy this very hook from the user's template.
func (g *Guard) isTemplateHook(content []byte, path string) bool {
	dir := git.ExpandPath(g.userConfig().Get("init.templatedir"), "", g.Policy().Home)
	if dir == "" {
		return false
	}
	template, err := fsutil.ReadFile(filepath.Join(dir, "hooks", filepath.Base(path)), git.MaxConfigBytes)
	return err == nil && bytes.Equal(template, content)
}

package tracked

import (
	"os"
	"path/filepath"
	"syscall"

	"ackit/guard"
	"ackit/guard/git"
)

// WatchNested is called at launch. At exit, its result warns of a nested repository that the
// session could configure and that the index lists: `git status` runs what such a one asks for.
func WatchNested(policy *guard.Policy) (warning func() string) {
	repo := policy.Repository
	if repo == nil {
		return func() string { return "" }
	}
	changeTime := func() syscall.Timespec {
		var status syscall.Stat_t
		_ = syscall.Stat(filepath.Join(repo.GitDir, "index"), &status)
		return status.Ctim
	}
	atLaunch := changeTime()
	return func() string {
		if changeTime() == atLaunch && IndexBytes(policy) > TinyIndex {
			return ""
		}
		index, err := repo.ReadIndex()
		if err != nil {
			return ""
		}
		for _, entry := range index.Entries {
			if entry.Mode != git.ModeSubmodule {
				continue
			}
			dir := filepath.Join(repo.Top, entry.Path)
			if _, err := os.Lstat(dir + "/.git"); err == nil && policy.Check(guard.Write, dir+"/.git").Allowed && policy.Check(guard.Write, dir+"/.git/config").Allowed {
				return "git now tracks the nested repository " + policy.Display(dir) + ", which this session could configure, so even `git status` may run " +
					"what it says. Look over " + policy.Display(dir+"/.git") + " before you run git here outside ackit"
			}
		}
		return ""
	}
}

package tracked

import (
	"path/filepath"

	"ackit/guard"
	"ackit/guard/fsutil"
	"ackit/guard/git"
)

// NestedWarning names a nested repository that the session could configure and that the index lists:
// `git status` runs what such a one asks for.
func NestedWarning(policy *guard.Policy) string {
	if policy.Repository == nil {
		return ""
	}
	index, err := policy.Repository.ReadIndex()
	if err != nil {
		return ""
	}
	for _, entry := range index.Entries {
		if entry.Mode != git.ModeSubmodule {
			continue
		}
		dir := filepath.Join(policy.Repository.Top, entry.Path)
		if fsutil.Exists(dir+"/.git") && policy.Check(guard.Write, dir+"/.git").Allowed && policy.Check(guard.Write, dir+"/.git/config").Allowed {
			return "git now tracks the nested repository " + policy.Display(dir) + ", which this session could configure, so even `git status` may run " +
				"what it says. Look over " + policy.Display(dir+"/.git") + " before you run git here outside ackit"
		}
	}
	return ""
}

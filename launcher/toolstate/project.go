package toolstate

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"ackit/guard"
	"ackit/guard/fsutil"
)

// These tools can be moved only by a variable that means more, so it is set only where a project needs it.

// bazelRoot moves Bazel's output root, which also holds Bazel itself and its server.
func bazelRoot(policy *guard.Policy, stores string) []string {
	usesBazel := slices.ContainsFunc([]string{"MODULE.bazel", "WORKSPACE", "WORKSPACE.bazel"}, func(name string) bool {
		return fsutil.Exists(filepath.Join(policy.Workspace, name))
	})
	usual := filepath.Join(filepath.Dir(filepath.Dir(stores)), "bazel")
	if !usesBazel || policy.Check(guard.Write, usual).Allowed {
		return nil
	}
	return []string{"TEST_TMPDIR=" + filepath.Join(stores, "bazel")}
}

// pnpmHome lets pnpm install the version of itself that the project asks for, if the user lacks
// it. That goes in pnpm's home, and so would its store of packages, which must stay the user's.
func pnpmHome(policy *guard.Policy, environ []string, stores string) []string {
	home, version := guard.PnpmHome(environ), pinnedPnpm(policy)
	tools, store := filepath.Join(home, ".tools"), filepath.Join(home, "store")
	if version == "" || policy.Check(guard.Write, tools).Allowed || hasVersion(tools, version) {
		return nil
	}
	variables := []string{"PNPM_HOME=" + filepath.Join(stores, "pnpm")}
	// Otherwise the store is elsewhere, by a setting or for being on another filesystem.
	if policy.Check(guard.Write, store).Allowed && onSameFilesystem(store, policy.Workspace) {
		variables = append(variables, "npm_config_store_dir="+store)
	}
	return variables
}

func pinnedPnpm(policy *guard.Policy) (version string) {
	content, _ := fsutil.ReadFile(filepath.Join(policy.Workspace, "package.json"), maxIndexBytes)
	var manifest struct{ PackageManager string }
	_ = json.Unmarshal(fsutil.Decode(content), &manifest) // pnpm can't use an invalid one either
	version, isPnpm := strings.CutPrefix(manifest.PackageManager, "pnpm@")
	if !isPnpm {
		return ""
	}
	version, _, _ = strings.Cut(version, "+")
	return version
}

func hasVersion(tools, version string) bool {
	packages, _ := os.ReadDir(tools)
	return slices.ContainsFunc(packages, func(entry os.DirEntry) bool { return fsutil.IsDir(filepath.Join(tools, entry.Name(), version)) })
}

func onSameFilesystem(a, b string) bool {
	var statusA, statusB syscall.Stat_t
	return syscall.Stat(a, &statusA) == nil && syscall.Stat(b, &statusB) == nil && statusA.Dev == statusB.Dev
}

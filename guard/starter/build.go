package starter

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
)

const maxManifestBytes = 4 << 20

// commands proposes "build" and "test", each from the first build system that has it.
func commands(workspace string) map[string]Command {
	found := map[string]Command{}
	for _, name := range []string{"build", "test"} {
		for _, system := range []func(workspace, name string) []string{fromMakefile, fromGoModule, fromCargo, fromPackageJSON, fromPlainMake} {
			if argv := system(workspace, name); argv != nil {
				found[name] = Command{argv[0], argv[1:]}
				break
			}
		}
	}
	return found
}

func fromMakefile(workspace, name string) []string {
	targets := makeTargets(workspace)
	for _, target := range map[string][]string{"build": {"build"}, "test": {"test", "check"}}[name] {
		if slices.Contains(targets, target) {
			return []string{"make", target}
		}
	}
	return nil
}

// fromPlainMake takes a Makefile's default goal to be the build.
func fromPlainMake(workspace, name string) []string {
	if name != "build" || len(makeTargets(workspace)) == 0 {
		return nil
	}
	return []string{"make"}
}

func makeTargets(workspace string) (targets []string) {
	for _, file := range []string{"GNUmakefile", "makefile", "Makefile"} {
		for line := range strings.Lines(string(head(filepath.Join(workspace, file), maxManifestBytes))) {
			names, rest, isRule := strings.Cut(line, ":")
			if isRule && !strings.ContainsAny(names, "\t#=") && !strings.HasPrefix(strings.TrimLeft(rest, ":"), "=") {
				targets = append(targets, strings.Fields(names)...)
			}
		}
	}
	return targets
}

func fromGoModule(workspace, name string) []string {
	if !exists(workspace, "go.mod") {
		return nil
	}
	return []string{"go", name, "./..."}
}

func fromCargo(workspace, name string) []string {
	if !exists(workspace, "Cargo.toml") {
		return nil
	}
	return []string{"cargo", name}
}

func fromPackageJSON(workspace, name string) []string {
	if script := readPackageJSON(workspace).Scripts[name]; script == "" || strings.Contains(script, "no test specified") {
		return nil
	}
	return []string{nodeManagerIn(workspace), "run", name}
}

type packageJSON struct {
	PackageManager                         string
	Scripts, Dependencies, DevDependencies map[string]string
}

// readPackageJSON returns what it can of dir's manifest.
func readPackageJSON(dir string) (manifest packageJSON) {
	_ = json.Unmarshal(head(filepath.Join(dir, "package.json"), maxManifestBytes), &manifest)
	return manifest
}

func nodeManagerIn(dir string) string {
	for _, sign := range [][2]string{{"pnpm-lock.yaml", "pnpm"}, {"pnpm-workspace.yaml", "pnpm"}, {"yarn.lock", "yarn"}, {"bun.lock", "bun"}, {"bun.lockb", "bun"}} {
		if exists(dir, sign[0]) || strings.HasPrefix(readPackageJSON(dir).PackageManager, sign[1]+"@") {
			return sign[1]
		}
	}
	return "npm"
}

// nodeManager returns the package manager of the outermost Node package. There must be one.
func (f findings) nodeManager() string {
	i := slices.IndexFunc(f.packages, func(dir string) bool { return exists(filepath.Join(f.workspace, dir), "package.json") })
	return nodeManagerIn(filepath.Join(f.workspace, f.packages[i]))
}

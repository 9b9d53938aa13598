package starter

import (
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// A Tool is an entry of the policy's "tools".
type Tool struct {
	Reads       []string `json:"reads"`
	Writes      []string `json:"writes,omitempty"`
	Subcommands []string `json:"subcommands,omitempty"`
}

var (
	// buildSteps are the scripts and targets that need the generated code, alone or as in "test:unit".
	buildSteps = []string{"build", "test", "check", "lint", "typecheck", "type-check", "dev", "start", "preview", "e2e", "coverage"}
	// generateSteps rewrite it.
	generateSteps = []string{"generate", "gen", "codegen", "proto"}
	// nodeCheckers are programs that are run straight from a project's dependencies, by package.
	nodeCheckers   = [][2]string{{"typescript", "tsc"}, {"vue-tsc", "vue-tsc"}, {"vitest", "vitest"}, {"jest", "jest"}, {"eslint", "eslint"}}
	pythonCheckers = []string{"pytest", "mypy", "pyright"}
)

// tools proposes the project's toolchains, for the subcommands that need the generated code. It
// leaves out those that print code or run whatever they are given, such as "go doc" and "pnpm dlx".
func (f findings) tools() map[string]Tool {
	if len(f.generated) == 0 {
		return nil
	}
	tools := map[string]Tool{}
	add := func(name string, generates bool, subcommands ...string) {
		tool := Tool{Reads: f.generated, Subcommands: subcommands}
		if generates {
			tool.Writes = f.generated
		}
		tools[name] = tool
	}
	if f.anyPackageHas("go.mod") {
		add("go", true, "build", "test", "vet", "generate", "install", "get", "mod tidy", "mod vendor")
	}
	if f.anyPackageHas("Cargo.toml") {
		add("cargo", true, "build", "check", "test", "clippy", "bench", "package") // build.rs may be the generator
	}
	if targets := steps(makeTargets(f.workspace)); len(targets) > 0 {
		add("make", slices.ContainsFunc(targets, isGenerateStep), targets...)
	}
	f.addNodeTools(add)
	f.addPythonTools(add)
	return tools
}

type addTool func(name string, generates bool, subcommands ...string)

func (f findings) addNodeTools(add addTool) {
	if !f.anyPackageHas("package.json") {
		return
	}
	var scripts, checkers []string
	var generatesOnInstall bool
	for _, dir := range f.packages {
		manifest := readPackageJSON(filepath.Join(f.workspace, dir))
		scripts = slices.AppendSeq(scripts, maps.Keys(manifest.Scripts))
		generatesOnInstall = generatesOnInstall || strings.Contains(manifest.Scripts["postinstall"]+manifest.Scripts["prepare"], "gen")
		for _, checker := range nodeCheckers {
			if manifest.Dependencies[checker[0]] != "" || manifest.DevDependencies[checker[0]] != "" {
				checkers = appendNew(checkers, checker[1])
			}
		}
	}
	manager, subcommands := f.nodeManager(), append(steps(scripts), "pack")
	generates := generatesOnInstall || slices.ContainsFunc(subcommands, isGenerateStep)
	if generatesOnInstall {
		subcommands = append(subcommands, "install", "i", "ci", "add")
	}
	for _, checker := range checkers {
		if manager != "npm" {
			subcommands = append(subcommands, checker)
		}
		if manager == "pnpm" {
			subcommands = append(subcommands, "exec "+checker)
		}
	}
	add(manager, generates, subcommands...)
	if len(checkers) > 0 {
		add("npx", false, checkers...)
	}
}

func (f findings) addPythonTools(add addTool) {
	var settings string
	for _, dir := range f.packages {
		for _, name := range []string{"pyproject.toml", "setup.cfg", "requirements.txt", "requirements-dev.txt"} {
			settings += string(head(filepath.Join(f.workspace, dir, name), maxManifestBytes))
		}
	}
	if settings == "" {
		return
	}
	var runs, modules []string
	for _, checker := range pythonCheckers {
		if checker == "pytest" || strings.Contains(settings, checker) {
			runs, modules = append(runs, "run "+checker), append(modules, "-m "+checker)
		}
	}
	// These are often only in a virtual environment, and a tool that is not on PATH gets a notice at each launch.
	for _, run := range runs {
		if checker := strings.TrimPrefix(run, "run "); isOnPath(checker) {
			add(checker, false)
		}
	}
	for _, python := range []string{"python", "python3"} {
		if isOnPath(python) {
			add(python, false, modules...)
		}
	}
	switch {
	case f.anyPackageHas("poetry.lock"):
		add("poetry", false, append(runs, "build")...)
	case f.anyPackageHas("uv.lock") || strings.Contains(settings, "[tool.uv"):
		add("uv", false, append(runs, "build")...)
	}
}

func isOnPath(program string) bool {
	_, err := exec.LookPath(program)
	return err == nil
}

// steps returns, in order, the names that are known to build, check or generate.
func steps(names []string) []string {
	known := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return !isStep(name, buildSteps) && !isGenerateStep(name) || strings.ContainsAny(name, " \t%$")
	})
	slices.Sort(known)
	return slices.Compact(known)
}

func isGenerateStep(name string) bool {
	return isStep(name, generateSteps) || strings.HasSuffix(name, ":generate")
}

func isStep(name string, steps []string) bool {
	return slices.ContainsFunc(steps, func(step string) bool {
		return name == step || strings.HasPrefix(name, step+":") || strings.HasPrefix(name, step+"-")
	})
}

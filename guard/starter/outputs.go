package starter

import (
	"path"
	"path/filepath"
	"slices"
	"strings"
)

var (
	// outputsOf names where a build system writes, by the file that shows that it is in use.
	outputsOf = map[string][]string{
		"Cargo.toml": {"target"}, "pom.xml": {"target"}, "CMakeLists.txt": {"build"}, "package.json": {"node_modules"},
		"build.gradle": {"build", ".gradle"}, "build.gradle.kts": {"build", ".gradle"},
		"go.mod": nil, "pyproject.toml": {".venv", ".pytest_cache"},
	}
	// usualOutputs count where they exist or git ignores them, and ambiguousOutputs only where git ignores them.
	usualOutputs     = []string{"dist", "out", "target", "coverage", ".next", ".nuxt", ".svelte-kit", ".turbo", ".pytest_cache", ".mypy_cache", ".ruff_cache"}
	ambiguousOutputs = []string{"build", "bin", "obj", "lib"}
	// strayOutputs are files that a tool writes beside its configuration, by a pattern for that.
	strayOutputs = [][2]string{{"tsconfig*.json", "**/*.tsbuildinfo"}, {"vite*.config.*", "**/vite*.config.*.timestamp-*"}}
)

// outputs returns the folders that the builds of each of the workspace's packages write to.
func (f findings) outputs() (dirs []string) {
	for _, dir := range f.packages {
		for _, name := range f.outputsIn(dir) {
			dirs = append(dirs, path.Join(dir, name))
		}
	}
	slices.Sort(dirs)
	return slices.Compact(dirs)
}

func (f findings) outputsIn(dir string) (names []string) {
	absolute := filepath.Join(f.workspace, dir)
	for manifest, outputs := range outputsOf {
		// The members of a Cargo or a uv workspace share the outermost one's folders.
		isMember := dir != "." && (manifest == "Cargo.toml" || manifest == "pyproject.toml") && exists(f.workspace, manifest)
		if exists(absolute, manifest) && !isMember {
			names = append(names, outputs...)
		}
	}
	builds := readPackageJSON(absolute).Scripts["build"] != ""
	for _, name := range usualOutputs {
		if exists(absolute, name) {
			names = append(names, name)
		}
	}
	for _, name := range slices.Concat(usualOutputs, ambiguousOutputs) {
		// What the top ignores everywhere counts only in the packages that have something to build.
		if ignores(absolute, name, true) || dir != "." && (builds && ignores(f.workspace, name, false) || ignores(f.workspace, dir+"/"+name, true)) {
			names = append(names, name)
		}
	}
	// With nothing else to go by, a package's build goes where most bundlers put it.
	if builds && dir != "." && !slices.ContainsFunc(names, func(name string) bool { return name != "node_modules" }) {
		names = append(names, "dist")
	}
	return names
}

// ignores reports whether dir's .gitignore has a line for the name. With anchored, the line may start with "/".
func ignores(dir, name string, anchored bool) bool {
	for line := range strings.Lines(string(head(filepath.Join(dir, ".gitignore"), maxManifestBytes))) {
		line = strings.TrimPrefix(strings.TrimRight(strings.TrimSpace(line), "/*"), "**/")
		if anchored {
			line = strings.TrimPrefix(line, "/")
		}
		if matches, _ := path.Match(line, name); matches && strings.HasSuffix(line, path.Base(name)) {
			return true
		}
	}
	return false
}

// writeRoots returns the entries that let the builds work, after those that were asked for.
func (f findings) writeRoots(asked []string) []string {
	roots := slices.Clone(asked)
	for _, dir := range f.outputs() {
		if !slices.ContainsFunc(asked, func(root string) bool { return root == "." || root == dir || strings.HasPrefix(dir, root+"/") }) {
			roots = append(roots, literal(dir))
		}
	}
	for _, stray := range strayOutputs {
		if f.anyPackageHas(stray[0]) {
			roots = append(roots, stray[1])
		}
	}
	return roots
}

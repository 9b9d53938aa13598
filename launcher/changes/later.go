package changes

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"ackit/guard/fsutil"
)

// runLater are the files that tools run or obey unasked, by name or by a directory above them.
var runLater = []struct {
	purpose     string
	names, dirs []string
}{
	{
		"git hooks",
		[]string{".pre-commit-config.yaml", "lefthook*.y*ml", ".lefthook*.y*ml", ".lintstagedrc*", "lint-staged.config.*", ".overcommit.yml"},
		[]string{".husky", ".githooks", ".lefthook"},
	},
	{
		"CI configuration",
		[]string{".gitlab-ci.yml", "Jenkinsfile", "azure-pipelines.yml", "bitbucket-pipelines.yml", ".travis.yml", ".drone.yml", ".woodpecker.yml", "cloudbuild.yaml"},
		[]string{".github/workflows", ".github/actions", ".forgejo/workflows", ".gitea/workflows", ".circleci", ".buildkite", ".gitlab/ci", ".ci"},
	},
	{
		"a build script",
		[]string{
			"Makefile", "GNUmakefile", "makefile", "justfile", "Justfile", "Taskfile.y*ml", "Rakefile", "Gemfile", "build.rs", "setup.py", "noxfile.py", "tox.ini",
			"gradlew", "mvnw", "*.gradle", "*.gradle.kts", "composer.json", "binding.gyp",
		},
		[]string{"gradle/wrapper", ".mvn"},
	},
	{
		"package manager configuration",
		[]string{".npmrc", ".yarnrc", ".yarnrc.yml", ".pnpmfile.*js", "bunfig.toml", "rust-toolchain*"},
		[]string{".cargo", ".yarn/releases", ".yarn/plugins"},
	},
	{
		"editor or shell configuration",
		[]string{".envrc", "mise.toml", ".mise.toml", "flake.nix", "shell.nix", ".nvim.lua", ".exrc", ".dir-locals.el", ".devcontainer.json", "*.code-workspace", ".bashrc", ".zshrc", ".profile"},
		[]string{".vscode", ".devcontainer", ".idea/runConfigurations", ".zed"},
	},
}

// purposeOf takes a path that is relative to the workspace.
func purposeOf(path string) string {
	base := filepath.Base(path)
	for _, kind := range runLater {
		isNamed := slices.ContainsFunc(kind.names, func(name string) bool {
			matched, _ := filepath.Match(name, base)
			return matched
		})
		if isNamed || isBeneath(path, kind.dirs...) {
			return kind.purpose
		}
	}
	return ""
}

func inDependencies(path string) bool {
	return isBeneath(path, "node_modules", ".venv", "venv", "site-packages", "vendor", ".tox", "bower_components")
}

func isBeneath(path string, dirs ...string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool {
		return strings.HasPrefix(path, dir+"/") || strings.Contains(path, "/"+dir+"/")
	})
}

// packageScripts returns the commands in a package.json, sorted. What can't be read counts as one.
func packageScripts(content []byte) (scripts []string) {
	var manifest struct {
		Scripts map[string]string `json:"scripts"`
	}
	if len(content) > 0 && json.Unmarshal(fsutil.Decode(content), &manifest) != nil {
		return []string{string(content)}
	}
	for name, command := range manifest.Scripts {
		scripts = append(scripts, name+"\x00"+command)
	}
	slices.Sort(scripts)
	return scripts
}

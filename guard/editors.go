package guard

import (
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"ackit/guard/fsutil"
	"ackit/guard/jsonc"
)

// containerFiles define a development environment. A change takes effect at the next rebuild, when
// it can take ackit out, mount the host's files, or run a command on the host.
var containerFiles = []string{".devcontainer", ".devcontainer.json", ".gitpod.yml", ".idx/dev.nix"}

// editorFiles name programs that an editor starts when it opens the folder or saves a file.
var editorFiles = []string{
	".vscode/{tasks,settings}.json", "*.code-workspace", ".zed/{tasks,settings}.json", ".helix/languages.toml", ".vim/coc-settings.json",
	".idea/{workspace,startup,watcherTasks}.xml", "*.sublime-project",
}

// addEditorFiles protects what an editor runs outside the sandbox, in the folders that the user is
// likely to open: those from the working directory up to the workspace.
func (l *loader) addEditorFiles() {
	container := builtIn(Control, "it defines the development container")
	for _, dir := range l.policyDirs {
		if !Within(dir, l.Workspace) {
			continue
		}
		l.builtIn(builtIn(Control, "an editor runs what it names"), dir, editorFiles...)
		l.builtIn(container, dir, containerFiles...)
		definitions := append(location{filepath.Join(dir, ".devcontainer"), "{*/,}devcontainer.json"}.existing(), filepath.Join(dir, ".devcontainer.json"))
		for _, definition := range definitions {
			for _, part := range containerParts(definition) {
				if path := l.pathFrom(filepath.Dir(definition), part); !Within(l.Workspace, path) && !Within(path, filepath.Join(dir, ".devcontainer")) {
					l.builtIn(container, path, ".")
				}
			}
		}
	}
}

// containerParts returns the Dockerfile, the Compose files and the local Features that a
// devcontainer.json names, relative to its directory.
func containerParts(definition string) (parts []string) {
	content, err := fsutil.ReadFile(definition, maxPolicyBytes)
	if err != nil {
		return nil
	}
	var config struct {
		DockerFile        string
		Build             struct{ Dockerfile string }
		DockerComposeFile json.RawMessage // a path, or a list of them
		Features          map[string]json.RawMessage
	}
	plain, _ := jsonc.Standardize(content)
	_ = json.Unmarshal(plain, &config) // nothing is built from an invalid file
	var composeFile string
	if json.Unmarshal(config.DockerComposeFile, &composeFile) != nil {
		_ = json.Unmarshal(config.DockerComposeFile, &parts)
	}
	for _, file := range []string{config.DockerFile, config.Build.Dockerfile, composeFile} {
		if file != "" {
			parts = append(parts, file)
		}
	}
	for _, feature := range slices.Sorted(maps.Keys(config.Features)) {
		if strings.HasPrefix(feature, ".") {
			parts = append(parts, feature)
		}
	}
	return parts
}

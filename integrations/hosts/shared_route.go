package hosts

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/joho/godotenv"

	"ackit/guard/fsutil"
	"ackit/integrations"
)

// A host's requests carry the user's key, so the gateway must forward them to where the host itself
// would have sent them. If ackit can't be sure of that address, it does not route the host, and says
// so. That includes any address in a project's files: the host asks the user whether to trust those,
// and ackit can't tell whether they agreed.

// routeVariable points a variable at the gateway, which forwards to upstream.
func routeVariable(l *integrations.Launch, name, upstream string) error {
	address, err := l.Gateway(upstream)
	if err == nil {
		l.Setenv(name, address)
	}
	return err
}

func setByProject(l *integrations.Launch, setting, path string) error {
	return fmt.Errorf("the project's %s sets %s; move that to your own settings or environment", l.Policy.Display(path), setting)
}

// projectFiles returns the paths that names have from the working directory upward, nearest first.
// Those in the home directory are the user's own, and left out.
func projectFiles(l *integrations.Launch, names ...string) (paths []string) {
	dir, _ := os.Getwd()
	for home := filepath.Clean(l.Getenv("HOME")); ; dir = filepath.Dir(dir) {
		for _, name := range names {
			if path := filepath.Join(dir, name); dir != home && fsutil.Exists(path) {
				paths = append(paths, path)
			}
		}
		if dir == filepath.Dir(dir) {
			return paths
		}
	}
}

// dotenvVariable returns a variable as Gemini CLI or Qwen Code sees it: from the environment, or
// else from the first .env file that it finds. dir is the host's directory, such as ".gemini".
func dotenvVariable(l *integrations.Launch, dir, name string) (value string, err error) {
	if value = l.Getenv(name); value != "" {
		return value, nil
	}
	project := projectFiles(l, dir+"/.env", ".env")
	files := append(slices.Clip(project), l.Host.Locate("~/"+dir+"/.env", l.Env), l.Host.Locate("~/.env", l.Env))
	first := slices.IndexFunc(files, fsutil.Exists)
	if first < 0 {
		return "", nil
	}
	content, err := l.ReadFile(files[first])
	if err != nil || !bytes.Contains(content, []byte(name)) {
		return "", nil // the host sees no more of the file than this
	}
	variables, err := godotenv.UnmarshalBytes(content)
	if err != nil {
		return "", fmt.Errorf("%s may set %s, but does not parse", l.Policy.Display(files[first]), name)
	}
	value = variables[name]
	if value != "" && first < len(project) {
		return "", setByProject(l, name, files[first])
	}
	return value, nil
}

// expand fills in the variables of a setting, as Crush and Qwen Code do. It is not ok if that takes
// a command, or a variable that is not set.
func expand(setting string, getenv func(string) string) (expanded string, ok bool) {
	ok = true
	expanded = os.Expand(setting, func(name string) string {
		ok = ok && getenv(name) != ""
		return getenv(name)
	})
	return expanded, ok && !isShellSubstitution(setting) && !isShellSubstitution(expanded)
}

// isShellSubstitution reports whether a shell's expansion of text could run a command.
func isShellSubstitution(text string) bool {
	starts := []string{"`", "$(", "$\\", "${ ", "${\t", "${\r", "${\n", "${|", "${\\", "<(", ">("}
	return slices.ContainsFunc(starts, func(start string) bool { return strings.Contains(text, start) })
}

// isOn reads a variable that is a switch.
func isOn(value string) bool {
	return slices.Contains([]string{"1", "true", "yes", "on"}, strings.ToLower(strings.TrimSpace(value)))
}

package hosts

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"ackit/guard/fsutil"
	"ackit/integrations"
)

// A host's requests carry the user's key, so the gateway must forward them to where the host
// itself would have sent them. Where ackit can't be sure of that place, it leaves the host alone
// and says so. That goes for any address in a project's files: the host asks the user before it
// believes those, and ackit can't hear the answer.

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
	assignment := regexp.MustCompile(`(?m)^\s*(?:export\s+)?` + name + `[ \t]*[=:][ \t]*["']?([^\s"'#]*)`)
	err = readSettings(l, files[first], func(content []byte) error {
		for _, match := range assignment.FindAllSubmatch(content, -1) {
			value = string(match[1])
		}
		return nil
	})
	if value != "" && first < len(project) {
		return "", setByProject(l, name, files[first])
	}
	return value, err
}

// expand fills in the variables of a setting, as Crush and Qwen Code do. It runs no command.
func expand(l *integrations.Launch, setting string) (expanded string, ok bool) {
	ok = !strings.Contains(setting, "$(") && !strings.Contains(setting, "`")
	expanded = os.Expand(setting, func(name string) string {
		ok = ok && l.Getenv(name) != ""
		return l.Getenv(name)
	})
	return expanded, ok
}

// isOn reads a variable that is a switch.
func isOn(value string) bool {
	return slices.Contains([]string{"1", "true", "yes", "on"}, strings.ToLower(strings.TrimSpace(value)))
}

package integrations

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"ackit/guard/fsutil"
)

// A host's requests carry the user's key, so the gateway must forward them to where the host
// itself would have sent them. Where ackit can't be sure of that place, it leaves the host alone
// and says so. That goes for any address in a project's files: the host asks the user before it
// believes those, and ackit can't hear the answer.

// route runs the host's Route step. A host that can't be routed still starts.
func (l *Launch) route() {
	switch host := l.Host; {
	case host.Support.History && l.Hooks:
		l.notify("%s needs no gateway: ackit's plugin applies the whole context lifecycle", host.Title)
	case host.Route == nil:
		l.notify("%s can't be routed through the gateway, so its requests go out unchanged", host.Title)
	default:
		if err := host.Route(l); err != nil {
			l.notify("%s can't be routed through the gateway, so its requests go out unchanged: %s", host.Title, fsutil.Printable(err.Error()))
		}
	}
}

// routeVariable points a variable at the gateway, which forwards to upstream.
func (l *Launch) routeVariable(name, upstream string) error {
	address, err := l.Gateway(upstream)
	if err == nil {
		l.Setenv(name, address)
	}
	return err
}

func (l *Launch) setByProject(setting, path string) error {
	return fmt.Errorf("the project's %s sets %s; move that to your own settings or environment", l.Policy.Display(path), setting)
}

// projectFiles returns the paths that names have from the working directory upward, nearest first.
// Those in the home directory are the user's own, and left out.
func (l *Launch) projectFiles(names ...string) (paths []string) {
	dir, _ := os.Getwd()
	for home := filepath.Clean(l.Getenv("HOME")); ; dir = filepath.Dir(dir) {
		for _, name := range names {
			if path := filepath.Join(dir, name); dir != home && exists(path) {
				paths = append(paths, path)
			}
		}
		if dir == filepath.Dir(dir) {
			return paths
		}
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// dotenvVariable returns a variable as Gemini CLI or Qwen Code sees it: from the environment, or
// else from the first .env file that it finds. dir is the host's directory, such as ".gemini".
func (l *Launch) dotenvVariable(dir, name string) (value string, err error) {
	if value = l.Getenv(name); value != "" {
		return value, nil
	}
	project := l.projectFiles(dir+"/.env", ".env")
	files := append(slices.Clip(project), l.Host.Locate("~/"+dir+"/.env", l.Env), l.Host.Locate("~/.env", l.Env))
	first := slices.IndexFunc(files, exists)
	if first < 0 {
		return "", nil
	}
	assignment := regexp.MustCompile(`(?m)^[\s\x{feff}]*(?:export\s+)?` + name + `[ \t]*[=:][ \t]*["']?([^\s"'#]*)`)
	err = l.readSettings(files[first], func(content []byte) error {
		for _, match := range assignment.FindAllSubmatch(content, -1) {
			value = string(match[1])
		}
		return nil
	})
	if value != "" && first < len(project) {
		return "", l.setByProject(name, files[first])
	}
	return value, err
}

// expand fills in the variables of a setting, as Crush and Qwen Code do. It runs no command.
func (l *Launch) expand(setting string) (expanded string, ok bool) {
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

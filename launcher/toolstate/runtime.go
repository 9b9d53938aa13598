package toolstate

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"ackit/guard"
)

// Private makes the directories that last for one session or task, in its temporary directory, and
// returns the variables that name them. environ is the user's.
func Private(policy *guard.Policy, environ []string, temp string) (variables []string) {
	runtime := filepath.Join(temp, ".run")
	if os.Mkdir(runtime, 0o700) != nil {
		return nil
	}
	linkSockets(policy, guard.RuntimeDir(environ), runtime)
	variables = []string{"XDG_RUNTIME_DIR=" + runtime}
	// Chromium makes even a headless profile beside the user's own, which is guarded.
	if !opensBrowserProfile(policy) {
		variables = append(variables, "CHROME_CONFIG_HOME="+filepath.Join(runtime, "chromium"))
	}
	return variables
}

func opensBrowserProfile(policy *guard.Policy) bool {
	for _, rule := range policy.Rules {
		if name := filepath.Base(rule.Path); rule.Effect == guard.Grant && (name == "chromium" || name == "google-chrome") {
			return true
		}
	}
	return false
}

// usualSockets are those that programs look for in the runtime directory.
var usualSockets = []string{"bus", "wayland-[0-9]", "pipewire-0", "pulse/native", "docker.sock", "podman/podman.sock", "systemd/private"}

// linkSockets lets programs find the user's sockets. The policy judges each where it really lies,
// so an allowed one works, and the refusal of another names the path to allow.
func linkSockets(policy *guard.Policy, users, private string) {
	if users == "" {
		return
	}
	patterns := slices.Clip(usualSockets)
	for _, rule := range policy.Rules {
		if rule.Effect == guard.Socket && rule.Origin != guard.BuiltIn && guard.Within(rule.Path, users) {
			name, _ := filepath.Rel(users, rule.Pattern()) // both are absolute
			patterns = append(patterns, name)
		}
	}
	root, err := os.OpenRoot(private) // one link must not be made through another
	if err != nil {
		return
	}
	defer root.Close()
	for _, pattern := range patterns {
		names, _ := fs.Glob(os.DirFS(users), pattern)
		for _, name := range names {
			if root.MkdirAll(filepath.Dir(name), 0o700) == nil {
				_ = root.Symlink(filepath.Join(users, name), name)
			}
		}
	}
}

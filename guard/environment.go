package guard

import (
	"cmp"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
)

type environment []string

func (e environment) get(name string) string {
	for _, variable := range slices.Backward(e) {
		if len(variable) > len(name) && variable[len(name)] == '=' && strings.HasPrefix(variable, name) {
			return variable[len(name)+1:]
		}
	}
	return ""
}

// path returns the variable's value if it is an absolute path, as the XDG specification asks.
func (e environment) path(name string) string {
	if value := e.get(name); filepath.IsAbs(value) {
		return filepath.Clean(value)
	}
	return ""
}

// home is empty for a user who has none. Containers give such a user "/".
func (e environment) home() string {
	home := e.path("HOME")
	if home == "" {
		if account, err := user.Current(); err == nil && filepath.IsAbs(account.HomeDir) {
			home = account.HomeDir
		}
	}
	return strings.TrimSuffix(home, "/")
}

// dir returns the variable's path, or else the default one in the home directory.
func (e environment) dir(name, inHome string) string {
	if path := e.path(name); path != "" {
		return path
	}
	return under(e.home(), inHome)
}

// xdgDefault returns the directory that an unset XDG variable stands for, if name is one.
func (e environment) xdgDefault(name string) string {
	if inHome, isXDG := xdgDefaults[name]; isXDG {
		return under(e.home(), inHome)
	}
	return ""
}

// under joins a name to a directory that may be unknown.
func under(dir, name string) string {
	if dir == "" {
		return ""
	}
	return filepath.Join(dir, name)
}

// UserFile returns the path of the user's own policy, or "" for a user without a home.
func UserFile(environ []string) string {
	return under(environment(environ).dir("XDG_CONFIG_HOME", ".config"), "ackit/config.json")
}

// StateDir returns where ackit keeps logs, lifecycle state and install records. No sandbox may
// write there. For a user without a home it lies in SessionsDir.
func StateDir(environ []string) string {
	return cmp.Or(under(environment(environ).dir("XDG_STATE_HOME", ".local/state"), "ackit"), filepath.Join(SessionsDir(environ), "state"))
}

// ChangesDir returns where the files that sessions changed are kept. No sandbox may read there.
func ChangesDir(environ []string) string { return filepath.Join(StateDir(environ), "changes") }

// LiveDir returns where running sessions take the user's requests. No sandbox may read there.
func LiveDir(environ []string) string { return filepath.Join(StateDir(environ), "live") }

// SessionsDir returns the directory that holds one directory for each of the user's running
// sessions and tasks. A sandbox can see into its own only.
func SessionsDir(environ []string) string {
	temp := cmp.Or(environment(environ).path("TMPDIR"), "/tmp")
	// Inside a session, $TMPDIR is that session's private one.
	if sessions := filepath.Dir(filepath.Dir(temp)); filepath.Base(sessions) == sessionsName() {
		return sessions
	}
	return filepath.Join(temp, sessionsName())
}

func sessionsName() string { return fmt.Sprintf("ackit-%d", os.Getuid()) }

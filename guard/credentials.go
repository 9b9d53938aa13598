package guard

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"ackit/guard/fsutil"
)

const (
	// HistoryRule guards what a shell or an editor opens unasked, and works without.
	HistoryRule RuleID = "history"
	// LoginSettingsRule masks a tool's settings, but only while they hold a login.
	LoginSettingsRule RuleID = "login-settings"
)

// maxSettingsBytes bounds a tool's configuration file, as far as ackit reads one.
const maxSettingsBytes = 16 << 20

// xdgDefaults are where the XDG directories lie in the home directory.
var xdgDefaults = map[string]string{
	"XDG_CONFIG_HOME": ".config", "XDG_DATA_HOME": ".local/share", "XDG_CACHE_HOME": ".cache", "XDG_STATE_HOME": ".local/state",
}

// A location is an absolute, literal path and the glob that continues from it.
type location struct{ path, glob string }

func (l *loader) addCredentials() {
	l.builtIn(builtIn(Except, "public SSH files"), l.Home, publicSSHFiles...)
	for _, group := range credentials {
		for _, login := range group.tools {
			l.addCredential(builtIn(Guard, group.why).withID(group.id), login)
		}
	}
}

func (l *loader) addCredential(guard Rule, login credential) {
	guarded := l.locate(login.files)
	for _, pointer := range login.pointers {
		guarded = append(guarded, l.follow(pointer, guarded)...)
	}
	l.addLogins(guard, login.tool, guarded)
	l.addLogins(builtIn(Mask, guard.Why), login.tool, l.locate(login.mixed))
	l.addLogins(builtIn(Mask, guard.Why+", if the file holds one").withID(LoginSettingsRule), login.tool, l.locate(login.settings))
}

func (l *loader) addLogins(rule Rule, tool string, places []location) {
	for i, place := range places {
		// A second rule inside the first would outlast a grant that names the first.
		covered := slices.ContainsFunc(places[:i], func(earlier location) bool {
			return earlier == place || Within(place.path, earlier.path) && (earlier.glob == "" || earlier.glob == "*")
		})
		rule.Glob = place.glob
		rules := l.expand(rule, place.path)
		switch real := rules[0].Path; {
		case covered, Within(real, "/dev") && !Within(real, "/dev/shm"), Within(real, "/proc"): // HISTFILE=/dev/null
		case place.glob == "" && (Within(l.Workspace, real) || Within(l.Home, real)):
			l.Warnings = append(l.Warnings, fmt.Sprintf("the login of %s is kept in %s, which can't be guarded as a whole; give it a directory of its own", tool, fsutil.Printable(real)))
		default:
			l.Rules = append(l.Rules, rules...)
		}
	}
}

// locate turns the table's locations into this user's paths.
func (l *loader) locate(locations []string) (places []location) {
	for _, entry := range locations {
		for _, alternative := range expandBraces(entry) {
			start, rest, _ := strings.Cut(alternative, "/")
			for _, base := range l.pathsOf(start) {
				path, glob := splitPattern("./"+rest, base, l.Home)
				places = append(places, location{path, glob})
			}
		}
	}
	return places
}

// pathsOf returns the paths that "~" or a variable stands for.
func (l *loader) pathsOf(start string) (paths []string) {
	name := strings.TrimPrefix(start, "$")
	if inHome, isXDG := xdgDefaults[name]; l.Home != "" && (isXDG || start == "~") {
		paths = append(paths, filepath.Join(l.Home, inHome))
	}
	value := l.env.get(name)
	// The launched agent signs in with the file that this variable names.
	if value == "" || l.agentNeeds(name) {
		return paths
	}
	values := []string{value}
	if name == "KUBECONFIG" {
		values = filepath.SplitList(value)
	}
	for _, value := range values {
		if value != "" {
			paths = append(paths, l.pathFrom(l.dir, value))
		}
	}
	return paths
}

// pathFrom returns the absolute path for one that is relative to dir or starts with "~/".
func (l *loader) pathFrom(dir, path string) string {
	switch {
	case path == "~" || strings.HasPrefix(path, "~/"):
		return filepath.Join("/", l.Home, path[1:])
	case filepath.IsAbs(path):
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// existing returns the paths that the location names now.
func (at location) existing() (paths []string) {
	if at.glob == "" {
		if fsutil.Exists(at.path) {
			paths = append(paths, at.path)
		}
		return paths
	}
	matches, _ := doublestar.Glob(os.DirFS(at.path), at.glob)
	for _, match := range matches {
		paths = append(paths, filepath.Join(at.path, match))
	}
	return paths
}

// readSettings returns the text of a tool's configuration file, or nothing.
func readSettings(path string) string {
	content, _ := fsutil.ReadFile(path, maxSettingsBytes)
	return string(fsutil.Decode(content))
}

// holdsLogin tells a tool's plain settings, which builds need, from settings with a login in them.
// In doubt, it says that there is one.
func holdsLogin(path string) bool {
	words := []string{"_auth", "password", "passphrase", "npmauth", "token", "secret", "apikey", "api_key"}
	content, err := fsutil.ReadFile(path, maxSettingsBytes)
	if err != nil {
		return !isAbsent(err) && !errors.Is(err, fsutil.ErrNotRegular)
	}
	for line := range strings.Lines(strings.ToLower(string(fsutil.Decode(content)))) {
		_, address, _ := strings.Cut(line, "://")
		host, _, _ := strings.Cut(address, "/")
		key, _, _ := strings.Cut(line, ": ")
		switch {
		case slices.ContainsFunc(words, func(word string) bool { return strings.Contains(line, word) }):
			return true
		case strings.Contains(host, "@"): // https://user:password@host
			return true
		case strings.HasPrefix(key, "bundle_") && strings.Contains(key, "__") && isBundlerHost(key):
			return true
		}
	}
	return false
}

// isBundlerHost tells a key such as BUNDLE_GEMS__EXAMPLE__COM from Bundler's other dotted keys.
func isBundlerHost(key string) bool {
	group, _, _ := strings.Cut(strings.TrimPrefix(key, "bundle_"), "__")
	return !slices.Contains([]string{"build", "local", "mirror", "gem", "path"}, group) || strings.HasPrefix(key, "bundle_gem__fury")
}

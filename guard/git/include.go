package git

import (
	"errors"
	"fmt"
	"io/fs"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"ackit/guard/fsutil"
)

// UserConfigs returns the files that configure all of a user's repositories, in the order that git
// reads them. It lists the usual ones even if a variable replaces them: another shell may lack it.
func UserConfigs(home string, getenv func(string) string) []string {
	files := []string{"/etc/gitconfig", getenv("GIT_CONFIG_SYSTEM")}
	if dir := getenv("XDG_CONFIG_HOME"); dir != "" {
		files = append(files, dir+"/git/config")
	}
	if home != "" {
		files = append(files, home+"/.config/git/config", home+"/.gitconfig")
	}
	files = append(files, getenv("GIT_CONFIG_GLOBAL"))
	return slices.DeleteFunc(slices.Compact(files), func(file string) bool { return !filepath.IsAbs(file) || file == "/dev/null" })
}

// ReadIncluding reads configurations with all that they include, whatever the conditions. It also
// returns the name of every file on the way, missing or not.
func ReadIncluding(home string, files ...string) (config Config, read []string, err error) {
	var visit func(file string, nesting int) error
	visit = func(file string, nesting int) error {
		const maxNesting = 10 // git's own limit
		if nesting > maxNesting || slices.Contains(read, file) {
			return nil
		}
		read = append(read, file)
		settings, err := ReadConfig(file)
		// Git gets nothing from these either.
		isEmpty := errors.Is(err, fs.ErrPermission) || errors.Is(err, fsutil.ErrNotRegular) || errors.Is(err, syscall.ENOTDIR)
		if err != nil && !isEmpty {
			return fmt.Errorf("can't read git's configuration %s: %w", fsutil.Printable(file), err)
		}
		for _, setting := range settings {
			config = append(config, setting)
			if (setting.Section == "include" || setting.Section == "includeif") && setting.Name == "path" && setting.Value != "" {
				if err := visit(ExpandPath(setting.Value, filepath.Dir(file), home), nesting+1); err != nil {
					return err
				}
			}
		}
		return nil
	}
	for _, file := range files {
		if err := visit(file, 0); err != nil {
			return nil, nil, err
		}
	}
	return config, read, nil
}

// ExpandPath makes a setting's path absolute, as git does. It neither cleans it nor follows symlinks.
// It returns "" for a relative path if dir is unknown.
func ExpandPath(path, dir, home string) string {
	if name, rest, _ := strings.Cut(path, "/"); name == "~" {
		return home + "/" + rest
	} else if strings.HasPrefix(name, "~") {
		if account, err := user.Lookup(name[1:]); err == nil {
			return account.HomeDir + "/" + rest
		}
	}
	switch {
	case filepath.IsAbs(path):
		return path
	case path == "" || dir == "":
		return ""
	}
	return dir + "/" + path
}

// HookDirs returns each directory that core.hooksPath may name. A relative one starts from dir, which
// is the checkout, or the git directory of a bare repository.
func (c Config) HookDirs(dir, home string) (dirs []string) {
	for _, setting := range c.All("core.hookspath") {
		if path := ExpandPath(setting.Value, dir, home); path != "" && path != "/dev/null" {
			dirs = append(dirs, path)
		}
	}
	return dirs
}

// HookNames are the files that git runs from a directory of hooks.
var HookNames = []string{
	"applypatch-msg", "commit-msg", "fsmonitor-watchman", "p4-changelist", "p4-post-changelist", "p4-pre-submit", "p4-prepare-changelist",
	"post-applypatch", "post-checkout", "post-commit", "post-index-change", "post-merge", "post-receive", "post-rewrite", "post-update",
	"pre-applypatch", "pre-auto-gc", "pre-commit", "pre-merge-commit", "pre-push", "pre-rebase", "pre-receive", "prepare-commit-msg",
	"proc-receive", "push-to-checkout", "reference-transaction", "sendemail-validate", "update",
}

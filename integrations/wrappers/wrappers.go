// Package wrappers keeps a directory of scripts that make a bare agent command,
// such as `claude`, mean `ackit run -- claude`.
//
// A wrapper does not record where its agent is, so it holds for one that is
// installed or moved later. ackit finds the agent with [Unwrap].
package wrappers

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"
	"mvdan.cc/sh/v3/syntax"

	"ackit/guard/fsutil"
)

const (
	// header starts every wrapper of every version, so that a copy is known too.
	header = "#!/bin/sh\n# ackit wrapper, format "

	// ShellFile and FishFile, in the directory, activate it when a shell sources them.
	ShellFile = "activate.sh"
	FishFile  = "activate.fish"

	activationHeader = "# Written by ackit. It makes the agents' commands run confined.\n"
)

// DefaultDir is where a user's wrappers go.
func DefaultDir() (string, error) {
	if data := os.Getenv("XDG_DATA_HOME"); filepath.IsAbs(data) {
		return filepath.Join(data, "ackit/bin"), nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local/share/ackit/bin"), err
}

// Install adds a wrapper for each name to the absolute path dir, which must hold nothing else.
func Install(dir, ackit string, names []string) error {
	if strings.ContainsAny(dir, ":\n") {
		return fmt.Errorf("%s can't be put on PATH, because of the colon or line break in it", fsutil.Printable(dir))
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if !isOurs(filepath.Join(dir, entry.Name())) {
			return fmt.Errorf("%s holds %s, which is not ackit's; wrappers need a directory of their own",
				fsutil.Printable(dir), fsutil.Printable(entry.Name()))
		}
	}
	program, err := syntax.Quote(ackit, syntax.LangPOSIX)
	if err != nil {
		return fmt.Errorf("a shell script can't name %s: %w", fsutil.Printable(ackit), err)
	}
	for _, name := range names {
		script := fmt.Sprintf("%s1. Remove it with `ackit uninstall --wrap`.\nexec %s run -- %s \"$@\"\n", header, program, name)
		if err := write(filepath.Join(dir, name), script, 0o755); err != nil {
			return err
		}
	}
	return writeActivation(dir)
}

// Remove deletes the named wrappers, and the directory with the last of them.
func Remove(dir string, names []string) error {
	for _, name := range names {
		if path := filepath.Join(dir, name); isWrapper(path) {
			if err := os.Remove(path); err != nil {
				return err
			}
		}
	}
	if !isWrapperDir(dir) {
		return nil
	}
	if len(Installed(dir)) > 0 {
		return writeActivation(dir)
	}
	err := errors.Join(os.Remove(filepath.Join(dir, ShellFile)), os.Remove(filepath.Join(dir, FishFile)))
	_ = os.Remove(dir) // it stays if the user has put something there
	return err
}

// Installed returns the names of the wrappers in dir, sorted.
func Installed(dir string) (names []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if isWrapper(filepath.Join(dir, entry.Name())) {
			names = append(names, entry.Name())
		}
	}
	return names
}

// writeActivation puts dir first on PATH, for scripts. A person's shell gets aliases too, because
// nvm and the agents' own installers put their directories in front afterwards.
func writeActivation(dir string) error {
	posix, err := syntax.Quote(dir, syntax.LangPOSIX)
	if err != nil {
		return fmt.Errorf("a shell script can't name %s: %w", fsutil.Printable(dir), err)
	}
	fish := "'" + strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(dir) + "'"
	forShell := fmt.Sprintf("%scase $PATH in %[2]s:*) ;; *) export PATH=%[2]s:\"$PATH\" ;; esac\n", activationHeader, posix)
	forFish := fmt.Sprintf("%sfish_add_path --path --move %s\n", activationHeader, fish)
	for _, name := range Installed(dir) {
		alias, err := syntax.Quote(posix+"/"+name, syntax.LangPOSIX)
		if err != nil {
			return err
		}
		forShell += fmt.Sprintf("alias %s=%s\n", name, alias)
		forFish += fmt.Sprintf("function %s; %s/%[1]s $argv; end\n", name, fish)
	}
	return errors.Join(write(filepath.Join(dir, ShellFile), forShell, 0o644), write(filepath.Join(dir, FishFile), forFish, 0o644))
}

func write(path, content string, mode fs.FileMode) error {
	return renameio.WriteFile(path, []byte(content), mode, renameio.WithTempDir(filepath.Dir(path)), renameio.IgnoreUmask())
}

func isOurs(path string) bool    { return isWrapper(path) || startsWith(path, activationHeader) }
func isWrapper(path string) bool { return startsWith(path, header) }
func isWrapperDir(dir string) bool {
	return startsWith(filepath.Join(dir, ShellFile), activationHeader)
}

func startsWith(path, prefix string) bool {
	file, err := fsutil.OpenRegular(path, 0)
	if err != nil {
		return false
	}
	defer file.Close()
	start := make([]byte, len(prefix))
	_, err = io.ReadFull(file, start)
	return err == nil && string(start) == prefix
}

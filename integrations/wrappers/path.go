package wrappers

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"ackit/guard/fsutil"
)

// A notInstalledError reports a wrapper with no agent behind it.
type notInstalledError struct{ name string }

func (e *notInstalledError) Error() string {
	return fmt.Sprintf("%s is not installed: only ackit's wrapper for it is on PATH", fsutil.Printable(e.name))
}

// Hint says what to do.
func (e *notInstalledError) Hint() string { return "install it as usual, and it will run confined" }

// ExitStatus is that of a shell that finds no such command.
func (e *notInstalledError) ExitStatus() int { return 127 }

// Unwrap returns the program behind the wrapper that the word of a command line would start, given
// the search path. Any other word is returned as it is.
func Unwrap(word, path string) (string, error) {
	found := []string{word}
	if !strings.Contains(word, "/") {
		found = search(word, path)
	}
	if len(found) == 0 || !isWrapper(found[0]) {
		return word, nil
	}
	name := filepath.Base(word)
	for _, program := range search(name, path) {
		if !isWrapper(program) {
			return program, nil
		}
	}
	return "", &notInstalledError{name}
}

// Dirs returns the directories of wrappers on a search path.
func Dirs(path string) (dirs []string) {
	for _, dir := range filepath.SplitList(path) {
		if isWrapperDir(dir) && !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// Without returns a search path less its directories of wrappers.
func Without(path string) string {
	return strings.Join(slices.DeleteFunc(filepath.SplitList(path), isWrapperDir), ":")
}

// Shadowing returns the program that a search for name finds ahead of its wrapper, if any.
func Shadowing(name, path string) string {
	if found := search(name, path); len(found) > 0 && !isWrapper(found[0]) {
		return found[0]
	}
	return ""
}

// search returns every program of that name. Like [exec.LookPath], it distrusts relative entries.
func search(name, path string) (programs []string) {
	for _, dir := range filepath.SplitList(path) {
		if program, err := exec.LookPath(filepath.Join(dir, name)); err == nil && filepath.IsAbs(dir) {
			programs = append(programs, program)
		}
	}
	return programs
}

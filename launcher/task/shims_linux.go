package task

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"ackit/guard"
	"ackit/guard/fsutil"
	"ackit/integrations"
	"ackit/internal/hint"
	"ackit/sandbox"
)

// A tool is reached through its shim: a script of its name, first on the session's PATH, whose
// interpreter is ackit. Shims lie in the session's directory, which no sandbox can change.

// ShimArgument is the first argument of ackit as a shim. The second is the shim's path.
const ShimArgument = "run-tool"

// maxShebang is the longest "#!" line that every supported kernel reads.
const maxShebang = 255

func shimDir(session string) string { return filepath.Join(session, "tools", "bin") }

// ParseShim returns the session and the tool that a shim's path stands for.
func ParseShim(path string) (session, name string, err error) {
	if path, err = filepath.Abs(path); err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	return filepath.Dir(filepath.Dir(filepath.Dir(path))), filepath.Base(path), err
}

// Shim returns the path of a tool's shim, if it has one.
func (r *Runner) Shim(name string) (path string, found bool) {
	policy := r.Policy()
	_, isTool := policy.Tool(name)
	return filepath.Join(shimDir(policy.Session), name), isTool && r.tools.installed && len(r.programsNamed(name)) > 0
}

// InstallTools writes the shims. It returns the variables that lead the session to them, and the
// tools that are not on the launch's PATH. A policy without tools gets nothing.
func (r *Runner) InstallTools() (variables, missing []string, err error) {
	policy := r.Policy()
	if len(policy.Tools) == 0 {
		return nil, nil, nil
	}
	dir := shimDir(policy.Session)
	if strings.ContainsRune(dir, filepath.ListSeparator) {
		return nil, nil, errors.New(`tools can't be put on PATH, because $TMPDIR has a ":" in its name; set it to another directory`)
	}
	if missing, err = r.writeShims(policy); err == nil {
		variables, err = keepOnPath(dir, r.Environ)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("can't put the policy's tools on PATH: %w", err)
	}
	if r.Group, err = sandbox.NewGroup(); err != nil {
		return nil, nil, err
	}
	r.tools.installed = true
	return append(variables, "PATH="+dir+string(filepath.ListSeparator)+integrations.Getenv(r.Environ, "PATH")), missing, nil
}

// writeShims adds those that are missing. The shim of a former tool runs the program as it is.
func (r *Runner) writeShims(policy *guard.Policy) (missing []string, err error) {
	ackit, err := os.Executable()
	if err != nil {
		return nil, err
	}
	script := "#!" + ackit + " " + ShimArgument + "\n"
	if len(script) > maxShebang || strings.ContainsAny(ackit, " \t\n") {
		script = "#!/bin/sh\nexec " + shellQuote(ackit) + " " + ShimArgument + ` "$0" "$@"` + "\n"
	}
	dir := shimDir(policy.Session)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	for _, tool := range policy.Tools {
		if len(r.programsNamed(tool.Name)) == 0 {
			missing = append(missing, tool.Name)
		} else if err := writeExecutable(filepath.Join(dir, tool.Name), script); err != nil {
			return nil, err
		}
	}
	if len(missing) < len(policy.Tools) && isMountedNoExec(dir) {
		return nil, hint.Add(fmt.Errorf("%s is mounted noexec", filepath.Dir(policy.Session)), "set TMPDIR to a directory where programs may run")
	}
	return missing, nil
}

// programsNamed returns the programs of that name on the launch's PATH, in order.
func (r *Runner) programsNamed(name string) (paths []string) {
	for _, dir := range filepath.SplitList(integrations.Getenv(r.Environ, "PATH")) {
		path := filepath.Join(dir, name)
		if info, err := os.Stat(path); err == nil && filepath.IsAbs(dir) && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
			paths = append(paths, path)
		}
	}
	return paths
}

// WithVariables returns environ with each "NAME=value" in place of any earlier value.
func WithVariables(environ []string, variables ...string) []string {
	return append(slices.DeleteFunc(slices.Clone(environ), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.ContainsFunc(variables, func(ours string) bool { return strings.HasPrefix(ours, name+"=") })
	}), variables...)
}

// writeExecutable leaves an existing file alone. A fork while it is open would make it unexecutable.
func writeExecutable(path, script string) error {
	if fsutil.Exists(path) {
		return nil
	}
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return os.WriteFile(path, []byte(script), 0o500)
}

func isMountedNoExec(dir string) bool {
	var status unix.Statfs_t
	return unix.Statfs(dir, &status) == nil && status.Flags&unix.ST_NOEXEC != 0
}

package launcher

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"ackit/guard/fsutil"
)

// The exit statuses that shells use.
const (
	statusNotExecutable = 126
	statusNotFound      = 127
)

// A commandError means that the command could not be started, through no fault of the sandbox.
type commandError struct {
	name, cause, hint string
	status            int
}

func (e *commandError) Error() string {
	return "can't run " + fsutil.Printable(e.name) + ": " + e.cause
}
func (e *commandError) Hint() string    { return e.hint }
func (e *commandError) ExitStatus() int { return e.status }

// findProgram searches $PATH as a shell does, relative entries included.
func findProgram(name string) (string, error) {
	path, err := exec.LookPath(name)
	switch {
	case err == nil || errors.Is(err, exec.ErrDot):
		return path, nil
	case name == "":
		return "", &commandError{`""`, "the command is empty", "check the variable that it came from", statusNotFound}
	case !errors.Is(err, exec.ErrNotFound) && !errors.Is(err, fs.ErrNotExist):
		errno, _ := errors.AsType[syscall.Errno](err)
		return "", cannotExecute(name, errno)
	case strings.Contains(name, " "):
		return "", &commandError{name, "command not found", "pass each argument as a word of its own, or use: ackit run -- sh -c '...'", statusNotFound}
	case strings.Contains(name, "/"):
		return "", &commandError{name, "no such file", "check the path", statusNotFound}
	}
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if info, err := os.Stat(filepath.Join(dir, name)); err == nil && info.Mode().IsRegular() {
			return "", cannotExecute(filepath.Join(dir, name), syscall.EACCES)
		}
	}
	return "", &commandError{name, "command not found", "install it, or give its path; a shell's aliases and functions don't count", statusNotFound}
}

// cannotExecute explains why a program that exists did not start.
func cannotExecute(name string, cause error) error {
	switch {
	case errors.Is(cause, syscall.ENOENT):
		return &commandError{name, "its interpreter is missing", `check its "#!" line, which must not end in a carriage return`, statusNotFound}
	case errors.Is(cause, syscall.ENOEXEC):
		return &commandError{name, "not a program for this machine", `a script must start with a "#!" line`, statusNotExecutable}
	case errors.Is(cause, syscall.EACCES):
		return &commandError{name, cause.Error(), "it must be executable (chmod +x) and not guarded (ackit check read)", statusNotExecutable}
	}
	return &commandError{name, cause.Error(), "", statusNotExecutable}
}

package task

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"ackit/guard/fsutil"
	"ackit/integrations"
	"ackit/launcher/control"
	"ackit/sandbox/callout"
)

const (
	maxProfileBytes = 1 << 20
	// maxProfileReads bounds the reads that a session can make its launcher remember.
	maxProfileReads = 4096
	// forkedWithoutExec is the kernel's PF_FORKNOEXEC, which marks a subshell.
	forkedWithoutExec = 0x40
)

// profileEnd does nothing in a task, which has a session directory of its own and can't call tools.
const profileEnd = `

if [ "${%s-}" = %s ]; then case $PATH in %[3]s:*) ;; *) PATH=%[3]s:$PATH ;; esac; fi
`

var profileShells = []string{"sh", "dash", "ash", "bash", "ksh", "mksh"}

// profiles keeps the shims first on PATH in the login shells that no variable can reach: sh, and an
// interactive bash. As such a shell starts, it reads each profile with one line added at the end.
type profiles struct {
	paths []string
	end   string

	mutex sync.Mutex
	read  map[profileRead]bool
}

// A profileRead is one process's first read of a profile. Any later one is the work of its commands.
type profileRead struct {
	pid           int
	started, path string
}

// Profiles returns the call-out handler that keeps the tools on a login shell's PATH, after InstallTools.
func (r *Runner) Profiles() callout.Handler {
	policy, session := r.Policy(), integrations.Getenv(r.Environ, control.SessionVariable)
	p := &profiles{
		end:  fmt.Sprintf(profileEnd, control.SessionVariable, shellQuote(session), shellQuote(shimDir(policy.Session))),
		read: map[profileRead]bool{},
	}
	for _, path := range []string{"/etc/profile", policy.Home + "/.bash_profile", policy.Home + "/.bash_login", policy.Home + "/.profile"} {
		if real, err := filepath.EvalSymlinks(path); err == nil {
			p.paths = append(p.paths, real)
		}
	}
	return p
}

// Watches implements [callout.Handler].
func (p *profiles) Watches() (watches []callout.Watch) {
	for _, path := range p.paths {
		watches = append(watches, callout.Watch{Ops: callout.Read, Allowed: true, Path: path})
	}
	return watches
}

// Handle implements [callout.Handler]. On any failure the shell gets the file as it is.
func (p *profiles) Handle(call *callout.Call) callout.Answer {
	if !slices.Contains(profileShells, call.Program) || !needsProfileEnd(call) || !p.isFirstRead(call) {
		return callout.Answer{}
	}
	file, err := call.Open()
	if err != nil {
		return callout.Answer{}
	}
	defer file.Close()
	profile, err := fsutil.ReadAll(file, maxProfileBytes)
	if err != nil {
		return callout.Answer{}
	}
	return callout.Content(append(profile, p.end...))
}

// needsProfileEnd is true of a login shell, except for `bash -lc`, which runs $BASH_ENV.
func needsProfileEnd(call *callout.Call) bool {
	line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", call.PID))
	args := strings.Split(string(line), "\x00")
	isLogin, letters := strings.HasPrefix(args[0], "-"), ""
	for _, arg := range args[1:] {
		if !strings.HasPrefix(arg, "-") {
			break
		}
		isLogin = isLogin || arg == "--login"
		if !strings.HasPrefix(arg, "--") {
			letters += arg
		}
	}
	runsBashEnv := call.Program == "bash" && strings.Contains(letters, "c") && !strings.Contains(letters, "i")
	return (isLogin || strings.Contains(letters, "l")) && !runsBashEnv
}

// isFirstRead is false in a subshell too, so that `cat <~/.profile` gets the real file.
func (p *profiles) isFirstRead(call *callout.Call) bool {
	const flagsField, startField = 6, 19 // counted from the state, which follows the name
	content, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", call.PID))
	stat := string(content)
	fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:])
	if len(fields) <= startField {
		return false
	}
	if flags, err := strconv.ParseUint(fields[flagsField], 10, 32); err != nil || flags&forkedWithoutExec != 0 {
		return false
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	read := profileRead{call.PID, fields[startField], call.Path}
	if p.read[read] {
		return false
	}
	if len(p.read) == maxProfileReads {
		clear(p.read)
	}
	p.read[read] = true
	return true
}

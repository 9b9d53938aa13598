package live

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"ackit/guard"
	"ackit/guard/fsutil"
)

// patience is how long a launcher that is not stopped may take to answer.
const patience = time.Minute

// A Session is a running one, as seen from outside.
type Session struct {
	Status
	dir string
}

// Running returns all of the user's sessions, and clears away the mailboxes of killed ones.
func Running(environ []string) (sessions []Session) {
	entries, _ := os.ReadDir(guard.LiveDir(environ))
	machine, _ := os.Hostname()
	for _, entry := range entries {
		s := Session{dir: filepath.Join(guard.LiveDir(environ), entry.Name())}
		if readJSON(filepath.Join(s.dir, statusName), &s.Status) != nil {
			continue
		}
		if err := s.ring(); err == nil {
			sessions = append(sessions, s)
		} else if errors.Is(err, syscall.ENXIO) && s.Machine == machine { // a home may be shared
			_ = os.RemoveAll(s.dir)
		}
	}
	return sessions
}

// In returns the sessions of a workspace. If there are none, it returns those whose workspace holds
// dir, as one that was named with --workspace may.
func In(environ []string, workspace, dir string) []Session {
	all := Running(environ)
	if own := slices.DeleteFunc(slices.Clone(all), func(s Session) bool { return s.Workspace != workspace }); len(own) > 0 {
		return own
	}
	return slices.DeleteFunc(all, func(s Session) bool { return !guard.Within(dir, s.Workspace) || !guard.Within(s.Workspace, workspace) })
}

// ring fails with ENXIO once the launcher is gone.
func (s Session) ring() error {
	bell, err := syscall.Open(filepath.Join(s.dir, bellName), syscall.O_WRONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	_, _ = syscall.Write(bell, []byte{0}) // if it is full, it has rung already
	return syscall.Close(bell)
}

// isStopped is true after Ctrl-Z.
func (s Session) isStopped() bool {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", s.PID))
	return bytes.HasPrefix(stat[bytes.LastIndexByte(stat, ')')+1:], []byte(" T"))
}

// An Outcome is what became of a request to one session.
type Outcome struct {
	Session string `json:"session"`
	// Deferred is set if the session is stopped, and will act on the request before it goes on.
	Deferred bool `json:"deferred,omitempty"`
	Reply
}

// Send returns once the request is in force, or is sure to be before a stopped session resumes.
func (s Session) Send(request Request) Outcome {
	failure := func(text string) Outcome { return Outcome{Session: s.ID, Reply: Reply{Error: text}} }
	switch {
	case s.Version != version:
		return failure("another version of ackit started it; start it again")
	case s.Fixed != "":
		return failure(s.Fixed)
	case slices.ContainsFunc(request.Allow, func(a guard.Allowance) bool { return a.Kind == guard.AllowanceLogin }):
		return failure("a login comes with variables, which a running program can't be given; start it again, with --login unless you saved this")
	}
	request.Deferred = s.isStopped()
	name := filepath.Join(s.dir, fmt.Sprintf("%020d-%d", time.Now().UnixNano(), os.Getpid()))
	if err := writeJSON(name+requestSuffix, request); err != nil {
		return failure(fsutil.Printable(err.Error()))
	}
	for began := time.Now(); ; time.Sleep(5 * time.Millisecond) {
		outcome, isGone := Outcome{Session: s.ID}, s.ring() != nil
		switch {
		case readJSON(name+replySuffix, &outcome.Reply) == nil:
			_ = os.Remove(name + replySuffix)
			return outcome
		case isGone:
			return failure("it has ended")
		case s.isStopped():
			return Outcome{Session: s.ID, Deferred: true}
		case time.Since(began) > patience && os.Remove(name+requestSuffix) == nil:
			return failure("its launcher did not take the request")
		case time.Since(began) > patience:
			return failure("its launcher took the request, but did not answer")
		}
	}
}

// Policy builds what the session would have after a reload.
func (s Session) Policy() (*guard.Policy, error) {
	policy, err := s.Options.Policy()
	if err != nil {
		return nil, err
	}
	return policy.WithAllowances(s.Allowances)
}

// IsStale reports whether the policy files have changed since the session read them.
func (s Session) IsStale() bool {
	policy, err := s.Options.Policy()
	return err != nil || Digest(policy) != s.Digest
}

// Digest sums up the files that a policy was just read from.
func Digest(policy *guard.Policy) string {
	const largest = 4 << 20
	files := slices.Clone(policy.Files)
	for _, rule := range policy.Rules {
		if filepath.IsAbs(rule.Source) && !slices.Contains(files, rule.Source) {
			files = append(files, rule.Source)
		}
	}
	sum := sha256.New()
	for _, file := range files {
		content, _ := fsutil.ReadFile(file, largest)
		fmt.Fprintf(sum, "%q %q\n", file, content)
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}

// Differences says, printably, how the workspace's running sessions differ from its policy files.
func Differences(environ []string, policy *guard.Policy) (notes []string) {
	for _, s := range In(environ, policy.Workspace, "") {
		switch {
		case !s.IsStale():
		case s.Fixed != "":
			notes = append(notes, fmt.Sprintf("the running session %s has an earlier version of the policy files, and keeps it until it is started again", s.ID))
		default:
			notes = append(notes, fmt.Sprintf("the running session %s has an earlier version of the policy files; `ackit reload` puts these in force", s.ID))
		}
		if len(s.Allowances) > 0 {
			notes = append(notes, fmt.Sprintf("the running session %s is also allowed: %s", s.ID, Describe(policy, s.Allowances)))
		}
	}
	return notes
}

// Describe lists allowances in a printable line.
func Describe(policy *guard.Policy, allowances []guard.Allowance) string {
	var parts []string
	for _, allowance := range allowances {
		what := allowance.Entry
		if path, isLiteral := allowance.Path(); isLiteral {
			what = path
		}
		parts = append(parts, string(allowance.Kind)+" "+policy.Display(what))
	}
	return strings.Join(parts, ", ")
}

package watched

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"ackit/guard"
	"ackit/guard/fsutil"
	"ackit/integrations"
	"ackit/sandbox/callout"
)

const (
	dotenvName = ".env"
	// copyPrefix starts the name of a judged copy on its way into place. No session may change one.
	copyPrefix = ".ackit-judged-"
)

// Settings is the call-out handler for the files in which agents name programs to run.
type Settings struct {
	Policy func() *guard.Policy
	// BeforeChange is told of each path that the handler is about to change itself.
	BeforeChange func(path string)
	// Dotenv says which variables count in the workspace's .env files. With none, those are not judged.
	Dotenv integrations.ProgramSettings
	// TempDir holds the drafts.
	TempDir string
	// Refused gets each refusal. It is late if the writer had closed the file, and so got no error.
	Refused func(note string, late bool)

	mutex  sync.Mutex
	drafts drafts
}

// A settingsFile is a file whose new content must be judged.
type settingsFile struct {
	path     string
	name     string // gives its format
	programs integrations.ProgramSettings
}

// Watches includes reads and changes of mode or time, so that a closed draft is committed before them.
func (s *Settings) Watches() (watches []callout.Watch) {
	const ops = callout.Read | callout.Changes&^(callout.Mkdir|callout.Mknod)
	policy := s.Policy()
	for _, rule := range policy.Rules {
		if _, ok := programsOf(rule); ok {
			watches = append(watches, callout.Watch{Ops: ops, Path: rule.Path, Allowed: true})
		}
	}
	if len(s.Dotenv.Variables) > 0 {
		watches = append(watches, callout.Watch{Ops: ops, Path: policy.Workspace, Name: dotenvName, Allowed: true})
		for _, target := range linkedDotenv(policy) {
			watches = append(watches, callout.Watch{Ops: ops, Path: target, Allowed: true})
		}
	}
	if len(watches) > 0 {
		watches = append(watches, callout.Watch{Ops: callout.Changes, Name: copyPrefix + "*"})
	}
	return watches
}

// linkedDotenv returns the file that the workspace's .env leads to, if that is a symlink.
func linkedDotenv(policy *guard.Policy) []string {
	link := filepath.Join(policy.Workspace, dotenvName)
	if target := policy.Check(guard.Read, link).Path; target != link {
		return []string{target}
	}
	return nil
}

// lookup returns nil for a path whose content does not matter, or that the user has allowed.
func (s *Settings) lookup(path string) *settingsFile {
	policy := s.Policy()
	if path == "" {
		return nil
	}
	for _, rule := range policy.Rules {
		// A watched name may be a symlink to a file that has another extension.
		programs, ok := programsOf(rule)
		if !ok || policy.Check(guard.Write, path).Allowed {
			continue
		}
		if guard.Within(path, rule.Path) && integrations.IsSettingsFile(path) {
			return &settingsFile{path, path, programs}
		}
		if integrations.IsSettingsFile(rule.Path) && policy.Check(guard.Read, rule.Path).Path == path {
			return &settingsFile{path, rule.Path, programs}
		}
	}
	relative, inWorkspace := strings.CutPrefix(path, policy.Workspace+"/")
	isDotenv := inWorkspace && filepath.Base(path) == dotenvName && !slices.ContainsFunc(strings.Split(relative, "/"), guard.IsDependencyDir)
	if len(s.Dotenv.Variables) > 0 && (isDotenv || slices.Contains(linkedDotenv(policy), path)) {
		return &settingsFile{path, dotenvName, s.Dotenv}
	}
	return nil
}

// Handle answers one call.
func (s *Settings) Handle(call *callout.Call) callout.Answer {
	if strings.HasPrefix(filepath.Base(call.Path), copyPrefix) || strings.HasPrefix(filepath.Base(call.From.Path), copyPrefix) {
		return callout.Refusal(unix.EACCES, "")
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.commitClosed()
	if !call.Decision.Allowed || call.Op&(callout.Chmod|callout.SetTimes|callout.SetAttributes) != 0 {
		return callout.Answer{}
	}
	if call.Op == callout.Read {
		return s.readDraft(call)
	}
	answer, err := s.change(call, s.lookup(call.Path), s.lookup(call.From.Path))
	if refusal, ok := errors.AsType[refusal](err); ok {
		s.Refused(string(refusal), false)
		return callout.Refusal(unix.EACCES, string(refusal))
	} else if err != nil {
		return failure(err)
	}
	return answer
}

func (s *Settings) change(call *callout.Call, file, from *settingsFile) (callout.Answer, error) {
	var pass callout.Answer
	switch {
	case call.Op == callout.Rename && call.Agent != "" && !isRegular(call.From) && !s.staysInside(call):
		return pass, unix.EXDEV // a directory or a symlink; programs then copy, file by file
	case call.Op == callout.Link && from != nil:
		return pass, unix.EXDEV // its other name would not be judged
	case from != nil:
		if err := s.judge(from, nil); err != nil {
			return pass, err
		}
	}
	switch {
	case file == nil && from == nil, file == nil && call.Flags&unix.RENAME_EXCHANGE == 0:
		return pass, nil
	case call.Op == callout.Rename && call.Flags&unix.RENAME_EXCHANGE != 0:
		return pass, unix.EINVAL // as on a file system without it
	case call.Op == callout.Write, call.Op == callout.Create:
		s.BeforeChange(call.Path)
		return s.openDraft(call, file)
	case call.Op == callout.Unlink && !isRegular(call.Entry) && file.name == dotenvName:
		return pass, nil
	case call.Op == callout.Unlink, call.Op == callout.Truncate:
		return pass, s.judge(file, nil)
	case call.Op == callout.Symlink:
		return pass, s.judgeSymlink(file, call.Target)
	case !isRegular(call.From):
		return pass, s.judgeMoved(file, call.From)
	}
	s.BeforeChange(call.From.Path)
	s.BeforeChange(call.Path)
	return callout.Answer{Verdict: callout.Done}, s.installCopy(call, file)
}

// staysInside is true of a move within one watched directory, whose files have all been judged.
func (s *Settings) staysInside(call *callout.Call) bool {
	return slices.ContainsFunc(s.Policy().Rules, func(rule guard.Rule) bool {
		_, ok := programsOf(rule)
		return ok && strings.HasPrefix(call.Path, rule.Path+"/") && strings.HasPrefix(call.From.Path, rule.Path+"/")
	})
}

// A refusal is the note for a change that is not made.
type refusal string

func (r refusal) Error() string { return string(r) }

// judge returns a refusal if the file's program settings would change.
func (s *Settings) judge(file *settingsFile, content []byte) error {
	before, err := readFile(s.Policy(), file.path)
	if errors.Is(err, fsutil.ErrNotRegular) && content == nil {
		return nil
	} else if err != nil {
		return err
	}
	switch setting, err := file.programs.Changed(file.name, before, content); {
	case err != nil:
		return s.refuse(file, fmt.Sprintf("its new content can't be checked: %.200s", err))
	case setting != "":
		return s.refuse(file, fmt.Sprintf("%.200s there decides what an agent runs, or where it connects, when it next starts", setting))
	}
	return nil
}

func (s *Settings) refuse(file *settingsFile, why string) refusal {
	return refusal(fmt.Sprintf("%s was not changed: %s. Do not retry or work around it; the user can make this change outside `ackit run`.",
		s.Policy().Display(file.path), fsutil.Printable(why)))
}

// judgeSymlink allows only a .env that leads to another, as in a monorepo.
func (s *Settings) judgeSymlink(file *settingsFile, target string) error {
	if !filepath.IsAbs(target) {
		target = filepath.Dir(file.path) + "/" + target
	}
	other := s.lookup(s.Policy().Check(guard.Read, target).Path)
	if file.name == dotenvName && other != nil && other.name == dotenvName {
		return nil
	}
	return s.refuse(file, "an agent takes programs to run from it, so it can't be a symlink; copy the file instead")
}

// judgeMoved is for what takes the file's name, and is no regular file.
func (s *Settings) judgeMoved(file *settingsFile, from callout.Entry) error {
	if target, err := os.Readlink(from.At()); err == nil {
		return s.judgeSymlink(file, target)
	}
	return nil // no agent reads settings from a directory
}

// installCopy does a rename or a link with a copy of what it judged, since the caller may still
// hold the original open.
func (s *Settings) installCopy(call *callout.Call, file *settingsFile) error {
	if call.Path == call.From.Path {
		return nil
	}
	content, err := s.contentOf(call.From)
	if err != nil {
		return err
	}
	if err := s.judge(file, content); err != nil {
		return err
	}
	info, err := call.From.File.Stat()
	if err != nil {
		return err
	}
	name := filepath.Join(callout.ProcPath(call.Dir), copyPrefix+rand.Text())
	judged, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer os.Remove(name)
	_, err = judged.Write(content)
	if err := errors.Join(err, judged.Chmod(info.Mode().Perm()), judged.Sync(), judged.Close(), os.Chtimes(name, info.ModTime(), info.ModTime())); err != nil {
		return err
	}
	if call.Op == callout.Link || call.Flags&unix.RENAME_NOREPLACE != 0 {
		err = os.Link(name, call.At())
	} else {
		err = unix.Rename(name, call.At())
	}
	if err != nil || call.Op == callout.Link {
		return err
	}
	return unix.Unlink(call.From.At())
}

func isRegular(entry callout.Entry) bool {
	if entry.File == nil {
		return false
	}
	info, err := entry.File.Stat()
	return err == nil && info.Mode().IsRegular()
}

// failure fails a call as the kernel would have.
func failure(err error) callout.Answer {
	if errno, ok := errors.AsType[unix.Errno](err); ok {
		return callout.Refusal(errno, "")
	}
	return callout.Refusal(unix.EIO, "can't check a settings file: "+fsutil.Printable(err.Error()))
}

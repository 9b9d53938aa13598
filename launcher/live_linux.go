package launcher

import (
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync"

	"ackit/guard"
	"ackit/guard/fsutil"
	"ackit/launcher/config"
	"ackit/launcher/control"
	"ackit/launcher/live"
	"ackit/sandbox"
	"ackit/sandbox/record"
)

// userChannel is the session's end of `ackit allow` and `ackit reload`.
type userChannel struct {
	mailbox *live.Mailbox // nil if none could be made
	// launched is the policy of the launch, and fromFiles the present one without the allowances.
	launched, fromFiles *guard.Policy
	declaring           []string // the files whose context blocks the session trusts

	mutex sync.Mutex
	news  []string // for the model
}

// openMailbox comes as soon as the policy has been read, since it sums up the files.
func (s *session) openMailbox(built *config.Config) (closeIt func()) {
	u := &s.user
	u.launched, u.fromFiles, u.declaring = built.Policy, built.Policy, built.Sources.Declaring
	s.options.Config = s.options.Config.Pinned()
	status := live.Status{ID: s.directory.ID(), Workspace: built.Policy.Workspace, Digest: live.Digest(built.Policy), Options: s.options.Config}
	// The command's arguments may hold secrets, and only its agent shapes the policy.
	status.Options.Command, status.Options.Agents, status.Options.Session = nil, nil, ""
	for _, launch := range built.Hosts {
		status.Options.Agents = append(status.Options.Agents, launch.Host.Name)
	}
	if s.plan.Mode == sandbox.Landlock {
		status.Fixed = sandbox.ErrFixedPolicy.Error()
	}
	var err error
	if u.mailbox, err = live.Open(os.Environ(), status); err != nil {
		s.logText("`ackit allow` and `ackit reload` can't reach this session: " + fsutil.Printable(err.Error()))
		return func() {}
	}
	return u.mailbox.Close
}

// serveUser starts to answer once the sandbox runs. It returns what must come before each resume.
func (s *session) serveUser() (drain func()) {
	if s.user.mailbox == nil {
		return func() {}
	}
	s.user.mailbox.Serve(func(request live.Request, status *live.Status) live.Reply {
		warnings, err := s.update(request, status)
		if err == nil {
			return live.Reply{Warnings: warnings}
		}
		text := fsutil.Printable(err.Error())
		if request.Deferred {
			s.logAndWarn("the policy was not changed while the session was stopped: " + text)
		}
		return live.Reply{Error: text}
	})
	return s.user.mailbox.Drain
}

// update carries out a request whole, or not at all.
func (s *session) update(request live.Request, status *live.Status) (warnings []string, err error) {
	fromFiles, digest, allowances := s.user.fromFiles, status.Digest, slices.Clone(status.Allowances)
	if request.Reload {
		if fromFiles, digest, err = s.readFilesAgain(); err != nil {
			return nil, err
		}
		warnings = fixedAtLaunch(s.user.launched, fromFiles, s.environ)
	}
	if request.Revoke {
		allowances = nil
	}
	for _, allowance := range request.Allow {
		if !request.Saved && !slices.Contains(allowances, allowance) {
			allowances = append(allowances, allowance)
		}
	}
	policy, err := config.WithAllowances(fromFiles, s.hosts, allowances)
	if err == nil {
		err = s.setPolicy(policy)
	}
	if err != nil {
		return nil, err
	}
	if err := s.tasks.PolicyChanged(); err != nil {
		warnings = append(warnings, fsutil.Printable(err.Error()))
	}
	s.user.fromFiles, status.Digest, status.Allowances = fromFiles, digest, allowances

	news := "the user has reloaded the policy, so what is refused may have changed"
	if len(request.Allow) > 0 {
		news = "the user has now allowed: " + live.Describe(policy, request.Allow)
	}
	s.logText(news)
	s.refusals.takeNotes() // they may no longer be true
	s.user.keepNews("ackit: " + news + ". You may try again what was refused.")
	return warnings, nil
}

func (s *session) readFilesAgain() (policy *guard.Policy, digest string, err error) {
	policy, err = s.options.Config.Policy()
	if err != nil {
		return nil, "", err
	}
	if policy.Workspace != s.policy().Workspace {
		return nil, "", fmt.Errorf("its workspace would now be %s; start it again", policy.Workspace)
	}
	for _, lent := range s.user.launched.Credentials {
		if !slices.ContainsFunc(policy.Credentials, func(c guard.Credential) bool { return reflect.DeepEqual(c, lent) }) {
			return nil, "", fmt.Errorf("the login %q can't be changed or taken back while it runs; start it again", lent.Name)
		}
	}
	policy.Prepare()
	return policy.WithControlFiles("it declares context blocks", s.user.declaring...), live.Digest(policy), nil
}

// setPolicy puts a policy in force in the launcher and in each of the session's sandboxes.
func (s *session) setPolicy(policy *guard.Policy) error {
	publish := func(policy *guard.Policy) {
		s.current.Store(policy)
		s.recording.SetScope(record.ScopeOf(policy))
		s.sandboxes.refreshWatches()
	}
	old := s.policy()
	publish(policy) // first, so that the handlers are ready for the calls that it judges
	if err := s.sandbox.SetPolicy(policy); err != nil {
		publish(old)
		if errors.Is(err, sandbox.ErrEnded) {
			return errors.New("it has ended")
		}
		return err
	}
	return nil
}

// fixedAtLaunch names the edits that a running session can't take up.
func fixedAtLaunch(launched, now *guard.Policy, environ []string) (warnings []string) {
	names := func(environ []string) (names []string) {
		for _, variable := range environ {
			name, _, _ := strings.Cut(variable, "=")
			names = append(names, name)
		}
		return names
	}
	then, passed, has := names(launched.FilterEnv(os.Environ())), names(now.FilterEnv(os.Environ())), names(environ)
	if kept := slices.DeleteFunc(slices.Clone(then), func(name string) bool { return slices.Contains(passed, name) || !slices.Contains(has, name) }); len(kept) > 0 {
		warnings = append(warnings, "it keeps the variables that it was started with: "+fsutil.Printable(strings.Join(kept, ", ")))
	}
	if missing := slices.DeleteFunc(passed, func(name string) bool { return slices.Contains(then, name) }); len(missing) > 0 {
		warnings = append(warnings, "it gets these variables only when it is started again: "+fsutil.Printable(strings.Join(missing, ", ")))
	}
	if len(now.Credentials) > len(launched.Credentials) {
		warnings = append(warnings, "it gets new logins only when it is started again")
	}
	if !reflect.DeepEqual(launched.LifecycleFiles, now.LifecycleFiles) || launched.SystemPrompt != now.SystemPrompt {
		warnings = append(warnings, `"lifecycleFile" and "systemPrompt" change only when it is started again`)
	}
	return warnings
}

func (u *userChannel) keepNews(text string) {
	u.mutex.Lock()
	defer u.mutex.Unlock()
	u.news = append(u.news[max(0, len(u.news)+1-maxNotes):], text)
}

// addNews tells the model of the user's grants, in the first hook that can carry them.
func (u *userChannel) addNews(query control.HookQuery, reply *control.HookReply) {
	if !query.Event.TakesContext || query.Event.Subagent != "" || reply.Team != nil || reply.Deny != "" {
		return
	}
	u.mutex.Lock()
	defer u.mutex.Unlock()
	for _, text := range slices.Compact(u.news) {
		reply.AddContext(text)
	}
	u.news = nil
}

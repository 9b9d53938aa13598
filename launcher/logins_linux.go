package launcher

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"ackit/guard"
	"ackit/guard/fsutil"
	"ackit/integrations"
	"ackit/internal/hint"
	"ackit/launcher/config"
	"ackit/sandbox"
)

// lendLogins fills the vault, and gives the session placeholders in place of the secrets.
func (s *session) lendLogins() error {
	policy := s.policy()
	if s.plan.Mode == sandbox.Landlock {
		if len(policy.Credentials) > 0 {
			return hint.Add(fmt.Errorf("the login %.80q needs the supervisor, which landlock mode lacks", policy.Credentials[0].Name),
				"use --mode full or seccomp, or pass the secret itself with --allow-env")
		}
		s.announceWithheld()
		return nil
	}
	for _, credential := range policy.Credentials {
		if err := s.vault.Add(credential); err != nil {
			return err
		}
	}
	for _, host := range s.hosts {
		s.lendOwnLogin(host)
	}
	s.vault.AddVariables(func(name string) bool { return integrations.Getenv(s.environ, name) == "" && !policy.DeniesEnv(name) }, func() []string {
		registries, _ := config.NpmRegistries(policy) // without one, the variable stays withheld
		return registries
	})
	if err := s.vault.Trust(filepath.Join(s.directory.Path, guard.RootsName)); err != nil {
		return err
	}

	// A secret may be in a second variable, such as a registry's URL.
	s.environ = slices.DeleteFunc(s.environ, func(variable string) bool {
		name, value, _ := strings.Cut(variable, "=")
		return s.vault.Holds(value) && !policy.AllowsEnv(name)
	})
	s.vault.Export(s.setenv)
	s.handlers = append(s.handlers, s.vault)
	s.announceWithheld()
	return nil
}

// lendOwnLogin goes on without a login that it can't get: the agent may have another.
func (s *session) lendOwnLogin(host *integrations.Launch) {
	host.Policy, host.Env, host.Args = s.policy(), s.environ, slices.Clone(host.Args)
	if host.Host.Login == nil || host.RunsUtility() {
		return
	}
	if err := host.Host.Login(host, s.vault); err != nil {
		s.warn(fsutil.Printable(host.Host.Title + " may not find its login: " + err.Error()))
	}
	s.environ = host.Env
}

func (s *session) announceWithheld() {
	var withheld, lent []string
	for i, text := range s.policy().DescribeWithheld() {
		if s.vault.Sets(s.policy().Withheld[i].Name) {
			lent = append(lent, text)
		} else {
			withheld = append(withheld, text)
		}
	}
	if len(withheld) > 0 {
		s.say("withholding " + strings.Join(withheld, ", ") + "; --allow-env NAME passes one on")
	}
	if len(lent) > 0 {
		s.say("the session can use but not read " + strings.Join(lent, ", "))
	}
}

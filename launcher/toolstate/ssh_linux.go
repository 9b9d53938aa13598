package toolstate

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"ackit/guard"
	"ackit/guard/fsutil"
	"ackit/sandbox/callout"
)

const (
	systemSSHConfig   = "/etc/ssh/ssh_config"
	maxSSHConfigBytes = 1 << 20
)

// SSH switches off ssh's sharing of connections. A session may not use a shared connection of the
// user's, and must not offer one that the user's ssh would use; ssh gives up if it can do neither.
// No variable sets that option, so ssh reads its configuration with one line put first.
type SSH struct {
	Policy func() *guard.Policy
	// Configs are the files that ssh reads unasked; see SSHConfigs.
	Configs []string
}

// SSHConfigs returns the real paths of the user's configuration and of the system's.
func SSHConfigs(policy *guard.Policy) (paths []string) {
	for _, path := range []string{filepath.Join(policy.Home, ".ssh/config"), systemSSHConfig} {
		if real, err := filepath.EvalSymlinks(path); err == nil && filepath.IsAbs(path) {
			paths = append(paths, real)
		}
	}
	return paths
}

// Watches implements [callout.Handler].
func (s SSH) Watches() (watches []callout.Watch) {
	for _, path := range s.Configs {
		watches = append(watches, callout.Watch{Ops: callout.Read, Allowed: true, Path: path, Program: "ssh"})
	}
	return watches
}

// Handle implements [callout.Handler]. On any failure ssh gets the file as it is.
func (s SSH) Handle(call *callout.Call) callout.Answer {
	file, err := call.Open()
	if err != nil {
		return callout.Answer{}
	}
	defer file.Close()
	config, err := fsutil.ReadAll(file, maxSSHConfigBytes)
	if err != nil || allowsSharing(s.Policy(), string(config)) {
		return callout.Answer{}
	}
	answer := callout.Content(append([]byte("ControlPath none\n"), config...)) // the first value counts
	if answer.File != nil {
		_ = unix.Fchmod(int(answer.File.Fd()), 0o600) // ssh refuses a file that others may write
	}
	return answer
}

// allowsSharing is true if the user has allowed a socket where ssh may keep one.
func allowsSharing(policy *guard.Policy, config string) bool {
	return slices.ContainsFunc(policy.Rules, func(rule guard.Rule) bool {
		dir := filepath.Dir(rule.Pattern())
		return rule.Effect == guard.Socket && rule.Origin != guard.BuiltIn &&
			(guard.Within(rule.Path, filepath.Join(policy.Home, ".ssh")) || strings.Contains(config, dir+string(os.PathSeparator)))
	})
}

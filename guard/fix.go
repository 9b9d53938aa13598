package guard

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"ackit/guard/fsutil"
)

// A Fix is the narrowest change that would allow a denied access.
type Fix struct {
	// Flag, followed by Path, allows it for one launch. It is empty if no flag does.
	Flag string `json:"flag,omitempty"`
	Path string `json:"path"`
	// The lasting change is to add Entry to Key in File, or with Remove, to take it out. An empty
	// File means the user's file, under "projects" and this workspace.
	File   string `json:"file,omitempty"`
	Key    string `json:"key,omitempty"`
	Entry  string `json:"entry,omitempty"`
	Remove bool   `json:"remove,omitempty"`
	// Risky is set if the access could be used to act outside the sandbox, now or later.
	Risky bool `json:"risky,omitempty"`
	// Caution is a printable line about what the change gives away, if that is more than it seems.
	Caution string `json:"caution,omitempty"`
}

// Fix returns the narrowest change that would lift the rule behind a denial.
func (p *Policy) Fix(decision Decision) Fix {
	if decision.Op == Reach {
		fix := p.hostFix(decision)
		fix.Caution = p.caution(decision, fix.Risky)
		return fix
	}
	rule := decision.Rule
	fix := Fix{Flag: "--write", Key: "writeRoots", Path: decision.Path, Entry: decision.Path}
	fix.Risky = decision.Op == Connect || rule.Effect == Control || rule.Effect == Watched || decision.Op == Write && p.runsOutside(decision.Path)
	fix.Caution = p.caution(decision, fix.Risky)
	switch {
	case decision.Op == Connect:
		fix.Flag, fix.Key = "--allow-socket", "sockets"
	case rule.Effect.Hides():
		fix.Flag, fix.Key = "--allow-read", "readGuard.except"
	case rule.Effect == ReadOnly:
		return Fix{Path: decision.Path, File: rule.Source, Key: "readOnlyPaths", Entry: rule.Entry, Remove: true}
	case rule.Effect == Unjudged:
		return Fix{Path: decision.Path}
	case rule.Effect == Default || rule.Effect == Limit:
		fix.Path = p.lasting(decision.Path)
		if fix.Path == "" {
			return Fix{Path: decision.Path}
		}
		fix.Entry = fix.Path
	}
	// A nested file's exceptions lift only its own rules, and an invalid one has none.
	if rule.Origin == Found && rule.Base != "" && Within(fix.Path, filepath.Dir(rule.Source)) && Within(fix.Path, rule.Base) {
		fix.File, fix.Entry = rule.Source, rebase(fix.Path, rule.Base, ".")
	}
	return fix
}

// caution says what a fix would give away, and what to do instead.
func (p *Policy) caution(decision Decision, risky bool) string {
	rule := decision.Rule
	switch {
	case risky:
		return "careful: that gives the agent a way out of the sandbox"
	case p.isSSHKey(decision):
		return "careful: that shows the agent a private key; load it with ssh-add instead, and the session can use it without reading it"
	case rule.Effect == Guard && rule.Origin == BuiltIn && rule.ID != GitAccessRule:
		return "careful: the agent could then read and send on what this rule protects (" + rule.Why + ")"
	case rule.Effect == Mask:
		return "careful: that shows the agent the file's real secrets"
	case rule.Effect == Guard && strings.HasPrefix(filepath.Base(decision.Path), ".env"):
		return `careful: that shows the agent the file's secrets; under "readGuard.masked" programs could load it without them`
	}
	return ""
}

// startUpFiles, in the home directory, name programs that the user's shell, desktop or tools run.
var startUpFiles = []string{
	".profile", ".bashrc", ".bash_profile", ".bash_login", ".bash_logout", ".bash_aliases", ".zshrc", ".zshenv", ".zprofile", ".zlogin", ".xprofile",
	".gitconfig", ".ssh", ".vimrc", ".vim", ".emacs", ".emacs.d", ".tmux.conf", ".cargo/config.toml", ".cargo/bin", ".local/bin", "go/bin", "bin",
	".config/git", ".config/fish", ".config/nvim", ".config/autostart", ".config/systemd", ".config/environment.d", ".local/share/applications",
}

// runsOutside reports whether a write at or beneath path could plant a program for the user to run.
func (p *Policy) runsOutside(path string) bool {
	overlaps := func(place string) bool { return Within(path, place) || Within(place, path) }
	return !Within(path, p.Workspace) && (slices.ContainsFunc([]string{"/etc", "/usr/bin", "/usr/local/bin", "/usr/lib"}, overlaps) ||
		p.Home != "" && slices.ContainsFunc(startUpFiles, func(name string) bool { return overlaps(filepath.Join(p.Home, name)) }))
}

func (p *Policy) isSSHKey(decision Decision) bool {
	return decision.Op == Read && decision.Rule.Origin == BuiltIn && Within(decision.Rule.Path, under(p.Home, ".ssh"))
}

// temporaryName matches what mkstemp and its kin make up, which will be another name next time.
var temporaryName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(^|[^A-Za-z])(tmp[._-]?\w{6,}|te?mp[._-]\d+)|^sed[A-Za-z0-9]{6}$|[0-9a-f]{8}-?[0-9a-f]{4}|\d{9}|[.-][a-z0-9]{0,3}[a-z0-9][A-Z][A-Za-z0-9]{1,4}$`)
})

// lasting returns the path to grant for a write: the path itself, or the directory above a
// temporary name in it. It is empty if that would be the whole home directory or workspace.
func (p *Policy) lasting(path string) string {
	lasting := path
	for dir := range upward(path) {
		if Within(p.Home, dir) || Within(p.Workspace, dir) || fsutil.Exists(dir) {
			break
		}
		if temporaryName().MatchString(filepath.Base(dir)) {
			lasting = filepath.Dir(dir)
		}
	}
	if lasting != path && (Within(p.Home, lasting) || Within(p.Workspace, lasting)) {
		return ""
	}
	return lasting
}

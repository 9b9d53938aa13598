package git

import (
	"fmt"
	"slices"
	"strings"
)

// harmlessKeys run no program and include no file, whatever their value. A list of what is safe
// stays right when git gains a key. "*" stands for any subsection, or for any name.
var harmlessKeys = map[string]string{
	"core": "abbrev autocrlf bare checkstat commentchar commitgraph compression eol excludesfile filemode ignorecase " +
		"logallrefupdates longpaths multipackindex precomposeunicode preloadindex quotepath repositoryformatversion safecrlf " +
		"sharedrepository sparsecheckout sparsecheckoutcone splitindex symlinks trustctime untrackedcache whitespace worktree",
	"extensions": "objectformat partialclone refstorage relativeworktrees worktreeconfig",

	"remote":      "pushdefault",
	"remote.*":    "fetch followremotehead gh-resolved mirror partialclonefilter promisor prune prunetags push pushurl skipdefaultupdate skipfetchall tagopt url",
	"submodule":   "active fetchjobs propagatebranches recurse",
	"submodule.*": "active branch fetchrecursesubmodules ignore shallow url",
	"lfs":         "fetchexclude fetchinclude locksverify repositoryformatversion",
	"lfs.*":       "access locksverify",

	"blame":       "ignorerevsfile",
	"commit":      "cleanup gpgsign verbose",
	"diff":        "algorithm colormoved context ignoresubmodules indentheuristic mnemonicprefix noprefix renamelimit renames submodule",
	"fetch":       "all parallel prune prunetags recursesubmodules writecommitgraph",
	"gc":          "auto autodetach",
	"gpg":         "format",
	"http":        "postbuffer",
	"init":        "defaultbranch",
	"maintenance": "auto autodetach",
	"merge":       "autostash conflictstyle directoryrenames ff log renamelimit renames renormalize stat",
	"pull":        "autostash ff rebase",
	"rebase":      "autosquash autostash forkpoint rebasemerges stat updaterefs",
	"receive":     "denycurrentbranch denydeletes denynonfastforwards",
	"uploadpack":  "allowanysha1inwant allowfilter allowreachablesha1inwant",
	"worktree":    "guessremote userelativepaths",

	"advice": "*", "author": "*", "branch": "*", "branch.*": "*", "checkout": "*", "color": "*", "color.*": "*", "column": "*",
	"committer": "*", "feature": "*", "grep": "*", "i18n": "*", "index": "*", "log": "*", "push": "*", "rerere": "*",
	"sparse": "*", "splitindex": "*", "status": "*", "tag": "*", "user": "*",
}

// harmlessValues are the values that are safe for keys that can name a program or a file.
var harmlessValues = map[string][]string{
	"core.fsmonitor":     {"false"},
	"submodule.*.update": {"checkout", "merge", "rebase", "none"},
	"filter.lfs.clean":   {"git-lfs clean -- %f"},
	"filter.lfs.smudge":  {"git-lfs smudge -- %f", "git-lfs smudge --skip -- %f"},
	"filter.lfs.process": {"git-lfs filter-process", "git-lfs filter-process --skip"},

	"filter.lfs.required": {"true"},
	// With -F, the user's next merge would have a guarded file for its message.
	"branch.*.mergeoptions": {"--ff", "--ff-only", "--no-ff", "--no-commit", "--no-edit", "--squash"},
}

// Pattern is the setting's key with "*" for its subsection, as in "remote.*.url".
func (s Setting) Pattern() string {
	if s.Subsection != "" {
		s.Subsection = "*"
	}
	return s.Key()
}

// IsHarmless reports whether the setting runs no program and includes no file. It may still name a
// repository or a directory, which is for the caller to judge.
func (s Setting) IsHarmless() bool {
	if values := slices.Concat(harmlessValues[s.Key()], harmlessValues[s.Pattern()]); len(values) > 0 {
		return slices.Contains(values, s.Value)
	}
	names := harmlessKeys[strings.TrimSuffix(s.Pattern(), "."+s.Name)]
	return names == "*" || slices.Contains(strings.Fields(names), s.Name)
}

// An UnsafeChangeError is a setting that was added, changed, moved or removed, and is not harmless.
type UnsafeChangeError struct{ Setting }

func (e UnsafeChangeError) Error() string {
	return fmt.Sprintf("%.200s is not among the settings that are known to run no program", e.Key())
}

// CheckChange fails unless two configurations differ only in harmless settings. Removing another
// one can be unsafe too, as with protocol.ext.allow=never, except along with its remote or submodule.
func CheckChange(before, after Config) error {
	rest := slices.DeleteFunc(slices.Clone(after), Setting.IsHarmless)
	for _, old := range before {
		switch {
		case old.IsHarmless():
		case len(rest) > 0 && rest[0] == old:
			rest = rest[1:]
		case old.Section != "remote" && old.Section != "submodule":
			return UnsafeChangeError{old}
		}
	}
	if len(rest) > 0 {
		return UnsafeChangeError{rest[0]}
	}
	return nil
}

// Without returns the settings that other lacks.
func (c Config) Without(other Config) Config {
	known := make(map[Setting]bool, len(other))
	for _, setting := range other {
		known[setting] = true
	}
	return slices.DeleteFunc(slices.Clone(c), func(setting Setting) bool { return known[setting] })
}

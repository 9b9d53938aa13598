package git

import "testing"

func TestCheckChange(t *testing.T) {
	const before = "[core]\n\tbare = false\n[protocol \"ext\"]\n\tallow = never\n[remote \"origin\"]\n\turl = /srv/a\n\tproxy = p\n"
	check := func(after string) error {
		old, _ := ParseConfig([]byte(before))
		changed, err := ParseConfig([]byte(after))
		if err != nil {
			return err
		}
		return CheckChange(old, changed)
	}
	for added, harmless := range map[string]bool{
		"# a comment\n": true,
		"[branch \"a.b\"]\n\tremote = origin\n\tvscode-merge-base = x\n": true,
		"[user]\nname = a\\\n[core] fsmonitor = x\n":                     true, // all one value
		"[filter \"lfs\"]\nclean = git-lfs clean -- %f\n":                true,
		"[submodule \"a\"]\nupdate = rebase\n":                           true,
		"[submodule \"a\"]\nupdate = !x\n":                               false,
		"[filter \"lfs\"]\nclean = \"git-lfs clean -- %f; x\"\n":         false,
		"[filter \"other\"]\nclean = git-lfs clean -- %f\n":              false,
		"[core]\nfsmonitor = x\n":                                        false,
		"[core]\nfsmonitor\n":                                            false,
		"[user][alias]x=!x\n":                                            false,
		"[user]\nname = a # \\\n[core] pager = x\n":                      false,
		"[include]\npath = x\n":                                          false,
		"[remote.origin]\nuploadpack = x\n":                              false,
		"[remote \"origin\"]\nproxy = p\n":                               false,
		"[url \"x\"]\ninsteadOf = y\n":                                   false,
		"[rebase]\ninstructionFormat = %nexec x\n":                       false,
		"[pull]\ntwohead = x/y\n":                                        false,
		"[branch \"a\"]\nmergeOptions = --no-ff\n":                       true,
		"[branch \"a\"]\nmergeOptions = --no-ff -F .env\n":               false,
		"[hook \"a\"]\ncommand = x\n":                                    false,
	} {
		if err := check(before + added); (err == nil) != harmless {
			t.Errorf("%q: got %v", added, err)
		}
	}
	if err := check("[protocol \"ext\"]\n\tallow = never\n"); err != nil {
		t.Errorf("removing a remote: %v", err)
	}
	if check("[remote \"origin\"]\n\tproxy = p\n") == nil {
		t.Error("removing a restriction is harmless")
	}
}

func FuzzCheckChange(f *testing.F) {
	f.Add("[branch \"a\\\"b\"]\n\tremote = \"x\\n\" \\\n y # z\n[user]name\n")
	f.Fuzz(func(t *testing.T, text string) {
		before, _ := ParseConfig([]byte(text))
		after, err := ParseConfig([]byte(text + "\n\n[core]\npager = x\n"))
		if err == nil && CheckChange(before, after) == nil {
			t.Error("a new program is harmless")
		}
	})
}

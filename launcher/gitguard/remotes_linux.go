package gitguard

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"ackit/guard"
	"ackit/guard/fsutil"
	"ackit/guard/git"
	"ackit/sandbox/callout"
)

// targets are the directories that a pointer or a remote names by path. Each is judged like the
// workspace's own git directories, and neither it nor a directory above it may become a symlink.
type targets struct {
	mutex sync.Mutex
	paths []string
}

func (t *targets) any(test func(target string) bool) bool {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return slices.ContainsFunc(t.paths, test)
}

func (t *targets) is(path string) bool {
	return t.any(func(target string) bool { return target == path })
}

func (t *targets) holds(path string) bool {
	return t.any(func(target string) bool { return guard.Within(path, target) })
}

func (t *targets) isBeneath(dir string) bool {
	return t.any(func(target string) bool { return target != dir && guard.Within(target, dir) })
}

func (t *targets) add(paths ...string) (isNew bool) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	for _, path := range paths {
		if !slices.Contains(t.paths, path) {
			t.paths, isNew = append(t.paths, path), true
		}
	}
	return isNew
}

func (t *targets) watches() (watches []callout.Watch) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	literal := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`)
	seen := map[string]bool{"/": true}
	for _, target := range t.paths {
		for path := target; !seen[path]; path = filepath.Dir(path) {
			seen[path] = true
			watches = append(watches, callout.Watch{Ops: callout.Changes &^ callout.Mkdir, Path: path, Name: literal.Replace(filepath.Base(path))})
		}
	}
	return watches
}

func (g *Guard) addTargets(paths ...string) {
	if g.targets.add(paths...) {
		g.Refresh()
	}
}

// addLocalRemotes protects the local remotes that the repository has at the launch: a push runs their hooks.
func (g *Guard) addLocalRemotes() {
	repo := g.Policy().Repository
	if repo == nil {
		return
	}
	config, _ := repo.Config()
	for _, address := range addressesIn(config) {
		if path, err := g.localPath(address, repo.Top); err == nil && path != "" {
			g.targets.add(g.writableCandidates(git.Resolve("/", path))...)
		}
	}
}

// addressesIn lists the repositories that a configuration names. Git takes a name that is no
// remote's for an address.
func addressesIn(config git.Config) (addresses []string) {
	for _, setting := range config {
		switch setting.Pattern() {
		case "remote.*.url", "remote.*.pushurl", "submodule.*.url":
			addresses = append(addresses, setting.Value)
		case "branch.*.remote", "branch.*.pushremote", "remote.pushdefault", "extensions.partialclone":
			if setting.Value != "." && config.Get("remote."+setting.Value+".url") == "" {
				addresses = append(addresses, setting.Value)
			}
		}
	}
	return addresses
}

func (g *Guard) judgeRemotes(file gitFile, old, changed git.Config) error {
	known := addressesIn(old)
	added := slices.DeleteFunc(addressesIn(changed), func(address string) bool { return slices.Contains(known, address) })
	from := git.CheckoutOf(file.gitDir)
	if from == "" {
		from = file.gitDir
	}
	for _, address := range added {
		path, err := g.localPath(address, from)
		if err == nil && path != "" {
			err = g.judgeLocalRemote(path)
		}
		if err != nil {
			return fmt.Errorf("the remote %.200q %w", address, err)
		}
	}
	if len(added) == 0 || !g.isOwn(file.gitDir) {
		return nil
	}
	for _, setting := range changed.Without(old) {
		if setting.Section == "remote" && slices.Contains(added, setting.Value) && old.Get("remote."+setting.Subsection+".url") != "" {
			g.Warn(fsutil.Printable("the session changed where the remote " + setting.Subsection + " leads; check `git remote -v` before you push or pull"))
		}
	}
	return g.Policy().ChangeGitRecord(func(record *guard.GitRecord) {
		record.URLs = sortedUnion(record.URLs, added...)
	})
}

// localPath returns the path that an address names, or "" for one on another machine. It follows
// the section "GIT URLS" of git-fetch(1).
func (g *Guard) localPath(address, dir string) (string, error) {
	beforeColon, afterColon, hasColon := strings.Cut(address, ":")
	switch {
	case address == "":
		return "", nil
	case !hasColon || strings.Contains(beforeColon, "/"):
		return git.ExpandPath(address, dir, g.Policy().Home), nil
	case strings.HasPrefix(afterColon, ":") && !strings.Contains(beforeColon, "["):
		return "", errors.New("names a helper program")
	case !strings.HasPrefix(afterColon, "//"):
		return "", judgeSSHHost(beforeColon[strings.LastIndexByte(beforeColon, '@')+1:])
	}
	parsed, err := url.Parse(address)
	if err != nil {
		return "", errors.New("is not a valid URL")
	}
	switch beforeColon {
	case "https", "http", "git":
		return "", nil
	case "ssh", "git+ssh", "ssh+git":
		return "", judgeSSHHost(parsed.Hostname())
	case "file":
		if parsed.Host == "" && !strings.ContainsAny(address, "?#") {
			return parsed.Path, nil
		}
	}
	return "", errors.New("is neither a path nor an https, http, ssh or git URL")
}

func judgeSSHHost(host string) error {
	own, _ := os.Hostname()
	if host = strings.ToLower(host); host == "localhost" || host == strings.ToLower(own) || host == "[" || net.ParseIP(host).IsLoopback() {
		return errors.New("is on this machine; name it by its path")
	}
	return nil
}

// writableCandidates returns the places that git tries for a path, as far as the session can change them.
func (g *Guard) writableCandidates(path string) []string {
	return slices.DeleteFunc([]string{path, path + ".git"}, func(place string) bool {
		return !g.Policy().Check(guard.Write, place).Allowed
	})
}

// judgeLocalRemote makes sure that a repository holds no program that a session could have put there.
func (g *Guard) judgeLocalRemote(written string) error {
	path := git.Resolve("/", written)
	// Git runs from a directory that has no symlink above it, so a leading ".." is safe.
	if direct := filepath.Clean(written); direct != path && len(g.writableCandidates(filepath.Dir(direct))) > 0 {
		return errors.New("has a symlink on its way; name it by its real path")
	}
	places := g.writableCandidates(path)
	unjudged := slices.DeleteFunc(slices.Clone(places), g.covers)
	g.addTargets(places...)
	for _, place := range unjudged {
		if err := g.judgeRemoteFiles(place); err != nil {
			g.targets.remove(unjudged)
			return fmt.Errorf("lies where the session can write, and %w", err)
		}
	}
	return nil
}

func (g *Guard) judgeRemoteFiles(place string) error {
	for _, dir := range []string{place, place + "/.git"} {
		info, err := os.Lstat(dir)
		switch {
		case errors.Is(err, fs.ErrNotExist):
		case err == nil && info.Mode().IsRegular() && dir == place && git.ReadPointer(dir, git.LinkPrefix) == "":
			return nil // a bundle
		case err != nil || !info.IsDir() || git.ReadPointer(dir+"/commondir", "") != "":
			return errors.New("leads on to another directory; name the repository that holds its objects")
		case g.looksLikeGitDir(dir) && g.judgeAsNew(dir) != nil:
			return errors.New("has hooks or settings that a push to it would run")
		}
	}
	return nil
}

func (t *targets) remove(paths []string) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.paths = slices.DeleteFunc(t.paths, func(path string) bool { return slices.Contains(paths, path) })
}

package hosts

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"ackit/guard"
	"ackit/integrations"
)

// viewName is the directory, inside a host's own, that holds its view.
const viewName = "ackit"

// A homeView serves a host that loads hooks from its home directory only. The host is pointed at
// a directory of symlinks to everything in its home, among which ackit's hooks lie. The view keeps
// its path from one launch to the next, because hosts record that path in their sessions.
type homeView struct {
	// home and view are the two directories, as [guard.Agent] spells them.
	home, view string
	// own is the subdirectory that gains ackit's files. It must be one of the agent's Control paths.
	own string
	// shared are the host's subdirectories. They are made first, so that all launches use the same ones.
	shared []string
}

// protect repeats the agent's restrictions in the view, which makes it safe to move what the host
// saved there to its home.
func (v homeView) protect(agent guard.Agent) guard.Agent {
	for _, paths := range []*[]string{&agent.Control, &agent.Code, &agent.Watched, &agent.Logins, &agent.Daemons, &agent.Transcripts} {
		for _, path := range *paths {
			if rest, ok := strings.CutPrefix(path, v.home+"/"); ok {
				*paths = append(*paths, v.view+"/"+rest)
			}
		}
	}
	return agent
}

// build brings the view up to date, with files beneath own, and returns its path.
func (v homeView) build(l *integrations.Launch, files map[string][]byte) (string, error) {
	home, view := l.Host.Locate(v.home, l.Env), l.Host.Locate(v.view, l.Env)
	if home == "" {
		return "", fmt.Errorf("%w without a home directory", integrations.ErrNotWired)
	}
	if slices.Contains(filepath.SplitList(l.Getenv(viewVariable)), home) {
		return home, nil // an outer launch has done this
	}
	if err := v.fill(l.Policy, home, view, files); err != nil {
		return "", fmt.Errorf("%w: %w", integrations.ErrNotWired, err)
	}
	noteView(l, view)
	l.AtExit(func() error { return syncHome(l.Policy, home, view, v.own) })
	return view, nil
}

// viewVariable lists a session's views, so that a launch inside it builds no view of one.
const viewVariable = "ACKIT_HOME_VIEW"

func noteView(l *integrations.Launch, dir string) {
	l.Setenv(viewVariable, strings.TrimPrefix(l.Getenv(viewVariable)+":"+dir, ":"))
}

func (v homeView) fill(policy *guard.Policy, home, view string, files map[string][]byte) error {
	if err := os.MkdirAll(home, 0o700); err != nil {
		return err
	}
	for _, name := range v.shared {
		if err := os.Mkdir(filepath.Join(home, name), 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	own := filepath.Join(view, v.own)
	var ours []string
	for name, content := range files {
		file := filepath.Join(own, name)
		if err := makeDirsWithin(home, filepath.Dir(file)); err != nil {
			return err
		}
		if err := renameio.WriteFile(file, content, 0o600, renameio.WithTempDir(filepath.Dir(file))); err != nil {
			return err
		}
		first, _, _ := strings.Cut(path.Clean(name), "/")
		ours = append(ours, first)
	}
	return errors.Join(linkEntries(filepath.Join(home, v.own), own, ours...), syncHome(policy, home, view, v.own))
}

// makeDirsWithin is os.MkdirAll that follows no symlink beneath home, where an agent can write.
func makeDirsWithin(home, dir string) error {
	if dir == home {
		return nil
	}
	if err := makeDirsWithin(home, filepath.Dir(dir)); err != nil {
		return err
	}
	err := os.Mkdir(dir, 0o700)
	if info, statErr := os.Lstat(dir); statErr == nil && info.IsDir() {
		return nil
	}
	return err
}

// syncHome moves to the home what the host saved in the view, as a new entry or by a rename over a
// link, and links it again. Where both were changed, the later one wins.
func syncHome(policy *guard.Policy, home, view, own string) error {
	entries, err := os.ReadDir(view)
	for _, entry := range entries {
		saved, target := filepath.Join(view, entry.Name()), filepath.Join(home, entry.Name())
		if entry.Type()&fs.ModeSymlink != 0 || entry.Name() == own || entry.Name() == viewName {
			continue
		}
		if moveErr := moveHome(policy, saved, target); moveErr != nil {
			err = errors.Join(err, fmt.Errorf("%s is left where it is: %w", policy.Display(saved), moveErr))
		}
	}
	return errors.Join(err, linkEntries(home, view, own, viewName))
}

func moveHome(policy *guard.Policy, saved, target string) error {
	if decision := policy.Check(guard.Write, target); !decision.Allowed && decision.Rule.Effect != guard.Watched {
		return fmt.Errorf("the policy protects %s", policy.Display(target))
	}
	info, err := os.Lstat(saved)
	if err != nil {
		return err
	}
	if current, err := os.Stat(target); err == nil && current.Mode().IsRegular() && current.ModTime().After(info.ModTime()) {
		return os.Remove(saved)
	}
	return os.Rename(saved, target)
}

// linkEntries gives view a link to each entry of dir but those named, and drops its stale links.
func linkEntries(dir, view string, except ...string) error {
	links, err := os.ReadDir(view)
	for _, link := range links {
		name := filepath.Join(view, link.Name())
		if target, linkErr := os.Readlink(name); linkErr == nil {
			if _, statErr := os.Lstat(target); statErr != nil || target != filepath.Join(dir, link.Name()) {
				err = errors.Join(err, os.Remove(name))
			}
		}
	}
	entries, readErr := os.ReadDir(dir)
	if !errors.Is(readErr, fs.ErrNotExist) {
		err = errors.Join(err, readErr)
	}
	for _, entry := range entries {
		if name := entry.Name(); !slices.Contains(except, name) {
			if linkErr := os.Symlink(filepath.Join(dir, name), filepath.Join(view, name)); !errors.Is(linkErr, fs.ErrExist) {
				err = errors.Join(err, linkErr)
			}
		}
	}
	return err
}
